"""Dates across spellings. Day and month are never guessed."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: at for at, name in enumerate(_NAMES.split(), 1) for size in (3, 9)} | {"sept": 9}
_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"""
    (?:(?<!\d)(?=\d)(?:
        (?P<a>\d{{4}}|\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<c>\d{{4}}|\d\d?)
      | (?P<y1>\d{{4}})\ ?年\ ?(?P<m1>\d\d?)\ ?月\ ?(?P<d1>\d\d?)(?:\ ?[日号])?
      | (?P<d2>{_DAY})(?:\ of)?[-/.\ ]?(?P<m2>{_MONTH})\.?,?[-/\ ]?(?P<y2>\d{{4}}|\d\d(?!:))
      | (?P<y3>\d{{4}})[-/.\ ](?P<m3>{_MONTH})[-/.\ ](?P<d3>\d\d?)
      | (?P<y4>(?:19|20)\d\d)(?P<m4>[01]\d)(?P<d4>[0-3]\d)
    ) | \b(?P<m5>{_MONTH})\.?[-/\ ]?(?P<d5>{_DAY})(?:,\ ?|[-/\ ])(?P<y5>\d{{4}}))
    (?:(?:t|,?\ ?(?:at\ )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?
       (?:\ ?(?P<half>[ap])m\b)?(?P<zone>z\b|[+-]\d\d:?\d\d)?)?
    (?:(?<!\d)|(?!\d))
    """,
    re.VERBOSE,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? ")


class Moment(NamedTuple):
    """`readings` has two days where the day order is needed and was not stated."""

    readings: tuple[date, ...]
    time: tuple[int, int, int] | None
    zone: str

    def fits(self, fuller: "Moment") -> bool:
        """Whether `fuller` says all that this one does. It may add a time of day."""
        return self.readings == fuller.readings and self.time in (None, fuller.time) and self.zone in ("", fuller.zone)

    def might_be(self, other: "Moment") -> bool:
        """Whether stating the day order could make the two the same day."""
        return len(self.readings) != len(other.readings) and not set(self.readings).isdisjoint(other.readings)


def read(narrowed: str, day_order: str | None) -> Moment | None:
    """The date that the whole text is, with its time of day if it has one."""
    if not 6 <= len(narrowed) <= 50:
        return None
    match = _DATE.fullmatch(_WEEKDAY.sub("", narrowed.lower()))
    return _moment(match, day_order) if match else None


def find(folded: str, day_order: str | None) -> Iterator[tuple[str, Moment]]:
    """Each date in a lower-case text, as written and as read."""
    for match in _DATE.finditer(folded):
        if moment := _moment(match, day_order):
            yield match[0], moment


def _moment(match: re.Match[str], day_order: str | None) -> Moment | None:
    if match["a"]:
        a, b, c = match.group("a", "b", "c")
        orders = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
        if len(a) == 4 or (day_order == "ymd" and len(c) < 4):
            candidates = [orders["ymd"]]
        else:
            candidates = [orders[day_order]] if day_order in ("dmy", "mdy") else [orders["dmy"], orders["mdy"]]
    else:
        candidates = [(match[f"y{n}"], match[f"m{n}"], match[f"d{n}"]) for n in "12345" if match[f"y{n}"]]
    readings = tuple(dict.fromkeys(day for parts in candidates if (day := _day(*parts))))
    if not readings:
        return None
    time = None
    if match["hour"]:
        hour = int(match["hour"]) % 12 + 12 * (match["half"] == "p") if match["half"] else int(match["hour"])
        time = (hour, int(match["minute"]), int(match["second"] or 0))
    return Moment(readings, time, (match["zone"] or "").replace(":", "").replace("z", "+0000"))


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) == 1:
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
    try:
        return date(century + int(year), _MONTHS.get(month) or int(month), int(day.rstrip("stndrh")))
    except ValueError:
        return None
