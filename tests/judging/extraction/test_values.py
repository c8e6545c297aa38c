"""How two values are matched, and how one is looked for in the source text."""

import json
from datetime import date
from decimal import Decimal
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.extraction import CheckSettings, grade
from judging.extraction.values.text import similarity

AMOUNTS = ["7,450", "7450.0", "¥7,450.00", "7450元", "７４５０", "￥７，４５０．００", "RMB 7450", "7.450,00", 7450]
DATES = ["2026-03-09", "2026/3/9", "2026年3月9日", "9 Mar 2026", "March 9th, 2026", "09/MAR/26", "Mon, 9 March 2026"]


def graded(output, reference=None, source="", **settings):
    wanted = "" if reference is None else json.dumps({"v": reference})
    return grade(json.dumps({"v": output}), wanted, source, CheckSettings(**settings))


def same(output, reference, **settings):
    return graded(output, reference, **settings).f1 == 1


def grounded(output, source, **settings):
    return graded(output, source=source, **settings).hallucination_rate == 0


@pytest.mark.parametrize("spellings", [AMOUNTS, DATES])
def test_spellings_are_equal_and_ground_one_another(spellings):
    for one, other in product(spellings, repeat=2):
        assert same(one, other, tolerance=0), (one, other)
        assert grounded(one, f"合计：{other}。Thank you"), (one, other)


@pytest.mark.parametrize(
    ("output", "reference", "expected"),
    [
        ("100235", "100234", False),
        (100235, 100234, False),
        ("7", "007", False),
        (7, "007", False),
        ("INV100235", "INV100234", False),
        ("100235G", "100234G", False),
        ("101 Broadway", "100 Broadway", False),
        ("4111 111 112", "4111 111 111", False),
        ("12345678901234567890123456789012", "12345678901234567890123456789013", False),
        ("100235.0", "100234", False),
        ("100235", "100,234", True),
        (100235, 100234.0, False),
        ("100235", "$100234", True),
        ("1005", "1000 kg", True),
        ("101.00", "100.00", True),
        ("101.01", "100.00", False),
        ("0.001", "0.00", False),
        ("€10", "$10", False),
        ("USD 10", "$10", True),
        ("10 g", "10 kg", False),
        ("(5.00)", "-5", True),
        ("5.00", "-5.00", False),
        ("1.2万", "12,000", True),
        ("12,50", 12.5, True),
        ("1,23,456", 123456, True),
        ("ACME  ltd", "Ａｃｍｅ Ltd", True),
        ("北京 公司", "北京公司", True),
        ("Acme Ltd.", "Acme Ltd", False),
        (True, "Yes", True),
        (False, True, False),
        (False, False, True),
        (0, 0, True),
        (True, 1, False),
        ("2026-03-09T18:22:00", "9 Mar 2026", True),
        ("9 Mar 2026 6:22 pm", "2026-03-09 18:22", True),
        ("2026-03-09 18:23", "2026-03-09 18:22", False),
        ("2026-03-09", "2026-03-09 18:22", False),
        ("2026-03-10", "2026-03-09", False),
        ("20260309", "2026-03-09", True),
        ("25/03/2026", "2026-03-25", True),
    ],
)
def test_matching(output, reference, expected):
    assert same(output, reference) is expected


@pytest.mark.parametrize(("order", "right", "swapped"), [("dmy", "09-03", "03-09"), ("mdy", "03-09", "09-03")])
def test_a_date_follows_the_stated_day_order(order, right, swapped):
    assert same("03/09/2026", f"2026-{right}", day_order=order)
    assert not same("03/09/2026", f"2026-{swapped}", day_order=order)
    assert grounded(f"2026-{right}", "on 03/09/2026", day_order=order)
    assert not grounded(f"2026-{swapped}", "on 03/09/2026", day_order=order)


def test_a_date_that_only_fits_the_other_order_is_not_swapped():
    assert not same("03/25/2026", "2026-03-25", day_order="dmy")


def test_with_no_stated_order_an_ambiguous_date_is_named_and_never_guessed():
    for day in ("2026-03-09", "2026-09-03"):
        for result in (graded("03/09/2026", day), graded(day, source="03/09/2026")):
            assert result.f1 == 0 or result.hallucination_rate == 1
            assert len(result.ambiguous_dates) == 1
    assert same("3-9-2026", "03/09/2026")
    assert not same("09/03/2026", "03/09/2026")


