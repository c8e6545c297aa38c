"""How an item's images, conversation and outputs are arranged for people, on the desks and on every page."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Literal

from pydantic import BaseModel

from annotations.models import Item, conversations
from annotations.models.conversations import Turn

OWN_SIDES = {"a": "Side a", "b": "Side b"}
FOLDED_CHARACTERS, FOLDED_LINES = 400, 6

# Not a model's reasoning, nor a speaker's name, which may be a system's.
_SHOWN_KEYS = ("role", "content", "tool_calls", "tool_call_id")
_SPEAKERS = {"system": "System", "developer": "System", "user": "User", "assistant": "Assistant", "tool": "Tool result"}


class CaptionedImage(BaseModel):
    url: str
    caption: str


class Panel(BaseModel):
    """An item's input, its output, or one side of its pair."""

    role: Literal["input", "output", "side"]
    title: str
    figures: list[CaptionedImage]
    text: str = ""


@dataclass
class Passage:
    """A turn's text or image, or a call to the tool that is named."""

    text: str = ""
    figure: CaptionedImage | None = None
    tool: str = ""
    may_fold: bool = False

    @property
    def is_folded(self) -> bool:
        return self.may_fold and (len(self.text) > FOLDED_CHARACTERS or self.text.count("\n") >= FOLDED_LINES)


@dataclass
class ShownTurn:
    role: str
    speaker: str
    is_judged: bool
    passages: list[Passage]


@dataclass
class Layout:
    """`address` takes an image's place in `Item.all_images`. `side_titles` names a pair's sides, in the order shown."""

    item: Item
    address: Callable[[int], str]
    side_titles: Mapping[str, str] = field(default_factory=OWN_SIDES.copy)

    @cached_property
    def panels(self) -> list[Panel]:
        """The input, and then the output or both sides."""
        item, numbers = self.item, count(1)

        def figures(title: str, names: list[str]) -> list[CaptionedImage]:
            captions = [title] if len(names) == 1 else [f"{title} {at}" for at in range(1, len(names) + 1)]
            return [
                CaptionedImage(url=self.address(next(numbers)), caption=caption if title else "")
                for caption in captions
            ]

        if item.images and item.output_images and not item.messages:
            before, after = "Before", "After"
        else:
            before, after = "Input" if item.messages or item.all_images != item.images else "", "Output"
        given = Panel(role="input", title=before, figures=figures(before, item.images))
        made = Panel(role="output", title=after, figures=figures(after, item.output_images), text=item.output)
        sides = {
            name: Panel(role="side", title=title, figures=figures(title, side.images), text=side.text)
            for name, side in item.sides.items()
            for title in [self.side_titles[name]]
        }
        return [given, *([sides[name] for name in self.side_titles] if sides else [made])]

    @property
    def captions(self) -> dict[int, str]:
        """By each image's place among those shown, counted from 1."""
        return dict(enumerate((figure.caption for panel in self.panels for figure in panel.figures), 1))

    @property
    def outputs(self) -> list[Panel]:
        return self.panels[1:]

    @property
    def sides(self) -> list[Panel]:
        return [panel for panel in self.panels if panel.role == "side"]

    @property
    def has_output_images(self) -> bool:
        return any(panel.figures for panel in self.outputs)

    @property
    def pictured(self) -> list[Panel]:
        """The panels that have images. A side without any keeps its place beside the other."""
        return [one for one in self.panels if one.figures or (one.role == "side" and self.has_output_images)]

    @property
    def shows_output(self) -> bool:
        """Whether the output's text needs a place of its own, if only to say that it is empty."""
        judged = [conversations.as_output(turn) for turn in self.turns if turn.get(conversations.JUDGED)]
        return not (self.sides or self.item.output in judged) and bool(self.item.output or not self.item.output_images)

    @property
    def thread_holds_images(self) -> bool:
        """Whether the conversation shows every image."""
        return set(self.item.all_images) <= set(conversations.images(*self.turns))

    @property
    def shows_side_texts(self) -> bool:
        return bool(self.sides) and (any(side.text for side in self.sides) or not self.has_output_images)

    @property
    def asked(self) -> str:
        return self.item.instruction or conversations.last_asked(self.item.messages, self.item.output)

    @cached_property
    def turns(self) -> list[Turn]:
        """The judged one is marked. An output that follows the conversation is its last turn."""
        item = self.item
        if not item.messages:
            return []
        turns = [{key: turn[key] for key in _SHOWN_KEYS if key in turn} for turn in item.messages]
        judged = None if self.sides else conversations.judged(item.messages, item.output)
        if judged is None and not self.sides:
            parts = [conversations.text_part(item.output), *map(conversations.image_part, item.output_images)]
            judged = len(turns)
            turns.append({"role": "assistant", "content": parts if item.output_images else item.output})
        return conversations.marked(turns, judged)

    @property
    def thread(self) -> list[ShownTurn]:
        tools = {call["id"]: call["function"]["name"] for turn in self.turns for call in turn.get("tool_calls", ())}
        tools.pop("", None)
        return [
            ShownTurn(
                turn["role"],
                f"Result of {tool}" if (tool := tools.get(turn.get("tool_call_id"))) else _SPEAKERS[turn["role"]],
                bool(turn.get(conversations.JUDGED)),
                list(self._passages(turn)),
            )
            for turn in self.turns
        ]

    def _passages(self, turn: Turn) -> Iterator[Passage]:
        is_judged, item = turn.get(conversations.JUDGED), self.item
        figures = dict(zip(item.images, self.panels[0].figures, strict=True))
        made = dict(zip(item.output_images, self.panels[1].figures, strict=False))
        figures = figures | made if is_judged else made | figures  # an edit may leave its image as it was
        for part in conversations.parts(turn):
            if name := conversations.image_of(part):
                yield Passage(figure=figures[name])
            elif part["text"]:
                yield Passage(part["text"], may_fold=turn["role"] not in ("user", "assistant"))
        for call in conversations.calls(turn):
            yield Passage(call["arguments"], tool=call["name"], may_fold=not is_judged)
