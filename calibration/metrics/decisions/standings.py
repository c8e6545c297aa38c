"""Systems' rates corrected by each one's own labels, the differences between them, and whether a judge ranks them.

An item's value lies between 0 and 1: a fail or a pass, a loss, a tie or a win, or a place on the scale.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from calibration.metrics import intervals
from calibration.metrics.figure import Figure
from calibration.metrics.raters import agreement
from calibration.metrics.tables import Array

ENOUGH_LABELS = 20
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False)
class Rate:
    """A figure, with what it takes to compare it with another on the same groups."""

    figure: Figure
    pulls: Array  # how far each group moves the estimate
    from_labels: float = 0.0  # the share of its variance that comes from the labels


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One system's items. NaN stands where the judge gave no value, or people gave none."""

    judge: Array
    gold: Array
    groups: Array  # each item's, numbered alike for all the systems
    group_count: int
    values: Array  # those that gold can take, rising

    def __len__(self) -> int:
        return len(self.gold)

    @cached_property
    def labelled(self) -> int:
        return int(np.isfinite(self.gold).sum())

    @property
    def labels_wanted(self) -> int:
        """How many more it takes before the rate is corrected."""
        return max(0, min(ENOUGH_LABELS, len(self)) - self.labelled)

    @property
    def checked(self) -> bool:
        return len(self) > 0 and not self.labels_wanted

    @cached_property
    def people(self) -> Rate:
        return self._mean(self.gold, agreement.NO_ITEMS)

    @cached_property
    def raw(self) -> Rate:
        """Over the items that the judge answered."""
        return self._mean(self.judge, agreement.NO_ANSWERS)

    @cached_property
    def corrected(self) -> Rate:
        """What people make of each kind of verdict, weighted by how often the judge gives it. A failure is a kind."""
        if not self.checked:
            reason = f"too few labels: {self.labelled} of the {max(1, self.labelled + self.labels_wanted)} needed"
            return Rate(Figure.undefined(reason, self.labelled), np.zeros(self.group_count))
        if self.labelled == len(self):
            return self.people
        _, kinds, items = np.unique(
            np.nan_to_num(np.round(2 * self.judge), nan=-1), return_inverse=True, return_counts=True
        )
        known = np.isfinite(self.gold)
        table = np.zeros((len(self.values), len(items)))
        np.add.at(table, (np.searchsorted(self.values, self.gold[known]), kinds[known]), 1)
        seen, shares = table.sum(0), items / len(self)
        means = np.where(seen, self.values @ table / seen.clip(1), self.gold[known].mean())
        estimate = shares @ means
        between = (means[kinds] - estimate) / len(self)
        within = np.nan_to_num(self.gold - means[kinds]) * (shares / seen.clip(1))[kinds]

        deff = intervals.design_effect(between + within, self.groups)
        of_labels = max(deff, intervals.design_effect(within[known], self.groups[known]))
        random = np.random.default_rng(intervals.SEED)
        drawn = random.dirichlet(items / deff + 0.5, intervals.DRAWS)
        given = np.stack(
            [random.dirichlet(own / of_labels + 1 / len(own), intervals.DRAWS) @ self.values for own in table.T], axis=1
        )
        draws = (drawn * given).sum(1)
        from_labels = min(1.0, float((given @ shares).var() / draws.var()))
        return Rate(intervals.around(estimate, draws, self.labelled), self._by_group(between + within), from_labels)

    def _mean(self, values: Array, reason: str) -> Rate:
        known = np.isfinite(values)
        figure = intervals.share(values[known], self.groups[known], reason)
        return Rate(figure, self._by_group(np.nan_to_num(values - (figure.value or 0))))

    def _by_group(self, influence: Array) -> Array:
        return np.bincount(self.groups, influence, self.group_count)

    def foreseen(self, more: int) -> Rate:
        """The corrected rate with up to `more` further labels, if it stayed where it is."""
        rate, (value, low, high) = self.corrected, _ends(self.corrected.figure)
        n = min(len(self), self.labelled + more)
        left = math.sqrt(1 - rate.from_labels * (1 - self.labelled / n))
        return replace(rate, figure=Figure(value, value - left * (value - low), value + left * (high - value), n))


