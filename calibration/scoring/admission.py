"""Who may score, with which judge, how often and for how much."""

import hashlib
import json
from datetime import datetime, time, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotations import access
from annotations.core.errors import BadInput, Forbidden
from annotations.core.prepared import prepared
from annotations.models import Actor, Dataset, Role
from calibration.live_judge import Live, live
from calibration.models.scoring import DailySpending, ProductionSettings, ScoredItem
from calibration.scoring.refusals import NoLiveJudge, NotScored
from judging.calls.money import dollars
from judging.capacity import limits

MAX_KEY_LENGTH = 255


def lock_name(dataset: Dataset) -> str:
    return f"scoring:{dataset.pk}"


def check(actor: Actor, dataset: Dataset) -> None:
    """An annotator may not: they could send the item on their desk, and read its verdict."""
    access.check_change(actor, dataset, Role.SERVICE)
    if actor.person and actor.person.role == Role.ANNOTATOR:
        raise Forbidden("Scoring needs a service account, an engineer or a lead, and your role is annotator.")


def live_judge(dataset: Dataset) -> Live:
    found = live(dataset)
    if found is None:
        raise NoLiveJudge(f"{dataset} has no live judge. One must pass the gate and be approved by a lead.")
    return found


def check_key(key: str) -> None:
    if len(key) > MAX_KEY_LENGTH or not key.isprintable():
        raise BadInput(f"An idempotency key is printable text of up to {MAX_KEY_LENGTH} characters.")


def fingerprint(request: Any) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def check_same(stored: str, given: str) -> None:
    if stored != given:
        raise NotScored("key_reused", "This idempotency key came with another request before. Use a new key.")


def count_request(caller: str) -> None:
    """Hold one token, or one browser's account, to the rate limit. A minute's allowance may come at once."""
    per_minute = settings.SCORE_RPM
    if wait := limits.take_turn(f"caller:{caller}", per_minute, burst=per_minute, patience=0):
        raise NotScored("rate_limited", f"A token is limited to {per_minute:,} requests a minute.", retry_after=wait)


def check_spending(dataset: Dataset) -> None:
    """Refuse once the day's cap is reached. Items in flight count as costing what the last one did."""
    cap = ProductionSettings.of(dataset).daily_spending_cap
    if cap is None:
        return
    today = timezone.localdate()
    spent = sum(cost for (cost,) in _spent(dataset.pk, today.isoformat()))
    reached = f"{dataset} has reached its daily spending cap of {dollars(cap)}. A lead can raise it under Production."
    if spent >= cap:
        raise NotScored("spending_cap", reached, retry_after=until_midnight())
    in_flight = sum(owner == dataset.pk and until > timezone.now() for owner, until in _leased())
    if spent and in_flight:
        scored = ScoredItem.everything.filter(dataset=dataset, pending=False, by_shadow=None)
        counted = scored.annotate(counted=Coalesce("cost", 0.0) + F("estimated")).filter(counted__gt=0)
        paid = counted.order_by("-created_at").values_list("counted", flat=True)
        if spent + in_flight * (paid.first() or 0.0) >= cap:
            raise NotScored("spending_cap", reached)


def until_midnight() -> float:
    """The seconds until a daily cap begins again."""
    midnight = timezone.make_aware(datetime.combine(timezone.localdate() + timedelta(days=1), time()))
    return (midnight - timezone.now()).total_seconds()


@prepared
def _leased() -> QuerySet:
    """Of every dataset: asked for one's, SQLite would read each item that it has ever scored."""
    return ScoredItem.everything.filter(lease_until__isnull=False, by_shadow=None).values_list("dataset", "lease_until")


@prepared
def _spent(dataset: int, day: str) -> QuerySet:
    return DailySpending.objects.filter(dataset=dataset, day=day).values_list("cost")


def add_spending(dataset: Dataset, cost: float, items: int) -> None:
    """Call it under `lock_name`."""
    day = {"dataset": dataset, "day": timezone.localdate()}
    if not DailySpending.objects.filter(**day).update(cost=F("cost") + cost, items=F("items") + items):
        DailySpending.objects.create(**day, cost=cost, items=items)
