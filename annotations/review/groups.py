"""Ways to divide items into groups: by a metadata field, or by how hard people found them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, QuerySet, TextField, Value, When
from django.db.models.functions import Cast, Coalesce

from annotations.models import Assignment, Item, Label

DIFFICULTY = "difficulty"
THIN = 30
NOT_GIVEN = "(not given)"
HARD, DISAGREED, PLAIN, UNLABELLED = "marked hard", "people disagreed", "straightforward", "not labelled yet"


def fields(items: QuerySet[Item]) -> list[str]:
    """`difficulty`, then `metadata.NAME` for each field of the oldest and newest items, the commonest first."""
    sample = [row for order in ("pk", "-pk") for row in items.order_by(order).values_list("metadata", flat=True)[:2500]]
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
        return dict(items.values_list("pk", _difficulty()))
    return {pk: group_of(metadata, field) for pk, metadata in items.values_list("pk", "metadata").iterator()}


def counts(items: QuerySet[Item], field: str) -> Counter[str]:
    if field == DIFFICULTY:
        return Counter(dict(items.values_list(_difficulty()).annotate(Count("pk"))))
    found: Counter[str] = Counter()
    for metadata, count in items.values_list("metadata").annotate(Count("pk")).iterator():
        found[group_of(metadata, field)] += count
    return found


def members(items: QuerySet[Item], field: str, group: str) -> Iterator[int]:
    """The ids of one group's items, in the order of `items`, read only as far as they are wanted."""
    if field == DIFFICULTY:
        return items.alias(group=_difficulty()).filter(group=group).values_list("pk", flat=True).iterator(500)
    # Text that both databases spell alike inside JSON lets them pass over most other rows.
    if re.fullmatch(r"[\w /.:-]+", group, re.ASCII) and not re.search(r"\de", group):
        items = items.alias(text=Cast("metadata", TextField())).filter(text__contains=group)
    rows = items.values_list("pk", "metadata").iterator(500)
    return (pk for pk, metadata in rows if group_of(metadata, field) == group)


def _difficulty() -> Case:
    votes = Label.objects.filter(item=OuterRef("pk"), status=Label.Status.VOTE)
    split = votes.values("definition").annotate(levels=Count(Coalesce("level", -1), distinct=True)).filter(levels__gt=1)
    return Case(
        When(Exists(Assignment.objects.filter(item=OuterRef("pk")).exclude(hard_reason="")), Value(HARD)),
        When(~Exists(votes), Value(UNLABELLED)),
        When(Exists(split), Value(DISAGREED)),
        default=Value(PLAIN),
    )
