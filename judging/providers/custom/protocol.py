"""What a custom judge is sent, and what its reply means. Teams write code against it, so it may only be added to."""

import json
import math
from dataclasses import dataclass
from typing import Any

from annotations.core.errors import BadInput
from annotations.models import Criterion, Item, RubricVersion, Scale, item_fields
from annotations.models.field_kinds import Kind, Use
from judging.calls import faults
from judging.calls.recording import storable
from judging.calls.usage import Usage
from judging.llm import image_input
from judging.outcomes import Answer, Unanswerable
from judging.providers.base import control
from judging.providers.custom.endpoints import malformed

IMAGE_BYTES = 7_500_000
MOST_DOLLARS = 1e6  # for one reply; sums of costs must stay finite


def sent_fields() -> list[str]:
    """All of an item but the notes about it. What to make of a reference is the judge's own affair."""
    return [name for name, one in item_fields.FIELDS.items() if one.use is not Use.NOTE]


def request(rubric: RubricVersion, item: Item, image_side: int) -> dict[str, Any]:
    """A field that a later release adds is sent only where it is filled, so a stored version's requests stay."""
    limits = image_input.Limits(image_side, IMAGE_BYTES)
    sent = item_fields.for_hashing({name: getattr(item, name) for name in sent_fields()})
    if rubric.compares_pairs:
        sent |= {"output_a": item.output_a, "output_b": item.output_b}
    return {
        "item": item_fields.with_images(sent, lambda name: _data_url(image_input.prepare(name, limits))),
        "rubric": {"key": rubric.rubric.key, "criteria": [_described(one) for one in rubric.criteria]},
    }


def _data_url(image: image_input.SentImage) -> str:
    return image.encoded(f"data:{image.media_type};base64,")


def _described(criterion: Criterion) -> dict[str, Any]:
    return {
        "key": criterion.key,
        "question": criterion.question,
        "scale": str(criterion.scale),
        "levels": list(criterion.definition.values),
        "descriptions": criterion.descriptions,
        "pass_at": criterion.definition.value(criterion.pass_level),
        "use_reference": criterion.use_reference,
    }


def control_like(body: dict[str, Any]) -> dict[str, Any]:
    """A request with the same fields filled, and nothing of the item in them."""
    return body | {"item": {name: value and _stand_in(name, value) for name, value in body["item"].items()}}


def _stand_in(name: str, value: Any) -> Any:
    kind = item_fields.FIELDS[name].kind
    if kind is Kind.IMAGES:
        return [_data_url(control.image())] * len(value)
    if kind is Kind.TEXT:
        return {"{": "{}", "[": "[]"}.get(value[0], "Test")  # a judge of JSON may take it for granted
    return [{"role": role, "content": "Test"} for role in ("user", "assistant")]


@dataclass
class Reply:
    verdicts: dict[str, Any]
    usage: Usage | None
    model: str = ""


def read(raw: Any) -> Reply:
    if isinstance(raw, dict) and raw.get("error"):
        raise faults.in_reply(raw)
    if not isinstance(raw, dict) or not isinstance(raw.get("verdicts"), dict):
        raise malformed('is not an object that holds the object "verdicts"')
    cost = raw.get("cost")
    if cost is not None and not (_is_number(cost) and 0 <= cost <= MOST_DOLLARS):
        raise malformed('has a "cost" that is no amount of US dollars')
    return Reply(raw["verdicts"], None if cost is None else Usage(dollars=float(cost)))


def revision_in(raw: Any) -> str:
    """What a recorded reply states, however it is malformed otherwise. Empty where it states none."""
    revision = raw.get("revision") if isinstance(raw, dict) else None
    return "" if revision is None else (revision if isinstance(revision, str) else json.dumps(revision)).strip()


def _is_number(value: Any) -> bool:
    try:
        return not isinstance(value, bool) and math.isfinite(value)
    except (TypeError, OverflowError):
        return False


def answer(criterion: Criterion, given: Any) -> Answer:
    """Of one criterion's entry in `verdicts`. No value is guessed, rounded or clamped: it is a failure instead."""
    try:
        return _answer(criterion, given)
    except Unanswerable as error:
        return failed(criterion, error)


def failed(criterion: Criterion, error: Unanswerable) -> Answer:
    return Answer(criterion.definition, None, str(error), error.failure)


def _answer(criterion: Criterion, given: Any) -> Answer:
    key = criterion.key
    if isinstance(given, dict) and given.get("error"):
        raise Unanswerable("judge_error", storable(str(given["error"])))
    if not isinstance(given, dict) or (given.get("value") is None and given.get("raw_score") is None):
        raise Unanswerable("unreadable", f'"{key}" must be an object with a "value" or a finite "raw_score".')
    value, raw, explanation = given.get("value"), given.get("raw_score"), given.get("explanation") or ""
    if not isinstance(explanation, str) or not (raw is None or _is_number(raw)):
        raise Unanswerable("unreadable", f'The "explanation" of "{key}" must be text, and its "raw_score" a number.')
    try:
        level = None if value is None else level_of(criterion, value)
    except BadInput as error:
        raise Unanswerable("off_scale", storable(error.message)) from error
    return Answer(criterion.definition, level, storable(explanation).strip(), raw_score=raw)


def level_of(criterion: Criterion, value: Any) -> int:
    """A value as a program gives it: `true` is yes, on a binary scale only."""
    if isinstance(value, dict | list) or (isinstance(value, bool) and criterion.scale != Scale.BINARY):
        levels = ", ".join(criterion.definition.levels)
        raise BadInput(f"{json.dumps(value)[:100]} is not a value of {criterion.key}; use one of {levels}.")
    return criterion.definition.level(value)
