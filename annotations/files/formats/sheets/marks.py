"""What a sheet holds besides the values of its cells. Rows and columns count from 0."""

from dataclasses import dataclass, field
from typing import NamedTuple

Place = tuple[int, int]

PICTURE = "\ufffc"  # the text of a cell that holds only pictures


@dataclass
class Marks:
    """A link is joined from texts and the values of other cells. A picture is a member of the file, or such a link."""

    merges: list[tuple[Place, Place]] = field(default_factory=list)
    links: dict[Place, list[str | Place]] = field(default_factory=dict)
    pictures: dict[Place, list[str | list[str | Place]]] = field(default_factory=dict)
    formats: dict[Place, str] = field(default_factory=dict)
    texts: dict[Place, str] = field(default_factory=dict)
    unread: int = 0


class Cell(str):
    """The text that a cell shows, with what lies behind it."""

    link = ""
    pictures: tuple[bytes | str, ...] = ()


class Covered(str):
    """An empty cell under a merged one, whose value is `whole` and whose first column is `column`."""

    whole = ""
    column = 0


class Marked(list[str]):
    """A row that has a `Cell` or a `Covered`."""


class Outline(NamedTuple):
    """For each cell with pictures, how many and whether it has text too; and how many pictures lie in no row."""

    pictures: dict[Place, tuple[int, bool]]
    unread: int


def letters(column: int) -> str:
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
