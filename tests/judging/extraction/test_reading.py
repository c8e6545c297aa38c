"""What is read as an answer's or a reference's fields, and what happens when nothing can be."""

import csv
import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.core import json_fields
from judging.extraction import CheckSettings, Summary, documents, grade
from judging.providers.rules import findings, verdicts
from judging.providers.rules.settings import RuleSettings

FIELDS = '{"shop": "Corner {Bakery}", "total": 12.50}'
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
texts = st.text(st.characters(codec="utf-8", exclude_characters="\0`"), max_size=8)
values = st.recursive(scalars | texts, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner))
objects = st.dictionaries(texts, values, max_size=3).map(lambda rest: {"a": 1} | rest)
prose = st.text("ab é.:\n}]{", max_size=12).map(lambda words: f"So {words}: ")


@pytest.fixture
def run(cli, tmp_path):
    def run(rows, *flags):
        csv.writer(sheet := io.StringIO()).writerows(rows)
        (tmp_path / "answers.csv").write_text(sheet.getvalue(), "utf-8")
        return cli("grade", tmp_path / "answers.csv", *flags)

    return run


@pytest.mark.parametrize(
    "output",
    [
        f"Here are the fields:\n{FIELDS}",
        f"{FIELDS}\n\nI left out {{tax}}.",
        f'<think>Perhaps {{"total": 1}}?</think>答案：{FIELDS}。',
        f"```json\n{FIELDS}",
        "```python\n{'shop': 'Corner {Bakery}',\n 'total': 12.50, 'tax': nan}\n```",
        "It is {'shop': \"Corner {Bakery}\", 'total': 12.5, 'tax': None}.",
    ],
)
def test_fields_are_read_amid_prose_and_as_python_prints_them(output):
    assert grade(output, FIELDS).f1 == grade(FIELDS, output).f1 == 1
    assert len(grade(output, source_text="Corner {Bakery} 12.50").checked) == 2


@pytest.mark.parametrize(
    "output",
    [f'Either {FIELDS} or {{"total": 1}}', f'So: {{"bill": {FIELDS}, "cut', "{'a': print(1)}", "{'a': 1, 'a': 2}"],
)
def test_one_of_two_objects_or_a_part_of_one_is_not_taken_for_the_answer(output):
    assert grade(output, FIELDS).unreadable


def test_an_object_that_prose_quotes_stays_prose():
    result = grade(f"Send {FIELDS} to the till.", f"Send {FIELDS} to the till.")
    assert (result.f1, result.similarity) == (None, 1)


@given(objects, prose, prose)
def test_any_object_reads_the_same_in_each_form(document, before, after):
    wanted = json_fields.parse(text := json.dumps(document))
    assert documents.read(repr(document)) == documents.amid_prose(before + text + after) == wanted
    assert documents.amid_prose(before + text[:-1]) is None


@pytest.mark.parametrize(
    "broken", ['{"total": "14.00",}', '```json\n{"total": 14', "{'total': 14", '[{"a": 1} {"a": 2}]']
)
def test_an_unreadable_reference_scores_zero_and_is_named(run, broken):
    rows = [["id", "output", "reference"], ["r1", "{'total': 9}", "{'total': 9.0}"], ["r2", '{"total": 14}', broken]]
    report, printed = run(rows, "--json").data, run(rows)
    assert (report["f1"], report["similarity"], report["unreadable_references"]) == (0.5, 0.5, [{"item": "r2"}])
    assert "valid JSON: 1\n  r2" in printed.out
    assert "not valid JSON in 1 of the items" in printed.err
    assert grade(broken, broken).similarity == 0


def test_a_rules_judge_gives_no_verdict_on_an_unreadable_reference_and_still_wants_json():
    found = findings.examine("", FIELDS, FIELDS[:-1], "", RuleSettings())
    level, explanation = verdicts.decide(found, "overall", 2, 1, 0.6)
    assert (level, "reference is not valid JSON" in explanation) == (None, True)
    found = findings.examine("Return JSON.", f"Here: {FIELDS}", FIELDS, "", RuleSettings())
    assert [verdicts.decide(found, measure, 2, 1, 0.6)[0] for measure in ("accuracy", "form")] == [1, 0]


@pytest.mark.parametrize("column", ["ground_truth", "Expected JSON", "标准答案"])
def test_a_file_with_nothing_to_check_fails_and_says_how_to_map_it(run, column):
    rows = [["output", column, "text"], ['{"total": 5}', '{"total": 9}', "Total 9"]]
    result = run(rows)
    assert (result.code, "nothing could be checked" in result.err, f"reference={column}" in result.err) == (2, 1, 1)
    report = run(rows, "--map", f"reference={column}", "--map", "source_text=text", "--json").data
    assert (report["f1"], report["hallucination_rate"]) == (0, 1)
    assert "no column 'truth'" in run(rows, "--map", "reference=truth").err


def test_a_reference_with_no_field_earns_nothing_but_one_that_says_absent_does():
    assert grade("{}", "{}").f1 is grade(FIELDS, "{}", settings=CheckSettings(ignore_extra=True)).f1 is None
    assert grade('{"a": 1}', '{"a": 2}', settings=CheckSettings(fields={"a": {"ignore": True}})).f1 is None
    assert grade("{}", '{"tax": null}').f1 == grade("[]", "[]").f1 == 1


def test_an_ambiguous_amount_is_listed_with_its_remedy(run):
    rows = [["id", "output", "reference"], ["r1", '{"total": 60000}', '{"total": "60.000"}']]
    assert 'Amounts that need --decimal-mark: 1\n  r1  total  "60000"' in run(rows).out
    assert run(rows, "--decimal-mark", ",", "--json").data["f1"] == 1


def test_damaged_answers_are_graded_without_an_error():
    chance, summary = random.Random(14), Summary()
    pieces = [
        *"{}[]'\"\\,.:-/()€٣²ſİ\0\ud800年月 ",
        "```",
        "1e999",
        "0x1F",
        "9" * 70,
        "mär",
        "Rp",
        "万",
        "[" * 500,
        "令和",
    ]
    seeds = [FIELDS, "{'d': '17. März 2026 10:15', 'n': [-1.5, '(Rp 60.000,-)']}", '{"d": "Mar 9 10:15:00 UTC 2026"}']

    def damaged(text):
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.randrange(3) :]
        return text

    for number in range(2_000):
        seed = chance.choice(seeds)
        summary.add(str(number), result := grade(damaged(seed), damaged(seed), damaged(seed)))
        assert not (result.unreadable or result.unreadable_reference) or not result.f1
    assert all(summary.counts[kind] > 100 for kind in ("unreadable", "unreadable_reference", "wrong", "hallucination"))
