"""The demo's rubric and judges, as an engineer would write them."""

from typing import Any

from annotations.models import Actor, RubricVersion
from annotations.rubrics import rubric_versions
from annotations.rubrics.rubric_spec import RubricSpec
from judging.models import JudgeVersion
from judging.versions import judges

RUBRIC = "demo-documents"
CLAUDE = "claude-sonnet-5-6"

_LEVELS = {
    "1": "Three or more values are wrong or missing.",
    "2": "Two values are wrong or missing.",
    "3": "One value is wrong or missing.",
    "4": "Only punctuation or spacing differs.",
    "5": "Every value is there, and right.",
}
_EXACT = {
    "provider": "rules",
    "tolerance": 0,
    "fields": {"number": {"type": "identifier", "pattern": r"INV-\d{6}"}, "year": {"type": "integer"}},
}


def first_rubric(author: Actor) -> RubricVersion:
    return _rubric(author, "Does every value come from the image?", dict.fromkeys("12345", ""), "A first draft.")


def second_rubric(author: Actor) -> RubricVersion:
    question = "Is every value in the output printed somewhere in the image, digit for digit?"
    return _rubric(author, question, _LEVELS, "Says that one wrong digit counts, and describes each level.")


def quality_rubric(author: Actor) -> RubricVersion:
    return _add(author, key="demo-quality", criteria=[_quality(_LEVELS)], note="The overall question alone.")


def pairs_rubric(author: Actor) -> RubricVersion:
    question = "Which picture is closer to the prompt, in number, colour and shape?"
    return _add(author, key="demo-pairs", criteria=[{"key": "better", "question": question, "scale": "preference"}])


def _rubric(author: Actor, faithful: str, levels: dict[str, str], note: str) -> RubricVersion:
    criteria = [{"key": "faithful", "question": faithful, "scale": "binary"}, _quality(levels)]
    return _add(author, key=RUBRIC, criteria=criteria, note=note)


def _quality(levels: dict[str, str]) -> dict[str, Any]:
    question = "How good is the extraction overall?"
    return {"key": "quality", "question": question, "scale": "ordinal", "levels": levels, "pass_at": 4}


def _add(author: Actor, **spec: Any) -> RubricVersion:
    return rubric_versions.add_version(author, RubricSpec.model_validate(spec))[0]


def _judge(author: Actor, key: str, rubric: int, note: str, **settings: Any) -> JudgeVersion:
    spec = judges.read_spec({"key": key, "rubric": f"{RUBRIC}@{rubric}", "note": note} | settings)
    return judges.add_version(author, spec)[0]


def word_overlap(author: Actor, rubric: int) -> JudgeVersion:
    note = "Counts the words shared with the reference, so one wrong value hardly moves it."
    return _judge(author, "rules-overlap", rubric, note, provider="rules", method="overlap", min_similarity=0.8)


def tolerant_fields(author: Actor) -> JudgeVersion:
    return _judge(author, "rules-fields", 1, "Checks each field, and lets amounts be 1% off.", provider="rules")


def exact_fields(author: Actor) -> JudgeVersion:
    return _judge(
        author, "rules-fields", 2, "Amounts must match exactly, and invoice numbers keep their form.", **_EXACT
    )


def routed(author: Actor, first: JudgeVersion, then: JudgeVersion) -> JudgeVersion:
    note = "The weak judge answers first, and the exact one looks again at whatever it passes."
    members = {"first": str(first), "then": str(then), "escalate_on": {"quality": [4, 5]}}
    return _judge(author, "rules-second-look", 2, note, provider="routed", **members)


def claude(author: Actor) -> list[JudgeVersion]:
    """Left unrun, since a run costs money."""
    model = {"provider": "anthropic", "model": CLAUDE}
    return [
        _judge(author, "claude", 2, "Reads the image.", **model),
        _judge(author, "claude-inspecting", 2, "May zoom in before it answers.", tools=["zoom", "read_text"], **model),
    ]
