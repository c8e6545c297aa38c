"""JSON outputs as lists of fields, with every value as it was written."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from annotations.core.errors import BadInput
from annotations.core.specs import check_storable

MAX_FIELDS = 2_000

_FENCED = re.compile(r"```[a-zA-Z]*\s(.*)```", re.DOTALL)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+\.[0-9]+")
_POINTER = re.compile(r"(/([^/~]|~[01])*)+")
_INDEX = re.compile(r"0|[1-9][0-9]{0,3}")


class Number(str):
    """A number's own digits, so that `193.00` does not become `193.0`."""


Route = tuple[str | int, ...]


class Field(NamedTuple):
    pointer: str
    name: str
    value: Any
    route: Route = ()

    @property
    def text(self) -> str:
        """The value as a person would type it. Null is empty."""
        if self.value is None:
            return ""
        return self.value if isinstance(self.value, str) else json.dumps(self.value)


class Place(NamedTuple):
    """Where a pointer leads. A new line is `like` the first of its list, and comes `after` other new lines."""

    route: Route
    like: Any
    after: list[str]


def read(text: str) -> list[Field]:
    """The fields of a JSON object or list, bare or in a code fence. Other text has none."""
    document = parse(text)
    found = list(_walk(document, ())) if document else []
    return found if len(found) <= MAX_FIELDS else []


def at(text: str, pointer: str) -> Field:
    """The field that a stored correction names. One that the correction adds is empty."""
    document = parse(text)
    route, like, _ = _place(document, pointer)
    added = _field(route, Number() if is_number(like) else None)
    return next((field for field in _walk(document, ()) if field.route == route), added)


def is_number(value: Any) -> bool:
    return isinstance(value, Number)


def changes(text: str, typed: Mapping[str, str]) -> dict[str, str]:
    """Those of the typed values, by JSON Pointer, that differ from the text. Fields and lines may be added."""
    present = {field.pointer: field.text.strip() for field in read(text)}
    if not present:
        raise BadInput("Only a JSON output has fields to correct.")
    document = parse(text)
    places = {pointer: _place(document, pointer) for pointer in typed}
    values = {pointer: _tidy(value, places[pointer].like) for pointer, value in typed.items()}
    differing = {pointer for pointer, value in values.items() if value != present.get(pointer, "")}
    # An empty line is kept where a later one needs it, so that what is stored can be sent again.
    needed = {line for pointer in differing for line in places[pointer].after}
    changed = {p: value for p, value in values.items() if p in differing or needed.intersection([p, *_parents(p)])}
    parents = {parent for pointer in changed for parent in _parents(pointer)}
    if missing := needed - parents - changed.keys():
        raise BadInput(f"The output has no field {min(missing)[:100]!r}, so no line can come after it.")
    if both := parents & changed.keys():
        raise BadInput(f"{min(both)[:100]!r} cannot have both a value and fields.")
    return changed


def corrected(text: str, typed: Mapping[str, str]) -> str:
    """The JSON text with `changes` made to it. A line of a list goes when a change leaves it with no value."""
    original, document = parse(text), parse(text)
    lines: set[Route] = set()
    for pointer, value in typed.items():
        route, like, _ = _place(original, pointer)
        parent, model = document, original
        for depth, step in enumerate(route, 1):
            model = _part(model, step)
            if isinstance(step, int):
                lines |= {(*route[: depth - 1], index) for index in (step, *range(len(parent), step))}
                parent.extend(_blank(model) for _ in range(len(parent), step + 1))
            if depth == len(route):
                parent[step] = _value(value, like)
            else:
                if parent[step] is None:
                    parent[step] = {}
                parent = parent[step]
    return _dump(_pruned(document, (), lines))


def key_of(step: str) -> str:
    """The key that one step of a JSON Pointer names."""
    return step.replace("~1", "/").replace("~0", "~")


def _place(document: Any, pointer: str) -> Place:
    """Refuses a pointer that names neither a field nor a place for a new one."""
    refusal = BadInput(f"The output has no field {pointer[:100]!r}. Name one by its JSON Pointer, such as /total.")
    if not _POINTER.fullmatch(pointer):
        raise refusal
    route: Route = ()
    part, after, is_open = document, [], False
    for key in map(key_of, pointer.split("/")[1:]):
        step: str | int = key
        if isinstance(part, list) and _INDEX.fullmatch(key):
            step = int(key)
            if step > len(part):
                after.append(_field((*route, step - 1), None).pointer)
        elif not ((isinstance(part, dict) and (key or key in part)) or (is_open and key)):
            raise refusal
        is_open = part == []  # an empty list does not say whether its lines are values or objects
        part, route = _part(part, step), (*route, step)
    if isinstance(part, dict | list) and part:
        raise refusal
    return Place(route, part, after)


def _part(whole: Any, step: str | int) -> Any:
    """What lies at the step or, for a new line, the line that it is like."""
    if isinstance(step, int):
        return whole[step if step < len(whole) else 0] if whole else None
    return whole.get(step) if whole else None


def _parents(pointer: str) -> list[str]:
    return [pointer[:end] for end in range(1, len(pointer)) if pointer[end] == "/"]


def _blank(like: Any) -> Any:
    if isinstance(like, dict):
        return {key: _blank(part) for key, part in like.items()}
    return [] if isinstance(like, list) else None


def _pruned(value: Any, route: Route, changed_lines: set[Route]) -> Any:
    """Without those of the changed lines that have no value."""
    if isinstance(value, dict):
        return {key: _pruned(part, (*route, key), changed_lines) for key, part in value.items()}
    if not isinstance(value, list):
        return value
    return [
        _pruned(line, (*route, index), changed_lines)
        for index, line in enumerate(value)
        if (*route, index) not in changed_lines or any(one.value not in (None, "", [], {}) for one in _walk(line, ()))
    ]


def _tidy(typed: str, old: Any) -> str:
    """A number loses its thousands separators, where a decimal point shows that this is what they are."""
    typed = typed.strip()
    return typed.replace(",", "") if is_number(old) and _GROUPED.fullmatch(typed) else typed


def _value(typed: str, old: Any) -> Any:
    """Text stays text; anything else becomes what was typed looks like."""
    if not typed:
        return None
    if type(old) is str:
        return typed
    return Number(typed) if _NUMBER.fullmatch(typed) else {"true": True, "false": False}.get(typed, typed)


def parse(text: str) -> Any:
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    if not text.startswith(("{", "[")):
        return None
    try:
        numbers: dict[str, Any] = dict.fromkeys(["parse_int", "parse_float", "parse_constant"], Number)
        document = json.loads(text, object_pairs_hook=_distinct, **numbers)
        check_storable(document)
    except (ValueError, RecursionError):
        return None
    return document


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a table of fields would hide the repeated key")
    return dict(pairs)


def _walk(value: Any, route: Route) -> Iterator[Field]:
    if isinstance(value, dict | list) and value:
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk(part, (*route, step))
    else:
        yield _field(route, value)


def _field(route: Route, value: Any) -> Field:
    pointer = name = ""
    for step in route:
        pointer += "/" + str(step).replace("~", "~0").replace("/", "~1")
        name += f"[{step}]" if isinstance(step, int) else f".{step}" if name else step
    return Field(pointer, name, value, route)


def _dump(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_dump(key)}: {_dump(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_dump, value)) + "]"
    return str(value) if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)
