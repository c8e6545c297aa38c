"""Requests and replies in a form that a database can hold."""

import math
import re
from collections.abc import Callable
from typing import Any

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Encoded(str):
    """An image inside a request. The call's record holds `stand_in` in its place."""

    stand_in: str


def storable(text: str) -> str:
    """A model may write characters that a database cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def as_recorded(body: dict[str, Any]) -> dict[str, Any]:
    """A request with each image as its hash."""
    return rewrite(body, lambda text: text.stand_in if isinstance(text, Encoded) else storable(text))


def rewrite(data: Any, change: Callable[[str], str]) -> Any:
    """JSON data with each text changed, and without the numbers that JSON cannot hold."""
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {storable(key): rewrite(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [rewrite(value, change) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
