"""The difference between two systems' rates. Each item's value lies between 0 and 1, as a pass or a score does."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from calibration.metrics import intervals
from calibration.metrics.figure import Figure
from calibration.metrics.tables import Array


class Observation(NamedTuple):
    input: str
    picture: str
    value: float


class Difference(NamedTuple):
    figure: Figure
    paired: bool


def _columns(seen: Sequence[Observation]) -> tuple[Array, Array]:
    return np.array([one.value for one in seen], float), np.unique([one.picture for one in seen], return_inverse=True)[
        1
    ]


def rate(seen: Sequence[Observation], reason: str) -> Figure:
    """For scores between the ends the interval is on the safe side, since nothing varies more than a pass or fail."""
    return intervals.share(*_columns(seen)) if seen else Figure.undefined(reason)


def _by_input(seen: Sequence[Observation]) -> dict[str, Observation]:
    same = defaultdict(list)
    for one in seen:
        same[one.input].append(one)
    return {key: ones[0]._replace(value=fmean(one.value for one in ones)) for key, ones in same.items()}


def difference(first: Sequence[Observation], second: Sequence[Observation]) -> Difference:
    """The second's rate minus the first's. Where they share half their inputs or more, it is paired on those."""
    if not first or not second:
        return Difference(Figure.undefined("one of the two has no scored item"), paired=False)
    a, b = _by_input(first), _by_input(second)
    shared = sorted(a.keys() & b.keys())
    if len(shared) > 1 and 2 * len(shared) >= min(len(a), len(b)):
        return Difference(_paired([a[key] for key in shared], [b[key] for key in shared]), paired=True)
    return Difference(_unpaired(first, second), paired=False)


def _paired(first: Sequence[Observation], second: Sequence[Observation]) -> Figure:
    (a, pictures), (b, _) = _columns(first), _columns(second)
    gain = b - a
    table = np.array([[1 - np.maximum(a, b), gain.clip(0)], [(-gain).clip(0), np.minimum(a, b)]]).sum(axis=-1)
    return gain_in(table, intervals.design_effect(gain - gain.mean(), pictures))


def gain_in(table: Array, deff: float = 1.0) -> Figure:
    """The columns' rate minus the rows', from the table of fail and pass on the same items."""

    def gain(drawn: Array) -> Array:
        return (drawn[0, 1] - drawn[1, 0]) / drawn.sum(axis=(0, 1))

    return intervals.around(gain(table), intervals.bootstrap(table, gain, deff), round(table.sum()))


def _unpaired(first: Sequence[Observation], second: Sequence[Observation]) -> Figure:
    sides = [_columns(first), _columns(second)]
    table = np.array(
        [
            np.array([(1 - values).sum(), values.sum()]) / intervals.design_effect(values - values.mean(), pictures)
            for values, pictures in sides
        ]
    )
    draws = intervals.bootstrap(table, lambda drawn: np.diff(drawn[:, 1] / drawn.sum(axis=1), axis=0)[0])
    return intervals.around(sides[1][0].mean() - sides[0][0].mean(), draws, len(first) + len(second))
