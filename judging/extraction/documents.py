"""An answer as a document of fields."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from annotations.core import json_fields
from judging.extraction.settings import CheckSettings

_OPENS_JSON = re.compile(r"""\s*(```(json)?\s*)?(\{\s*["']|\[\s*[{"])""", re.IGNORECASE)


class Leaf(NamedTuple):
    """One value. `name` is shared by the entries of a list, as `lines[].price`; `path` is `lines[0].price`."""

    name: str
    path: str
    value: str | bool


def read(text: str) -> dict[str, Any] | list[Any] | None:
    """The JSON object or list that the text is, or that its last code fence with one holds."""
    document = json_fields.parse(text)
    blocks = text.split("```")[1::2] if document is None else []
    while blocks and document is None:
        document = json_fields.parse(f"```{blocks.pop()}```".replace("```{", "```\n{", 1))
    return document


def means_json(text: str) -> bool:
    """Whether the text sets out to be JSON, even if it does not parse."""
    return bool(_OPENS_JSON.match(text))


def is_empty(value: Any) -> bool:
    """Null and blank text say that a field is absent."""
    return value is None or (isinstance(value, str) and not value.strip())


def join(parent: str, key: str) -> str:
    return f"{parent}.{key}" if parent else key


def leaves(value: Any, settings: CheckSettings, name: str = "", path: str = "") -> Iterator[Leaf]:
    if settings.of(name).ignore:
        return
    if isinstance(value, dict):
        for key, part in value.items():
            yield from leaves(part, settings, join(name, key), join(path, key))
    elif isinstance(value, list):
        for index, part in enumerate(value):
            yield from leaves(part, settings, f"{name}[]", f"{path}[{index}]")
    elif not is_empty(value):
        yield Leaf(name, path, value)


def names(value: Any, name: str = "") -> Iterator[str]:
    """Every name that a rule could reach, without list marks. Empty and ignored fields have theirs too."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield join(name, key)
            yield from names(part, join(name, key))
    elif isinstance(value, list):
        for part in value:
            yield from names(part, name)
