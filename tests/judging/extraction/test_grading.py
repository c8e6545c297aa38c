"""Whole answers: nested fields, lists, unreadable replies and field rules."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.core.errors import BadInput
from annotations.core.specs import validate
from judging.extraction import CheckSettings, Summary, grade
from judging.extraction.reports.summary import MAX_FIELDS
from tests.servers import ROOT


def graded(output, reference, source="", **settings):
    return grade(json.dumps(output), json.dumps(reference) if reference else "", source, CheckSettings(**settings))


def outcomes(result):
    return {one.path: one.outcome for one in result.fields}


def test_each_field_is_correct_wrong_missing_or_extra():
    reference = {"id": "A1", "seller": {"name": "Acme", "city": "Oslo"}, "total": "10.00", "note": None}
    result = graded({"id": "a1", "seller": {"name": "Acne", "city": ""}, "total": 10, "buyer": "X", "a": 1}, reference)
    assert outcomes(result) == {
        "id": "correct",
        "seller.name": "wrong",
        "seller.city": "missing",
        "total": "correct",
        "buyer": "extra",
        "a": "extra",
    }
    assert (result.precision, result.recall, result.f1) == (2 / 5, 2 / 4, 4 / 9)


def test_list_entries_pair_by_best_fit_unless_their_order_counts():
    lines = [{"name": "nut", "price": 1}, {"name": "bolt", "price": 2}, {"name": "cog", "price": 3}]
    output = {"lines": [{"name": "COG", "price": 3}, {"name": "bolt", "price": 9}]}
    result = graded(output, {"lines": lines})
    assert [(one.path, one.outcome, one.expected) for one in result.fields if one.outcome != "correct"] == [
        ("lines[1].price", "wrong", "2"),
        ("lines[0].name", "missing", "nut"),
        ("lines[0].price", "missing", "1"),
    ]
    assert graded(output, {"lines": lines}, ordered_lists=True).recall == 1 / 6


def test_a_repeated_entry_is_credited_once():
    result = graded({"tags": ["a", "a", "a"]}, {"tags": ["a"]})
    assert (result.precision, result.recall) == (1 / 3, 1)


@pytest.mark.parametrize(
    "wrapping", ["```json\n{}\n```", "```\n{}\n```", "Here it is:\n```JSON\n{}\n```\nDone.", "```{}```"]
)
def test_an_answer_in_a_code_fence_is_read(wrapping):
    assert grade(wrapping.format('{"a": 1}'), '{"a": 1}').f1 == 1


@pytest.mark.parametrize(
    "output", ['{"a": 1', "I cannot read it.", "", "[" * 100_000, '{"a": 1, "a": 2}'], ids=range(5)
)
def test_an_unreadable_answer_scores_zero_and_is_counted(output):
    summary = Summary()
    summary.add("bad", grade(output, '{"a": 1}', "1"))
    summary.add("good", grade('{"a": 1}', '{"a": 1}', "1"))
    report = summary.report()
    assert [report[metric] for metric in ("precision", "recall", "f1", "similarity")] == [0.5] * 4
    assert (report["unreadable"], report["unreadable_items"]) == (1, [{"item": "bad"}])
    assert report["fields"][0]["missing"] == 1


def test_matches_that_passed_only_by_tolerance_are_listed_and_still_ungrounded():
    summary = Summary()
    summary.add("a1", graded({"total": "100.50", "tax": 7}, {"total": "100.00", "tax": "7.00"}, "100.00 7.00"))
    report = summary.report()
    assert report["tolerance_matches"] == [{"item": "a1", "field": "total", "value": "100.50", "expected": "100.00"}]
    assert report["hallucinations"] == [{"item": "a1", "field": "total", "value": "100.50"}]
    assert (report["f1"], report["hallucination_rate"]) == (1, 0.5)


def test_prose_has_a_similarity_and_its_figures_are_grounded():
    result = grade("Sales hit 745 on 9 Mar 2026, or 1.2 million.", "Sales hit 7450", "2026-03-09: 7,450; 1,200,000")
    assert result.f1 is None
    assert result.similarity == pytest.approx(4 / 13)
    assert [leaf.value for leaf in result.hallucinations] == ["745"]
    assert len(result.checked) == 3


def test_fields_can_be_left_out():
    output, reference = {"a": 1, "lines": [{"b": 2}], "sum": 3}, {"a": 1, "sum": 3}
    result = graded(output, reference, "1", fields={"lines": {"ignore": True}, "sum": {"grounding": False}})
    assert (result.f1, result.hallucination_rate) == (1, 0)
    assert graded(output, reference, ignore_extra=True).f1 == 1


@pytest.mark.parametrize(
    ("rule", "good", "bad", "words"),
    [
        ({"pattern": r"E\d{3}|OK"}, "E404", "E404 means that the page is gone", r"must match E\d{3}|OK"),
        ({"max_length": 5}, "E404", "The page is gone", "must have at most 5 characters"),
        ({"min_length": 4}, "E404", "E4", "must have at least 4 characters"),
        ({"type": "identifier"}, "E404", "page gone", "must be an identifier, with no spaces"),
        ({"type": "integer"}, "1,200", 1.5, "must be a whole number"),
        ({"type": "quantity"}, "$5", "five", "must be a quantity"),
        ({"type": "date"}, "9 Mar 2026", "2026-02-30", "must be a date"),
        ({"type": "boolean"}, False, "maybe", "must be true or false"),
    ],
)
def test_a_value_that_breaks_a_field_rule_is_wrong_whatever_the_reference_says(rule, good, bad, words):
    document, summary = {"errors": [{"code": good}, {"code": bad}]}, Summary()
    summary.add("x", graded(document, document, fields={"errors[].code": rule}))
    report = summary.report()
    assert report["breaches"] == [{"item": "x", "field": "errors[1].code", "value": str(bad), "rule": words}]
    assert [(row["field"], row["correct"], row["wrong"], row["breaches"]) for row in report["fields"]] == [
        ("errors[].code", 1, 1, 1)
    ]


def test_rules_need_no_reference():
    result = graded({"lines": [{"price": 1}, {}]}, None, fields={"lines[].price": {"required": True}})
    assert [(breach.path, breach.rule) for breach in result.breaches] == [("lines[1].price", "is required")]


def test_a_pattern_cannot_hang_and_a_bad_one_is_named():
    assert graded({"a": "a" * 5_000 + "!"}, None, fields={"a": {"pattern": "(a+)+"}}).breaches
    with pytest.raises(BadInput, match=r"fields\.a\.pattern: .*unclosed"):
        validate({"fields": {"a": {"pattern": "[a"}}}, CheckSettings)


def test_a_summary_counts_all_but_keeps_a_bounded_part():
    summary = Summary(listed=3)
    for n in range(MAX_FIELDS + 10):
        summary.add(str(n), grade(f'{{"key{n}": "x"}}', source_text="y"))
    report = summary.report()
    assert (len(report["hallucinations"]), report["counts"]["hallucination"]) == (3, MAX_FIELDS + 10)
    assert len(report["fields"]) == MAX_FIELDS + 1


def test_the_module_needs_no_django():
    code = "import sys, judging.extraction; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


scalars = st.none() | st.booleans() | st.integers(0, 5) | st.sampled_from(["a", "B", "1.50", ""])
keys = st.sampled_from("abc")
documents = st.dictionaries(
    keys, st.recursive(scalars, lambda s: st.lists(s, max_size=3) | st.dictionaries(keys, s)), min_size=1
)


@given(documents, documents)
def test_swapping_output_and_reference_swaps_precision_and_recall(one, other):
    assert graded(one, one).f1 == 1
    there, back = graded(one, other), graded(other, one)
    assert (there.precision, there.recall, there.f1) == (back.recall, back.precision, back.f1)
