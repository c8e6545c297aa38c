"""Making items, and the one change that they allow."""

import hashlib
import json
from collections.abc import Sequence
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any, NamedTuple

from django.dispatch import Signal

from annotations import access
from annotations.core.errors import BadInput, Refused
from annotations.core.names import fold
from annotations.datasets import splits
from annotations.labelling import derived_state
from annotations.models import Actor, Dataset, Import, Item, Role, Split, conversations, item_fields
from annotations.models.item_fields import Use

TEXT_SUPPLEMENTS = item_fields.texts(Use.REFERENCE, Use.SOURCE)
SUPPLEMENTS = (*TEXT_SUPPLEMENTS, "images")

# Sent inside the transaction, with `item` and `field`, so that verdicts which read that field can be marked stale.
supplemented = Signal()

_FIXED = (Use.INPUT, Use.BACKGROUND, Use.OUTPUT, Use.SIDE, Use.NOTE)  # what no supplement changes
_canonical = json.JSONEncoder(sort_keys=True).encode


class Identity(NamedTuple):
    key: str
    picture: str
    content_hash: str
    position: int


def _hash(*parts: str) -> str:
    """Of the JSON list of these JSON values. Joining them is several times faster than starting the encoder."""
    return hashlib.sha256(f"[{', '.join(parts)}]".encode()).hexdigest()[:32]


def _picture(group: str, images: Sequence[str]) -> str:
    return _hash(_canonical({"group": fold(group)})) if group else images[0][:32]


def _input_hash(item: Any) -> str:
    """The group of a conversation, a pair or output images. Where nothing was asked, each is a group of its own."""
    if not (outputs := item_fields.added(item, Use.OUTPUT, Use.SIDE)) and not item.messages:
        return ""
    given = [item.instruction, item.context, conversations.before_output(item.messages, item.output)]
    return _hash(_canonical(given if any(given) else [item.output, outputs]))


def identify(item: Any) -> Identity:
    """What follows from the fields of an item, or of a row that is to become one."""
    added = item_fields.added(item, *_FIXED)
    asked = _input_hash(item) if added else ""
    # An item that only stands for one kept elsewhere has nothing but its id to tell it from the others.
    hollow = not (item.images or item.instruction or item.context or item.output or asked)
    output = _canonical([item.key]) if hollow else _quoted(item.output)
    images = f"[{', '.join(map(_quoted, item.images))}]"
    instruction, context = _quoted(item.instruction), _quoted(item.context)
    metadata = _canonical(item.metadata) if item.metadata else "{}"
    state = _quoted(item.environment_state)
    content = _hash(images, instruction, output, context, state, metadata, *map(_canonical, added))
    named = item.group or item.images
    picture = _picture(item.group, item.images) if named else asked or _hash(instruction, context, output)
    key = item.key or content[:16]
    return Identity(key, picture, content, splits.queue_position(key))


def build(*, key: str = "", images: Sequence[str] = (), **fields: Any) -> Item:
    """An unsaved item with its hashes. `images` are names from `images.store`."""
    item = Item(key=key, images=list(images), **fields)
    item.key, item.picture, item.content_hash, item.position = identify(item)
    return item


def add(dataset: Dataset, new: Sequence[Item], kind: str | None = None) -> list[Item]:
    """Save a modest number of built items with new ids, in the split of that `kind` or else by their hash.

    An item whose picture is already in the development or sealed split joins it there, unless it is an audit.
    """
    with derived_state.changing(dataset):
        present = {split.kind: split for split in dataset.splits.filter(retired_at=None)}
        for chunk in derived_state.chunks(new):
            known = Item.including_hidden.filter(dataset=dataset, picture__in={item.picture for item in chunk})
            homes = dict(known.exclude(split=present[Split.Kind.AUDIT]).values_list("picture", "split__kind"))
            for item in chunk:
                sealed = splits.is_sealed_by_hash(item.picture, dataset.sealed_share)
                home = homes.get(item.picture) or kind or (Split.Kind.SEALED if sealed else Split.Kind.DEVELOPMENT)
                item.dataset, item.split = dataset, present[kind if kind == Split.Kind.AUDIT else home]
                item.hand_picked = kind == home == Split.Kind.DEVELOPMENT
            Item.objects.bulk_create(chunk)
            derived_state.refresh(dataset, [item.pk for item in chunk])
        splits.fill_pilot(dataset)
    return list(new)


def supplement(actor: Actor, item: Item, field: str, text: str, origin: str = "") -> None:
    """Give an item the reference or source text that it lacks. `origin` names what produced it, if not a file."""
    access.check_change(actor, item.dataset, Role.ENGINEER)
    if field not in TEXT_SUPPLEMENTS:
        raise BadInput("Only a reference or a source text can be added to an item.")
    write_supplement(actor, item, field, text, origin)


def write_supplement(
    actor: Actor, item: Item, field: str, given: str | list[str], origin: str, batch: Import | None = None
) -> None:
    """For an import that was allowed when it began, and must be finished whatever has changed since.

    With its images an item gets their picture. Its content hash stays, so that the file it came in still matches it.
    """
    fields: dict[str, Any] = {field: given}
    if field == "source_text":
        fields["source_text_origin"] = origin
    elif field == "images":
        fields["picture"] = _picture(item.group, given)
    with derived_state.changing(item.dataset):
        row = Item.objects.filter(pk=item.pk)
        if row.exclude(split__frozen_at=None).exists():
            raise Refused("The item is in a frozen split, so nothing can be added to it.")
        if not row.filter(**{field: given[:0]}).update(**fields):
            raise Refused(f"The item already has a {field.replace('_', ' ')}.")
        for name, value in fields.items():
            setattr(item, name, value)
        item.supplements.create(field=field, origin=origin, created_by=actor.person, batch=batch)
        supplemented.send(Item, item=item, field=field)
