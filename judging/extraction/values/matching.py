"""Whether two values say the same."""

from decimal import Decimal
from enum import Enum

from annotations.core.json_fields import Number
from judging.extraction.settings import CheckSettings, FieldSettings
from judging.extraction.values import dates, numbers
from judging.extraction.values.text import narrow, squeeze

BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


class Match(Enum):
    SAME = "same"
    WITHIN_TOLERANCE = "within_tolerance"
    AMBIGUOUS_DATE = "ambiguous_date"
    DIFFERENT = "different"


def as_text(value: str | bool) -> str:
    return value if isinstance(value, str) else str(value).lower()


def amount(value: str | bool, settings: CheckSettings) -> numbers.Amount | None:
    """A JSON number has a decimal point, whatever mark the documents use."""
    if isinstance(value, Number):
        return numbers.read_json(value)
    return numbers.read(narrow(as_text(value)), settings.decimal_mark)


def match(output: str | bool, reference: str | bool, field: FieldSettings, settings: CheckSettings) -> Match:
    ours, theirs = narrow(as_text(output)), narrow(as_text(reference))
    if ours == theirs and (type(output) is type(reference) or settings.decimal_mark == "."):
        return Match.SAME
    if field.type == "identifier":
        return _either(ours == theirs)
    if field.type == "boolean" or isinstance(output, bool) or isinstance(reference, bool):
        return _either(BOOLEANS.get(ours.lower(), ours) == BOOLEANS.get(theirs.lower(), theirs))
    if field.type != "text":
        given, wanted = amount(output, settings), amount(reference, settings)
        if given and wanted:
            return _match_amounts(given, wanted, field, settings)
        if (day := dates.read(theirs, settings.day_order)) and (said := dates.read(ours, settings.day_order)):
            return Match.AMBIGUOUS_DATE if day.might_be(said) else _either(day.fits(said))
    return _either(squeeze(ours, settings.ignore_punctuation) == squeeze(theirs, settings.ignore_punctuation))


def _match_amounts(given: numbers.Amount, wanted: numbers.Amount, field: FieldSettings, rest: CheckSettings) -> Match:
    if not given.comparable(wanted):
        return Match.DIFFERENT
    if given.value == wanted.value:
        return Match.SAME
    tolerance = field.tolerance
    if tolerance is None:
        is_quantity = field.type == "quantity" or (field.type is None and wanted.is_quantity)
        tolerance = rest.tolerance if is_quantity else 0
    near = abs(given.value - wanted.value) <= Decimal(str(tolerance)) * abs(wanted.value)
    return Match.WITHIN_TOLERANCE if near else Match.DIFFERENT


def _either(same: bool) -> Match:
    return Match.SAME if same else Match.DIFFERENT
