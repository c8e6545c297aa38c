"""Whether a report has fallen behind a saved one, or crossed a red line."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict

from judging.extraction.grading import METRICS

HALLUCINATION = "hallucination_rate"
_ROUNDING = 1e-9  # the same items in another order add up a little differently


class Totals(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    group: str | None = None
    precision: float | None
    recall: float | None
    f1: float | None
    similarity: float | None
    hallucination_rate: float | None


class Baseline(Totals):
    """The part of a saved report that is compared."""

    by: str | None = None
    groups: list[Totals] = []
    settings: dict[str, Any] | None = None


def against(baseline: Baseline, report: dict[str, Any], max_drop: float) -> Iterator[dict[str, Any]]:
    """Overall, and in each group that both have. A metric that can no longer be checked has regressed too."""
    groups = {row["group"]: row for row in report.get("groups", ())}
    shared = [(one, groups[one.group]) for one in baseline.groups if one.group in groups]
    for saved, now in [(baseline, report), *shared]:
        for metric in METRICS:
            before, after = getattr(saved, metric), now[metric]
            if before is not None and (after is None or _is_worse(metric, before, after, max_drop)):
                yield {"group": saved.group, "metric": metric, "before": before, "after": after}


def _is_worse(metric: str, before: float, after: float, max_drop: float) -> bool:
    return (after - before if metric == HALLUCINATION else before * (1 - max_drop) - after) > _ROUNDING


def red_line(report: dict[str, Any], limit: float) -> dict[str, Any]:
    """A line that could not be checked is not held."""
    rate = report[HALLUCINATION]
    return {"limit": limit, "held": rate is not None and rate <= limit * (1 + _ROUNDING)}
