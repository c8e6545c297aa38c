"""Reads a conversation, in the shape that a provider, a training set or a trace gives it, as it is stored."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from annotations.core.errors import BadInput, naming
from annotations.files.base import cells, limits
from annotations.models import conversations
from annotations.models.conversations import Part, Turn

ReadImage = Callable[[Any], Sequence[str]]  # gives the stored name of an image, or of each page of a PDF

_ROLES = {
    word: role
    for role, words in {
        "system": "system",
        "developer": "developer",
        "user": "user human prompter customer",
        "assistant": "assistant gpt ai model bot chatbot agent function_call",
        "tool": "tool function observation ipython",
    }.items()
    for word in words.split()
}
_TEXTS = {"text", "input_text", "output_text", "refusal"}
_IMAGES = {"image", "image_url", "image-url", "input_image", "blob", "uri", "document"}
_THOUGHTS = {"thinking", "redacted_thinking", "reasoning"}
_CALLS = {"tool_use", "server_tool_use", "tool_call", "tool-call", "function_call"}
_RESULTS = {"tool_result", "tool-result", "tool_call_response", "function_call_output", "web_search_tool_result"}
_PARTS = _TEXTS | _IMAGES | _THOUGHTS | _CALLS | _RESULTS
_IMAGE_MARK = re.compile(r"\n?(<image>)\n?")  # LLaVA's, for the next of the row's images
_SHAPE = 'a list of turns, such as [{"role": "user", "content": "Hello"}]'


def may_be_conversation(cell: Any) -> bool:
    """Whether it is empty or lists objects. Reading it says what is wrong with them."""
    given = _listed(cell)
    return given is not None and all(isinstance(turn, dict) for turn in given)


def spoken(cell: Any) -> list[Any]:
    """Its turns as they are given. There are none unless each has a role."""
    given = _listed(cell) or []
    return given if all(isinstance(turn, dict) and role_of(turn) for turn in given) else []


def read(cell: Any, read_image: ReadImage, images: Sequence[str] = (), system: Any = None) -> list[Turn]:
    """`images` are the row's own, for turns that only mark where one goes. `system` is a prompt given apart."""
    if cells.is_blank(cell):
        return []
    given = _listed(cell)
    if given is None:
        raise BadInput(f"messages must be {_SHAPE}.")
    if len(given) > limits.TURNS:
        raise BadInput(f"a conversation is limited to {limits.TURNS:,} turns.")
    reader = _Reader(read_image, images)
    if given and system and not (isinstance(given[0], dict) and role_of(given[0]) == "system"):
        with naming("system"):
            reader.add({"role": "system", "content": system})
    for number, turn in enumerate(given, 1):
        with naming(f"messages, turn {number}"):
            reader.add(turn)
    cells.text(reader.turns, "messages")
    return reader.turns


def _listed(cell: Any) -> list[Any] | None:
    """The turns of a list, of a request's body, or of either as JSON text."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError):
            cell = cells.parse(cell)
    if isinstance(cell, dict) and isinstance(cell.get("messages"), list):
        return (
            [{"role": "system", "content": cell["system"]}] + cell["messages"]
            if cell.get("system")
            else cell["messages"]
        )
    return cell if isinstance(cell, list) else None


def _first(given: dict[str, Any], *names: str) -> Any:
    """A columnar file gives every turn every key, so a null is as good as none."""
    return next((given[name] for name in names if given.get(name) is not None), None)


def _kind(given: dict[str, Any]) -> str:
    return cells.text(given.get("type"), "type")


def is_part(given: dict[str, Any]) -> bool:
    return _kind(given) in _PARTS


def role_of(given: dict[str, Any]) -> str:
    """OpenAI's Responses put a call, its result and reasoning beside the turns, with no role."""
    named = cells.text(_first(given, "role", "from", "speaker", "type"), "role").strip().casefold()
    return "assistant" if named in _CALLS | _THOUGHTS else "tool" if named in _RESULTS else _ROLES.get(named, "")


