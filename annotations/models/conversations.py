"""An item's conversation as it is stored: turns in OpenAI's shape, whose images are named as the item names them."""

import json
from collections.abc import Callable, Sequence
from typing import Any

Turn = dict[str, Any]
Part = dict[str, Any]

# On a turn only where the output does not show whether it is the judged one, so most threads are as OpenAI takes them.
JUDGED = "judged"


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def image_part(name: str) -> Part:
    return {"type": "image_url", "image_url": {"url": name}}


def image_of(part: Part) -> str:
    """Empty for a part that is text."""
    return part["image_url"]["url"] if part["type"] == "image_url" else ""


def parts(turn: Turn) -> list[Part]:
    content = turn["content"]
    return content if isinstance(content, list) else [text_part(content)] * bool(content)


def images(*turns: Turn) -> list[str]:
    return [name for turn in turns for part in parts(turn) if (name := image_of(part))]


def text(turn: Turn) -> str:
    return "\n\n".join(part["text"] for part in parts(turn) if not image_of(part))


def calls(turn: Turn) -> list[dict[str, str]]:
    """The `name` and `arguments` of each tool call."""
    return [call["function"] for call in turn.get("tool_calls", ())]


def as_output(turn: Turn) -> str:
    """What it says, or the tools that it calls where it says nothing."""
    return text(turn) or (json.dumps(calls(turn), ensure_ascii=False) if calls(turn) else "")


def judged(turns: Sequence[Turn], output: str) -> int | None:
    """The place of the turn that is the item's output. With None, the output follows the last turn."""
    marked = next((place for place, turn in enumerate(turns) if turn.get(JUDGED)), None)
    if marked is None and turns and turns[-1]["role"] == "assistant" and JUDGED not in turns[-1]:
        return len(turns) - 1 if as_output(turns[-1]) == output else None
    return marked


def marked(turns: Sequence[Turn], place: int | None, *, judged: bool = True) -> list[Turn]:
    return [turn | {JUDGED: judged} if at == place else turn for at, turn in enumerate(turns)]


def before_output(turns: Sequence[Turn], output: str) -> Sequence[Turn]:
    return turns[: judged(turns, output)]


def last_asked(turns: Sequence[Turn], output: str) -> str:
    """What the user last said before the output."""
    return next((text(turn) for turn in reversed(before_output(turns, output)) if turn["role"] == "user"), "")


def with_images(turns: Sequence[Turn], address: Callable[[str], str]) -> list[Turn]:
    """The same turns, with each image at another address."""
    return [
        turn | {"content": [image_part(address(name)) if (name := image_of(one)) else one for one in parts(turn)]}
        if images(turn)
        else turn
        for turn in turns
    ]


def without_images(turns: Sequence[Turn]) -> list[Turn]:
    return [turn | {"content": text(turn)} if images(turn) else turn for turn in turns]
