"""What stands beside an attempt's evidence: the live judge, the probes and the cost. A decision stores a copy."""

from typing import Any

from annotations.models import SYSTEM, Item
from calibration.lab import costs
from calibration.lab.ranking import comparison, probes
from calibration.models import Attempt
from judging.models import Run


def of(attempt: Attempt, live: Attempt | None) -> dict[str, Any]:
    dataset, version = attempt.dataset, attempt.version
    return {
        "live_judge": _against(attempt, live) if live and live.version != version else None,
        "probes": [result.as_json() for result in probes.results(dataset, version)],
        "cost": _cost(attempt) | _own_cost(attempt.run),
    }


def _own_cost(run: Run | None) -> dict[str, Any]:
    spent = run.spent if run and run.estimate is not None else None
    return {"attempt": spent, "attempt_is_estimated": bool(run and run.estimated)}


def _cost(attempt: Attempt) -> dict[str, Any]:
    """On development items or, where the version has judged none, on the attempt's own."""
    cost = costs.of(attempt.dataset, attempt.version)
    if not cost.measured:
        cost = costs.of(attempt.dataset, attempt.version, Item.objects.filter(split=attempt.split))
    return cost.as_json()


def _against(attempt: Attempt, live: Attempt) -> dict[str, Any]:
    """Paired on development items. The sealed split gives only each one's own total."""
    theirs = {row["criterion"]: row["kappa"] for row in (live.figures or {})["criteria"]}
    contrasts = comparison.compare(SYSTEM, attempt.dataset, live.version, attempt.version).criteria
    return {
        "judge": str(live.version),
        "same_sealed_split": live.split_id == attempt.split_id,
        "criteria": [one.as_json() | {"sealed_kappa": theirs.get(one.criterion.key)} for one in contrasts],
        "cost": _cost(live),
    }
