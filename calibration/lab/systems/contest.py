"""The systems on one criterion: their order, the differences that hold, and whether the judge alone finds them."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from annotations.review import slices
from calibration.lab.systems.entrants import Answers, Entrant
from calibration.metrics.decisions import standings
from calibration.metrics.figure import Figure

ALL_PAIRS_UP_TO = 20  # with more systems, each is compared with the first
MIN_RANK_CORRELATION = 0.7


@dataclass(eq=False)
class Gap:
    """`b` stands above `a`. Unless both are checked, the difference is the judge's alone, and cannot hold."""

    a: Entrant
    b: Entrant
    among: int

    @property
    def checked(self) -> bool:
        return self.a.checked and self.b.checked

    @cached_property
    def raw(self) -> Figure:
        return standings.difference(self.a.outcomes.raw, self.b.outcomes.raw, self.among)

    @cached_property
    def difference(self) -> Figure:
        if self.checked:
            return standings.difference(self.a.outcomes.corrected, self.b.outcomes.corrected, self.among)
        return Figure.undefined(self.a.raw.reason) if self.a.answers.raw_only else self.raw

    @property
    def holds(self) -> bool:
        return self.checked and standings.is_clear(self.difference)

    @property
    def missed(self) -> bool:
        """It holds, and the judge alone has the two level or the other way round."""
        return self.holds and self.raw.value is not None and round(self.raw.value, 12) <= 0

    @cached_property
    def shared_groups(self) -> int:
        return len(np.intersect1d(self.a.outcomes.groups, self.b.outcomes.groups))

    @cached_property
    def labels_to_settle(self) -> int | None:
        if self.holds or not self.checked:
            return None
        return standings.labels_to_settle(self.a.outcomes, self.b.outcomes, self.among)

    def as_json(self) -> dict[str, Any]:
        return {
            "a": self.a.name,
            "b": self.b.name,
            "difference": self.difference.as_json(),
            "checked": self.checked,
            "holds": self.holds,
            "missed_by_judge": self.missed,
            "shared_groups": self.shared_groups,
            "labels_to_settle": self.labels_to_settle,
        }


def _standing(one: Entrant) -> tuple[bool, bool, float]:
    if not one.answers.measure:
        return one.name == slices.NOT_GIVEN, False, 0
    rate = one.outcomes.corrected if one.checked else one.outcomes.raw
    return one.name == slices.NOT_GIVEN, not one.checked, 1 if rate.figure.value is None else -rate.figure.value


class Contest:
    def __init__(self, answers: Answers, entrants: list[Entrant]) -> None:
        """The checked systems come first, by their corrected rates, and then the others by the judge's."""
        self.answers, self.criterion = answers, answers.row.criterion
        self.entrants = sorted(entrants, key=_standing)
        self.rivals = [one for one in self.entrants if one.name != slices.NOT_GIVEN and len(one.at) and answers.measure]
        self.checked = [one for one in self.rivals if one.checked]
        self.unchecked = [one for one in self.rivals if not one.checked]

    @cached_property
    def gaps(self) -> list[Gap]:
        """The first is chosen by the data, so the intervals allow for every pair even where fewer are listed."""
        pairs = list(combinations(self.rivals, 2))
        listed = pairs if len(self.rivals) <= ALL_PAIRS_UP_TO else pairs[: len(self.rivals) - 1]
        return [Gap(lower, upper, math.comb(len(self.rivals), 2)) for upper, lower in listed]

    @cached_property
    def held(self) -> list[Gap]:
        return [gap for gap in self.gaps if gap.holds]

    @cached_property
    def missed(self) -> list[Gap]:
        return [gap for gap in self.held if gap.missed]

    @cached_property
    def silent(self) -> list[Entrant]:
        """The systems on which the judge answered nothing."""
        return [one for one in self.rivals if one.outcomes.raw.figure.value is None]

    @cached_property
    def rank_correlation(self) -> Figure:
        return standings.rank_correlation([one.outcomes for one in self.checked if one not in self.silent])

    @property
    def can_rank(self) -> bool | None:
        """No, once it misses a difference that holds. Yes takes labels on every system, and half the pairs settled."""
        if self.missed or (self.silent and self.gaps):
            return False
        correlation = self.rank_correlation.value
        settled = self.held and not self.unchecked and 2 * len(self.held) >= len(self.gaps)
        return True if settled and (correlation is None or correlation >= MIN_RANK_CORRELATION) else None

    def total(self, count: str) -> int:
        """One of an entrant's counts, over all of them. A pair counts for both of its systems, but is one item."""
        return sum(one.counts[count] for one in self.entrants) // (2 if self.answers.pairs else 1)