def _ends(figure: Figure) -> tuple[float, float, float]:
    assert figure.value is not None and figure.low is not None and figure.high is not None
    return figure.value, figure.low, figure.high


def _margins(figure: Figure, stretch: float) -> tuple[float, float]:
    """How far the interval reaches down and up, once it is stretched on the arcsine scale."""
    middle, *ends = np.arcsin(np.sqrt(np.clip(_ends(figure), 0, 1)))
    low, high = np.sin(np.clip(middle + stretch * (np.array(ends) - middle), 0, math.pi / 2)) ** 2
    return float(math.sin(middle) ** 2 - low), float(high - math.sin(middle) ** 2)


def _correlation(a: Rate, b: Rate) -> float:
    """Of the two estimates, through the groups that they share. It narrows an interval less where those are few."""
    spread = math.sqrt((a.pulls @ a.pulls) * (b.pulls @ b.pulls))
    found, shared = (a.pulls @ b.pulls) / spread if spread > 1e-18 else 0.0, np.count_nonzero(a.pulls * b.pulls)
    return float(min(found, found * shared / (shared + 2 * intervals.PRIOR_ITEMS)))


def difference(a: Rate, b: Rate, among: int = 1) -> Figure:
    """`b` minus `a`. The intervals of `among` such differences hold all at once, 95% of the time.

    It joins the two rates' own intervals and their correlation (MOVER), at Bonferroni's level.
    """
    if a.figure.value is None or b.figure.value is None:
        return Figure.undefined(a.figure.reason or b.figure.reason)
    from scipy.special import stdtrit

    n, r = a.figure.n + b.figure.n, _correlation(a, b)
    stretch = stdtrit(max(1, n - 2), 1 - 0.025 / among) / _Z
    (a_down, a_up), (b_down, b_up) = _margins(a.figure, stretch), _margins(b.figure, stretch)
    down, up = (math.sqrt(max(0, x * x + y * y - 2 * r * x * y)) for x, y in ((b_down, a_up), (b_up, a_down)))
    value = b.figure.value - a.figure.value
    return Figure(value, max(-1, value - down), min(1, value + up), n)


def is_clear(gap: Figure) -> bool:
    return (gap.low or 0) > 0 or (gap.high or 0) < 0


def labels_to_settle(a: Outcomes, b: Outcomes, among: int) -> int | None:
    """About how many more labelled items of each would make the present gap clear, if any number would."""
    left, more = max(len(one) - one.labelled for one in (a, b)), 0
    while more < left:
        more = min(left, more + 10 ** max(1, len(str(more)) - 1))
        if is_clear(difference(a.foreseen(more), b.foreseen(more), among)):
            return more
    return None


def rank_correlation(systems: Sequence[Outcomes]) -> Figure:
    """Spearman's, between the judge's rates and the people's. Its interval resamples the groups."""
    if len(systems) < 3:
        return Figure.undefined("it takes three systems with enough labels and verdicts", len(systems))
    sums = np.stack(
        [
            np.bincount(one.groups, part, one.group_count)
            for one in systems
            for values in (one.judge, one.gold)
            for part in (np.nan_to_num(values), np.isfinite(values))
        ],
        axis=1,
    )
    sums = sums[sums.any(axis=1)]
    totals = np.vstack([sums.sum(0), intervals.resample(sums)])
    with np.errstate(invalid="ignore", divide="ignore"):
        rates = (totals[:, ::2] / totals[:, 1::2]).round(12)
        judge, people = (
            sum(np.sign(side - own[:, None]) for own in side.T) for side in (rates[:, ::2], rates[:, 1::2])
        )
        found = np.sum(judge * people, axis=1) / np.sqrt(np.sum(judge**2, axis=1) * np.sum(people**2, axis=1))
    if np.isnan(found[0]):
        return Figure.undefined("the judge or the people give every system the same rate", len(systems))
    if np.isnan(found[1:]).mean() > 0.5:
        return Figure(float(found[0]), n=len(systems))
    return intervals.around(found[0], found[1:], len(systems))
