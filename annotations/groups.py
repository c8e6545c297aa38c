"""Ways to divide items into groups: by a metadata field, or by how hard people found them."""

import json
from collections import Counter
from typing import Any

from django.db.models import QuerySet

from annotations.models import Assignment, Item, Label

DIFFICULTY = "difficulty"
THIN = 30
NOT_GIVEN = "(not given)"
HARD, DISAGREED, PLAIN, UNLABELLED = "marked hard", "people disagreed", "straightforward", "not labelled yet"


def fields(items: QuerySet[Item]) -> list[str]:
    """`difficulty`, then `metadata.NAME` for each field in a sample of the items, the commonest first."""
    sample = items.order_by("position").values_list("metadata", flat=True)[:5000]
    names = Counter(name for metadata in sample for name in metadata)
    return [DIFFICULTY, *(f"metadata.{name}" for name in sorted(names, key=lambda name: (-names[name], name)))]


def group_of(metadata: dict[str, Any], field: str) -> str:
    """The text of a metadata field, named with or without `metadata.` in front."""
    value = metadata.get(field.removeprefix("metadata."))
    if value is None or value == "":
        return NOT_GIVEN
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def by_item(items: QuerySet[Item], field: str) -> dict[int, str]:
    """Each item's group under one of `fields`."""
    if field == DIFFICULTY:
        return _difficulty(items)
    return {pk: group_of(metadata, field) for pk, metadata in items.values_list("pk", "metadata").iterator()}


def _difficulty(items: QuerySet[Item]) -> dict[int, str]:
    groups = dict.fromkeys(items.values_list("pk", flat=True), UNLABELLED)
    first_level: dict[tuple[int, int], int | None] = {}
    votes = Label.objects.filter(item__in=items, status=Label.Status.VOTE)
    for item, definition, level in votes.values_list("item", "definition", "level").iterator():
        if first_level.setdefault((item, definition), level) != level:
            groups[item] = DISAGREED
        elif groups[item] == UNLABELLED:
            groups[item] = PLAIN
    marks = Assignment.objects.filter(item__in=items).exclude(hard_reason="")
    return groups | dict.fromkeys(marks.values_list("item", flat=True), HARD)
