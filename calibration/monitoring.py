"""How production scoring is going: volume, cost, failures, and the judge against people on audited items."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Count, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from annotations import access
from annotations.errors import NotFound
from annotations.models import Actor, Criterion, Dataset, Gold, Role, Scale
from calibration import alarms, audit_sample, audits, promotions
from calibration.audit_sample import Audited, Watch
from calibration.metrics import agreement, drift, intervals, pass_rate, tables
from calibration.metrics.figure import Figure
from calibration.metrics.ratings import FAILED, Ratings
from calibration.models.scoring import ScoredItem, ScoredVerdict
from calibration.promotions import Live
from calibration.traffic import start_of

MAX_POINTS = 300


def report(actor: Actor, dataset: Dataset, days: int = 30, judge: str = "") -> dict[str, Any]:
    """The last `days` of all traffic, and the figures of one version: by default the one that was last live."""
    access.check(actor, dataset, Role.ENGINEER)
    alarms.check(dataset)
    since, live = start_of(days), promotions.live(dataset)
    traffic = ScoredItem.objects.filter(dataset=dataset, created_at__gte=since)
    decisions = promotions.history(dataset).filter(changes_live=True)
    versions = {str(decision.attempt.version): decision.attempt.version for decision in decisions}
    if judge and judge not in versions:
        raise NotFound(f"{judge[:100]!r} has never been live on {dataset}. Name a version, such as sonnet@2.")
    version = versions.get(judge) or next(iter(versions.values()), None)
    shown = audit_sample.approval(dataset, version) if version else None
    criteria = (
        [_criterion(shown, one, traffic, since) for one in shown.version.rubric_version.criteria] if shown else []
    )
    volume, settings = _volume(traffic, since, days), audits.settings_of(dataset)
    return {
        "days": days,
        "live": str(live.version) if live else None,
        "judge": str(version) if version else None,
        "judges": list(versions),
        "weaker_policy": shown.weaker_policy if shown else [],
        **volume,
        "days_over_cap": sum(day["items"] * settings.audit_share > settings.audit_daily_cap for day in volume["daily"]),
        "criteria": criteria,
        "settings": settings.model_dump(),
    }


def _volume(traffic: QuerySet[ScoredItem], since: datetime, days: int) -> dict[str, Any]:
    measures = {
        "items": Count("pk"),
        "failed": Count("pk", filter=~Q(fault="")),
        "audited": Count("audit_item"),
        "unpriced": Count("pk", filter=Q(cost=None)),
        "dollars": Sum("cost", default=0.0),
    }
    found = {row["day"]: row for row in traffic.values(day=TruncDate("created_at")).annotate(**measures)}
    dates = [timezone.localdate(since) + timedelta(days=n) for n in range(days)]
    daily: list[dict[str, Any]] = [
        dict.fromkeys(measures, 0) | found.get(day, {}) | {"day": day.isoformat()} for day in dates
    ]
    for row in daily:
        row["cost"] = row.pop("dollars")
    totals = {name: sum(row[name] for row in daily) for name in ("items", "failed", "audited", "unpriced", "cost")}
    faults = traffic.exclude(fault="").values("fault").annotate(items=Count("pk")).order_by("-items", "fault")
    return {**totals, "faults": list(faults), "daily": daily}


def _criterion(live: Live, criterion: Criterion, traffic: QuerySet[ScoredItem], since: datetime) -> dict[str, Any]:
    whole = audit_sample.load(live.dataset, live.version, criterion)
    recent = [one for one in whole if one.scored_at >= since]
    states = Counter(one.state for one in recent)
    ratings = _ratings([one for one in recent if one.gold is not None], criterion)
    verdicts = ScoredVerdict.objects.filter(
        scored__in=traffic.filter(version=live.version), definition=criterion.definition
    )
    levels = dict(verdicts.values_list("level").annotate(count=Count("pk")))
    measured, gated = agreement.measure(ratings), live.gated(criterion)
    return {
        "criterion": criterion.key,
        "weighting": "quadratic" if criterion.scale == Scale.ORDINAL else "none",
        "calibrated": live.holds(criterion),
        "answered": sum(levels.values()),
        "audited": len(ratings),
        "waiting": states[Gold.State.WAITING],
        "disputed": states[Gold.State.DISPUTED],
        "excluded": states[Gold.State.EXCLUDED],
        "kappa": measured.kappa.as_json(),
        "kappa_at_gate": gated["kappa"] if gated else Figure.undefined("the criterion was not gated").as_json(),
        "exact_agreement": measured.exact_agreement.as_json(),
        **{name: figure.as_json() for name, figure in _pass_rates(ratings.where(ratings.answered), levels).items()},
        "drift": _drift(audit_sample.watch(live, criterion, whole)),
    }


def _ratings(settled: list[Audited], criterion: Criterion) -> Ratings:
    return Ratings(
        gold=np.array([one.gold for one in settled], int),
        judge=np.array([FAILED if one.judge is None else one.judge for one in settled], int),
        pictures=np.unique([one.picture for one in settled], return_inverse=True)[1],
        size=len(criterion.definition.levels),
        scale=criterion.scale,
        pass_level=criterion.pass_level,
    )


def _pass_rates(audit: Ratings, levels: dict[int, int]) -> dict[str, Figure]:
    """All are rates among the items that the judge answered."""
    names = ["raw_pass_rate", "corrected_pass_rate", "ppi_pass_rate", "rogan_gladen_pass_rate"]
    if audit.pass_level is None:
        return dict.fromkeys(names, Figure.undefined(agreement.NO_LINE))
    items, passes = sum(levels.values()), sum(n for level, n in levels.items() if level >= audit.pass_level)
    gold, judge = (audit.gold >= audit.pass_level).astype(int), (audit.judge >= audit.pass_level).astype(int)
    table = tables.count(2, gold, judge)
    residuals = gold - (table[1] / np.maximum(table.sum(0), 1))[judge]
    deff = intervals.design_effect(residuals, audit.pictures, 0.025)
    figures = [
        intervals.proportion(passes, items, "the judge has answered no item in this period"),
        pass_rate.stratified(table, passes, items, deff),
        pass_rate.ppi(table, passes - int(judge.sum()), items - len(audit), deff),
        pass_rate.rogan_gladen(table, passes, items, deff),
    ]
    return dict(zip(names, figures, strict=True))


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
