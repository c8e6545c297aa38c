"""Removes what an import added, in short transactions. Each step can be taken again, so a crash loses no progress."""

from collections.abc import Callable
from contextlib import suppress

from django.db.models import ProtectedError, QuerySet
from django.utils import timezone

from annotations.core.locking import writing
from annotations.datasets import items, splits
from annotations.labelling import derived_state
from annotations.models import Adjudication, Import, Item, Label, Supplement, User
from calibrant.importing.staging import locks
from calibrant.importing.writing import traces
from calibration.scoring import image_use
from judging import orders
from judging.models import Judge, JudgeVersion, Verdict
from judging.models.checks import BlankScan

ROWS_PER_STEP = 500

# Kinds of part: what is to go at the end, if nothing else uses it by then.
IMAGES, ANNOTATORS, JUDGES = "old_images", "annotators", "judges"


def _remove_rows(batch: Import) -> None:
    removers: list[tuple[QuerySet, Callable[[Import, QuerySet], None]]] = [
        (Item.including_hidden.filter(batch=batch), _remove_items),
        (Label.objects.filter(batch=batch), _remove_answers),
        (Adjudication.objects.filter(batch=batch), _remove_answers),
        (Verdict.brought_by(batch).exclude(later_batch=None), _remove_orders),
        (Verdict.objects.filter(batch=batch), _remove_answers),
        (Supplement.objects.filter(batch=batch), _remove_supplements),
    ]
    for rows, remove in removers:
        while some := list(rows.values_list("pk", flat=True)[:ROWS_PER_STEP]):
            with derived_state.changing(batch.dataset):
                remove(batch, rows.filter(pk__in=some))
            locks.give_way()


def finish(batch: Import) -> None:
    """The import is marked as taken back, which hides its items. The caller holds the dataset's import lock."""
    _remove_rows(batch)
    image_use.discard(set(_noted(batch, IMAGES)))
    with derived_state.changing(batch.dataset), writing("people"):
        JudgeVersion.objects.filter(pk__in=_noted(batch, JUDGES), verdicts=None).delete()
        Judge.objects.filter(dataset=batch.dataset, versions=None).delete()
        for person in _noted(batch, ANNOTATORS):
            with suppress(ProtectedError):  # they have labels elsewhere, or were set aside
                User.objects.filter(pk=person, linked_to=None).delete()
        splits.fill_pilot(batch.dataset)
        batch.parts.all().delete()
        Import.objects.filter(pk=batch.pk).update(finished_at=timezone.now())


def _noted(batch: Import, kind: str) -> list:
    return [one for rows in batch.parts.filter(kind=kind).values_list("rows", flat=True) for one in rows]


def _let_go(batch: Import, going: QuerySet[Item]) -> None:
    traces.leave(batch.dataset, going)
    if names := image_use.named_by(going):
        batch.parts.create(kind=IMAGES, rows=sorted(names))


def _remove_items(batch: Import, going: QuerySet[Item]) -> None:
    _let_go(batch, going)
    going.only("pk").delete()


def _remove_answers(batch: Import, going: QuerySet) -> None:
    touched = set(going.values_list("item", flat=True))
    going.delete()
    derived_state.refresh(batch.dataset, touched)


def _remove_orders(batch: Import, shared: QuerySet[Verdict]) -> None:
    """The order that another import brought stays, as that import's verdict."""
    for verdict in list(shared):
        first, second = orders.recorded(verdict)
        if verdict.batch_id == batch.pk:
            first, verdict.batch_id = second, verdict.later_batch_id
        orders.record(verdict, [first])
        verdict.later_batch = None
        verdict.save(update_fields=[*orders.RECORDED_FIELDS, "batch", "later_batch"])


def _remove_supplements(batch: Import, going: QuerySet[Supplement]) -> None:
    """With late images goes what OCR read from them."""
    pictured = going.filter(field="images").values("item")
    _let_go(batch, Item.objects.filter(pk__in=pictured))
    BlankScan.objects.filter(item__in=pictured).delete()
    read = Supplement.objects.filter(item__in=pictured, batch=None, field="source_text").exclude(origin="")
    for supplement in [*read.filter(created_at__gt=batch.created_at), *going]:
        _remove_supplement(supplement)


def _remove_supplement(supplement: Supplement) -> None:
    """Its item stays in the split that it is in."""
    item, field = supplement.item, supplement.field
    setattr(item, field, getattr(item, field)[:0])
    if field == "source_text":
        item.source_text_origin = ""
    elif field == "images":
        item.picture = items.identify(item).picture
    item.save(update_fields=[field, "source_text_origin", "picture"])
    supplement.delete()
    items.supplemented.send(Item, item=item, field=field)
