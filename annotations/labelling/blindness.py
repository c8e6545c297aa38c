"""Keeps labels blind: whoever is shown other answers on an item is no longer offered it."""

from collections.abc import Iterable

from django.utils import timezone

from annotations.labelling import derived_state, queue
from annotations.models import SYSTEM, Actor, Dataset, Exposure


def record(actor: Actor, dataset: Dataset, items: Iterable[int], *, verdicts: bool = False) -> None:
    """Call it before showing anyone's labels or gold on these items, with `verdicts` where a judge's are shown too."""
    if actor is SYSTEM:
        return
    for chunk in derived_state.chunks(set(items)):
        with derived_state.changing(dataset):
            now = timezone.now()
            Exposure.objects.bulk_create(
                [Exposure(item_id=item, person=actor, seen_at=now) for item in chunk],
                update_conflicts=True,
                unique_fields=["item", "person"],
                update_fields=["seen_at"],
            )
            if verdicts:
                Exposure.objects.filter(item__in=chunk, person=actor, verdict_seen_at=None).update(verdict_seen_at=now)
            queue.lapse(dataset, queue.held(dataset).filter(person=actor, item__in=chunk))
            derived_state.refresh(dataset, chunk)
