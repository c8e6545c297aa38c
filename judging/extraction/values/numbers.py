"""Numbers as documents print them: with separators, signs, currencies and units.

price-parser finds a price in any text and guesses its decimal mark. So whether a text is an amount, and which marks it
can have, is decided here.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from judging.extraction.values import units

_SCALES = {
    spelling: power
    for power, spellings in {
        3: "thousand ribu тыс",
        4: "万 萬 만",
        5: "lakh lakhs",
        6: "million millions millionen millones mio juta млн",
        7: "crore crores",
        8: "亿 億 억",
        9: "billion milliard milliards milliarden mrd млрд",
    }.items()
    for spelling in spellings.split()
}
_SHORT_SCALES = {"k": 3, "m": 6, "mn": 6, "mm": 6, "b": 9, "bn": 9}  # only after a currency: `5m` is a length
_SHORT_SCALE = re.compile(rf"({'|'.join(_SHORT_SCALES)})\b(?!/)", re.IGNORECASE)
_SCALE = "|".join(sorted(_SCALES, key=len, reverse=True))
_IS_SCALED = re.compile(rf" ?(?:{_SCALE})|{_SHORT_SCALE.pattern}", re.IGNORECASE)
_WHOLE = re.compile(r"(\D*?)((?:(?<![^\W\d])\.)?\d(?:[\d.,' ]*\d)?(?:€\d\d)?)(\D*|\ ?m[23])")
_BEFORE = re.compile(r"(?P<open>\()?(?:(?P<sign>[-+]) ?)?(?P<unit>[^-+()]*?) ?(?P<inner>[-(])?")
# A capital letter straight after the digits, as in 100234G, is part of an identifier. `49,-` is a round sum.
_AFTER = re.compile(
    rf"(?![A-Z]\b)(?P<round>[.,:/] ?-{{1,2}})?(?: ?(?P<scale>(?i:{_SCALE}))(?![a-z])\.?)?(?P<early>[-)](?= ))?"
    r" ?(?:de )?(?P<unit>(?:[^-+()]|(?<=\w)-(?=\w))*?)整?(?P<close>[-)])?"
)
_RUN = re.compile(r"(?:(?<![\w.])\.)?\d+(?:[.,']\d+)*(?:(?<!\.\d\d)(?<!,\d\d)€\d\d(?![.,]?\d))?")
_SPACED_RUN = re.compile(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\d)")
_JSON_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d{1,3})?")
_SHAPES = {
    mark: re.compile(rf"(\d*|(?!0)\d{{1,3}}(?:[{other}' ]\d{{2,3}})*[{other}' ]\d{{3}})(?:[{mark}€](\d+))?")
    for mark, other in (".,", ",.")
}
MAX_CHARACTERS = 60
_CONTEXT = 12  # characters on each side in which a sign and a unit are looked for


class Amount(NamedTuple):
    value: Decimal
    unit: frozenset[str] = frozenset()
    is_quantity: bool = False  # written with a decimal mark, separator, currency or unit
    other: Decimal | None = None  # what it would be with the other decimal mark, as 60.000 could be 60 or 60000

    def comparable(self, other: "Amount") -> bool:
        """A bare number goes with any unit; two units must be able to mean the same."""
        return not (self.unit and other.unit) or not self.unit.isdisjoint(other.unit)

    def beside(self, partner: "Amount") -> "Amount":
        """A currency with no fractions, its own or else its partner's, settles what `60.000` is."""
        if self.other is None or not units.has_no_fraction(self.unit or partner.unit):
            return self
        return self._replace(value=max(self.value, self.other, key=abs), other=None)


class _Side(NamedTuple):
    """What is written before or after the digits."""

    unit: units.Unit
    minus: bool
    bracket: bool
    power: int = 0
    is_round: bool = False


_BARE = _Side(units.Unit(), minus=False, bracket=False)


def read(narrowed: str, decimal_mark: str) -> Amount | None:
    """The amount that the whole text is. `007` and `SR100234` are none, but identifiers."""
    match = _WHOLE.fullmatch(narrowed) if len(narrowed) <= MAX_CHARACTERS else None
    if match is None or not (readings := _readings(match[2], decimal_mark)):
        return None
    before = _before(match[1])
    after = before and _after(match[3], before.unit)
    if before is None or after is None or before.bracket != after.bracket:
        return None
    amount = _amount(match[2], readings, before, after)
    is_joined = match[1][-1:] not in ("", " ", ".") and before.unit.meanings
    if before.unit.meanings and after.unit.meanings and not before.unit.meanings & after.unit.meanings:
        return None
    return None if is_joined and not amount.is_quantity else amount


def read_json(literal: str) -> Amount | None:
    match = _JSON_NUMBER.fullmatch(literal)
    return Amount(Decimal(literal), is_quantity=any(match.groups())) if match else None


def find(narrowed: str, decimal_mark: str) -> Iterator[tuple[str, Amount]]:
    """Each whole number in a text, with its digits as written."""
    for start, end in _runs(narrowed, decimal_mark):
        if readings := _readings(narrowed[start:end], decimal_mark):
            yield narrowed[start:end], _in_context(narrowed, start, end, readings)


