"""Sends a random share of scored items back to people, and moves production items into development."""

import random
from collections.abc import Collection
from datetime import timedelta
from typing import Annotated

from django.db.models import F, QuerySet
from django.utils import timezone
from pydantic import Field

from annotations import access, audit_trail
from annotations.core.errors import NotFound, Refused
from annotations.core.locking import writing
from annotations.core.prepared import prepared
from annotations.core.shown_state import State
from annotations.core.specs import Spec
from annotations.datasets import items, splits
from annotations.labelling import blindness, derived_state
from annotations.models import Actor, Dataset, Item, Role, Split
from calibration.metrics.decisions import lottery
from calibration.models.scoring import DailySpending, ProductionSettings, ScoredItem
from judging.calls.money import dollars
from judging.outcomes import FAILURES

CONFIGURED = "production.configured"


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


def settings_state(dataset: Dataset) -> State:
    now = settings_of(dataset)

    def news() -> str:
        last = audit_trail.last(dataset=dataset, action=CONFIGURED)
        spending = "no cap" if now.daily_spending_cap is None else f"a cap of {dollars(now.daily_spending_cap)}"
        return (
            f"{last.actor if last and last.actor else 'Someone'} changed the settings. They are now a share of "
            f"{now.audit_share:g}, at most {now.audit_daily_cap:,} audits a day, {now.retention_days:,} days to keep "
            f"other items, and {spending} on spending."
        )

    return State(now.model_dump(), news)


def configure(actor: Actor, dataset: Dataset, spec: ProductionSpec, shown: str | None = None) -> bool:
    """Gives whether anything changed."""
    access.check_change(actor, dataset, Role.LEAD)
    with writing(dataset.lock_name):
        settings_state(dataset).confirm(shown)
        before = settings_of(dataset).model_dump()
        changes = {name: new for name, new in spec.model_dump(exclude_unset=True).items() if new != before[name]}
        if changes:
            ProductionSettings.objects.update_or_create(dataset=dataset, defaults=changes)
            audit_trail.record(actor, CONFIGURED, dataset, **changes)
    return bool(changes)


def give_chance(scored: ScoredItem) -> None:
    """Set the chance of an item that was just scored, unsaved. A judge's failure takes part; an outage does not.

    Call it under the scoring lock, and hold that until `draw` is done.
    """
    if not scored.production or (scored.fault and scored.fault not in FAILURES):
        return
    settings, day = ProductionSettings.of(scored.dataset), timezone.localdate(scored.created_at)
    dates = [day - timedelta(days=back) for back in (0, *lottery.DAYS_BACK)]
    counts = {date: counted for date, *counted in _days(scored.dataset_id, *map(str, dates))}
    (seen, drawn), *earlier = (counts.get(date, (0, 0)) for date in dates)
    expected = max(items for items, _ in earlier)
    scored.audit_chance = lottery.chance(settings.audit_share, settings.audit_daily_cap - drawn, seen, expected)
    scored.audit_capped = scored.audit_chance < settings.audit_share


@prepared
def _days(dataset: int, today: str, yesterday: str, last_week: str) -> QuerySet:
    days = DailySpending.objects.filter(dataset=dataset, day__in=[today, yesterday, last_week])
    return days.values_list("day", "items", "audits")


def draw(scored: ScoredItem) -> None:
    """Send a stored item to people, with its chance."""
    if scored.audit_chance is None or random.random() >= scored.audit_chance:
        return
    with derived_state.changing(scored.dataset):
        scored.audit_item = _keep(scored, Split.Kind.AUDIT)
        ScoredItem.everything.filter(pk=scored.pk).update(audit_item=scored.audit_item)
        day = {"dataset": scored.dataset, "day": timezone.localdate(scored.created_at)}
        if not DailySpending.objects.filter(**day).update(audits=F("audits") + 1):
            DailySpending.objects.create(**day, audits=1)


def audited(dataset: Dataset) -> QuerySet[ScoredItem]:
    """The random sample. An item stays in it when it moves to development, or moving could bias the figures."""
    return ScoredItem.objects.filter(dataset=dataset, audit_item__isnull=False)


def move_to_development(actor: Actor, dataset: Dataset, item_ids: Collection[int]) -> int:
    """Audited items, with their labels. Gives how many moved; the others were there already."""
    access.check_change(actor, dataset, Role.LEAD)
    with derived_state.changing(dataset):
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
            audit_trail.record(actor, "items.moved_to_development", dataset, items=[item.key for item in moving])
    return len(moving)


def adopt(actor: Actor, scored: ScoredItem) -> Item:
    """Put a scored item that someone found by hand into development. It is no part of the random audit."""
    dataset = scored.dataset
    access.check_change(actor, dataset, Role.LEAD)
    if scored.audit_item_id:
        move_to_development(actor, dataset, [scored.audit_item_id])
        return Item.objects.get(pk=scored.audit_item_id)
    with derived_state.changing(dataset):
        scored.refresh_from_db(fields=["content", "images"])
        if scored.content is None:
            raise Refused("This item's retention time has passed, so its content is gone.")
        if item := copy_in_development(scored):
            return item
        _refuse_sealed(dataset, scored.as_item())
        item = _keep(scored, Split.Kind.DEVELOPMENT)
        blindness.record(actor, dataset, [item.pk], verdicts=True)
        audit_trail.record(actor, "items.moved_to_development", dataset, items=[item.key])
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
        raise Refused(f"{item.key} cannot move: tuning a judge on its image would spoil the gate's test.")
