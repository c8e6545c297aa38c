"""Numbers as documents print them: with separators, signs, currencies and units."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

# Each spelling, with the currencies that it can mean.
_DOLLARS = "usd cad aud nzd sgd hkd twd mxn brl"
_CURRENCIES = {
    **{code: code for code in f"{_DOLLARS} eur gbp jpy cny chf inr krw myr idr thb vnd php sek nok dkk pln".split()},
    **dict.fromkeys(["rmb", "人民币", "元", "圆", "yuan"], "cny"),
    **dict.fromkeys(["$", "dollar", "dollars"], _DOLLARS),
    **dict.fromkeys(["€", "euro", "euros", "欧元"], "eur"),
    "us$": "usd",
    "美元": "usd",
    "hk$": "hkd",
    "港元": "hkd",
    "s$": "sgd",
    "a$": "aud",
    "c$": "cad",
    "r$": "brl",
    "¥": "cny jpy",
    "円": "jpy",
    "日元": "jpy",
    "£": "gbp",
    "₹": "inr",
    "rs": "inr",
    "rs.": "inr",
    "₩": "krw",
    "rm": "myr",
    "rp": "idr",
    "฿": "thb",
    "₫": "vnd",
    "₱": "php",
    "kr": "sek nok dkk",
    "zł": "pln",
}
_MEASURES = [
    *["% percent", "kg kgs 千克 公斤", "g 克", "mg", "t 吨", "lb lbs", "oz", "km 公里", "m 米", "cm 厘米", "mm 毫米"],
    *["ft", "m2 平方米", "m3", "l 升", "ml 毫升", "s sec seconds", "ms", "min minutes", "h hr hrs hours", "days 天"],
    *["kb", "mb", "gb", "tb", "w", "kw", "kwh", "v", "hz", "mhz", "ghz", "°c", "°f", "km/h", "mph", "pcs 个 件"],
]
_UNITS = {spelling: frozenset(meanings.split()) for spelling, meanings in _CURRENCIES.items()} | {
    spelling: frozenset(group.split()) for group in _MEASURES for spelling in group.split()
}
_SCALES = {"thousand": 3, "万": 4, "million": 6, "亿": 8, "billion": 9}


def _any_of(spellings: list[str]) -> str:
    return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))


_BEFORE = rf"(?P<open>\()?(?:(?P<sign>[-+]) ?)?(?:(?<![a-z])(?P<currency>{_any_of([*_CURRENCIES])}) ?(?P<inner>-)?)?"
# A capital letter straight after the digits, as in 100234G, is part of an identifier.
_AFTER = (
    rf"(?: ?(?P<scale>{_any_of([*_SCALES])}))?(?:(?!(?-i:[A-Z])\b) ?(?P<unit>{_any_of([*_UNITS])})整?(?![a-z]))?"
    r"(?P<close>\)|-(?!\w))?"
)
_WHOLE = re.compile(rf"{_BEFORE}(?P<digits>[.]?\d(?:[\d.,' ]*\d)?){_AFTER}", re.IGNORECASE)
_LEADS, _FOLLOWS = re.compile(rf"{_BEFORE}$", re.IGNORECASE), re.compile(_AFTER, re.IGNORECASE)
_RUN = re.compile(r"(?:(?<![\w.])\.)?\d+(?:[.,']\d+)*")
_SPACED_RUN = re.compile(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\d)")
_JSON_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d{1,3})?")
_SHAPES = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{2,3}})*[{other}' ]\d{{3}})(?:[{mark}](\d+))?")
    for mark, other in (".,", ",.")
}
MAX_CHARACTERS = 60


class Amount(NamedTuple):
    value: Decimal
    unit: frozenset[str] = frozenset()
    is_quantity: bool = False  # written with a decimal mark, separator, currency or unit

    def comparable(self, other: "Amount") -> bool:
        """A bare number goes with any unit; two units must be able to mean the same."""
        return not (self.unit and other.unit) or not self.unit.isdisjoint(other.unit)


def read(narrowed: str, decimal_mark: str) -> Amount | None:
    """The amount that the whole text is. `007` is none, but an identifier."""
    match = _WHOLE.fullmatch(narrowed) if len(narrowed) <= MAX_CHARACTERS else None
    if match is None or (match["close"] == ")") != bool(match["open"]):
        return None
    return _amount(match["digits"], match, match, decimal_mark)


def read_json(literal: str) -> Amount | None:
    match = _JSON_NUMBER.fullmatch(literal)
    return Amount(Decimal(literal), is_quantity=any(match.groups())) if match else None


def find(narrowed: str, decimal_mark: str) -> Iterator[tuple[str, Amount]]:
    """Each whole number in a text, with its digits as written."""
    for start, end in _runs(narrowed, decimal_mark):
        if amount := _in_context(narrowed, start, end, decimal_mark):
            yield narrowed[start:end], amount


def is_in(narrowed: str, wanted: Amount, decimal_mark: str) -> bool:
    """Whether a text prints the amount. A hyphen may be no minus sign, so it does not hide a positive amount."""
    size = wanted.value.copy_abs()
    scaled = any(word in narrowed for word in _SCALES)
    spans = chain(_runs(narrowed, decimal_mark), (run.span() for run in _SPACED_RUN.finditer(narrowed)))
    for start, end in spans:
        if scaled or _digits(narrowed[start:end], decimal_mark) == size:
            found = _in_context(narrowed, start, end, decimal_mark)
            if found and found.comparable(wanted) and wanted.value in (found.value, found.value.copy_abs()):
                return True
    return False


def _runs(narrowed: str, decimal_mark: str) -> Iterator[tuple[int, int]]:
    for run in _RUN.finditer(narrowed):
        if "," in run[0] and _digits(run[0], decimal_mark) is None:  # a list, such as 3,19.99
            yield from ((run.start() + p.start(), run.start() + p.end()) for p in re.finditer("[^,]+", run[0]))
        else:
            yield run.span()


def _in_context(narrowed: str, start: int, end: int, decimal_mark: str) -> Amount | None:
    before, after = _LEADS.search(narrowed, max(start - 9, 0), start), _FOLLOWS.match(narrowed, end)
    assert before and after  # both can be empty
    return _amount(narrowed[start:end], before, after, decimal_mark)


def _amount(digits: str, before: re.Match[str], after: re.Match[str], decimal_mark: str) -> Amount | None:
    value = _digits(digits, decimal_mark)
    if value is None:
        return None
    if scale := after["scale"]:
        value = value.scaleb(_SCALES.get(scale.casefold(), 0))
    unit = _UNITS.get((before["currency"] or after["unit"] or "").casefold(), frozenset())
    is_quantity = bool(unit or scale) or not digits.replace(" ", "").isdigit()
    bracketed = is_quantity and before["open"] and after["close"] == ")"
    negative = "-" in (before["sign"], before["inner"], after["close"]) or bracketed
    return Amount(value.copy_negate() if negative else value, unit, is_quantity)


@lru_cache(maxsize=4096)
def _digits(digits: str, decimal_mark: str) -> Decimal | None:
    """The stated mark is tried first. The other serves only where that one cannot be meant, as in `12,50`."""
    if len(digits) > MAX_CHARACTERS:
        return None
    shape = _SHAPES[decimal_mark].fullmatch(digits) or _SHAPES["," if decimal_mark == "." else "."].fullmatch(digits)
    if shape is None:
        return None
    whole, fraction = shape.groups()
    if not fraction and len(whole) > 1 and int(whole[0]) == 0:
        return None
    return Decimal(f"{''.join(filter(str.isdigit, whole)) or 0}.{fraction or 0}")
