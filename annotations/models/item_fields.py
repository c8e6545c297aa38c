"""What an item holds, as `Item` declares it. Import, the API, hashes, pages, judges and export follow from it."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q

from annotations.models import conversations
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
_added_values = attrgetter(*ADDED)


def texts(*uses: Use) -> tuple[str, ...]:
    """The names of the text fields that have these uses, in that order."""
    return tuple(one.name for use in uses for one in FIELDS.values() if (one.kind, one.use) == (Kind.TEXT, use))


TEXTS = tuple(name for name, one in FIELDS.items() if one.kind is Kind.TEXT)
IMAGES = tuple(name for name, one in FIELDS.items() if one.kind is Kind.IMAGES)  # in the order of `Item.all_images`
WITHOUT_IMAGES = Q(*((name, []) for name in IMAGES))
SIDES = tuple(name for name, one in FIELDS.items() if one.use is Use.SIDE)
OTHER_OUTPUTS = ("messages", "output_images", *SIDES)  # with any of these, an item needs no `output`
SHOWN = texts(Use.INPUT, Use.OUTPUT, Use.REFERENCE, Use.SOURCE, Use.BACKGROUND)  # as people read them
JUDGED = texts(Use.INPUT, Use.BACKGROUND, Use.SOURCE, Use.OUTPUT, Use.REFERENCE)  # as a judge reads them


def empty(name: str) -> Q:
    """The items that lack a field."""
    return Q(**{name: "" if name in TEXTS else []})


def with_images(values: Mapping[str, Any], address: Callable[[str], str]) -> dict[str, Any]:
    """An item's fields, with each stored image name turned into an address."""
    found = dict(values) | {name: list(map(address, values[name])) for name in IMAGES if name in values}
    if values.get("messages"):
        found["messages"] = conversations.with_images(values["messages"], address)
    return found


def for_hashing(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the added fields that are empty, so that declaring one changes no hash."""
    return {name: value for name, value in values.items() if value or name not in ADDED}


def added(item: Any, *uses: Use) -> list[dict[str, Any]]:
    """What the added fields with these uses put at the end of a list that is hashed: nothing, if they are empty."""
    values = _added_values(item)
    if not any(values):
        return []
    return [{name: value} for name, value in zip(ADDED, values, strict=True) if value and FIELDS[name].use in uses]
