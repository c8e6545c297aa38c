"""An answer as a document of fields."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from annotations.core import json_fields
from judging.extraction import python_literals
from judging.extraction.settings import CheckSettings

_OPENS_JSON = re.compile(r"""\s*(```(json)?\s*)?(\{\s*["']|\[\s*[{"])""", re.IGNORECASE)
_OPENS_OBJECT = re.compile(r"""(?:\[\s{0,200})?\{\s*["']""")
_LANGUAGE = re.compile(r"^[a-zA-Z]*")

Document = dict[str, Any] | list[Any]


class Leaf(NamedTuple):
    """One value. `name` is shared by the entries of a list, as `lines[].price`; `path` is `lines[0].price`."""

    name: str
    path: str
    value: str | bool


def read(text: str) -> Document | None:
    """The object or list, in JSON or as Python prints it, that the text is or that its last such code fence holds."""
    return _fenced(text, _parse)


def is_json(text: str) -> bool:
    """Whether `read` would need no leniency."""
    return _fenced(text, json_fields.parse) is not None


def amid_prose(text: str) -> Document | None:
    """The one object, or list of objects, among other words. Two are none, and nor is a part of one that is broken."""
    text = text.rpartition("</think>")[2]
    if not (opening := _OPENS_OBJECT.search(text)):
        return None
    text = text[opening.start() :]
    closing = "]" if text.startswith("[") else "}"
    if (document := _parse(text[: text.rfind(closing) + 1])) is not None:
        return document
    with suppress(ValueError, RecursionError):
        end = json.JSONDecoder().raw_decode(text)[1]
        return None if _OPENS_OBJECT.search(text, end) else json_fields.parse(text[:end])
    return None


def _fenced(text: str, parse: Callable[[str], Any]) -> Document | None:
    document = parse(text)
    blocks = text.split("```")[1::2] if document is None else []
    while blocks and document is None:
        document = parse(_LANGUAGE.sub("", blocks.pop(), 1))
    return document


def _parse(text: str) -> Document | None:
    document = json_fields.parse(text)
    return python_literals.parse(text) if document is None else document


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
