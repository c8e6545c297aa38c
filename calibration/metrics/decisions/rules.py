"""The gate's rules for one criterion."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from calibration.metrics import intervals, tables
from calibration.metrics.ratings import Ratings
from calibration.metrics.tables import Array
from calibration.metrics.thresholds import Thresholds

PASSED, NOT_PASSED, INSUFFICIENT_DATA = "passed", "not_passed", "insufficient_data"
# On a lopsided ordinal scale, and where outputs share an image, the bootstrap's lower tail is a little short.
# Spending only this share of the risk there keeps false passes under it: see `benchmarks/gate_simulation.py`.
MARGIN = 0.8
EITHER_WAY = ("offset", "offset_at_worst")  # their limit is on the size, whatever the sign


@dataclass(frozen=True)
class Rule:
    """A figure against its limit. An undefined figure, given as None, never passes."""

    rule: str
    value: float | None
    limit: float
    passed: bool


class Check(NamedTuple):
    """A rule on one table, or on each of a stack."""

    rule: str
    value: Any
    limit: float
    applies: Any = True

    @property
    def passed(self) -> Array:
        value, limit = np.round(self.value, 12), round(self.limit, 12)
        return (abs(value) <= limit if self.rule in EITHER_WAY else value >= limit) | np.logical_not(self.applies)


def decide(ratings: Ratings, thresholds: Thresholds) -> str:
    if not all(rule.passed for rule in enough_data(ratings, thresholds)):
        return INSUFFICIENT_DATA
    return PASSED if all(rule.passed for rule in quality(ratings, thresholds)) else NOT_PASSED


def enough_data(ratings: Ratings, thresholds: Thresholds) -> Iterator[Rule]:
    """These read gold only, so they can be checked before any judge is run."""
    yield _rule(Check("items", len(ratings), thresholds.min_items))
    yield _rule(Check("images", ratings.images, thresholds.min_images))
    yield _rule(Check("minority", ratings.minority, thresholds.min_minority))


def quality(ratings: Ratings, thresholds: Thresholds) -> Iterator[Rule]:
    level = bound_level(ratings, thresholds)
    table, answers = ratings.table.astype(float), ratings.answers.astype(float)
    found = checks(table, answers, ratings, thresholds, lambda: lower_bound(ratings, level))
    return (_rule(check) for check in found if check.applies)


def checks(
    table: Array, answers: Array, scale: Ratings, thresholds: Thresholds, bound: Callable[[], Any]
) -> Iterator[Check]:
    """The rules on quality, for tables on the scale of `scale`. `answers` is `table` without the failures."""
    yield Check("kappa", tables.kappa(table, scale.weights), thresholds.min_kappa)
    yield Check("bound", bound(), thresholds.min_bound)
    if scale.ordinal:
        limit, failures = thresholds.max_offset * (scale.size - 1), (table - answers).sum(1)
        yield Check("offset", tables.offset(answers), limit)
        # Or a lenient judge could pass by failing on some of the items that it would score too high.
        yield Check("offset_at_worst", tables.offset_at_worst(answers, failures), limit, failures.any(0))
        yield Check("spearman", tables.spearman(table), thresholds.min_spearman)
    if scale.pass_level is None:
        return
    line = tables.across_line(table, scale.pass_level)
    floors = [thresholds.min_true_negative_rate, thresholds.min_true_positive_rate]
    for side, (name, floor_name) in enumerate([("fails", "true_negative_rate"), ("passes", "true_positive_rate")]):
        items = line[side].sum(0)
        with np.errstate(invalid="ignore"):
            same = line[side, side] / items
        if scale.ordinal:
            yield Check(f"line_{name}", same, thresholds.min_same_side, items >= thresholds.items_to_test_line)
        if floor := floors[side]:
            yield Check(floor_name, same, floor)


def _rule(check: Check) -> Rule:
    value = None if np.isnan(check.value) else np.asarray(check.value).item()
    return Rule(check.rule, value, check.limit, bool(check.passed))


def bound_level(ratings: Ratings, thresholds: Thresholds) -> float:
    """The quantile of the bootstrap that the bound is read at."""
    return thresholds.level * (MARGIN if ratings.ordinal or ratings.images < len(ratings) else 1)


def lower_bound(ratings: Ratings, level: float) -> float:
    kappa = partial(tables.kappa, weights=ratings.weights)
    return float(np.quantile(intervals.bootstrap(ratings.table, kappa, ratings.design_effect(level)), level))


def line_is_tested(ratings: Ratings, thresholds: Thresholds) -> bool:
    if ratings.pass_level is None:
        return False
    sides = tables.across_line(ratings.table, ratings.pass_level).sum(1)
    return not ratings.ordinal or bool(sides.min() >= thresholds.items_to_test_line)