class _Reader:
    def __init__(self, read_image: ReadImage, images: Sequence[str]) -> None:
        self.turns: list[Turn] = []
        self._read_image, self._unplaced = read_image, list(images)

    def add(self, given: Any) -> None:
        if not isinstance(given, dict) or not (role := role_of(given)):
            raise BadInput("a turn needs a role: system, user, assistant or tool.")
        bare = _kind(given) in _CALLS | _RESULTS | _THOUGHTS
        parts = [given] if bare else _parts(_first(given, "content", "value", "parts", "text", "refusal"))
        calls = [*_parts(given.get("tool_calls")), *_parts(given.get("function_call"))]
        calls += [part for part in parts if _kind(part) in _CALLS]
        thoughts = [_first(part, "thinking", "content", "text") for part in parts if _kind(part) in _THOUGHTS]
        others = {
            "name": "" if bare else cells.text(given.get("name"), "name"),
            "tool_call_id": cells.text(given.get("tool_call_id"), "tool_call_id"),
            "tool_calls": [_call(one) for one in calls],
            "reasoning_content": "\n\n".join(
                cells.text(one, "reasoning") for one in (given.get("reasoning_content"), *thoughts) if one
            ),
            conversations.JUDGED: role == "assistant" and given.get(conversations.JUDGED) is True,
        }
        results = [self._result(part) for part in parts if _kind(part) in _RESULTS]
        content = self._content([part for part in parts if _kind(part) not in _CALLS | _RESULTS | _THOUGHTS])
        turn: Turn = {"role": role, "content": content or (None if calls else "")}
        turn |= {name: value for name, value in others.items() if value}
        self.turns += results
        if content or calls or not results:
            self.turns.append(turn)

    def _result(self, part: Part) -> Turn:
        said = _first(part, "content", "response", "result", "output")
        is_parts = isinstance(said, list) and all(
            isinstance(one, dict) and _kind(one) in _TEXTS | _IMAGES for one in said
        )
        turn = {"role": "tool", "content": self._content(said) if is_parts else cells.text(said, "a tool's result")}
        call = cells.text(_first(part, "tool_use_id", "call_id", "toolCallId", "id"), "id")
        return turn | {"tool_call_id": call} if call else turn

    def _content(self, given: Sequence[Part]) -> str | list[Part]:
        """Text alone is one string, so that the same conversation is the same item in every shape."""
        turn = {"content": [one for part in given for one in self._stored(part)]}
        return turn["content"] if conversations.images(turn) else conversations.text(turn)

    def _stored(self, part: Part) -> Iterator[Part]:
        kind = _kind(part)
        if kind in _IMAGES:
            source = _source(part)
            if source is None and not self._unplaced:
                raise BadInput("an image has no address or data, and the row has no image left for it.")
            names = [self._unplaced.pop(0)] if source is None else self._read_image(source)
            yield from map(conversations.image_part, names)
        elif kind in _TEXTS or (not kind and "text" in part):
            yield from self._marked(cells.text(_first(part, "text", "content", "refusal"), "text"))
        else:
            raise BadInput(f"a turn can hold text, images and tool calls, but not {kind[:40] or 'this'!r}.")

    def _marked(self, text: str) -> Iterator[Part]:
        pieces = _IMAGE_MARK.split(text, maxsplit=len(self._unplaced)) if self._unplaced else [text]
        for place, piece in enumerate(pieces):
            if place % 2:
                yield conversations.image_part(self._unplaced.pop(0))
            elif piece:
                yield conversations.text_part(piece)


def _parts(content: Any) -> list[Part]:
    """An object with no type is a tool's or a model's JSON answer, where it is not a call."""
    if content is None:
        return []
    listed = content if isinstance(content, list) else [content]
    typed = all(
        isinstance(one, str)
        or (isinstance(one, dict) and one.keys() & {"type", "text", "function", "arguments", "args"})
        for one in listed
    )
    if not typed:
        return [conversations.text_part(cells.text(content, "content"))]
    return [conversations.text_part(one) if isinstance(one, str) else one for one in listed]


def _call(given: Part) -> dict[str, Any]:
    function = given["function"] if isinstance(given.get("function"), dict) else given
    name = cells.text(_first(function, "name", "toolName"), "a tool's name")
    if not name:
        raise BadInput("a tool call needs the tool's name.")
    arguments = cells.text(_first(function, "arguments", "input", "args"), "a tool's arguments")
    call = cells.text(_first(given, "call_id", "toolCallId", "id"), "id")
    return {"id": call, "type": "function", "function": {"name": name, "arguments": arguments}}


def _source(part: Part) -> Any:
    """An address, base64 or bytes, however deep the provider nests it."""
    found: Any = part
    while isinstance(found, dict):
        found = _first(found, "image_url", "source", "image", "url", "uri", "data", "bytes", "path", "content")
    return found
