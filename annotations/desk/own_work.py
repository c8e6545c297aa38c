"""A labeller's own assignments, answers and pace. Nothing here reads what anyone else answered."""

from datetime import datetime
from statistics import median

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from annotations import access
from annotations.desk import shown_item, sides
from annotations.labelling import queue
from annotations.labelling.labels import OwnAnswer, own_answer
from annotations.models import Assignment, Dataset, Role, User

PACE_SAMPLE = 30


class EarlierAnswer(OwnAnswer):
    hard_reason: str


class Task(BaseModel):
    assignment: int
    revision: int
    state: str
    expires_at: datetime
    finished_at: datetime | None
    item: shown_item.ShownItem
    criteria: list[shown_item.AskedCriterion]
    hard_reason: str
    answer: OwnAnswer | None = Field(description="Your own, once you have given it.")
    earlier: list[EarlierAnswer] = Field(default=[], description="The answers that yours replaced, oldest first.")


class OwnProgress(BaseModel):
    labelled: int
    today: int
    skipped: int
    left: int = Field(description="Items that could still be offered to you. Others may take some of them.")
    seconds_per_item: float | None = Field(description=f"The median of your last {PACE_SAMPLE} answers.")


def task(assignment: Assignment, *, html: bool) -> Task:
    first = sides.shown_first(assignment.item, assignment.person_id)
    return Task(
        assignment=assignment.pk,
        revision=assignment.revision,
        state=assignment.state,
        expires_at=assignment.expires_at,
        finished_at=assignment.finished_at,
        item=shown_item.item(assignment.dataset, assignment.item, assignment.criteria, first, html=html),
        criteria=[shown_item.criterion(criterion, first) for criterion in assignment.criteria],
        hard_reason=assignment.hard_reason,
        answer=own_answer(assignment) if assignment.state == Assignment.State.DONE else None,
        earlier=assignment.earlier,
    )


def finished(person: User, dataset: Dataset, *, before: datetime | None, limit: int) -> QuerySet[Assignment]:
    """What the person has answered or skipped, newest first."""
    access.check(person, dataset, Role.ANNOTATOR)
    rows = dataset.assignments.filter(person=person, state__in=[Assignment.State.DONE, Assignment.State.SKIPPED])
    if before:
        rows = rows.filter(finished_at__lt=before)
    return rows.order_by("-finished_at").prefetch_related("item", "rubric_version")[:limit]


def progress(person: User, dataset: Dataset) -> OwnProgress:
    access.check(person, dataset, Role.ANNOTATOR)
    mine = dataset.assignments.filter(person=person)
    done = mine.filter(state=Assignment.State.DONE)
    times = [one for one in done.order_by("-finished_at").values_list("seconds", flat=True)[:PACE_SAMPLE] if one]
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    return OwnProgress(
        labelled=done.count(),
        today=done.filter(finished_at__gte=midnight).count(),
        skipped=mine.filter(state=Assignment.State.SKIPPED).count(),
        left=queue.queued(dataset, person),
        seconds_per_item=median(times) if times else None,
    )
