"""Hands out items to label, under expiring leases."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from annotations import access, standing, upkeep
from annotations.errors import NotFound, Refused
from annotations.models import Assignment, Dataset, Item, Opening, Role, User


def take(dataset: Dataset, person: User, count: int = 1) -> list[Assignment]:
    """Up to `count` assignments, starting with those that the person already holds, whose leases start again."""
    access.check_change(person, dataset, Role.ANNOTATOR)
    with upkeep.changing(dataset):
        if dataset.set_aside.filter(person=person).exists():
            return []
        now = timezone.now()
        expiry = now + timedelta(seconds=settings.LEASE_SECONDS)
        leases = list(held(dataset).order_by("taken_at", "pk"))
        if expired := [lease.pk for lease in leases if lease.expires_at <= now]:
            lapse(dataset, Assignment.objects.filter(pk__in=expired))
        mine = [lease for lease in leases if lease.person_id == person.pk and lease.expires_at > now][:count]
        if mine:
            Assignment.objects.filter(pk__in=[lease.pk for lease in mine]).update(expires_at=expiry)
            for lease in mine:
                lease.expires_at = expiry
        while len(mine) < count and (item := _first_opening(dataset, person)):
            if assignment := _assign(dataset, person, item, expiry):
                mine.append(assignment)
    return mine


def held(dataset: Dataset) -> QuerySet[Assignment]:
    return Assignment.objects.filter(dataset=dataset, state=Assignment.State.HELD)


def lapse(dataset: Dataset, leases: QuerySet[Assignment]) -> int:
    """Give held assignments' slots back to the queue. The caller holds the dataset's lock."""
    leases = leases.filter(state=Assignment.State.HELD)
    items = set(leases.values_list("item", flat=True))
    count = leases.update(state=Assignment.State.LAPSED)
    upkeep.refresh(dataset, items)
    return count


def _first_opening(dataset: Dataset, person: User) -> int | None:
    openings = Opening.objects.filter(dataset=dataset).order_by("lane", "position").values_list("lane", "item")
    lane = ""
    while opening := openings.filter(lane__gt=lane).first():
        lane, item = opening
        if not standing.is_barred(person.pk, lane):
            return item
    return None


def _assign(dataset: Dataset, person: User, item: int, expiry: datetime) -> Assignment | None:
    state = standing.load(dataset, [item])[item]
    definitions = [definition.pk for definition in state.wanted_from(person.pk)]
    assignment = None
    if definitions:
        # A tab that still shows a lapsed assignment must answer the same one, or it would count as a second label.
        lapsed = Assignment.objects.filter(item=item, person=person, state=Assignment.State.LAPSED)
        same = (a for a in lapsed if (a.rubric_version_id, a.definitions) == (dataset.rubric_version_id, definitions))
        assignment = next(same, None) or Assignment(item_id=item, person=person, definitions=definitions)
        assignment.dataset, assignment.rubric_version = dataset, dataset.rubric_version
        assignment.state, assignment.taken_at, assignment.expires_at = Assignment.State.HELD, timezone.now(), expiry
        assignment.save()
        state.claims.append(standing.Claim(assignment.pk, person.pk, definitions, assignment.state, expiry))
    upkeep.save_openings([state])
    return assignment


def get_assignment(person: User, pk: int) -> Assignment:
    """One of the person's own assignments."""
    access.require(person, Role.ANNOTATOR)
    assignment = Assignment.objects.select_related("dataset__rubric_version").filter(pk=pk, person=person).first()
    if assignment is None:
        raise NotFound("You have no such assignment.")
    access.check(person, assignment.dataset, Role.ANNOTATOR)
    if assignment.rubric_version_id == assignment.dataset.rubric_version_id:
        assignment.rubric_version = assignment.dataset.rubric_version
    return assignment


def skip(person: User, assignment: Assignment) -> None:
    """Give the item to others. The person is not offered it again, but may still answer it."""
    dataset = assignment.dataset
    access.check_change(person, dataset, Role.ANNOTATOR)
    with upkeep.changing(dataset):
        unanswered = Assignment.objects.filter(pk=assignment.pk, person=person).exclude(state=Assignment.State.DONE)
        if not unanswered.update(state=Assignment.State.SKIPPED, finished_at=timezone.now()):
            raise Refused("You have already answered this item.")
        upkeep.refresh(dataset, [assignment.item_id])


def why_nothing(dataset: Dataset, person: User) -> tuple[str, datetime | None]:
    """Why `take` gave the person nothing, and when a lease that stands in their way runs out."""
    if dataset.set_aside.filter(person=person).exists():
        return "A lead has set your labels on this dataset aside, so you are offered no items.", None
    if not Item.objects.filter(dataset=dataset).exists():
        return "This dataset has no items yet.", None
    states = standing.load(dataset, list(held(dataset).values_list("item", flat=True)))
    expiries = [
        claim.expires_at
        for state in states.values()
        for criterion in dataset.rubric_version.criteria
        if state.may_label(person.pk, criterion.definition)
        for claim in state.holders(criterion.definition_id)
    ]
    if expiries:
        until = timezone.localtime(min(expiries))
        return (
            f"What is left is held by others until {until:%H:%M:%S %Z}. It comes to you if they do not finish.",
            until,
        )
    if states or Opening.objects.filter(dataset=dataset).exists():
        return "You have done all that you can. The remaining labels must come from other people.", None
    return "No item needs another label.", None
