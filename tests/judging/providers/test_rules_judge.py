"""Provider `rules`, through the harness."""

import json

import pytest

from annotations.core.errors import BadInput
from annotations.datasets import items
from annotations.models import SYSTEM
from annotations.rubrics import rubric_versions
from judging import harness
from judging.outcomes import FAILURES
from judging.versions import judges
from tests import factories

TRUTH = {"number": "INV-1042", "date": "2026-03-09", "seller": "Acme Ltd", "buyer": "Globex", "total": "1,284.50"}
SOURCE = "Invoice INV-1042\n9 Mar 2026\nFrom Acme Ltd\nTo Globex\nSubtotal 1,200.00\nTotal $1,284.50"
ASKED = "Extract the invoice as JSON with the keys number, date, seller, buyer and total."


def answers(rubric, output, reference=TRUTH, source=SOURCE, instruction=ASKED, **settings):
    spec = judges.read_spec({"key": "rules", "rubric": str(rubric), "provider": "rules", **settings})
    texts = [text if isinstance(text, str) else json.dumps(text) for text in (output, reference)]
    item = items.build(instruction=instruction, output=texts[0], reference=texts[1], source_text=source)
    judgement = harness.judge(judges.add_version(SYSTEM, spec)[0], item)
    assert (judgement.calls, judgement.cost) == ([], 0)
    return judgement.answers


def values(*arguments, **options):
    return [answer.value for answer in answers(*arguments, **options)]


@pytest.fixture
def starters(db):
    return [rubric_versions.get_or_store(name) for name in ("extraction", "image-task")]


@pytest.mark.parametrize(
    ("changes", "extraction", "image_task"),
    [
        ({}, [5, 5, 5], [5, "yes", "yes", "yes"]),
        ({"date": "9 March 2026", "total": 1284.5}, [5, 5, 5], [5, "yes", "yes", "yes"]),
        ({"seller": "Acme Ltd."}, [4, 4, 5], [4, "yes", "yes", "yes"]),
        ({"total": "128.50"}, [3, 3, 5], [3, "no", "no", "yes"]),
        ({"total": "1,200.00"}, [3, 5, 5], [3, "no", "yes", "yes"]),
        ({"buyer": "Initech"}, [3, 3, 5], [3, "no", "no", "yes"]),
        ({"agent": "Initech"}, [3, 3, 5], [3, "no", "no", "yes"]),
        ({"subtotal": 1200}, [5, 5, 5], [5, "yes", "yes", "yes"]),
        ({"buyer": None}, [5, 5, 3], [3, "yes", "yes", "yes"]),
        ({"buyer": "Initech", "number": "INV-104"}, [2, 2, 5], [2, "no", "no", "yes"]),
        ({"buyer": "A", "number": "B", "seller": "C"}, [1, 1, 5], [1, "no", "no", "yes"]),
    ],
)
def test_each_starter_criterion_answers_to_its_own_kind_of_fault(starters, changes, extraction, image_task):
    assert [values(rubric, TRUTH | changes) for rubric in starters] == [extraction, image_task]


def test_the_explanation_names_the_fault_and_says_that_no_model_was_used(starters):
    explanation = answers(starters[0], TRUTH | {"total": "128.50"})[0].explanation
    assert "no model" in explanation
    assert "total is “128.50”, and the reference has “1,284.50”" in explanation


def test_instruction_following_checks_the_form_that_was_asked_for(starters):
    assert values(starters[1], {"number": "INV-1042"})[3] == "no"
    assert values(starters[1], "It is from Acme.") == [1, "no", "no", "no"]
    assert values(starters[1], "One two three", "", "x", "Answer in at most 2 words.")[3] == "no"


@pytest.mark.parametrize(
    ("output", "reference", "expected"),
    [
        ("42%", "42", [5, "yes"]),
        ("The highest bar is Norway.", "Norway", [5, "yes"]),
        ("The peak was 745.", "7450", [1, "no"]),
        ("No", "Yes", [1, "no"]),
        ("20.1", "20.0", [4, "yes"]),
        ("Sales rose to 745 units in the north in May", "Sales rose to 7450 units in the north in May", [3, "no"]),
        ("A brown dog runs on the wet grass", "A brown dog runs on the grass", [5, "yes"]),
        ("Two men cook", "A brown dog runs on the grass", [1, "no"]),
    ],
)
def test_a_team_s_own_criteria_on_free_text(db, output, reference, expected):
    rubric = factories.rubric(factories.QUALITY, factories.CORRECT)
    assert values(rubric, output, reference, "", "Read the chart.") == expected


def test_any_ordinal_scale_keeps_a_fault_below_its_pass_line(db):
    rubric = factories.rubric({**factories.QUALITY, "levels": list(range(11)), "pass_at": 8})
    assert [values(rubric, TRUTH | changes)[0] for changes in ({}, {"buyer": "X"})] == [10, 7]


def test_settings_make_versions_that_differ(db):
    rubric, dropped_digit = factories.rubric(), TRUTH | {"total": "1,284.0"}
    assert values(rubric, dropped_digit) == ["yes"]
    assert values(rubric, dropped_digit, tolerance=0) == ["no"]
    assert values(rubric, TRUTH | {"buyer": "Initech"}, method="overlap") == ["yes"]
    assert values(rubric, TRUTH | {"buyer": None}, measures={"correct": "faithfulness"}) == ["yes"]
    assert values(rubric, TRUTH, fields={"number": {"pattern": r"\d+"}}) == ["no"]


def test_without_a_reference_it_uses_the_source_text_and_the_instruction(starters):
    assert (
        values(starters[0], {"number": "INV-1042", "date": "2026-03-09", "seller": "X", "total": 1284.5}, "") == [3] * 3
    )


def test_with_nothing_to_compare_it_fails_and_does_not_guess(db):
    (answer,) = answers(factories.rubric(), "A dog.", "", "", "Describe it.")
    assert (answer.level, answer.failure) == (None, "nothing_to_compare")
    assert answer.failure in FAILURES


def test_a_nominal_criterion_or_an_unknown_one_is_refused_at_once(db):
    with pytest.raises(BadInput, match="no criterion 'tone'"):
        answers(factories.rubric(), "x", measures={"tone": "form"})
    kind = {"key": "kind", "question": "Which?", "scale": "nominal", "levels": ["a", "b"]}
    with pytest.raises(BadInput, match="unordered"):
        answers(factories.rubric(kind), "x")
