"""Agreement on the development split: the people with each other, and each judge version with them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet, Subquery

from annotations import access
from annotations.models import Actor, Adjudication, Criterion, Dataset, Exposure, Gold, Role, Scale
from calibration.agreement import humans, pairs
from calibration.agreement.samples import Pool, Sample
from calibration.metrics.figure import Figure
from calibration.metrics.raters import agreement, like_for_like
from calibration.metrics.ratings import Ratings
from calibration.metrics.tables import Array
from judging.models import MAIN_TRIAL, JudgeVersion, Verdict


def weighting(scale: str) -> str:
    return "quadratic" if scale == Scale.ORDINAL else "unweighted"


def failure_note(sample: Ratings, judge: object = "It") -> str:
    """A sentence to follow any finding that the judge's failures have entered, or nothing where it has none."""
    if not sample.failures:
        return ""
    return f" {judge} gave no usable answer on {sample.failures:,} of {len(sample):,} items, counted as wrong."


def no_answers(sample: Ratings, judge: object = "It") -> str:
    """What stands in place of a finding where every verdict is a failure."""
    return f"{judge} gave no usable answer on {len(sample):,} of {len(sample):,} items, so nothing can be told yet."


@dataclass
class Row:
    """One judge version on one criterion."""

    pool: Pool
    version: JudgeVersion
    criterion: Criterion

    @cached_property
    def sample(self) -> Sample:
        return self.pool.sample(self.version, self.criterion)

    @cached_property
    def figures(self) -> agreement.Agreement:
        return agreement.measure(self.sample)

    @cached_property
    def choices(self) -> pairs.Choices | None:
        """Only a preference has them."""
        if self.criterion.scale != Scale.PREFERENCE:
            return None
        return pairs.Choices(self.pool, self.version, self.criterion, self.sample)

    @cached_property
    def _labels(self) -> tuple[Array, Array, Array, Array]:
        """For each label on the sample's items: the item's place in the sample, its level, person and blindness."""
        votes = self.pool.votes(self.criterion.definition_id)
        place = np.full(len(self.pool), -1)
        place[self.pool.place(self.sample)] = np.arange(len(self.sample))
        kept = place[votes.at] >= 0
        return place[votes.at][kept], votes.level[kept], votes.person[kept], votes.blind[kept]

    @cached_property
    def _against_labels(self) -> Ratings:
        at, level, _, blind = self._labels
        return replace(self.sample.where(at), gold=level).where(blind)

    @cached_property
    def kappa_vs_annotators(self) -> Figure:
        """`kappa_vs_people` as the gate's evidence holds it: its n counts labels, and its interval is the table's."""
        return agreement.kappa(self._against_labels)

    @cached_property
    def kappa_vs_people(self) -> Figure:
        """Against single blind labels: the one figure that can be set beside the people's `kappa_between`."""
        at, _, _, blind = self._labels
        return like_for_like.vs_people(self._against_labels, int(np.count_nonzero(np.bincount(at[blind]))))

    def by_annotator(self) -> dict[int, Figure]:
        *_, person, blind = self._labels
        return {
            int(each): agreement.kappa(self._against_labels.where(person[blind] == each))
            for each in np.unique(person[blind])
        }

    @cached_property
    def spearman_vs_mean(self) -> Figure:
        if not self.criterion.is_ordered:
            return Figure.undefined(agreement.NO_ORDER)
        at, level, *_ = self._labels
        labels, sums = (np.bincount(at, weights, len(self.sample)) for weights in (None, level))
        return agreement.rank_correlation(sums[labels > 0] / labels[labels > 0], self.sample.scored[labels > 0])

    @cached_property
    def changed(self) -> list[int]:
        """Items whose gold was changed, or settled, by someone who knew a verdict on them."""
        return changed_after_verdict(self.pool, self.criterion)

    @cached_property
    def counts(self) -> dict[str, int]:
        golden = self.pool.gold(self.criterion.definition_id).level >= 0
        studied = int((golden & self.pool.studied(self.version)).sum())
        return {
            "items": len(self.sample),
            "answered": int(self.sample.answered.sum()),
            "failed": self.sample.failures,
            "unjudged": int(golden.sum()) - studied - len(self.sample) - self.sample.raw_only,
            "left_out_as_studied": studied,
            "provisional_gold": int(self.sample.provisional.sum()),
            "stale": int(self.sample.stale.sum()),
            "gold_changed_after_verdict": len(self.changed),
        }

    def reading(self, line: float) -> str:
        """What the figures mean, against the gate's `line` for kappa."""
        if self.sample.all_failed:
            return no_answers(self.sample)
        kappa, offset = self.figures.kappa, self.figures.offset
        if kappa.value is None or kappa.low is None or kappa.high is None:
            return f"Its kappa is undefined: {kappa.reason}."
        side = "reaches" if round(kappa.value, 12) >= line else "falls short of"
        doubt = f", though {kappa.n:,} items are too few to be sure" if kappa.low < line <= kappa.high else ""
        text = f"Its kappa of {kappa.value:z.3f} {side} the gate's {line:.2f}{doubt}.{failure_note(self.sample)}"
        if offset.value is None or offset.low is None or offset.high is None or offset.low <= 0 <= offset.high:
            return text
        it = "Where it answers, it" if self.sample.failures else "On average it" if self.sample.ordinal else "It"
        if self.sample.ordinal:
            leaning = "higher" if offset.value > 0 else "lower"
            return f"{text} {it} scores {abs(offset.value):.2f} steps {leaning} than the people."
        return f"{text} {it} says {'yes' if offset.value > 0 else 'no'} more often than the people."

    def as_json(self) -> dict[str, Any]:
        return {
            "judge": str(self.version),
            "rubric": str(self.version.rubric_version),
            "provider": self.version.provider,
            "criterion": self.criterion.key,
            "weighting": weighting(self.criterion.scale),
            **self.counts,
            **self.figures.as_json(),
            "spearman_vs_mean": self.spearman_vs_mean.as_json(),
            "kappa_vs_annotators": self.kappa_vs_annotators.as_json(),
            "kappa_vs_people": self.kappa_vs_people.as_json(),
            **(self.choices.as_json() if self.choices else {}),
            "levels": self.criterion.definition.values,
            "table": self.sample.table.tolist(),
        }


