"""What an item holds, as `Item` declares it. Import, the API, hashes, pages, judges and export follow from it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from annotations.models.field_kinds import Kind, Use, declared
from annotations.models.items import Item


class ItemField(NamedTuple):
    name: str
    kind: Kind
    use: Use
    synonyms: tuple[str, ...]

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


FIELDS = {one.name: ItemField(one.name, *declared[one]) for one in Item._meta.fields if one in declared}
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
