"""A production judge's verdicts beside people's gold, on the audited items."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, cast

from django.db.models import Min

from annotations.models import Criterion, Dataset, Gold, Label
from calibration import live_judge
from calibration.live_judge import Live
from calibration.metrics.decisions import drift
from calibration.models.monitoring import Alarm
from calibration.models.scoring import ScoredVerdict
from calibration.scoring.audits import sampling
from judging.models import JudgeVersion


class Audited(NamedTuple):
    item: int
    scored_at: datetime
    chance: float
    picture: str
    gold: int | None  # None until it has its full overlap and no dispute, and where it is excluded
    judge: int | None  # None where the judge failed
    state: str


@dataclass(frozen=True)
class Watch:
    """The drift alarm for one criterion, since it was last acknowledged."""

    sealed_rate: float
    baseline: float
    disagreements: list[bool]
    evidence: list[float]
    since: datetime | None

    @property
    def alarm_at(self) -> int | None:
        return drift.first_alarm(self.evidence)


def approval(dataset: Dataset, version: JudgeVersion) -> Live | None:
    """The version as it was when it was last live."""
    decisions = live_judge.history(dataset).filter(changes_live=True, attempt__version=version)
    promotion = decisions.exclude(action=live_judge.Action.WITHDRAW).first()
    return Live(dataset, promotion) if promotion else None


def load(dataset: Dataset, version: JudgeVersion, criterion: Criterion) -> list[Audited]:
    """In the order of scoring. Disputes settle late and together, so the order of labelling would look like drift."""
    scored, definition = sampling.audited(dataset).filter(version=version), criterion.definition_id
    judged = dict(ScoredVerdict.objects.filter(scored__in=scored, definition=definition).values_list("scored", "level"))
    rows = Gold.objects.filter(item__in=scored.values("audit_item"), definition=definition, complete=True)
    gold = {item: (level, state) for item, level, state in rows.values_list("item", "level", "state")}
    sample = []
    for pk, item, at, chance, picture, fault in scored.order_by("created_at", "pk").values_list(
        "pk", "audit_item", "created_at", "audit_chance", "picture", "fault"
    ):
        level, state = gold.get(item, (None, Gold.State.WAITING))
        if fault or judged.get(pk) is not None:  # a raw score alone, or a verdict not brought, is no failure
            sample.append(Audited(item, at, cast(float, chance), picture, level, judged.get(pk), state))
    return sample


def watch(live: Live, criterion: Criterion, sample: list[Audited]) -> Watch | None:
    """None for a criterion that was not gated, and so has no baseline."""
    gated = live.gated(criterion)
    if gated is None:
        return None
    items = sum(map(sum, gated["table"]))
    wrong = items - sum(row[level] for level, row in enumerate(gated["table"]))
    restarts = live.dataset.alarms.filter(version=live.version, kind=Alarm.Kind.DRIFT, subject=criterion.key)
    since = restarts.exclude(acknowledged_at=None).order_by("pk").values_list("acknowledged_at", flat=True).last()
    late = _labelled_after(since, live, criterion) if since else set()
    first: dict[str, Audited] = {}
    for one in sample:
        if since is None or one.scored_at > since or one.item in late:
            first.setdefault(one.picture, one)
    disagreements = [one.judge != one.gold for one in first.values() if one.gold is not None]
    baseline = drift.baseline(wrong, items)
    return Watch(wrong / items, baseline, disagreements, drift.evidence(disagreements, baseline), since)


def _labelled_after(since: datetime, live: Live, criterion: Criterion) -> set[int]:
    """The audited items that someone first labelled after that time.

    A ruling or a revision is not enough. Those come on the hard cases, which without the rest would look like drift.
    """
    items = sampling.audited(live.dataset).filter(version=live.version).values("audit_item")
    labels = Label.objects.filter(item__in=items, definition=criterion.definition_id).exclude(status=Label.Status.KEPT)
    firsts = labels.values_list("item", "person").annotate(first=Min("created_at")).filter(first__gt=since)
    return {item for item, _, _ in firsts}