def _rank(kappa: float | None) -> float:
    return -2 if kappa is None else kappa


@dataclass
class Section:
    people: humans.People
    rows: list[Row]
    present: bool  # false for a criterion that the pinned rubric has redefined or dropped

    @property
    def weighting(self) -> str:
        return weighting(self.people.criterion.scale)

    @property
    def leader(self) -> Row | None:
        """By the low end of kappa, so that a lucky handful of items does not lead."""
        measured = [row for row in self.rows if len(row.sample)]
        return max(measured, key=lambda row: (not row.sample.all_failed, _rank(row.figures.kappa.low)), default=None)

    @property
    def compares_lengths(self) -> bool:
        """Pairs of images have none."""
        return bool(self.people.length_reading)

    @property
    def kappas(self) -> list[Figure]:
        judges = (one for row in self.rows for one in (row.figures.kappa, row.kappa_vs_people))
        return [self.people.kappa_between, *judges]


@dataclass
class Report:
    dataset: Dataset
    people: dict[int, humans.People]  # by definition: the pinned rubric's first, then any other that a judge has
    rows: list[Row]

    def sections(self) -> list[Section]:
        """One for each definition. Within it, the newest rubric version comes first, and then the best kappa."""
        pinned = {criterion.definition_id for criterion in self.dataset.rubric_version.criteria}
        rows = sorted(self.rows, key=lambda row: (-row.version.rubric_version_id, -_rank(row.figures.kappa.value)))
        return [
            Section(people, [row for row in rows if row.criterion.definition_id == pk], present=pk in pinned)
            for pk, people in self.people.items()
        ]

    def as_json(self) -> dict[str, Any]:
        pinned = [self.people[criterion.definition_id] for criterion in self.dataset.rubric_version.criteria]
        return {
            "dataset": self.dataset.name,
            "rubric": str(self.dataset.rubric_version),
            "split": "development",
            "simulated": self.dataset.simulated,
            "humans": [people.as_json() for people in pinned],
            "judges": [
                row.as_json() | {"human_alpha": self.people[row.criterion.definition_id].alpha.as_json()}
                for row in self.rows
            ],
        }


def judged_versions(dataset: Dataset) -> QuerySet[JudgeVersion]:
    """Each version that has verdicts on the dataset."""
    verdicts = Verdict.objects.filter(version=OuterRef("pk"), trial=MAIN_TRIAL, item__dataset=dataset)
    versions = JudgeVersion.objects.filter(Exists(verdicts)).select_related("judge", "rubric_version__rubric")
    return versions.order_by("rubric_version", "judge__key", "number")


def build(actor: Actor, dataset: Dataset) -> Report:
    access.check(actor, dataset, Role.ENGINEER)
    pool = Pool.development(dataset)
    rows = [Row(pool, v, criterion) for v in judged_versions(dataset) for criterion in v.rubric_version.criteria]
    people = {}
    for criterion in [*dataset.rubric_version.criteria, *(row.criterion for row in reversed(rows))]:
        if criterion.definition_id not in people:
            people[criterion.definition_id] = humans.agreement(pool, criterion)
    return Report(dataset, people, rows)


def changed_after_verdict(pool: Pool, criterion: Criterion) -> list[int]:
    rulings = Adjudication.objects.filter(definition=criterion.definition_id, item__pk__range=pool.span)
    seen = Exposure.objects.filter(item=OuterRef("item"), verdict_seen_at__lte=OuterRef("created_at"))
    gold = Gold.objects.filter(item=OuterRef("item"), definition=criterion.definition_id)
    referrals = rulings.filter(Exists(seen), kind=Adjudication.Kind.REFERRAL).order_by("-pk")
    facts = referrals.values_list(
        "item", "previous_level", Subquery(gold.values("level")), Subquery(gold.values("state"))
    )
    sent_back = {item: state != Gold.State.DISPUTED and before != now for item, before, now, state in facts}
    knowing = rulings.filter(Exists(seen.filter(person=OuterRef("person")))).exclude(kind=Adjudication.Kind.REFERRAL)
    changed = dict.fromkeys(knowing.values_list("item", flat=True), True) | sent_back
    return np.intersect1d(pool.items, [item for item, differs in changed.items() if differs]).astype(int).tolist()
