"""What a fitted version stores, and the arithmetic that applies it: the same for one item and for a whole split."""

import zlib
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from annotations.core.specs import Spec
from judging.judge_spec import JudgeSpec, Name
from judging.models import NO_ANSWER

Array: TypeAlias = NDArray[Any]

FOLDS = 5
LARGEST_SCORE = 1e100  # so that no square overflows


def fold_of(picture: bytes) -> int:
    """From the group alone, so that an item keeps its fold whatever is imported or labelled later."""
    return zlib.crc32(picture) % FOLDS


class Said(NamedTuple):
    """What one member said of some items on one criterion. Each is NaN where it gave none."""

    level: Array
    raw_score: Array

    def scores(self, raw: bool) -> Array:
        return self.raw_score.clip(-LARGEST_SCORE, LARGEST_SCORE) if raw else self.level


class Term(Spec):
    """How one member's scores enter the mean: less the centre, and divided by the spread."""

    judge: Name
    raw: bool = Field(default=False, description="Whether its raw score is read, or the position of its value.")
    centre: float = 0
    spread: float = Field(default=1, gt=0)


class Mapping(Spec):
    """From the members' answers on one criterion to a level."""

    terms: list[Term] = Field(min_length=1)
    cuts: list[float] | None = Field(default=None, description="Rising. Null where the members vote.")
    lowest: int = Field(default=0, ge=0, description="The level below the first cut.")

    def _scores(self, said: dict[str, Said]) -> tuple[list[Array], Array]:
        """Each member's scores, and how many answered: NaN where that is fewer than half."""
        scores = [(said[term.judge].scores(term.raw) - term.centre) / term.spread for term in self.terms]
        answers = np.sum([~np.isnan(one) for one in scores], axis=0)
        return scores, np.where(2 * answers >= len(scores), answers, np.nan)

    def score(self, said: dict[str, Said]) -> Array:
        """The mean over the members that answered. NaN where the panel fails, and for a vote."""
        scores, answers = self._scores(said)
        return sum(map(np.nan_to_num, scores)) / answers + (np.nan if self.cuts is None else 0)

    def levels(self, said: dict[str, Said]) -> Array:
        """`NO_ANSWER` where the panel fails. A tied vote goes to the member that is named first."""
        if self.cuts is not None:
            score = self.score(said)
            return np.where(np.isnan(score), NO_ANSWER, self.lowest + np.searchsorted(self.cuts, score, side="right"))
        votes, answers = self._scores(said)
        backers = [np.sum([one == other for other in votes], axis=0) for one in votes]
        return np.where(np.isnan(answers), NO_ANSWER, np.choose(np.argmax(backers, axis=0), votes)).astype(int)


Fit = dict[Name, Mapping]  # by criterion; every one has the same members


def members_of(fit: Fit) -> list[str]:
    return [term.judge for term in next(iter(fit.values())).terms]


class FittedSpec(JudgeSpec):
    fit: Fit = Field(min_length=1, description="What gives its verdicts, by criterion.")
    recorded: list[Name] = Field(default=[], description="The members that are recorded judges of its dataset.")
    folds: list[Fit] = Field(
        min_length=FOLDS, max_length=FOLDS, description="Each was fitted without one fold, and is measured on it."
    )

    @property
    def stand_ins(self) -> list[str]:
        """The judges that a fold chose and the version did not. It never asks them, yet its figures rest on them."""
        return sorted({name for fold in self.folds for name in members_of(fold)} - set(members_of(self.fit)))
