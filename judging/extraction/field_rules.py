"""What a field's value must look like, whatever the reference says."""

from typing import Any, NamedTuple

from judging.extraction import documents
from judging.extraction.settings import PLAIN_FIELD, CheckSettings, FieldSettings, whole_match
from judging.extraction.values import dates, matching
from judging.extraction.values.text import narrow


class Breach(NamedTuple):
    name: str
    path: str
    value: str | None
    rule: str


def breaches(document: Any, leaves: list[documents.Leaf], settings: CheckSettings) -> list[Breach]:
    if not settings.fields:
        return []
    found = [
        Breach(leaf.name, leaf.path, matching.as_text(leaf.value), rule)
        for leaf in leaves
        if (rule := breach(leaf.value, settings.of(leaf.name), settings))
    ]
    for name, field in settings.fields.items():
        if field.required and not field.ignore:
            steps = [step for step in name.replace("[]", "").split(".") if step]
            found += [Breach(name, path, None, "is required") for path in _lacking(document, steps, "")]
    return found


def breach(value: str | bool, field: FieldSettings, settings: CheckSettings) -> str | None:
    """The first rule that the value breaks, in words."""
    if field is PLAIN_FIELD:
        return None
    text = matching.as_text(value)
    if wanted := _wrong_type(value, field.type, settings):
        return f"must be {wanted}"
    if field.min_length is not None and len(text) < field.min_length:
        return f"must have at least {field.min_length} characters"
    if field.max_length is not None and len(text) > field.max_length:
        return f"must have at most {field.max_length} characters"
    if field.pattern and not whole_match(field.pattern).isinstance_python(str(text)):
        return f"must match {field.pattern}"
    return None


def _wrong_type(value: str | bool, kind: str | None, settings: CheckSettings) -> str | None:
    text = narrow(matching.as_text(value))
    if kind == "quantity" and not matching.amount(value, settings):
        return "a quantity"
    if kind == "integer":
        amount = matching.amount(value, settings)
        return None if amount and amount.value == amount.value.to_integral_value() else "a whole number"
    if kind == "date" and not dates.read(text, settings.day_order):
        return "a date"
    if kind == "boolean" and text.lower() not in matching.BOOLEANS:
        return "true or false"
    if kind == "identifier" and " " in text:
        return "an identifier, with no spaces"
    return None


def _lacking(value: Any, steps: list[str], path: str) -> list[str]:
    """Where a required field is absent. Inside a list it is required of each entry."""
    if not steps:
        return [path] if documents.is_empty(value) or value in ([], {}) else []
    if isinstance(value, list):
        return [place for at, entry in enumerate(value) for place in _lacking(entry, steps, f"{path}[{at}]")]
    part = value.get(steps[0]) if isinstance(value, dict) else None
    return _lacking(part, steps[1:], documents.join(path, steps[0]))
