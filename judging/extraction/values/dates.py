"""Dates as they are printed around the world. Day and month are never guessed.

dateparser takes a millisecond or more for each attempt, and guesses. So the usual orders of day, month and year are
found here, with its words for the most used languages. Its parser gets what names a month and fits none of them: a
whole value, or the place where a text has the day and year of a date that would otherwise count as made up.
"""

import re
from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from judging.extraction.values import date_words

MAX_CHARACTERS = 80
# The year before each era's first.
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
_BUDDHIST, _BUDDHIST_YEARS = 543, range(2443, 2643)

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WORDS = r"""(?P<words>[^\d:;|()\[\]=*#$%+&@<>"!?]{2,32})"""
# In `No. 12 Mar 17, 2026` and `Order 2025 Mar17'26`, the number before the month is no part of the date.
_NO_YEAR_FOLLOWS = r"(?!(?:st|nd|rd|th)? ?[-/,.]? ?(?:(?:19|20)\d\d\b|'\d\d))"
_TIME = (
    r"(?:(?:t|\.?,? ?(?:(?:at|um|à|às|a las|-) )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b)?(?P<zone>z\b| ?(?:utc|gmt)\b(?![+-])|[+-]\d\d:?\d\d)?)?(?:(?<!\d)|(?!\d))"
)
_LEADING_MONTH = r"(?P<leading>)"  # the month is the word before the match
_SHAPES = [
    re.compile(shape + _TIME)
    for shape in (
        r"(?P<a>\d{4}|\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<c>\d{4}|\d\d?)",
        rf"(?<!\d:){_DAY}{_WORDS}(?P<year>\d{{4}}|\d\d(?!:){_NO_YEAR_FOLLOWS})",
        rf"{_LEADING_MONTH}{_DAY}(?: ?, ?|[-/ ]|\. ?)(?P<year>\d{{4}})",
        rf"{_LEADING_MONTH}{_DAY},? ?'(?P<year>\d\d)",
        rf"{_LEADING_MONTH}(?<=[-/]){_DAY}[-/](?P<year>\d\d)",
        r"(?P<a>\d\d?)(?P<mark> ?[-/.] | (?=\d\d ))(?P<b>\d\d?)(?P=mark)(?P<c>(?:19|20)\d\d)",
        r"(?P<a>(?:19|20)\d\d)(?P<mark> ?[-/.] )(?P<b>\d\d?)(?P=mark)(?P<c>\d\d?)",
        r"(?P<year>\d{1,4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?)(?: ?[日号號일])?",
        r"(?P<day>\d\d?) (?:tháng|thg) (?P<month>\d\d?)(?:,| năm)? (?P<year>\d{4})",
        rf"(?P<year>(?:19|20)\d\d){_WORDS}(?P<day>\d\d?)(?![.,:]?\d){_NO_YEAR_FOLLOWS}",
        r"(?P<year>\d{4})\. gada (?P<day>\d\d?)\. (?P<words>[^\W\d]+)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)",
    )
]
_START = re.compile(r"(?<!\d)(?:\d{1,4}(?=\D{1,34}\d)|\d{8})")
_WORD_BEFORE = re.compile(r"(?<![^\W\d])([^\W\d][^\s\d,.:/()-]*)\.?[-/ ]?$")
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d)?(?: ?[+-]\d\d:?\d\d)?")
_ALSO_ENGLISH = (" out ", " set ", " ago ", " led ", " pro ", " gen ")
_NUMBER = re.compile(r"\d+")
_GAP = rf"(?:[^\d]|{_CLOCK.pattern}){{1,32}}?"
_PLACES = 20  # that dateparser is asked about, for one value


class Moment(NamedTuple):
    """`readings` has two days where the day order is needed and was not stated.

    With `either`, they come from a month's name that two languages use differently, and each is as good.
    """

    readings: tuple[date, ...]
    time: tuple[int, int, int] | None
    zone: str
    either: bool = False

    def fits(self, fuller: "Moment") -> bool:
        """Whether `fuller` says all that this one does. It may add a time of day."""
        same_day = self.readings == fuller.readings or ((self.either or fuller.either) and self.might_be(fuller))
        return same_day and self.time in (None, fuller.time) and self.zone in ("", fuller.zone)

    def might_be(self, other: "Moment") -> bool:
        """Whether stating the day order could make the two the same day."""
        return len(self.readings) != len(other.readings) and not set(self.readings).isdisjoint(other.readings)


def read(narrowed: str, day_order: str | None) -> Moment | None:
    """The date that the whole text is, with its time of day if it has one."""
    return _read(narrowed.casefold(), day_order) if 6 <= len(narrowed) <= MAX_CHARACTERS else None


