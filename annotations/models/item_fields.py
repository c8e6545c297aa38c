"""What an item holds. Import, the API, hashes, pages, judges, scoring and export all follow from `Content`."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from django.db import models


class Kind(Enum):
    """The shape of a field's value, which decides how it is read, stored and drawn."""

    TEXT = auto()
    IMAGES = auto()  # stored image names, in order
    OBJECT = auto()


class Use(Enum):
    """What a field is for, which decides who is shown it and where."""

    INPUT = auto()  # what the system was given
    BACKGROUND = auto()  # given too, but folded away on pages
    OUTPUT = auto()
    REFERENCE = auto()  # a known good answer, which an item may gain later
    SOURCE = auto()  # what its images and attachments say, which it may gain later
    NOTE = auto()  # about the item, and no part of what is judged


class ItemField(NamedTuple):
    name: str
    kind: Kind
    use: Use
    synonyms: tuple[str, ...]

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


Column = TypeVar("Column", bound=models.Field)
_declared: dict[models.Field, tuple[Kind, Use, tuple[str, ...]]] = {}


def declare(column: Column, kind: Kind, use: Use, *synonyms: str) -> Column:
    """`synonyms` are other headings that an import reads as this field where no column has its own name."""
    _declared[column] = kind, use, synonyms
    return column


class Content(models.Model):
    """In the order of an export's columns, so a new field goes last."""

    images = declare(models.JSONField(default=list, help_text="Stored image names, in order."), Kind.IMAGES, Use.INPUT)
    instruction = declare(models.TextField(blank=True), Kind.TEXT, Use.INPUT, "prompt")
    output = declare(models.TextField(blank=True), Kind.TEXT, Use.OUTPUT, "actual_output", "model_output")
    context = declare(models.TextField(blank=True), Kind.TEXT, Use.INPUT)
    reference = declare(models.TextField(blank=True), Kind.TEXT, Use.REFERENCE, "expected_output")
    source_text = declare(models.TextField(blank=True), Kind.TEXT, Use.SOURCE)
    source_text_origin = declare(
        models.CharField(max_length=100, blank=True, help_text="What read it, unless a file gave it."),
        Kind.TEXT,
        Use.NOTE,
    )
    environment_state = declare(models.TextField(blank=True), Kind.TEXT, Use.BACKGROUND)
    metadata = declare(models.JSONField(default=dict), Kind.OBJECT, Use.NOTE)

    class Meta:
        abstract = True


FIELDS = {column.name: ItemField(column.name, *facts) for column, facts in _declared.items()}
NAMES = tuple(FIELDS)
# Stored hashes and exported files hold the fields up to `metadata`, empty or not. These count only where filled.
ADDED = NAMES[NAMES.index("metadata") + 1 :]


def texts(*uses: Use) -> tuple[str, ...]:
    """The names of the text fields that have these uses, in that order."""
    return tuple(one.name for use in uses for one in FIELDS.values() if (one.kind, one.use) == (Kind.TEXT, use))


TEXTS = tuple(name for name, one in FIELDS.items() if one.kind is Kind.TEXT)
SHOWN = texts(Use.INPUT, Use.OUTPUT, Use.REFERENCE, Use.SOURCE, Use.BACKGROUND)  # as people read them
JUDGED = texts(Use.INPUT, Use.BACKGROUND, Use.SOURCE, Use.OUTPUT, Use.REFERENCE)  # as a judge reads them


def for_hashing(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the added fields that are empty, so that declaring one changes no hash."""
    return {name: value for name, value in values.items() if value or name not in ADDED}


def added(item: Any, *uses: Use) -> list[dict[str, Any]]:
    """What the added fields with these uses put at the end of a list that is hashed: nothing, if they are empty."""
    return [{name: value} for name in ADDED if FIELDS[name].use in uses and (value := getattr(item, name))]
