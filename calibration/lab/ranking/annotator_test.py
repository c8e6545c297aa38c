"""The alternative annotator test on a dataset's labels. It is a diagnostic, and no part of the gate."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import mode
from typing import Any

import numpy as np

from annotations.models import User
from calibration.agreement import arrays
from calibration.agreement.report import Row
from calibration.agreement.samples import NO_LEVEL
from calibration.metrics.raters import alt_test

ALLOWANCES = {0.1: "crowd workers", 0.15: "skilled annotators", 0.2: "experts"}
ENOUGH_ANNOTATORS = 3


@dataclass
class AnnotatorTest:
    row: Row
    allowance: float

    @cached_property
    def _verdicts(self) -> dict[int, int]:
        """By position in the pool. Items in dispute have no gold but count here, or only easy ones would be left."""
        pool = self.row.pool
        ids, levels, _ = pool.verdicts(self.row.version, self.row.criterion)
        found, at = arrays.positions(pool.items, ids)
        fresh = ~pool.studied(self.row.version)[at] & (NO_LEVEL not in levels[found])
        return dict(zip(at[fresh].tolist(), levels[found][fresh].tolist(), strict=True))

    @cached_property
    def _labels(self) -> list[dict[int, int]]:
        """For each judged item, each person's blind label. Rulings are not labels, so they stay out."""
        votes = self.row.pool.votes(self.row.criterion.definition_id)
        by_item: dict[int, dict[int, int]] = defaultdict(dict)
        for at, person, level in np.stack([votes.at, votes.person, votes.level])[:, votes.blind].T.tolist():
            by_item[at][person] = level
        return [by_item[at] for at in self._verdicts]

    def _run(self, judged: list[int | None]) -> alt_test.Outcome | None:
        items = zip(self._labels, judged, strict=True)
        return alt_test.run(items, ordinal=self.row.sample.ordinal, allowance=self.allowance)

    @cached_property
    def outcome(self) -> alt_test.Outcome | None:
        return self._run([level if level >= 0 else None for level in self._verdicts.values()])

    @cached_property
    def constant_passes(self) -> bool:
        """Whether a judge that always gave the commonest value would pass too, as it can on lopsided data."""
        given = [level for labels in self._labels for level in labels.values()]
        outcome = self.outcome and self._run([mode(given)] * len(self._labels))
        return bool(outcome and outcome.passed)

    @property
    def contests(self) -> list[tuple[str, alt_test.Contest]]:
        contests = self.outcome.contests if self.outcome else []
        people = User.objects.in_bulk([contest.annotator for contest in contests])
        return [(str(people[contest.annotator]), contest) for contest in contests]

    @property
    def failures(self) -> int:
        return sum(level < 0 for level in self._verdicts.values())

    @property
    def sentence(self) -> str:
        if self.outcome is None:
            return f"It needs an annotator with {alt_test.MIN_ITEMS} judged items that someone else labelled too."
        contests = self.outcome.contests
        text = (
            f"It {'passes' if self.outcome.passed else 'does not pass'}: it could stand in for "
            f"{sum(contest.won for contest in contests)} of {len(contests)} annotators, and half is enough."
        )
        if self.failures:
            text += f" It gave no usable answer on {self.failures:,} of {len(self._verdicts):,} items, and loses each."
        if self.constant_passes:
            text += " A judge that always gave the commonest value would pass here too, so a pass says little."
        if len(contests) < ENOUGH_ANNOTATORS:
            text += f" The test's authors recommend at least {ENOUGH_ANNOTATORS} annotators."
        return text

    def as_json(self) -> dict[str, Any]:
        outcome = self.outcome
        return {
            "judge": str(self.row.version),
            "criterion": self.row.criterion.key,
            "allowance": self.allowance,
            "passed": outcome and outcome.passed,
            "winning_rate": outcome and outcome.winning_rate,
            "advantage_probability": outcome and outcome.advantage,
            "failed": self.failures,
            "constant_judge_passes": self.constant_passes,
            "sentence": self.sentence,
            "annotators": [vars(contest) | {"annotator": name} for name, contest in self.contests],
        }