def printings(narrowed: str, wanted: Amount, decimal_mark: str) -> Iterator[Amount]:
    """The amounts in a text that could be this one. A hyphen may be no minus sign, so it hides no positive amount."""
    sizes = {size.copy_abs() for size in (wanted.value, wanted.other) if size is not None}
    for start, end in chain(_runs(narrowed, decimal_mark), (run.span() for run in _SPACED_RUN.finditer(narrowed))):
        readings = _readings(narrowed[start:end], decimal_mark)
        if readings and (not sizes.isdisjoint(readings) or _IS_SCALED.match(narrowed, end)):
            found = _in_context(narrowed, start, end, readings)
            if wanted.value > 0:
                found = found._replace(value=found.value.copy_abs(), other=found.other and found.other.copy_abs())
            if found.comparable(wanted):
                yield found


def _runs(narrowed: str, decimal_mark: str) -> Iterator[tuple[int, int]]:
    for run in _RUN.finditer(narrowed):
        if "," in run[0] and not _readings(run[0], decimal_mark):  # a list, such as 3,19.99
            yield from ((run.start() + p.start(), run.start() + p.end()) for p in re.finditer("[^,]+", run[0]))
        else:
            yield run.span()


def _in_context(narrowed: str, start: int, end: int, readings: tuple[Decimal, ...]) -> Amount:
    """With the most that reads as sign and unit on each side, and cuts no word."""
    starts, ends = range(max(start - _CONTEXT, 0), start), range(min(end + _CONTEXT, len(narrowed)), end, -1)
    leads = (_before(narrowed[at:start], True) for at in starts if not _cuts(narrowed, at))
    before = next(filter(None, leads), _BARE)
    follows = (
        _after(narrowed[end:at], before.unit, True)
        for at in ends
        if not _cuts(narrowed, at) and not (narrowed[at - 1] == "-" and narrowed[at : at + 1].isalnum())
    )
    return _amount(narrowed[start:end], readings, before, next(filter(None, follows), _BARE))


def _cuts(text: str, at: int) -> bool:
    """Whether letters of a script with spaces stand on both sides."""
    return 0 < at < len(text) and all(char.lower() != char.upper() for char in text[at - 1 : at + 1])


@lru_cache(maxsize=8192)
def _before(text: str, only_sure: bool = False) -> _Side | None:
    match = _BEFORE.fullmatch(text)
    if match is None or text[:1] in (" ", "."):
        return None
    unit = units.read(match["unit"], follows=False, only_sure=only_sure)
    return unit and _Side(unit, "-" in (match["sign"], match["inner"]), "(" in (match["open"], match["inner"]))


@lru_cache(maxsize=8192)
def _after(text: str, leading: units.Unit, only_sure: bool = False) -> _Side | None:
    """`leading` is the currency before the digits. A dash closes a sum of yen, as in `¥1,200-`, and is no minus."""
    if leading.sure and (short := _SHORT_SCALE.match(text)):
        rest = _after(text[short.end() :], units.Unit(), only_sure)
        return rest and rest._replace(power=_SHORT_SCALES[short[1].lower()])
    if text == "-" and "JPY" in leading.meanings:
        return _BARE._replace(is_round=True)
    match = _AFTER.fullmatch(text)
    if match is None or match["unit"].startswith(".") or (match["close"] and text[-2:-1] == " "):
        return None
    unit, closing = units.read(match["unit"], follows=True, only_sure=only_sure), match.group("early", "close")
    power = _SCALES.get((match["scale"] or "").casefold(), 0)
    return unit and _Side(unit, "-" in closing, ")" in closing, power, bool(match["round"]))


def _amount(digits: str, readings: tuple[Decimal, ...], before: _Side, after: _Side) -> Amount:
    unit = before.unit if before.unit.meanings else after.unit
    meanings = frozenset(["EUR"]) if "€" in digits else before.unit.meanings & after.unit.meanings or unit.meanings
    is_quantity = bool(unit.sure or after.power or after.is_round) or not digits.replace(" ", "").isdigit()
    if after.is_round:
        readings = (max(readings),)
    if after.power:
        readings = (readings[0].scaleb(after.power),)
    if before.minus or after.minus or (is_quantity and before.bracket and after.bracket):
        readings = tuple(size.copy_negate() for size in readings)
    amount = Amount(readings[0], meanings, is_quantity, *readings[1:])
    return amount.beside(amount)


@lru_cache(maxsize=4096)
def _readings(digits: str, decimal_mark: str) -> tuple[Decimal, ...]:
    """With each mark that can be meant, the stated one first. `12,50` has one reading, `12,500` two and `007` none."""
    from price_parser.parser import parse_number

    found = []
    for mark in (decimal_mark, "," if decimal_mark == "." else ".") if len(digits) <= MAX_CHARACTERS else ():
        if shape := _SHAPES[mark].fullmatch(digits):
            if not shape[2] and len(shape[1]) > 1 and int(digits[0]) == 0:
                continue
            size = parse_number(digits.replace("'", ""), "€" if "€" in digits else mark)
            if size is not None and size not in found:
                found.append(size)
    return tuple(found)
