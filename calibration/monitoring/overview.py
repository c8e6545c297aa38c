"""How production scoring is going: volume, cost, failures, and the judge against people on audited items."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Aggregate, Count, F, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from annotations import access
from annotations.core.errors import NotFound
from annotations.models import Actor, Criterion, Dataset, Gold, Role, Scale
from calibration import live_judge
from calibration.live_judge import Live
from calibration.metrics.decisions import drift, weighted_audit
from calibration.metrics.decisions.weighted_audit import Audit, Lots
from calibration.metrics.figure import Figure
from calibration.metrics.ratings import FAILED
from calibration.models.scoring import ScoredItem, ScoredVerdict
from calibration.monitoring import audit_sample
from calibration.monitoring.audit_sample import Audited, Watch
from calibration.monitoring.traffic import start_of
from calibration.scoring.audits import sampling

MAX_POINTS = 300


def report(actor: Actor, dataset: Dataset, days: int = 30, judge: str = "") -> dict[str, Any]:
    """The last `days` of all traffic, and the figures of one version: by default the one that was last live."""
    access.check(actor, dataset, Role.ENGINEER)
    since, live = start_of(days), live_judge.live(dataset)
    traffic = ScoredItem.objects.filter(dataset=dataset, created_at__gte=since)
    decisions = live_judge.history(dataset).filter(changes_live=True)
    versions = {str(decision.attempt.version): decision.attempt.version for decision in decisions}
    if judge and judge not in versions:
        raise NotFound(f"{judge[:100]!r} has never been live on {dataset}. Name a version, such as sonnet@2.")
    version = versions.get(judge) or next(iter(versions.values()), None)
    shown = audit_sample.approval(dataset, version) if version else None
    criteria = _criteria(shown, traffic, since) if shown else []
    volume, settings = _volume(traffic, since, days), sampling.settings_of(dataset)
    return {
        "days": days,
        "live": str(live.version) if live else None,
        "request_change": (live and live.request_change) or None,
        "judge": str(version) if version else None,
        "judges": list(versions),
        "weaker_policy": shown.weaker_policy if shown else [],
        **volume,
        "days_over_cap": sum(day["capped"] > 0 for day in volume["daily"]),
        "criteria": criteria,
        "settings": settings.model_dump(),
        "settings_state": sampling.settings_state(dataset).token,
    }


def _volume(traffic: QuerySet[ScoredItem], since: datetime, days: int) -> dict[str, Any]:
    measures = {
        "items": Count("pk"),
        "failed": Count("pk", filter=~Q(fault="")),
        "audited": Count("audit_item"),
        "capped": Count("pk", filter=Q(audit_capped=True)),
        "unpriced": Count("pk", filter=Q(cost=None, estimated=0)),
        "dollars": Sum("cost", default=0.0),
        "estimated_cost": Sum("estimated", default=0.0),
    }
    found = {row["day"]: row for row in traffic.values(day=TruncDate("created_at")).annotate(**measures)}
    dates = [timezone.localdate(since) + timedelta(days=n) for n in range(days)]
    daily: list[dict[str, Any]] = [
        dict.fromkeys(measures, 0) | found.get(day, {}) | {"day": day.isoformat()} for day in dates
    ]
    for row in daily:
        row["cost"] = row.pop("dollars")
    totals = {name: sum(row[name] for row in daily) for name in daily[0] if name != "day"}
    faults = traffic.exclude(fault="").values("fault").annotate(items=Count("pk")).order_by("-items", "fault")
    return {**totals, "faults": list(faults), "daily": daily}


def _criteria(live: Live, traffic: QuerySet[ScoredItem], since: datetime) -> list[dict[str, Any]]:
    scored = traffic.filter(version=live.version)
    lots = Lots(**scored.aggregate(**_lots("audit_chance")))
    return [_criterion(live, one, scored, lots, since) for one in live.version.rubric_version.criteria]


def _criterion(
    live: Live, criterion: Criterion, scored: QuerySet[ScoredItem], lots: Lots, since: datetime
) -> dict[str, Any]:
    whole = audit_sample.load(live.dataset, live.version, criterion)
    recent = [one for one in whole if one.scored_at >= since]
    states = Counter(one.state for one in recent)
    audit = _audit([one for one in recent if one.gold is not None], criterion)
    gated = live.gated(criterion)
    verdicts = ScoredVerdict.objects.filter(scored__in=scored, definition=criterion.definition)
    levels = verdicts.exclude(level=None).values_list("level")
    by_level = {level: Lots(*sums) for level, *sums in levels.annotate(**_lots("scored__audit_chance"))}
    answered = Lots.total(list(by_level.values()))
    return {
        "criterion": criterion.key,
        "weighting": "quadratic" if criterion.scale == Scale.ORDINAL else "none",
        "calibrated": live.holds(criterion),
        "answered": answered.items,
        "without_chance": answered.items - answered.with_chance,
        "audited": len(audit),
        "waiting": states[Gold.State.WAITING],
        "disputed": states[Gold.State.DISPUTED],
        "excluded": states[Gold.State.EXCLUDED],
        "kappa": weighted_audit.kappa(audit, lots).as_json(),
        "kappa_at_gate": gated["kappa"] if gated else Figure.undefined("the criterion was not gated").as_json(),
        "exact_agreement": weighted_audit.exact_agreement(audit, lots).as_json(),
        **{name: figure.as_json() for name, figure in weighted_audit.pass_rates(audit, by_level).items()},
        "drift": _drift(audit_sample.watch(live, criterion, whole)),
    }


def _lots(chance: str) -> dict[str, Aggregate]:
    """The fields of `Lots` in their order, from the column that holds the chance."""
    some = Q(**{f"{chance}__gt": 0})
    return {
        "items": Count("pk"),
        "with_chance": Count("pk", filter=some),
        "chances": Sum(chance, default=0.0),
        "inverses": Sum(1.0 / F(chance), filter=some, default=0.0),
    }


def _audit(settled: list[Audited], criterion: Criterion) -> Audit:
    return Audit(
        gold=np.array([one.gold for one in settled], int),
        judge=np.array([FAILED if one.judge is None else one.judge for one in settled], int),
        pictures=np.unique([one.picture for one in settled], return_inverse=True)[1],
        chances=np.array([one.chance for one in settled], float),
        size=len(criterion.definition.levels),
        scale=criterion.scale,
        pass_level=criterion.pass_level,
    )


def _drift(watch: Watch | None) -> dict[str, Any] | None:
    if watch is None:
        return None
    path = list(enumerate(watch.evidence, 1))
    step = len(path) // MAX_POINTS + 1
    return {
        "alarm": watch.alarm_at is not None,
        "alarm_at_item": watch.alarm_at,
        "evidence": watch.evidence[-1] if path else 0.0,
        "threshold": drift.THRESHOLD,
        "audited": len(path),
        "disagreements": sum(watch.disagreements),
        "sealed_rate": watch.sealed_rate,
        "baseline": watch.baseline,
        "since": watch.since.isoformat() if watch.since else None,
        "path": [point for point in path if point[0] % step == 0 or point[0] in (watch.alarm_at, len(path))],
    }
