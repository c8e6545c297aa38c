"""Whether two values say the same."""

import re
from decimal import Decimal
from enum import Enum

from annotations.core.json_fields import Number
from judging.extraction.settings import CheckSettings, FieldSettings
from judging.extraction.values import dates, numbers
from judging.extraction.values.text import narrow, squeeze

BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
# The last word of a field's name may say what its digits are.
_LAST_WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)(?=[\W\d_]*$)")
_IDENTIFYING = re.compile(r"ids?|no|nr|num|\w*number|\w*nummer|\w*code|zip|ref|sku|\w*phone|tel|fax|version|year")
_MEASURING = re.compile(r"(?:\w*total|amount|price|cost|sum|tax|vat|fee|balance|due|net|gross|weight|rate)s?")
# How pandas and spreadsheets write a whole number, and how tax and identity numbers are printed, as `12.345.678`.
_PADDED = re.compile(r"\d+\.0|\d(?:\.\d+)?[eE]\+?\d+|\d{1,3}(?:\.\d{3}){2,}")
_THREE_DECIMALS = re.compile(r"\d\.\d{3}(?!\d)")


class Match(Enum):
    SAME = "same"
    WITHIN_TOLERANCE = "within_tolerance"
    AMBIGUOUS_DATE = "ambiguous_date"
    AMBIGUOUS_AMOUNT = "ambiguous_amount"
    DIFFERENT = "different"


def as_text(value: str | bool) -> str:
    return value if isinstance(value, str) else str(value).lower()


def amount(value: str | bool, settings: CheckSettings) -> numbers.Amount | None:
    """A JSON number has a decimal point, whatever mark the documents use."""
    if isinstance(value, Number):
        return numbers.read_json(value)
    return numbers.read(narrow(as_text(value)), settings.decimal_mark)


def match(
    output: str | bool, reference: str | bool, field: FieldSettings, settings: CheckSettings, name: str = ""
) -> Match:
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
            found = match_amounts(given, wanted, settings)
            if found is Match.DIFFERENT and given.comparable(wanted):
                given, wanted = given.beside(wanted), wanted.beside(given)
                return _match_nearly(given, wanted, theirs, name, field, settings)
            return found
        if (day := dates.read(theirs, settings.day_order)) and (said := dates.read(ours, settings.day_order)):
            return Match.AMBIGUOUS_DATE if day.might_be(said) and not day.fits(said) else _either(day.fits(said))
    return _either(squeeze(ours, settings.ignore_punctuation) == squeeze(theirs, settings.ignore_punctuation))


def match_amounts(one: numbers.Amount, other: numbers.Amount, settings: CheckSettings) -> Match:
    """With no tolerance. They are ambiguous where the other decimal mark would make them equal."""
    one, other = one.beside(other), other.beside(one)
    if not one.comparable(other):
        return Match.DIFFERENT
    if one.value == other.value:
        return Match.SAME
    could_be = one.value == other.other or one.other == other.value
    return Match.AMBIGUOUS_AMOUNT if could_be and not settings.knows_decimal_mark else Match.DIFFERENT


def rests_on_decimal_mark(value: str, expected: str, settings: CheckSettings) -> bool:
    """Whether two that match, such as 60 and `€60.000`, do so only because a point was taken for the decimal mark."""
    if value == expected or settings.knows_decimal_mark or not _THREE_DECIMALS.search(expected):
        return False
    given, wanted = amount(value, settings), amount(expected, settings)
    return bool(given and wanted and wanted.beside(given).other and given.other is None)


def _match_nearly(
    given: numbers.Amount, wanted: numbers.Amount, written: str, name: str, field: FieldSettings, rest: CheckSettings
) -> Match:
    tolerance = field.tolerance
    if tolerance is None:
        is_quantity = field.type == "quantity" or (field.type is None and _is_quantity(given, wanted, written, name))
        tolerance = rest.tolerance if is_quantity else 0
    near = abs(given.value - wanted.value) <= Decimal(str(tolerance)) * abs(wanted.value)
    return Match.WITHIN_TOLERANCE if near else Match.DIFFERENT


def _is_quantity(given: numbers.Amount, wanted: numbers.Amount, written: str, name: str) -> bool:
    """`94107.0` is an identifier that a spreadsheet padded, unless the answer's fraction or the name says not."""
    word = found[0].lower() if (found := _LAST_WORD.search(name[-40:])) else ""
    if not wanted.is_quantity or (_IDENTIFYING.fullmatch(word) and not wanted.unit):
        return False
    are_whole = all(one.value == one.value.to_integral_value() for one in (given, wanted))
    return not (are_whole and _PADDED.fullmatch(written)) or bool(_MEASURING.fullmatch(word))


def _either(same: bool) -> Match:
    return Match.SAME if same else Match.DIFFERENT
