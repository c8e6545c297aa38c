"""Sends a random share of scored items back to people, and moves production items into development."""

import random
from collections.abc import Collection
from datetime import timedelta
from typing import Annotated

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field

from annotations import access, audit, exposure, items, splits, upkeep
from annotations.errors import NotFound, Refused
from annotations.locking import writing
from annotations.models import Actor, Dataset, Item, Role, Split
from annotations.specs import Spec
from calibration.models.scoring import DailySpending, ProductionSettings, ScoredItem
from judging.outcomes import FAILURES


class ProductionSpec(Spec):
    """A field that is left out stays as it is."""

    audit_share: float = Field(default=0.02, ge=0, le=1, description="The share of scored items that people label.")
    audit_daily_cap: int = Field(default=20, ge=0, le=1_000_000)
    retention_days: int = Field(default=30, ge=0, le=3_650, description="How long other scored items are kept.")
    daily_spending_cap: float | None = Field(default=100, ge=0, description="US dollars; null for no cap.")


class AuditedItems(Spec):
    items: list[Annotated[int, Field(ge=1, lt=2**63)]] = Field(max_length=500, description="Each is an `audit_item`.")


def settings_of(dataset: Dataset) -> ProductionSpec:
    stored = ProductionSettings.of(dataset)
    return ProductionSpec(**{name: getattr(stored, name) for name in ProductionSpec.model_fields})


def configure(actor: Actor, dataset: Dataset, spec: ProductionSpec) -> ProductionSpec:
    access.check_change(actor, dataset, Role.LEAD)
    changes = spec.model_dump(exclude_unset=True)
    with writing(dataset.lock_name):
        ProductionSettings.objects.update_or_create(dataset=dataset, defaults=changes)
        audit.record(actor, "production.configured", dataset, **changes)
    return settings_of(dataset)


def consider(scored: ScoredItem) -> None:
    """Draw lots for an item that was just scored. A judge's failure takes part; an outage is no act of the judge."""
    if not scored.production or scored.audit_item_id or (scored.fault and scored.fault not in FAILURES):
        return
    dataset, lot = scored.dataset, random.random()
    settings = ProductionSettings.of(dataset)
    if lot >= settings.audit_share:
        return
    midnight = timezone.localtime(scored.created_at).replace(hour=0, minute=0, second=0, microsecond=0)
    # Where the cap would be reached by noon, a smaller share spreads the sample over the whole day.
    yesterday = DailySpending.objects.filter(dataset=dataset, day=midnight.date() - timedelta(days=1)).first()
    if yesterday and lot * yesterday.items >= settings.audit_daily_cap:
        return
    with upkeep.changing(dataset):
        today = audited(dataset).filter(created_at__gte=midnight, created_at__lt=midnight + timedelta(days=1))
        if today.count() < settings.audit_daily_cap:
            scored.audit_item = _keep(scored, Split.Kind.AUDIT)
            ScoredItem.everything.filter(pk=scored.pk).update(audit_item=scored.audit_item)


def audited(dataset: Dataset) -> QuerySet[ScoredItem]:
    """The random sample. An item stays in it when it moves to development, or moving could bias the figures."""
    return ScoredItem.objects.filter(dataset=dataset, audit_item__isnull=False)


def move_to_development(actor: Actor, dataset: Dataset, item_ids: Collection[int]) -> int:
    """Audited items, with their labels. Gives how many moved; the others were there already."""
    access.check_change(actor, dataset, Role.LEAD)
    with upkeep.changing(dataset):
        chosen = access.unsealed_items(dataset).filter(pk__in=item_ids)
        if chosen.count() < len(set(item_ids)):
            raise NotFound("The dataset has no such audited item.")
        moving = list(chosen.filter(split__kind=Split.Kind.AUDIT))
        for item in moving:
            _refuse_sealed(dataset, item)
        if moving:
            ids = [item.pk for item in moving]
            splits.move(dataset, ids, dataset.split(Split.Kind.DEVELOPMENT))
            Item.objects.filter(pk__in=ids).update(hand_picked=True)
            audit.record(actor, "items.moved_to_development", dataset, items=[item.key for item in moving])
    return len(moving)


def adopt(actor: Actor, scored: ScoredItem) -> Item:
    """Put a scored item that someone found by hand into development. It is no part of the random audit."""
    dataset = scored.dataset
    access.check_change(actor, dataset, Role.LEAD)
    if scored.audit_item_id:
        move_to_development(actor, dataset, [scored.audit_item_id])
        return Item.objects.get(pk=scored.audit_item_id)
    with upkeep.changing(dataset):
        scored.refresh_from_db(fields=["content", "images"])
        if scored.content is None:
            raise Refused("This item's retention time has passed, so its content is gone.")
        if item := copy_in_development(scored):
            return item
        _refuse_sealed(dataset, scored.as_item())
        item = _keep(scored, Split.Kind.DEVELOPMENT)
        exposure.record(actor, dataset, [item.pk], verdicts=True)
        audit.record(actor, "items.moved_to_development", dataset, items=[item.key])
    return item


def copy_in_development(scored: ScoredItem) -> Item | None:
    if scored.content is None:
        return None
    same = {"picture": scored.picture, "content_hash": scored.as_item().content_hash}
    return access.development_items(scored.dataset).filter(dataset=scored.dataset, **same).first()


def _keep(scored: ScoredItem, kind: str) -> Item:
    """It keeps the caller's id, like any other item, unless the dataset already has that id."""
    item = scored.as_item()
    while Item.including_hidden.filter(dataset=scored.dataset, key=item.key).exists():
        item.key = f"{scored.key[:240]}-{random.getrandbits(32):08x}"
    item.position = splits.queue_position(item.key)
    return items.add(scored.dataset, [item], kind)[0]


def _refuse_sealed(dataset: Dataset, item: Item) -> None:
    if Item.including_hidden.filter(dataset=dataset, picture=item.picture, split__kind=Split.Kind.SEALED).exists():
        raise Refused(f"{item.key} cannot move: tuning a judge on its picture would spoil the gate's test.")
