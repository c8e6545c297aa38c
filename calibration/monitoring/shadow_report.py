"""What a shadow judge scored and cost, and how it compares with the live one on the items that both were given."""

from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Avg, Count, F, Q, Sum

from annotations.models import Criterion, Dataset
from calibration.metrics import intervals, tables
from calibration.metrics.decisions import rates, weighted_audit
from calibration.metrics.figure import Figure
from calibration.metrics.raters import agreement, paired
from calibration.models.shadow import ShadowScore
from calibration.monitoring import audit_figures, audit_sample
from calibration.monitoring.sources import Source
from judging.models import JudgeVersion

_NONE_SHARED = "no item has a value from both judges"


def of(dataset: Dataset, version: JudgeVersion, against: JudgeVersion | None, since: datetime) -> dict[str, Any]:
    scores = ShadowScore.objects.filter(shadow__dataset=dataset, shadow__version=version, scored__created_at__gte=since)
    totals = scores.aggregate(
        items=Count("pk"),
        waiting=Count("pk", filter=Q(pending=True)),
        unscored=Count("pk", filter=~Q(fault="")),
        unpriced=Count("pk", filter=Q(cost=None, estimated=0)),
        dollars=Sum("cost", default=0.0),
        estimated_cost=Sum("estimated", default=0.0),
    )
    totals["cost"], totals["scored"] = totals.pop("dollars"), totals["items"] - totals["waiting"] - totals["unscored"]
    faults = scores.exclude(fault="").values("fault").annotate(items=Count("pk")).order_by("-items", "fault")
    shadow = Source.shadow(dataset, version).since(since)
    return {"judge": str(version), **totals, "faults": list(faults), "paired": against and _paired(shadow, against)}


def _paired(shadow: Source, against: JudgeVersion) -> dict[str, Any] | None:
    shadow = shadow.where(version=against, by_shadow=None)
    if not shadow.items.exists():
        return None
    live = Source(shadow.dataset, against, shadow.items, in_shadow=False)
    both = shadow.items.filter(fault="", shadow_score__fault="", shadow_score__pending=False)
    of_live = {one.definition_id: one for one in against.rubric_version.criteria}
    shared = [one for one in shadow.version.rubric_version.criteria if one.definition_id in of_live]

    def each(prefix: str) -> dict[str, float | None]:
        cost, estimated = f"{prefix}cost", f"{prefix}estimated"
        found = both.aggregate(
            items=Count("pk"),
            unpriced=Count("pk", filter=Q(**{cost: None, estimated: 0})),
            dollars=Sum(cost, default=0.0) + Sum(estimated, default=0.0),
            time=Avg(F(f"{prefix}seconds")),
        )
        known = found["items"] and not found["unpriced"]
        return {"cost_per_item": found["dollars"] / found["items"] if known else None, "seconds": found["time"]}

    return {
        "live_judge": str(against),
        "items": both.count(),
        "live": each(""),
        "shadow": each("shadow_score__"),
        "criteria": [_criterion(live, shadow, of_live[one.definition_id], one) for one in shared],
    }


def _criterion(live: Source, shadow: Source, lives: Criterion, criterion: Criterion) -> dict[str, Any]:
    """Both pass rates are taken at the live judge's line, so that they differ only where the values do."""
    size = len(criterion.definition.levels)
    table = np.zeros((size, size), int)
    pairs = shadow.verdicts(criterion).filter(
        scored__verdicts__definition=criterion.definition_id, scored__verdicts__level__isnull=False
    )
    for row, column, count in pairs.values_list("scored__verdicts__level", "level").annotate(Count("pk")):
        table[row, column] = count
    items, same = int(table.sum()), int(table.trace())
    return {
        "criterion": criterion.key,
        "items": items,
        "differ": items - same,
        "same_value": intervals.proportion(same, items, _NONE_SHARED).as_json(),
        "raw_pass_rate": _sides(*_pass_rates(table, lives.pass_level)),
        **_kappas(live, shadow, criterion),
    }


def _pass_rates(table: tables.Array, line: int | None) -> list[Figure]:
    if line is None or not table.any():
        return [Figure.undefined(agreement.NO_LINE if line is None else _NONE_SHARED)] * 3
    passes, items = tables.across_line(table, line), int(table.sum())
    each = [intervals.proportion(float(side.sum()), items) for side in (passes[1], passes[:, 1])]
    return [*each, rates.gain_in(passes)]


def _kappas(live: Source, shadow: Source, criterion: Criterion) -> dict[str, Any]:
    lives = {one.item: one for one in audit_sample.load(live, criterion) if one.gold is not None}
    shadows = [one for one in audit_sample.load(shadow, criterion) if one.item in lives and one.is_measured]
    first, second = (audit_figures.audit(side, criterion) for side in ([lives[one.item] for one in shadows], shadows))
    lots = audit_figures.lots(shadow)
    gain = weighted_audit.kappa_difference(first, second, lots)
    each = [weighted_audit.kappa(side, lots) for side in (first, second)]
    return {"kappa": _sides(*each, gain), "finding": paired.finding(gain)}


def _sides(*figures: Figure) -> dict[str, Any]:
    return {name: figure.as_json() for name, figure in zip(("live", "shadow", "difference"), figures, strict=True)}
