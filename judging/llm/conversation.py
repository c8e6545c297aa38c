"""Requests and replies in a form that belongs to no provider."""

from dataclasses import dataclass, field
from typing import Any, Literal

from judging.calls.usage import Usage
from judging.llm.image_input import SentImage

Part = str | SentImage


@dataclass
class ToolUse:
    id: str
    name: str
    arguments: Any


@dataclass
class ToolResult:
    use: ToolUse
    text: str
    picture: SentImage | None = None
    is_error: bool = False


@dataclass
class Turn:
    role: Literal["user", "assistant"]
    parts: list[Part] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    native: Any = None  # a reply as its provider wants it sent back
    ends_prefix: bool = False  # all up to here is the same for every item, so it can be cached


@dataclass
class Prompt:
    system: str
    turns: list[Turn]
    schema: dict[str, Any]
    tools: list[dict[str, Any]] = field(default_factory=list)  # name, description and input_schema
    max_tokens: int | None = None

    @property
    def tokens(self) -> int:
        """A rough count, for estimates and budgets."""
        parts: list[Part | None] = [self.system, str(self.schema), str(self.tools)]
        for turn in self.turns:
            parts += [*turn.parts, *(part for result in turn.results for part in (result.text, result.picture))]
        return sum(count_tokens(part) for part in parts if part)


def count_tokens(part: Part) -> int:
    """About three bytes to a token, which holds for English, JSON and Chinese alike."""
    return part.tokens if isinstance(part, SentImage) else len(part.encode()) // 3


@dataclass
class Reply:
    text: str
    usage: Usage | None
    model: str = ""
    failure: str = ""  # a key of `outcomes.FAILURES`, where the model did not simply finish
    detail: str = ""
    tool_uses: list[ToolUse] = field(default_factory=list)
    native: Any = None