@lru_cache(maxsize=8192)
def _read(folded: str, day_order: str | None) -> Moment | None:
    for written, moment in find(folded, day_order):
        if not _NUMBER.search(rest := folded.replace(written, " ", 1)):
            return moment if date_words.add_nothing(rest) else None
    return _parsed(folded)


def find(folded: str, day_order: str | None) -> Iterator[tuple[str, Moment]]:
    """Each date in a lower-case text, as written and as read."""
    end = 0
    for digits in _START.finditer(folded):
        for shape in _SHAPES if (at := digits.start()) >= end else ():
            if (match := shape.match(folded, at)) and (found := _moment(match, day_order)):
                end = match.end()
                yield folded[found[0] : end], found[1]
                break


def is_hidden_in(folded: str, wanted: Moment) -> bool:
    """Whether the text has this date in a spelling that `find` lacks."""
    for day in wanted.readings:
        if (year := str(day.year)) not in folded:
            continue
        number = rf"0?{day.day}(?![\d:])"
        places = re.finditer(rf"(?<![\d:])(?:{number}{_GAP}{year}(?!\d)|{year}{_GAP}{number})", folded)
        for place in islice(places, _PLACES):
            word = _WORD_BEFORE.search(folded, max(place.start() - 20, 0), place.start())
            for text in [place[0], *([word[0] + place[0]] if word else [])]:
                if not any(find(text, None)) and (printed := _parsed(text)) and wanted.fits(printed):
                    return True
    return False


def _moment(match: re.Match[str], day_order: str | None) -> tuple[int, Moment] | None:
    """Where the date starts, and what it says."""
    parts, start = match.groupdict(), match.start()
    if "a" in parts:
        candidates = _ordered(parts["a"], parts["b"], parts["c"], day_order)
    elif "month" in parts:
        year = parts["year"]
        if era := _ERAS.get(match.string[max(start - 2, 0) : start]):
            start, year = start - 2, str(era + int(year))
        candidates = [(year, parts["month"], parts["day"])]
    else:
        if "leading" in parts:
            if not (word := _WORD_BEFORE.search(match.string, max(start - 20, 0), start)):
                return None
            start, parts["words"] = word.start(), word[1]
        candidates = [(parts["year"], str(month), parts["day"]) for month in _months(parts["words"], parts["year"])]
    readings = tuple(dict.fromkeys(day for candidate in candidates if (day := _day(*candidate))))
    if not readings:
        return None
    time = None
    if match["hour"]:
        hour = int(match["hour"]) % 12 + 12 * (match["half"] == "p") if match["half"] else int(match["hour"])
        time = (hour, int(match["minute"]), int(match["second"] or 0))
    zone = (match["zone"] or "").replace(":", "")
    return start, Moment(
        readings, time, "+0000" if zone[-1:].isalpha() else zone, "a" not in parts and len(readings) > 1
    )


def _ordered(a: str, b: str, c: str, day_order: str | None) -> list[tuple[str, str, str]]:
    if len(a) == 4 or (day_order == "ymd" and len(c) < 4):
        return [(a, b, c)]
    orders = {"dmy": (c, b, a), "mdy": (c, a, b)}
    return [orders[day_order]] if day_order in orders else list(orders.values())


def _months(words: str, year: str) -> list[int]:
    """Some language has a month for many a short word, so `2 x 2026` and `3 out 10` need more to be dates."""
    if not (found := date_words.months(words)):
        return []
    letters = sum(map(str.isalpha, words))
    if "en" in found and letters > 2:
        return [found["en"]]
    if words.isascii() and letters < 3 and not (len(year) == 4 and words[0] in "-/."):
        return []
    return [] if words in _ALSO_ENGLISH and len(year) < 4 else sorted(set(found.values()))


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4):
        return None
    number = int(year) + (0 if len(year) == 4 else 1900 if int(year) > 68 else 2000)
    try:
        return date(number - _BUDDHIST * (number in _BUDDHIST_YEARS), int(month), int(day))
    except ValueError:
        return None


@lru_cache(maxsize=8192)
def _parsed(folded: str) -> Moment | None:
    """A day, a named month, a full year and perhaps a time, in any order, such as `Tue Mar 17 10:15:00 UTC 2026`."""
    rest, clocks = _CLOCK.subn(" ", folded)
    sizes = sorted(map(len, _NUMBER.findall(rest)))
    if sizes not in ([1, 4], [2, 4]) or not (languages := date_words.languages_of(rest)):
        return None

    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "RELATIVE_BASE": datetime(2000, 1, 1)}
    found = DateDataParser(languages=languages, settings=settings).get_date_data(folded).date_obj
    if found is None or {found.day, found.year} != set(map(int, _NUMBER.findall(rest))):
        return None
    return Moment((found.date(),), (found.hour, found.minute, found.second) if clocks else None, f"{found:%z}")
