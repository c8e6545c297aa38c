"""What a row's conversation adds to its item: the judged turn as the output, and the images of the turns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from annotations.files.base.cells import plain
from annotations.models import conversations
from annotations.models.conversations import Turn

_SENTENCE = re.compile(r"\n|[^\W\d]\S*[.!?。！？]\W*$|(\S+\s+){5}")


class Thread(NamedTuple):
    messages: list[Turn]
    images: list[str]
    output: str | None
    output_images: list[str]


def system_column(row: Mapping[str, Any], spare: Sequence[str]) -> str | None:
    """Anthropic's requests hold the prompt under `system`, where other files name the system that answered."""
    for column in spare:
        cell = row.get(column)
        is_prompt = isinstance(cell, list) or (isinstance(cell, str) and bool(_SENTENCE.search(cell.strip()[:300])))
        if cell and (plain(column) == "systemprompt" or (plain(column) == "system" and is_prompt)):
            return column
    return None


def complete(given: Thread, *, is_pair: bool) -> Thread:
    """Where the row gives no output, the last assistant turn is it. The other turns' images are input images."""
    turns, images, output, output_images = given
    if not (is_pair or output or output_images):
        spoken = [place for place, turn in enumerate(turns) if turn["role"] == "assistant"]
        if (
            place := next((at for at in spoken if turns[at].get(conversations.JUDGED)), max(spoken, default=None))
        ) is not None:
            output = conversations.as_output(turns[place])
            turns = turns if place == len(turns) - 1 else conversations.marked(turns, place)
    while is_pair and (place := conversations.judged(turns, "")) is not None:
        turns = conversations.marked(turns, place, judged=False)  # the pair follows them all
    place = conversations.judged(turns, output or "")
    made = [] if place is None else conversations.images(turns[place])
    shown = conversations.images(*(turn for at, turn in enumerate(turns) if at != place))
    inputs = [name for name in images if name in shown or name not in made]
    return Thread(turns, _joined(inputs, shown), output, _joined(output_images, made))


def _joined(first: Sequence[str], more: Sequence[str]) -> list[str]:
    return [*first, *(name for name in dict.fromkeys(more) if name not in first)]
