"""Figures of the whole traffic from its audit, in which each item counts by the inverse of its chance of being drawn.

An interval is that of a smaller, even sample: unequal chances and shared pictures both divide the counts.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from calibration.metrics import agreement, intervals, pass_rate, tables
from calibration.metrics.figure import Figure
from calibration.metrics.ratings import Ratings
from calibration.metrics.tables import Array

PASS_RATES = ("raw_pass_rate", "corrected_pass_rate", "ppi_pass_rate", "rogan_gladen_pass_rate")


class Lots(NamedTuple):
    """Scored items, drawn or not. The last three are sums over those whose chance was above zero."""

    items: int = 0
    with_chance: int = 0
    chances: float = 0.0
    inverses: float = 0.0

    @classmethod
    def of(cls, chances: Array) -> Self:
        some = chances[chances > 0]
        return cls(len(chances), len(some), float(some.sum()), float((1 / some).sum()))

    @classmethod
    def total(cls, parts: list[Self]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))


def unevenness(weights: Array, lots: Lots) -> float:
    """Kish's design effect: that of the sample, or that to be expected of the traffic's chances if it is larger.

    The sample alone looks even when the items with the smallest chance are missing from it.
    """
    if not len(weights):
        return 1.0
    expected = lots.chances * lots.inverses / max(lots.with_chance, 1) ** 2
    return max(float(len(weights) * (weights @ weights) / weights.sum() ** 2), expected)


@dataclass(frozen=True, eq=False, kw_only=True)
class Audit(Ratings):
    """The audited items that have gold."""

    chances: Array

    @cached_property
    def counts(self) -> Array:
        """What each item counts for, scaled to add up to the number of items."""
        inverses = 1 / self.chances
        return inverses / inverses.mean() if len(self) else inverses

    def tabulate(self, size: int, gold: Array, judge: Array) -> Array:
        return np.bincount(gold * size + judge, self.counts, size**2).reshape(size, size)


def kappa(audit: Audit, lots: Lots) -> Figure:
    if not len(audit):
        return Figure.undefined(agreement.NO_ITEMS)
    table = audit.tabulate(audit.size, audit.gold, audit.scored)
    estimate = tables.kappa(table, audit.weights)
    if np.isnan(estimate):
        return Figure.undefined("gold and the judge give every item the same value", len(audit))
    influence = tables.influence(table, audit.weights)[audit.gold, audit.scored]
    deff = unevenness(audit.counts, lots) * intervals.design_effect(audit.counts * influence, audit.pictures)
    draws = intervals.bootstrap(table, lambda stack: tables.kappa(stack, audit.weights), deff)
    return intervals.around(estimate, draws, len(audit))


def exact_agreement(audit: Audit, lots: Lots) -> Figure:
    if not len(audit):
        return Figure.undefined(agreement.NO_ITEMS)
    hits = audit.gold == audit.scored
    share = float(np.average(hits, weights=audit.counts))
    deff = unevenness(audit.counts, lots) * intervals.design_effect(audit.counts * (hits - share), audit.pictures)
    return intervals.proportion(share * len(audit), len(audit), deff=deff)


def pass_rates(audit: Audit, by_level: dict[int, Lots]) -> dict[str, Figure]:
    """All are rates among the items that the judge answered, which `by_level` gives by their verdict."""
    line = audit.pass_level
    if line is None:
        return dict.fromkeys(PASS_RATES, Figure.undefined(agreement.NO_LINE))
    failed, passed = (
        Lots.total([lots for level, lots in by_level.items() if (level >= line) == side]) for side in (False, True)
    )
    whole, audit = Lots.total([failed, passed]), audit.where(audit.answered)
    gold, judge = (audit.gold >= line).astype(int), (audit.judge >= line).astype(int)
    table, counts = audit.tabulate(2, gold, judge), audit.counts
    residuals = gold - table[1, judge] / table.sum(0)[judge]
    shared = intervals.design_effect(counts * residuals, audit.pictures, 0.025)

    def by_side(sides: Array, lots: tuple[Lots, Lots]) -> Array:
        """What divides the counts of each side, to leave it as many items as it is worth."""
        parts = [counts[sides == side] for side in (0, 1)]
        return shared * np.array(
            [part.mean() * unevenness(part, one) if len(part) else 1 for part, one in zip(parts, lots, strict=True)]
        )

    def corrected(passes: int, items: int) -> list[Figure]:
        others = max(items - len(audit), 0)
        other_passes = float(np.clip(passes - table[:, 1].sum(), 0, others))
        return [
            pass_rate.stratified(table, passes, items, by_side(judge, (failed, passed))),
            pass_rate.ppi(table, other_passes, others, shared * unevenness(counts, whole)),
            pass_rate.rogan_gladen(table, passes, items, by_side(gold, (whole, whole))[:, None]),
        ]

    figures = corrected(passed.items, whole.items)
    if whole.with_chance < whole.items:
        pairs = zip(figures, corrected(passed.with_chance, whole.with_chance), strict=True)
        figures = [_widened(figure, known, whole.with_chance / whole.items) for figure, known in pairs]
    raw = intervals.proportion(passed.items, whole.items, "the judge has answered no item in this period")
    return dict(zip(PASS_RATES, [raw, *figures], strict=True))


def _widened(figure: Figure, known: Figure, share: float) -> Figure:
    """`known` is the rate in the `share` of items that had a chance. People might pass all the rest, or none."""
    if figure.value is None or known.low is None or known.high is None:
        return figure
    return replace(
        figure, low=min(figure.value, share * known.low), high=max(figure.value, 1 - share * (1 - known.high))
    )
