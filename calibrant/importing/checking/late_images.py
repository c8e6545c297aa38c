"""An item that came without its images gains them from a later import, as it can a reference."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet

from annotations.core.errors import Refused
from annotations.datasets import items, splits
from annotations.files.formats.tables import Table
from annotations.files.item_files import Record
from annotations.images import image_store
from annotations.labelling import derived_state
from annotations.models import SYSTEM, Import, Item, Label, Split
from annotations.models.items import Trace
from calibrant.importing.staging.plan import Plan


def is_same(item: Item, record: Record, image_columns: Collection[str]) -> bool:
    """Whether the row is this item, but for images that the item lacks or once lacked, and kept as metadata."""
    paths = {name: value for name, value in item.metadata.items() if name in image_columns}
    as_stored = record._replace(images=item.images, metadata=paths | record.metadata)
    fits = record.images and item.images in ([], record.images) and item.split.kind != Split.Kind.AUDIT
    return bool(fits) and items.identify(as_stored).content_hash == items.identify(item).content_hash


def note(plan: Plan, item: Item, number: int, record: Record, picture: str) -> None:
    plan.spool.insert("late_images", [(item.key, json.dumps(record.images), picture, item.split.kind, number)])


def check(plan: Plan, table: Table, stored: QuerySet[Item]) -> None:
    """Each joins the split of its new picture. Once items have stopped moving, it must be there already."""
    assert plan.dataset is not None
    for rows in plan.spool.batches(
        "SELECT item, picture, kind, row FROM late_images ORDER BY row", derived_state.CHUNK
    ):
        pictures = {picture for _, picture, _, _ in rows}
        relatives = stored.filter(picture__in=pictures).exclude(split__kind=Split.Kind.AUDIT)
        traces = Trace.objects.filter(split__dataset=plan.dataset, picture__in=pictures).order_by("split__kind")
        for known in (relatives, traces):
            plan.spool.insert("homes", list(known.values_list("picture", "split__kind")))
        plan.spool.insert("homes", [row[1:3] for row in rows])
        homes = dict(plan.spool.among("SELECT picture, kind FROM homes WHERE picture IN", pictures))
        for key, picture, kind, number in rows:
            if homes[picture] != kind and plan.dataset.settled_at:
                cause = f"{key!r} would share its image with an item of the other split. Give this one a new id."
                plan.problems.add(table.name, table.unit, number, cause)
        answered = Label.objects.filter(item__in=stored.filter(key__in=[row[0] for row in rows])).exclude(
            assignment=None
        )
        plan.remarks["Items that gained their images"] += len(rows)
        plan.remarks["Of those, items that people labelled without them, whose labels stay"] += (
            answered.values("item").distinct().count()
        )


def write(batch: Import, rows: list[list[Any]]) -> None:
    dataset = batch.dataset
    in_dataset = Item.objects.filter(dataset=dataset).exclude(split__kind=Split.Kind.AUDIT).select_related("split")
    image_store.hold()
    for key, names in rows:
        item = in_dataset.get(key=key)
        item.dataset = dataset
        with suppress(Refused):  # since the check, an attempt froze it
            items.write_supplement(batch.created_by or SYSTEM, item, "images", names, "", batch)
            relative = in_dataset.filter(picture=item.picture).exclude(split=item.split).first()
            if relative and not relative.split.frozen_at:
                splits.move(dataset, [item.pk], relative.split)
    splits.fill_pilot(dataset)
