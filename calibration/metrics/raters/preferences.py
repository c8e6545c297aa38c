"""What sways a choice between two outputs, other than their worth: the order they come in, and their length."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calibration.metrics import intervals
from calibration.metrics.figure import Figure
from calibration.metrics.ratings import FAILED
from calibration.metrics.tables import Array

A, TIE, B = range(3)
NOT_ASKED = -2


class Lean(NamedTuple):
    """How many items lean one way and the other. `way` is 1 or -1 where chance cannot explain that, and else 0."""

    toward: int
    away: int
    way: int


def lean(steps: Array, pictures: Array) -> Lean:
    """A sign test of `steps`, allowing for groups."""
    share = intervals.share(steps[steps != 0] > 0, pictures[steps != 0])
    way = 0 if share.low is None or share.high is None else (share.low > 0.5) - (share.high < 0.5)
    return Lean(int((steps > 0).sum()), int((steps < 0).sum()), way)


@dataclass(frozen=True, eq=False)
class Orders:
    """For each pair, the level with a shown first and with b: or `FAILED`, or `NOT_ASKED` where none is on record."""

    a_first: Array
    b_first: Array
    pictures: Array

    @cached_property
    def both(self) -> Array:
        return (self.a_first != NOT_ASKED) & (self.b_first != NOT_ASKED)

    @cached_property
    def outcomes(self) -> dict[str, Array]:
        """Masks that divide the pairs which were asked in both orders. Two failures are not the same choice."""
        a, b = self.a_first, self.b_first
        return {
            "same": (a == b) & (a >= 0),
            "first_shown": (a == A) & (b == B),
            "second_shown": (a == B) & (b == A),
            "tie_once": (np.minimum(a, b) >= 0) & ((a == TIE) != (b == TIE)),
            "failed_once": self.both & ((a == FAILED) != (b == FAILED)),
            "failed_twice": (a == FAILED) & (b == FAILED),
        }

    @cached_property
    def consistency(self) -> Figure:
        hits = self.outcomes["same"][self.both]
        return intervals.share(hits, self.pictures[self.both], "no pair was judged in both orders")

    def lean_of_mistakes(self, gold: Array, verdict: Array) -> Lean:
        """Toward the side shown first: each order against gold, which cancels out where there are two."""
        toward_a = np.where(self.a_first >= 0, gold - self.a_first, 0)
        toward_b = np.where(self.b_first >= 0, self.b_first - gold, 0)
        return lean((toward_a + toward_b) * ((verdict >= 0) & (verdict != gold)), self.pictures)


def _takes_a_side(levels: Array) -> Array:
    return (levels == A) | (levels == B)


def chooses_longer(levels: Array, longer: Array, pictures: Array) -> Figure:
    """Of the choices of a side where one text is `longer`, which holds `TIE` where neither is."""
    counted = _takes_a_side(levels) & _takes_a_side(longer)
    reason = "no side was chosen between texts of different lengths"
    return intervals.share((levels == longer)[counted], pictures[counted], reason)


def lean_to_longer(gold: Array, judge: Array, longer: Array, pictures: Array) -> Lean:
    """Where the judge and gold take opposite sides."""
    opposed = _takes_a_side(gold) & _takes_a_side(judge) & _takes_a_side(longer) & (gold != judge)
    return lean(np.where(judge == longer, 1, -1) * opposed, pictures)
