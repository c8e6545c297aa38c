"""Which split an item is in, and the life of a sealed split. Whoever moves items holds the dataset's lock."""

import hashlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from annotations.core.errors import Changed
from annotations.labelling import derived_state, queue, set_aside
from annotations.models import SYSTEM, Actor, Dataset, Item, Label, Split

PILOT_SIZE = 30


class Reassignment(NamedTuple):
    """Counts of items."""

    sealed: int = 0
    opened: int = 0
    kept: int = 0  # in development against their hash

    @property
    def moved(self) -> int:
        return self.sealed + self.opened

    def __str__(self) -> str:
        parts = [
            f"{count:,} item{'' if count == 1 else 's'} {what}"
            for count, what in (
                (self.sealed, "moved to the sealed split."),
                (self.opened, "moved to development."),
                (self.kept, "stayed in development, having been studied or hand-picked."),
            )
            if count
        ]
        return " ".join(parts if self.moved else ["No item moved.", *parts])


def is_sealed_by_hash(picture: str, share: float) -> bool:
    return int(picture[:8], 16) < share * 16**8


def queue_position(key: str) -> int:
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:4], signed=True)


def fill_pilot(dataset: Dataset) -> None:
    """Bring the pilot up to its size, with a random sample of the development split."""
    room = PILOT_SIZE - Item.objects.filter(dataset=dataset, pilot=True).count()
    if room > 0:
        others = Item.objects.filter(split=dataset.split(Split.Kind.DEVELOPMENT), pilot=False)
        chosen = list(others.order_by("position").values_list("pk", flat=True)[:room])
        Item.objects.filter(pk__in=chosen).update(pilot=True)
        derived_state.refresh(dataset, chosen)


def move(dataset: Dataset, items: Iterable[int], split: Split) -> None:
    for chunk in derived_state.chunks(items):
        Item.including_hidden.filter(pk__in=chunk).update(split=split, pilot=False)
        derived_state.refresh(dataset, Item.objects.filter(pk__in=chunk).values_list("pk", flat=True))


def record_study(actor: Actor, dataset: Dataset, items: Collection[int]) -> None:
    """Call it before showing items' content outside the desks: a change of the sealed share then cannot seal them."""
    if actor is SYSTEM or dataset.settled_at:
        return
    for chunk in derived_state.chunks(items):
        unseen = Item.objects.filter(pk__in=chunk, studied_at=None)
        if unseen.exists():
            with derived_state.changing(dataset):
                if unseen.filter(split__kind=Split.Kind.SEALED).exists():
                    raise Changed("The sealed share has just been changed. Ask again.")
                unseen.update(studied_at=timezone.now())


def reassign(dataset: Dataset) -> Reassignment:
    """Put each picture where its hash and the sealed share say, but seal none that was hand-picked or studied."""
    development, sealed = dataset.split(Split.Kind.DEVELOPMENT), dataset.split(Split.Kind.SEALED)

    def misplaced(split: Split) -> dict[int, str]:
        rows = Item.objects.filter(split=split).values_list("pk", "picture").iterator()
        return {pk: one for pk, one in rows if is_sealed_by_hash(one, dataset.sealed_share) != (split == sealed)}

    known = Item.objects.filter(Q(hand_picked=True) | Q(studied_at__isnull=False), split=development)
    staying = set(known.values_list("picture", flat=True))
    due, opening = misplaced(development), misplaced(sealed)
    sealing = [pk for pk, picture in due.items() if picture not in staying]
    move(dataset, sealing, sealed)
    move(dataset, opening, development)
    fill_pilot(dataset)
    return Reassignment(len(sealing), len(opening), len(due) - len(sealing))


def freeze(dataset: Dataset, definitions: Iterable[int]) -> None:
    """Close the sealed split to labels under these definitions."""
    split = dataset.split(Split.Kind.SEALED)
    _set_frozen(dataset, split, {*split.frozen_definitions, *definitions})
    queue.lapse(dataset, queue.held(dataset).filter(item__split=split))


def thaw(dataset: Dataset, keep: Iterable[int] = ()) -> None:
    """Undo `freeze`, after an attempt that showed nothing, for all definitions but those in `keep`."""
    _set_frozen(dataset, dataset.split(Split.Kind.SEALED), set(keep))
    set_aside.enforce(dataset)


def _set_frozen(dataset: Dataset, split: Split, definitions: set[int]) -> None:
    if definitions != set(split.frozen_definitions):
        split.frozen_definitions = sorted(definitions)
        split.frozen_at = (split.frozen_at or timezone.now()) if definitions else None
        split.save(update_fields=["frozen_definitions", "frozen_at"])
        derived_state.refresh(dataset, list(Item.objects.filter(split=split).values_list("pk", flat=True)))


def retire(dataset: Dataset) -> tuple[int, int]:
    """Open each sealed picture that has any label, and seal the rest anew. Gives the items opened and still sealed."""
    old = dataset.split(Split.Kind.SEALED)
    old.retired_at = timezone.now()
    old.save(update_fields=["retired_at"])
    new = dataset.splits.create(kind=Split.Kind.SEALED, number=old.number + 1)
    items = Item.including_hidden.filter(split=old)
    touched = Label.objects.filter(item__split=old).values("item__picture")
    opened = list(items.filter(picture__in=touched).values_list("pk", flat=True))
    move(dataset, opened, dataset.split(Split.Kind.DEVELOPMENT))
    untouched = list(items.values_list("pk", flat=True))
    move(dataset, untouched, new)
    set_aside.enforce(dataset)
    return len(opened), len(untouched)
