"""The gate's rules for one criterion."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from calibration.metrics import intervals, tables
from calibration.metrics.ratings import Ratings
from calibration.metrics.thresholds import Thresholds

PASSED, NOT_PASSED, INSUFFICIENT_DATA = "passed", "not_passed", "insufficient_data"


@dataclass(frozen=True)
class Rule:
    """A figure against its limit. An undefined figure, given as None, never passes."""

    rule: str
    value: float | None
    limit: float
    passed: bool

    @classmethod
    def at_least(cls, rule: str, value: float, limit: float) -> "Rule":
        if np.isnan(value):
            return cls(rule, None, limit, False)
        return cls(rule, np.asarray(value).item(), limit, round(float(value), 12) >= limit)


def decide(ratings: Ratings, thresholds: Thresholds) -> str:
    if not all(rule.passed for rule in enough_data(ratings, thresholds)):
        return INSUFFICIENT_DATA
    return PASSED if all(rule.passed for rule in quality(ratings, thresholds)) else NOT_PASSED


def enough_data(ratings: Ratings, thresholds: Thresholds) -> Iterator[Rule]:
    """These read gold only, so they can be checked before any judge is run."""
    yield Rule.at_least("items", len(ratings), thresholds.min_items)
    yield Rule.at_least("images", ratings.images, thresholds.min_images)
    yield Rule.at_least("minority", ratings.minority, thresholds.min_minority)


def quality(ratings: Ratings, thresholds: Thresholds) -> Iterator[Rule]:
    table = ratings.table.astype(float)
    yield Rule.at_least("kappa", float(tables.kappa(table, ratings.weights)), thresholds.min_kappa)
    yield Rule.at_least("bound", lower_bound(ratings, thresholds.level), thresholds.min_bound)
    if ratings.ordinal:
        offset, most = float(tables.offset(table)), thresholds.max_offset * (ratings.size - 1)
        yield Rule("offset", offset, most, round(abs(offset), 12) <= round(most, 12))
        yield Rule.at_least("spearman", float(tables.spearman(table)), thresholds.min_spearman)
    if ratings.pass_level is None:
        return
    line = tables.across_line(ratings.table, ratings.pass_level)
    floors = [thresholds.min_true_negative_rate, thresholds.min_true_positive_rate]
    for side, (name, floor_name) in enumerate([("fails", "true_negative_rate"), ("passes", "true_positive_rate")]):
        items = line[side].sum()
        same = line[side, side] / items if items else np.nan
        if ratings.ordinal and items >= thresholds.items_to_test_line:
            yield Rule.at_least(f"line_{name}", same, thresholds.min_same_side)
        if floor := floors[side]:
            yield Rule.at_least(floor_name, same, floor)


def lower_bound(ratings: Ratings, level: float) -> float:
    kappa = partial(tables.kappa, weights=ratings.weights)
    return float(np.quantile(intervals.bootstrap(ratings.table, kappa, ratings.design_effect(level)), level))


def line_is_tested(ratings: Ratings, thresholds: Thresholds) -> bool:
    if ratings.pass_level is None:
        return False
    sides = tables.across_line(ratings.table, ratings.pass_level).sum(1)
    return not ratings.ordinal or bool(sides.min() >= thresholds.items_to_test_line)
