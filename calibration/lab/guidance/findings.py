"""What a search has paid for and learned, and the figures that follow from it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from annotations.models import Criterion
from calibration.metrics import tables
from calibration.metrics.ratings import FAILED, Ratings
from calibration.models.searches import Search


class Ask(NamedTuple):
    """An item to judge under some guidance or, with no item, a draft that revises it from the mistakes on `cases`."""

    guidance: str
    item: int | None = None
    cases: tuple[int, ...] = ()

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()


class Member(NamedTuple):
    item: int
    picture: str
    part: str
    gold: dict[str, int]
    promise: int


@dataclass
class Findings:
    """`results` are by the key of their `Ask`. An item's has `answers` by criterion, and a draft's has `guidance`."""

    own_guidance: str
    criteria: Sequence[Criterion]
    members: dict[int, Member]
    results: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, search: Search) -> "Findings":
        rows = search.members.order_by("pk").values_list("item", "item__picture", "part", "gold", "promise")
        done = {key: result for key, result in search.steps.values_list("key", "result") if result is not None}
        criteria = search.version.rubric_version.criteria
        return cls(search.own_guidance, criteria, {row[0]: Member(*row) for row in rows}, done)

    def part(self, part: str) -> list[int]:
        return [item for item, member in self.members.items() if member.part == part]

    def missing(self, guidance: str, items: Sequence[int]) -> list[Ask]:
        return [ask for ask in (Ask(guidance, item) for item in items) if ask.key not in self.results]

    def levels(self, guidance: str, item: int) -> dict[str, int]:
        answers = self.results[Ask(guidance, item).key]["answers"]
        return {key: FAILED if answer["level"] is None else answer["level"] for key, answer in answers.items()}

    def is_mistaken(self, guidance: str, item: int) -> bool:
        """A failure is no mistake to read: it says nothing about what the people look for."""
        levels = self.levels(guidance, item)
        return any(levels[key] not in (gold, FAILED) for key, gold in self.members[item].gold.items())

    @cached_property
    def _weights(self) -> dict[str, tables.Array]:
        return {c.key: tables.weights(len(c.definition.levels), ordinal=c.scale == "ordinal") for c in self.criteria}

    def score(self, guidance: str, item: int) -> float:
        """1 for gold on every criterion, less by kappa's weights for each miss, and 0 for a failure."""
        levels, golds = self.levels(guidance, item), self.members[item].gold
        misses = [
            1.0 if levels[key] == FAILED else self._weights[key][gold, levels[key]] for key, gold in golds.items()
        ]
        return 1 - float(sum(misses)) / len(misses)

    def ratings(self, guidance: str, items: Sequence[int], criterion: Criterion) -> Ratings:
        golden = [self.members[item] for item in items if criterion.key in self.members[item].gold]
        return Ratings(
            gold=np.array([one.gold[criterion.key] for one in golden], int),
            judge=np.array([self.levels(guidance, one.item)[criterion.key] for one in golden], int),
            pictures=np.unique([one.picture for one in golden], return_inverse=True)[1],
            size=len(criterion.definition.levels),
            scale=criterion.scale,
        )

    def standing(self, guidance: str, items: Sequence[int]) -> tuple[float, float]:
        """Kappa summed over the criteria, and then the score. It ranks drafts, and is never shown."""
        rated = (self.ratings(guidance, items, criterion) for criterion in self.criteria)
        kappas = [float(tables.kappa(one.table.astype(float), one.weights)) for one in rated if len(one)]
        return round(float(np.nansum(kappas)), 9), round(sum(self.score(guidance, item) for item in items), 9)
