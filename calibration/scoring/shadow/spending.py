"""The shadow judge's own daily cap. What it spends never counts against the live judge's."""

from collections.abc import Sequence

from django.db.models import Case, F, Value, When
from django.utils import timezone

from calibration.models.scoring import ScoredItem
from calibration.models.shadow import Shadow, ShadowScore
from judging.calls.money import dollars
from judging.models import Call
from judging.outcomes import counted_cost

_ROUNDING = 1e-9


def today(shadow: Shadow) -> float:
    """By all of the dataset's shadow judges, or starting one again would renew the cap."""
    spells = Shadow.objects.filter(dataset=shadow.dataset_id, spent_on=timezone.localdate())
    return sum(spells.values_list("spent", flat=True), 0.0)


def has_room(shadow: Shadow, in_flight: int = 0) -> bool:
    """Whether one more item fits, with it and those in flight counted as costing what the last one did."""
    left = shadow.daily_cap - today(shadow)
    return left > _ROUNDING and (in_flight + 1) * (shadow.item_cost or 0.0) <= left + _ROUNDING


def in_flight(shadow: Shadow) -> int:
    leased = {"lease_until__isnull": False, "lease_until__gt": timezone.now()}
    owners = [
        *ShadowScore.objects.filter(**leased).values_list("shadow", flat=True),
        *ScoredItem.everything.filter(**leased).values_list("by_shadow", flat=True),
    ]
    return owners.count(shadow.pk)


def reached(shadow: Shadow) -> str:
    return f"The shadow judge has reached its cap of {dollars(shadow.daily_cap)} a day. A lead can raise it."


def add(shadow: Shadow, calls: Sequence[Call], *, answered: bool) -> None:
    """Call it inside `writing`. A refusal may be free, and then says nothing of the next item's cost."""
    cost, day = counted_cost(calls), timezone.localdate()
    earlier = Case(When(spent_on=day, then=F("spent")), default=Value(0.0))
    expected = {"item_cost": cost} if cost or answered else {}
    Shadow.objects.filter(pk=shadow.pk).update(spent=earlier + cost, spent_on=day, **expected)
