"""JSON outputs as lists of fields, with every value as it was written."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from annotations.errors import BadInput
from annotations.specs import check_storable

MAX_FIELDS = 2_000

_FENCED = re.compile(r"```[a-zA-Z]*\s(.*)```", re.DOTALL)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class _Number(str):
    """A number's own digits, so that `193.00` does not become `193.0`."""


class Field(NamedTuple):
    pointer: str
    name: str
    value: Any

    @property
    def text(self) -> str:
        """The value as a person would type it. Null is empty."""
        if self.value is None:
            return ""
        return self.value if isinstance(self.value, str) else json.dumps(self.value)


def read(text: str) -> list[Field]:
    """The fields of a JSON object or list, bare or in a code fence. Other text has none."""
    document = _parse(text)
    found = list(_walk(document, "", "")) if document else []
    return found if len(found) <= MAX_FIELDS else []


def changes(text: str, typed: Mapping[str, str]) -> dict[str, str]:
    """Those of the typed values, by JSON Pointer, that differ from the text. An object may gain top-level fields."""
    present = {field.pointer: field.text.strip() for field in read(text)}
    if not present:
        raise BadInput("Only a JSON output has fields to correct.")
    is_object = isinstance(_parse(text), dict)
    for pointer in typed.keys() - present.keys():
        is_new = re.fullmatch(r"/([^/~]|~[01])+", pointer) and not any(p.startswith(f"{pointer}/") for p in present)
        if not (is_object and is_new):
            raise BadInput(f"The output has no field {pointer[:100]!r}. Name one by its JSON Pointer, such as /total.")
    return {pointer: value.strip() for pointer, value in typed.items() if value.strip() != present.get(pointer, "")}


def corrected(text: str, typed: Mapping[str, str]) -> str:
    """The JSON text with `changes` made to it."""
    document = _parse(text)
    for pointer, value in typed.items():
        *route, last = map(key_of, pointer.split("/")[1:])
        parent = document
        for step in route:
            parent = parent[int(step) if isinstance(parent, list) else step]
        if isinstance(parent, list):
            parent[int(last)] = _value(value, parent[int(last)])
        else:
            parent[last] = _value(value, parent.get(last))
    return _dump(document)


def key_of(step: str) -> str:
    """The key that one step of a JSON Pointer names."""
    return step.replace("~1", "/").replace("~0", "~")


def _value(typed: str, old: Any) -> Any:
    """Text stays text; anything else becomes what was typed looks like."""
    if not typed:
        return None
    if type(old) is str:
        return typed
    return _Number(typed) if _NUMBER.fullmatch(typed) else {"true": True, "false": False}.get(typed, typed)


def _parse(text: str) -> Any:
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    if not text.startswith(("{", "[")):
        return None
    try:
        numbers: dict[str, Any] = dict.fromkeys(["parse_int", "parse_float", "parse_constant"], _Number)
        document = json.loads(text, object_pairs_hook=_distinct, **numbers)
        check_storable(document)
    except (ValueError, RecursionError):
        return None
    return document


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a table of fields would hide the repeated key")
    return dict(pairs)


def _walk(value: Any, pointer: str, name: str) -> Iterator[Field]:
    if isinstance(value, dict) and value:
        for key, part in value.items():
            step = key.replace("~", "~0").replace("/", "~1")
            yield from _walk(part, f"{pointer}/{step}", f"{name}.{key}" if name else key)
    elif isinstance(value, list) and value:
        for index, part in enumerate(value):
            yield from _walk(part, f"{pointer}/{index}", f"{name}[{index}]")
    else:
        yield Field(pointer, name, value)


def _dump(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_dump(key)}: {_dump(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_dump, value)) + "]"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