def test_a_stated_decimal_mark_reads_documents_but_not_json_numbers():
    assert same(7450, "7.450", decimal_mark=",")
    assert same(7.45, "7,450", decimal_mark=",")
    assert not same(7.451, "7.451", decimal_mark=",")
    assert not grounded(7.451, "Summe 7.451", decimal_mark=",")


def test_a_field_sets_its_own_tolerance_and_type():
    assert same(104, 100, fields={"v": {"tolerance": 0.05}})
    assert not same("100.50", "100.00", fields={"v": {"tolerance": 0}})
    assert not same("1.1", "1.10", fields={"v": {"type": "identifier"}})
    assert not same("ab-1", "AB-1", fields={"v": {"type": "identifier"}})
    assert same(1005, 1000, fields={"v": {"type": "quantity"}})


@pytest.mark.parametrize(
    ("value", "source", "expected"),
    [
        ("745", "Total 7450", False),
        (745, "Total 1745", False),
        (450, "Total 7,450", False),
        (7, "Total 7,450", False),
        (745, "0.745 or 745.5", False),
        (745, "7 45", False),
        ("7450.50", "Total 7450.00", False),
        (7, "Agent 007", False),
        ("007", "Room 7", False),
        ("INV-100", "INV-1002", False),
        ("Art", "Speed Mart", False),
        ("€10", "$10", False),
        (-5, "Total 5.00", False),
        (-5, "Discount -$5.00", True),
        (5, "Discount -5.00", True),
        (745, "Total 745.", True),
        (19.99, "widget,3,19.990", True),
        (7450, "7 450,00 €", True),
        (10.6, "TOTAL RM10.60", True),
        ("4111111111111111", "4111 1111 1111 1111", True),
        ("Acme Trading Ltd", "ACME\nTRADINGLTD", True),
        ("北京公司", "购买方北京 公司地址", True),
        ("2026-03-09", "9 Mar 2026 18:22", True),
        ("2026-03-01", "2026-03-19", False),
    ],
)
def test_grounding(value, source, expected):
    assert grounded(value, source) is expected


def test_edits_are_an_option_and_never_touch_digits():
    source = "Giobex Corporatlon, invoice INV-100234, lot 5O, total 7450 USE"
    assert not grounded("Globex Corporation", source)
    assert not grounded("Globex Corporation", source, max_edits=1)
    assert grounded("Globex Corporation", source, max_edits=2)
    for value in ("INV-100235", "INV-10023", "invoice INV-1002345", "7451", "lot 50", "USD", "Glabux Corporation"):
        assert not grounded(value, source, max_edits=2), value


def test_without_source_text_grounding_is_not_checked():
    assert graded("anything", "anything").hallucination_rate is None


def test_similarity_counts_chinese_by_character_and_other_text_by_word():
    assert similarity("北京大学", "北京公司") == 0.5
    assert similarity("The cat sat.", "the  CAT stood up") == pytest.approx(4 / 7)
    assert similarity("iPhone手机", "iphone 电脑") == pytest.approx(1 / 3)
    assert similarity("a a a a", "a") == pytest.approx(0.4)
    assert similarity("किताब", "कोताब") == 0
    assert similarity("", "word") == 0


@given(st.integers(0, 10**12), st.sampled_from(["{:,.2f}", "${:.2f}", "{:,.2f} EUR", "{:.3f}元"]))
def test_any_amount_is_equal_to_itself_and_not_to_a_cent_more(cents, spelling):
    amount, more = Decimal(cents) / 100, Decimal(cents + 1) / 100
    assert same(str(amount), spelling.format(amount), tolerance=0)
    assert grounded(str(amount), f"Total: {spelling.format(amount)}.")
    assert not grounded(str(more), f"Total: {spelling.format(amount)}.")


@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(["%d/%m/%y", "%d %B %Y", "%b %d, %Y", "%Y.%m.%d"]))
def test_any_date_is_read_in_each_spelling(day, spelling):
    assert same(day.isoformat(), day.strftime(spelling), day_order="dmy")
    assert grounded(day.isoformat(), f"Date: {day.strftime(spelling)} 10:15", day_order="dmy")


@given(st.text("0123456789.,-/ ()$ſİ٣²年月日万marTe:", max_size=14), st.text(max_size=14), st.integers(0, 2))
def test_no_text_breaks_the_checks(one, other, edits):
    result = graded(one, other, f"{other} | {one}", max_edits=edits)
    assert result.hallucination_rate in (0, None)
    assert grade(one, one, other).similarity in (1, None)
