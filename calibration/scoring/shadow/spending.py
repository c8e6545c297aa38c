"""The shadow judge's own daily cap. What it spends never counts against the live judge's."""

from collections.abc import Sequence

from django.db.models import Case, F, QuerySet, Value, When
from django.utils import timezone

from annotations.core.prepared import prepared
from calibration.models.scoring import ScoredItem
from calibration.models.shadow import Shadow, ShadowScore
from judging.calls.money import dollars
from judging.models import Call
from judging.outcomes import counted_cost

_ROUNDING = 1e-9


def today(shadow: Shadow) -> float:
    """By all of the dataset's shadow judges, or starting one again would renew the cap."""
    return sum((spent for (spent,) in _spent(shadow.dataset_id, timezone.localdate().isoformat())), 0.0)


@prepared
def _spent(dataset: int, day: str) -> QuerySet:
    return Shadow.objects.filter(dataset=dataset, spent_on=day).values_list("spent")


def has_room(shadow: Shadow, in_flight: int = 0) -> bool:
    """Whether one more item fits, with it and those in flight counted as costing what the last one did."""
    left = shadow.daily_cap - today(shadow)
    return left > _ROUNDING and (in_flight + 1) * (shadow.item_cost or 0.0) <= left + _ROUNDING


def in_flight(shadow: Shadow) -> int:
    return sum(owner == shadow.pk and until > timezone.now() for owner, until in [*_followed(), *_asked()])


@prepared
def _followed() -> QuerySet:
    return ShadowScore.objects.filter(lease_until__isnull=False).values_list("shadow", "lease_until")


@prepared
def _asked() -> QuerySet:
    return ScoredItem.everything.filter(lease_until__isnull=False).values_list("by_shadow", "lease_until")


def reached(shadow: Shadow) -> str:
    return f"The shadow judge has reached its cap of {dollars(shadow.daily_cap)} a day. A lead can raise it."


def add(shadow: Shadow, calls: Sequence[Call], *, answered: bool) -> None:
    """Call it inside `writing`. A refusal may be free, and then says nothing of the next item's cost."""
    cost, day = counted_cost(calls), timezone.localdate()
    earlier = Case(When(spent_on=day, then=F("spent")), default=Value(0.0))
    expected = {"item_cost": cost} if cost or answered else {}
    Shadow.objects.filter(pk=shadow.pk).update(spent=earlier + cost, spent_on=day, **expected)
