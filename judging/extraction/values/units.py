"""What stands beside a number: currencies, from price-parser and Babel, and measures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from judging.extraction.values import languages
from judging.extraction.values.text import narrow

# Everyday spellings that the libraries lack, or that could otherwise pass for ordinary words.
_EVERYDAY = {"rmb": "CNY", "yuan": "CNY", "元": "CNY TWD", "圆": "CNY", "¥": "CNY JPY", "euro": "EUR", "euros": "EUR"}
_EVERYDAY |= {"$": "BRL TWD", "us$": "USD", "s$": "SGD", "a$": "AUD", "c$": "CAD"}
_EVERYDAY |= {"₹": "INR", "rs": "INR", "rm": "MYR", "rp": "IDR", "kr": "SEK NOK DKK"}
_EVERYDAY |= {"грн": "UAH", "vnđ": "VND", "gs": "PYG", "dh": "MAD AED", "dhs": "MAD AED"}
_ALSO_WORDS = {"all", "amd", "bam", "bob", "che", "cup", "gel", "imp", "mad", "mop", "pen", "std", "top", "try", "val"}
_NOUN_COMES_LAST = ("en", "de", "ru", "uk")
_MEASURES = [
    *["% percent", "kg kgs 千克 公斤", "g 克", "mg", "t 吨", "lb lbs", "oz", "km 公里", "m 米", "cm 厘米", "mm 毫米"],
    *["ft", "m2 平方米", "m3", "l 升", "ml 毫升", "s sec seconds", "ms", "min minutes", "h hr hrs hours", "days 天"],
    *["kb", "mb", "gb", "tb", "w", "kw", "kwh", "v", "hz", "mhz", "ghz", "°c", "°f", "km/h", "mph", "pcs 个 件"],
]
_MEASURED = {spelling: frozenset(group.split()) for group in _MEASURES for spelling in group.split()}


class Unit(NamedTuple):
    """One that is not `sure`, such as `SR` or `TOP`, is as often a word or a part of an identifier."""

    meanings: frozenset[str] = frozenset()
    sure: bool = False


@lru_cache(maxsize=8192)
def read(text: str, *, follows: bool, only_sure: bool = False) -> Unit | None:
    """The unit that the whole text is, as in `Rp.` or `USD $`. A measure only `follows` its number.

    With `only_sure`, what could be a word stands for no unit.
    """
    spelling = _plain(text)
    if not spelling:
        return None if text else Unit()
    unit = _common().get(spelling) or (_common().get(f"{spelling[1:]}$") if spelling[0] == "$" else None)  # $US
    if follows and spelling in _MEASURED:
        return Unit(_MEASURED[spelling] | (unit.meanings if unit else frozenset()), True)
    if not unit and (code := _common().get(spelling[:3])) and (sign := _common().get(spelling[3:])):
        unit = Unit(shared, True) if (shared := code.meanings & sign.meanings) else None
    if not unit and (not spelling.isascii() or (len(spelling) > 2 and spelling.isalpha() and not only_sure)):
        unit = _local().get(spelling)
    if not unit and _is_currency_sign(text.strip()):
        unit = Unit(frozenset([spelling]))
    return Unit() if unit and only_sure and not unit.sure else unit


@lru_cache(maxsize=1024)
def has_no_fraction(meanings: frozenset[str]) -> bool:
    """Whether it is money that comes in whole numbers, such as the rupiah or the yen."""
    from babel.numbers import get_currency_precision

    return bool(meanings) and all(get_currency_precision(code) == 0 for code in meanings)


def _is_currency_sign(text: str) -> bool:
    """price-parser knows more signs than it knows the currencies of."""
    from price_parser import Price

    return (len(text) > 1 or not text.isascii()) and Price.fromstring(f"1 {text}").currency == text


def _plain(text: str) -> str:
    return narrow(text).casefold().replace(".", "").replace(" ", "")


def _table(spellings: Iterable[tuple[str, str]]) -> dict[str, Unit]:
    codes = defaultdict(set)
    for spelling, code in spellings:
        codes[_plain(spelling)].add(code)
    return {
        spelling: Unit(frozenset(some), _is_sure(spelling, some))
        for spelling, some in codes.items()
        if len(spelling) > 1 or spelling == "r" or not (spelling.isascii() and spelling != "$")
    }


def _is_sure(spelling: str, codes: set[str]) -> bool:
    is_code = spelling.upper() in codes and spelling not in _ALSO_WORDS
    return is_code or spelling in (*_EVERYDAY, "dollar", "dollars") or not (spelling.isascii() and "$" not in spelling)


@cache
def _common() -> dict[str, Unit]:
    from price_parser._currencies import CURRENCIES

    known = [(one, code) for code, data in CURRENCIES.items() for one in (code, data["s"], data["sn"])]
    known += [(one, code) for code, data in CURRENCIES.items() for one in data.get("sn2", ())]
    known += [(spelling, code) for spelling, codes in _EVERYDAY.items() for code in codes.split()]
    known += [(word, code) for one, code in known if one == "$" for word in ("dollar", "dollars")]
    return _table((spelling, "CNY" if code == "RMB" else "TWD" if code == "NTD" else code) for spelling, code in known)


@cache
def _local() -> dict[str, Unit]:
    """Each language's own signs and names. They take about a second to load, so `_common` is asked first."""
    return _table(spelling for language in languages.codes() for spelling in _spellings(language))


def _spellings(language: str) -> Iterator[tuple[str, str]]:
    from babel.numbers import get_currency_name

    locale = languages.locale(language)
    for code in _in_use():
        yield locale.currency_symbols.get(code, code), code
        for name in {get_currency_name(code, count, locale) for count in (None, 2, 5)}:
            yield name, code
            if language in _NOUN_COMES_LAST:
                yield name.rpartition(" ")[2], code


@cache
def _in_use() -> set[str]:
    from babel.core import get_global

    return {
        code
        for some in get_global("territory_currencies").values()
        for code, _, end, tender in some
        if tender and not end
    }
