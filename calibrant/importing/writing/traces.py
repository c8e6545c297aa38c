"""Taking an import back never draws a split again: an item that returns goes where it was.

It is known by its picture, its id or its output, since the second import usually mends a column of the first.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from annotations.labelling import derived_state
from annotations.models import Dataset, Exposure, Import, Item, Split, item_fields
from annotations.models.items import Trace
from calibrant.importing.checking import item_rows
from calibrant.importing.staging.plan import Plan

SHORTEST_TELLING_OUTPUT = 40  # characters; unrelated items share shorter ones

_MADE_IMAGES = item_fields.IMAGES[1:]
_READ = ("key", "picture", "content_hash", "output", "output_a", "output_b", *_MADE_IMAGES)
_DEVELOPMENT = Split.Kind.DEVELOPMENT.value
_SIDES = (_DEVELOPMENT, Split.Kind.SEALED.value)


def _marks(key: str, picture: str, content_hash: str, *outputs: Any) -> dict[str, str]:
    """A pair is the same whichever side is first. The spool holds a list of images as JSON."""
    texts, lists = outputs[: -len(_MADE_IMAGES)], outputs[-len(_MADE_IMAGES) :]
    images = [name for one in lists for name in (json.loads(one) if isinstance(one, str) else one)]
    output = "\n".join(sorted(images or filter(None, texts)))
    telling = len(output) >= SHORTEST_TELLING_OUTPUT
    output_hash = hashlib.sha256(output.encode()).hexdigest()[:32] if telling else content_hash
    return {"key": key, "picture": picture, "output_hash": output_hash}


def of(dataset: Dataset) -> QuerySet[Trace]:
    return Trace.objects.filter(split__in=list(dataset.splits.all()))


def leave(dataset: Dataset, going: QuerySet[Item]) -> None:
    """While a change of the sealed share still moves items, only those that it would not seal need a trace."""
    if Dataset.objects.filter(pk=dataset.pk, settled_at=None).exists():
        going = going.filter(Q(hand_picked=True) | Q(studied_at__isnull=False), split__kind=_DEVELOPMENT)
        relatives = Item.objects.filter(dataset=dataset, picture__in=going.values("picture"), studied_at=None)
        relatives.update(studied_at=timezone.now())
    seen = defaultdict(list)
    exposures = Exposure.objects.filter(item__in=going).values_list("item", "person", "seen_at", "verdict_seen_at")
    for item, person, *times in exposures:
        seen[item].append([person, *(time and time.isoformat() for time in times)])
    Trace.objects.bulk_create(
        Trace(split_id=split, seen=seen[pk], **_marks(*fields))
        for pk, split, *fields in going.values_list("pk", "split", *_READ)
    )


def find_homes(plan: Plan, dataset: Dataset) -> None:
    """Give a home to each new picture that has been here. Where its marks disagree, what was open stays open."""
    if not of(dataset).exists():
        return
    for names, kind in product([["picture"], ["key", "output_hash"]], _SIDES):
        for chunk in _new_marks(plan):
            for name in names:
                found = of(dataset).filter(**{f"{name}__in": {marks[name] for marks in chunk}})
                sides = {side: set(found.filter(split__kind=side).values_list(name, flat=True)) for side in _SIDES}
                known = sides.pop(kind)
                if name == "output_hash":  # one that stood on both sides tells nothing
                    known = known.difference(*sides.values())
                plan.spool.insert("returned", [(marks["picture"], kind) for marks in chunk if marks[name] in known])
    plan.spool.db.execute("INSERT OR IGNORE INTO homes SELECT * FROM returned")


def _new_marks(plan: Plan) -> Iterator[list[dict[str, str]]]:
    places = [item_rows.COLUMNS.index(name) for name in _READ]
    for chunks in plan.spool.bundles(1, item_rows.HELD_CHARACTERS):
        for chunk in chunks:
            yield [_marks(*(fields[place] for place in places)) for fields in chunk]


def restore(plan: Plan, batch: Import) -> None:
    """Those who saw answers on an item still cannot label it blind, and one that was open cannot be sealed."""
    dataset, returned = batch.dataset, 0
    for pictures in plan.spool.batches("SELECT picture FROM returned", derived_state.CHUNK):
        back = Item.including_hidden.filter(batch=batch, dataset=dataset, picture__in=[one for (one,) in pictures])
        with derived_state.changing(dataset):
            back.filter(split__kind=_DEVELOPMENT).update(studied_at=timezone.now())
            for rows in derived_state.chunks(list(back.values_list("pk", *_READ))):
                returned += len(rows)
                _expose(dataset, {pk: _marks(*fields) for pk, *fields in rows})
    plan.remarks["Items that were taken back earlier, and return to the split that they were in"] = returned


def _expose(dataset: Dataset, items: dict[int, dict[str, str]]) -> None:
    exposures = []
    for name in ("key", "output_hash"):
        found = of(dataset).filter(**{f"{name}__in": {marks[name] for marks in items.values()}}).exclude(seen=[])
        seen: dict[str, Any] = dict(found.order_by("pk").values_list(name, "seen"))
        exposures += [
            Exposure(item_id=pk, person_id=person, seen_at=answers, verdict_seen_at=verdict)
            for pk, marks in items.items()
            for person, answers, verdict in seen.get(marks[name], [])
        ]
    Exposure.objects.bulk_create(exposures, ignore_conflicts=True)
