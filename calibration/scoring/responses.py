"""A scored item as callers receive it."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from calibration.live_judge import Doubt
from calibration.models.scoring import ScoredItem, ScoredVerdict
from judging.verdicts.verdict_detail import RawScore


class Verdict(BaseModel):
    criterion: str
    value: int | str | None = Field(description="Null where the judge gave only a raw score.")
    score: float | None = Field(description="The value's place on its scale, from 0 to 1; null if it has no order.")
    passed: bool | None = Field(description="Null with no pass line, or one that the gate did not test.")
    calibrated: bool = Field(description="The criterion was gated, with this request and these kinds of input.")
    why_not_calibrated: Doubt | None = Field(default=None, exclude_if=lambda doubt: doubt is None)
    explanation: str
    raw_score: RawScore = None


class Score(BaseModel):
    id: str
    judge: str
    verdicts: list[Verdict]
    cost: float | None = Field(description="US dollars; null where the model is unpriced.")


class BatchResult(Score):
    """With an `error`, it has no verdicts."""

    error: str | None
    code: str | None


def _place(row: ScoredVerdict) -> float | None:
    if row.level is None or not row.definition.is_ordered:
        return None
    return row.level / (len(row.definition.levels) - 1)


def verdicts(stored: Iterable[ScoredVerdict]) -> list[Verdict]:
    return [
        Verdict(
            criterion=row.definition.key,
            value=row.definition.value(row.level),
            score=_place(row),
            passed=row.passed,
            calibrated=row.calibrated,
            why_not_calibrated=Doubt(row.why_not_calibrated) if row.why_not_calibrated else None,
            explanation=row.explanation,
            raw_score=row.raw_score,
        )
        for row in sorted(stored, key=lambda row: row.pk)
    ]


def score(scored: ScoredItem, stored: Iterable[ScoredVerdict]) -> Score:
    return Score(id=scored.key, judge=str(scored.version), verdicts=verdicts(stored), cost=scored.cost)


def batch_result(scored: ScoredItem) -> BatchResult:
    error = (scored.fault_message or scored.fault) if scored.fault else None
    return BatchResult(**dict(score(scored, scored.verdicts.all())), error=error, code=scored.fault or None)
