"""The words in which `Item` declares its fields."""

from enum import Enum, auto
from typing import TypeVar

from django.db import models


class Kind(Enum):
    """The shape of a field's value, which decides how it is read, stored and drawn."""

    TEXT = auto()
    IMAGES = auto()  # stored image names, in order
    OBJECT = auto()
    TURNS = auto()  # of a conversation, as `conversations` describes them


class Use(Enum):
    """What a field is for, which decides who is shown it and where."""

    INPUT = auto()  # what the system was given
    BACKGROUND = auto()  # given too, but folded away on pages
    OUTPUT = auto()
    SIDE = auto()  # one of a pair's two outputs
    REFERENCE = auto()  # a known good answer, which an item may gain later
    SOURCE = auto()  # what its images and attachments say, which it may gain later
    NOTE = auto()  # about the item, and no part of what is judged


Column = TypeVar("Column", bound=models.Field)
declared: dict[models.Field, tuple[Kind, Use, tuple[str, ...]]] = {}


def declare(column: Column, kind: Kind, use: Use, *synonyms: str) -> Column:
    """`synonyms` are other headings that an import reads as this field where no column has its own name."""
    declared[column] = kind, use, synonyms
    return column
