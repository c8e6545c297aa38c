"""The languages in which dates and currencies are read."""

from functools import cache
from typing import Any

COMMON = 60


@cache
def codes(count: int | None = COMMON) -> list[str]:
    """The most used first."""
    from dateparser.data.languages_info import language_order

    return language_order[:count]


@cache
def locale(code: str) -> Any:
    from babel import Locale

    return Locale.parse(code, sep="-")
