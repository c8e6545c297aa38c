"""Gold, labels and verdicts on a set of items, as arrays for `calibration.metrics`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import Case, IntegerField, QuerySet, Value, When
from django.db.models.functions import Length

from annotations import access
from annotations.models import Criterion, Dataset, Gold, Item, Label
from calibration.agreement import arrays
from calibration.metrics.raters.preferences import NOT_ASKED, TIE
from calibration.metrics.ratings import FAILED, Ratings
from calibration.metrics.tables import Array
from judging.models import MAIN_TRIAL, MEASURED_LEVEL, RAW_ONLY, JudgeVersion, Verdict

STATES = Gold.State.values
NO_LEVEL = -2  # in place of a level, for a verdict that has only a raw score


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample(Ratings):
    """The items that have gold and a verdict, by rising id. `where` picks from every array alike."""

    items: Array
    provisional: Array  # the gold is a lone label, or fewer than the overlap
    stale: Array


class Golds(NamedTuple):
    """A row for each item of the pool."""

    level: Array  # -1 where there is no value
    state: Array  # a position in `STATES`, or -1 where no one has labelled it
    complete: Array
    votes: Array

    def are(self, state: str) -> Array:
        return self.state == STATES.index(state)


class Votes(NamedTuple):
    """A row for each label that counts and has a value."""

    at: Array  # the item's position in the pool
    level: Array
    person: Array
    blind: Array


class Pool:
    """Items to measure on. It reads their gold and labels once, for any number of judges."""

    def __init__(self, items: QuerySet[Item]) -> None:
        self.queryset = items
        ids, hashes = arrays.read(items, "pk", text="picture")
        order = np.argsort(ids)
        self.items = ids[order]
        self.hashes, self.pictures = np.unique(hashes[order], return_inverse=True)
        self._golds: dict[int, Golds] = {}
        self._votes: dict[int, Votes] = {}
        self._scores: dict[tuple[int, int], tuple[Array, Array, Array]] = {}
        self._orders: dict[tuple[int, int], tuple[Array, Array, Array]] = {}

    @classmethod
    def development(cls, dataset: Dataset) -> "Pool":
        return cls(access.development_items(dataset))

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def span(self) -> tuple[int, int]:
        """Reading a range of ids and dropping the strangers is quicker than joining the items."""
        return (int(self.items[0]), int(self.items[-1])) if len(self) else (0, 0)

    @cached_property
    def longer(self) -> Array:
        """For each pair, the preference for the side whose text has more characters."""
        ids, excess = arrays.read(self.queryset, "pk", Length("output_b") - Length("output_a"))
        found, at = arrays.positions(self.items, ids)
        longer = np.full(len(self), TIE)
        longer[at] += np.sign(excess[found])
        return longer

    def gold(self, definition: int) -> Golds:
        if definition not in self._golds:
            rows = Gold.objects.filter(item__pk__range=self.span, definition=definition)
            state = Case(*(When(state=name, then=at) for at, name in enumerate(STATES)))
            ids, *read = arrays.read(rows, "item", "level", state, "complete", "votes")
            found, at = arrays.positions(self.items, ids)
            filled = np.full((len(read), len(self)), arrays.NULL)
            filled[:, at] = np.stack(read)[:, found]
            self._golds[definition] = Golds(filled[0], filled[1], filled[2] == 1, filled[3].clip(0))
        return self._golds[definition]

    def votes(self, definition: int) -> Votes:
        if definition not in self._votes:
            rows = Label.objects.filter(
                item__pk__range=self.span, definition=definition, status=Label.Status.VOTE, level__isnull=False
            )
            ids, level, person, blind = arrays.read(rows, "item", "level", "person", "blind")
            found, at = arrays.positions(self.items, ids)
            self._votes[definition] = Votes(at, level[found], person[found], blind[found] == 1)
        return self._votes[definition]

    def studied(self, version: JudgeVersion) -> Array:
        """A mask of the items whose picture the version has as an example, or was drafted from."""
        pictures = [picture.encode() for picture in version.studied_items.values_list("picture", flat=True)]
        return np.isin(self.hashes, np.array(pictures, "S"))[self.pictures]

    def gold_sample(self, criterion: Criterion) -> Sample:
        """Every item with gold, as yet unanswered."""
        gold = self.gold(criterion.definition_id)
        everything = Sample(
            gold=gold.level,
            judge=np.full(len(self), FAILED),
            pictures=self.pictures,
            size=len(criterion.definition.levels),
            scale=criterion.scale,
            pass_level=criterion.pass_level,
            items=self.items,
            provisional=gold.are(Gold.State.PROVISIONAL),
            stale=np.zeros(len(self), bool),
        )
        return everything.where(gold.level >= 0)

    def verdicts(self, version: JudgeVersion, criterion: Criterion, trial: str = MAIN_TRIAL) -> list[Array]:
        """Item ids, levels and staleness, with or without gold. Some of the ids may lie outside the pool.

        Every figure reads them here. A fitted version's levels are those from a fit without the item's group.
        """
        level = Case(When(RAW_ONLY, then=Value(NO_LEVEL)), default=MEASURED_LEVEL, output_field=IntegerField())
        return arrays.read(self._verdicts(version, criterion, trial), "item", level, "stale")

    def _verdicts(self, version: JudgeVersion, criterion: Criterion, trial: str) -> QuerySet[Verdict]:
        return Verdict.objects.filter(
            version=version, trial=trial, definition=criterion.definition_id, item__pk__range=self.span
        )

    def scores(self, version: JudgeVersion, criterion: Criterion) -> tuple[Array, Array, Array]:
        """For each item: whether it has a verdict that is not stale, and its level and raw score, or NaN."""
        if (key := (version.pk, criterion.definition_id)) not in self._scores:
            rows = self._verdicts(version, criterion, MAIN_TRIAL).filter(stale=False)
            read = np.array(list(rows.values_list("item", "level", "raw_score")), float).reshape(-1, 3)
            found, at = arrays.positions(self.items, read[:, 0].astype(np.int64))
            filled = np.full((3, len(self)), np.nan)
            filled[:, at] = read[found].T
            self._scores[key] = ~np.isnan(filled[0]), filled[1], filled[2]
        return self._scores[key]

    def orders(self, version: JudgeVersion, criterion: Criterion) -> tuple[Array, Array, Array]:
        """For each pair: whether it has a verdict, and the level with a shown first and with b."""
        if (key := (version.pk, criterion.definition_id)) not in self._orders:
            rows = self._verdicts(version, criterion, MAIN_TRIAL).values_list("item", "by_order")
            said = [(item, *((by_order or {}).get(side, NOT_ASKED) for side in "ab")) for item, by_order in rows]
            read = np.nan_to_num(np.array(said, float).reshape(-1, 3), nan=FAILED).astype(np.int64)
            found, at = arrays.positions(self.items, read[:, 0])
            filled = np.full((3, len(self)), NOT_ASKED)
            filled[:, at] = read[found].T
            self._orders[key] = filled[0] != NOT_ASKED, filled[1], filled[2]
        return self._orders[key]

    def sample(self, version: JudgeVersion, criterion: Criterion, trial: str = MAIN_TRIAL) -> Sample:
        """The items with gold and a verdict, without the pictures that the version has studied.

        Where some have only a raw score it is empty, since the rest would be no fair sample.
        """
        ids, levels, stale = self.verdicts(version, criterion, trial)
        golden = self.gold_sample(criterion)
        found, at = arrays.positions(golden.items, ids)
        order = np.argsort(at)
        judged = replace(golden.where(at[order]), judge=levels[found][order], stale=stale[found][order] == 1)
        fresh = judged.where(~self.studied(version)[self.place(judged)])
        if (fresh.judge == NO_LEVEL).any():
            return replace(fresh.where(np.zeros(len(fresh), bool)), raw_only=len(fresh))
        return fresh

    def place(self, sample: Sample) -> Array:
        """The position in the pool of each of the sample's items."""
        return np.searchsorted(self.items, sample.items)
