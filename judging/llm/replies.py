"""Reads a model's reply. What is not exactly one value of the scale is an error, never a guess."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from annotations.core.errors import BadInput
from annotations.models import Criterion, Scale
from judging.calls.recording import storable
from judging.judge_spec import RawRange
from judging.outcomes import Answer

_OPENS_WITH_JSON = re.compile(r"\s*(```\w*\s*)?\{")


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"{key[:100]!r} is given twice, with different values")
    return found


def _after_thoughts(text: str) -> str:
    """Some templates put `<think>` in the prompt, so only its end shows. In or after a reply, that is a quotation."""
    before, end, after = text.partition("</think>")
    if before.lstrip().startswith("<think>"):
        return after if end else ""
    if not end or _OPENS_WITH_JSON.match(before):
        return text
    with suppress(ValueError, RecursionError):
        if json.JSONDecoder(strict=False).raw_decode(text, before.index("{"))[1] > len(before):
            return text
    return after


def read_object(text: str) -> dict[str, Any]:
    """The one JSON object in a reply, fenced or not. Raises ValueError with words that a model can act on.

    It spans the first brace to the last, so an object quoted from the output under test cannot pass for the reply.
    """
    text = _after_thoughts(text)
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise ValueError("the reply holds no JSON object")
    try:
        return json.loads(text[start : end + 1], strict=False, object_pairs_hook=_no_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"the reply is not one valid JSON object ({error})") from error


def read_answers(text: str, criteria: Sequence[Criterion], raw: RawRange = None) -> list[Answer]:
    """An answer for each criterion. A failed one has the error as its explanation."""
    try:
        found = read_object(text)
    except ValueError as error:
        return [Answer(one.definition, failure="unreadable", explanation=storable(str(error))) for one in criteria]
    return [_answer(criterion, found.get(criterion.key), raw) for criterion in criteria]


def _answer(criterion: Criterion, given: Any, raw: RawRange) -> Answer:
    definition = criterion.definition
    if not isinstance(given, dict) or "value" not in given or not isinstance(given.get("explanation"), str):
        error = f'"{criterion.key}" must be an object with "explanation" and "value"'
        return Answer(definition, failure="unreadable", explanation=error)
    level, score, allowed = None, None, f"one of {', '.join(definition.levels)}"
    if raw and criterion.is_ordered:
        score, allowed = _score(given["value"], *raw), f"a number from {raw[0]:g} to {raw[1]:g}"
    else:
        level = _level(criterion, given["value"])
    if level is None and score is None:
        value = json.dumps(given["value"], ensure_ascii=False)[:100]
        error = f'the value of "{criterion.key}" is {value}, which is not {allowed}'
        return Answer(definition, failure="off_scale", explanation=storable(error))
    return Answer(definition, level, storable(given["explanation"]).strip(), raw_score=score)


def _score(value: Any, lowest: float, highest: float) -> float | None:
    """A number beyond either end is an error, and is never clamped."""
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and lowest <= float(value) <= highest:
            return float(value)
    return None


def _level(criterion: Criterion, value: Any) -> int | None:
    """Letter case may differ, and 4.0 is 4. The looser spellings that people's files may use are not taken."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    if criterion.scale == Scale.BINARY and str(value).strip().lower() not in criterion.definition.levels:
        return None
    try:
        return criterion.definition.level(value)
    except BadInput:
        return None
