"""The alternative annotator test of Calderon, Reichart and Dror (ACL 2025)."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

MIN_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05

# One item: the level that each annotator gave, and the judge's level, or None for a failure.
Rated = tuple[Mapping[int, int], int | None]


@dataclass(frozen=True)
class Contest:
    """The judge against one annotator, each scored against the remaining annotators."""

    annotator: int
    items: int
    advantage: float
    p_value: float
    won: bool


@dataclass(frozen=True)
class Outcome:
    contests: list[Contest]

    @property
    def winning_rate(self) -> float:
        return sum(contest.won for contest in self.contests) / len(self.contests)

    @property
    def advantage(self) -> float:
        return sum(contest.advantage for contest in self.contests) / len(self.contests)

    @property
    def passed(self) -> bool:
        return self.winning_rate >= 0.5


def run(items: Iterable[Rated], *, ordinal: bool, allowance: float) -> Outcome | None:
    """None where no annotator has enough items in common with another."""
    leads: dict[int, list[int]] = defaultdict(list)
    for levels, judged in items:
        if len(levels) > 1:
            for annotator, level in levels.items():
                others = [theirs for other, theirs in levels.items() if other != annotator]
                leads[annotator].append(_lead(level, judged, others, ordinal))
    held_out = {annotator: np.array(found) for annotator, found in sorted(leads.items()) if len(found) >= MIN_ITEMS}
    if not held_out:
        return None
    from scipy import stats

    p_values = [_p_value(found, allowance) for found in held_out.values()]
    wins = stats.false_discovery_control(p_values, method="by") <= FALSE_DISCOVERY_RATE
    return Outcome(
        [
            Contest(annotator, len(found), float(np.mean(found <= 0)), p_value, bool(won))
            for (annotator, found), p_value, won in zip(held_out.items(), p_values, wins, strict=True)
        ]
    )


def _lead(level: int, judged: int | None, others: Sequence[int], ordinal: bool) -> int:
    """+1 where the annotator is nearer the others, -1 where the judge is. A judge that gave no answer loses."""
    if judged is None:
        return 1
    # Sums of whole numbers order the two as RMSE and the share of matches do, and their ties are exact.
    ours, theirs = (
        sum((mine - other) ** 2 if ordinal else mine != other for other in others) for mine in (level, judged)
    )
    return (ours < theirs) - (ours > theirs)


def _p_value(leads: np.ndarray, allowance: float) -> float:
    if np.ptp(leads) == 0:
        return float(leads[0] >= allowance)
    from scipy import stats

    return float(stats.ttest_1samp(leads, allowance, alternative="less").pvalue)
