"""What the reader of a format is told, and what it gives back."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from annotations.core.errors import BadInput
from annotations.files.base import columns
from annotations.files.base.parts import Part

Row = dict[str, Any]
Rows = Iterator[tuple[int, Row | BadInput]]


@dataclass(frozen=True)
class Wanted:
    """Headings are plain. The `known` ones tell a header from a title, and a table has one of each set of `needed`.

    `means_link` says, of a heading and a hyperlink under it, whether the link is meant and not the text that shows.
    `released` asks for the rows that the first release read.
    """

    known: Collection[str]
    needed: Sequence[Collection[str]]
    means_link: Callable[[str, str], bool]
    encoding: str
    sheet: str
    released: bool


@dataclass
class Reading:
    """The fields are those of a `Table`. `read` may add to `parts` and `implied` as it comes upon them."""

    read: Callable[[], Rows] = lambda: iter(())
    unit: str = "row"
    sheets: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    implied: dict[str, list[str]] = field(default_factory=dict)

    def note(self, part: Part) -> None:
        if part not in self.parts:
            self.parts.append(part)


@lru_cache(maxsize=4096)
def holds_files(heading: str) -> bool:
    """Whether the heading alone makes a column one of images, of any field, or of attachments."""
    fields = columns.for_items([heading], {}).fields
    return any(fields[name] for name in columns.MEDIA)
