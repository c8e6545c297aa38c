"""Setting one person's labels aside, and bringing them back."""

from typing import NamedTuple

from django.db.models import Count, QuerySet

from annotations import access, audit_trail
from annotations.core.errors import BadInput, Refused
from annotations.core.shown_state import State
from annotations.labelling import derived_state, queue
from annotations.models import Actor, Dataset, Label, Role, Split, User

MAX_REASON_LENGTH = 2_000


class Moved(NamedTuple):
    labels: int
    items: int
    exceptions: int  # items where the person's label is frozen and still counts, or is a spare and still does not


def state(dataset: Dataset) -> State:
    rows = list(dataset.set_aside.order_by("pk").values_list("pk", "person__username"))

    def news() -> str:
        whose = ", ".join(name for _, name in rows) or "nobody"
        changes = audit_trail.last_change("labels.set_aside", "labels.restored", dataset=dataset)
        return f"The labels of {whose} are set aside.{changes}"

    return State([dataset.pk, rows], news)


def set_aside(actor: Actor, dataset: Dataset, person: User, reason: str = "", shown: str | None = None) -> Moved:
    """Stop counting the person's labels, and queue those slots again. Frozen ones stay as they are."""
    access.check_change(actor, dataset, Role.LEAD)
    if len(reason) > MAX_REASON_LENGTH:
        raise BadInput(f"A reason is limited to {MAX_REASON_LENGTH:,} characters.")
    with derived_state.changing(dataset):
        state(dataset).confirm(shown)
        if dataset.set_aside.filter(person=person).exists():
            raise Refused(f"The labels of {person} are already set aside.")
        dataset.set_aside.create(person=person, reason=reason)
        enforce(dataset)
        queue.lapse(dataset, queue.held(dataset).filter(person=person))
        labels, items = _count(_labels(dataset, person, Label.Status.ASIDE))
        audit_trail.record(actor, "labels.set_aside", dataset, person=person.username, labels=labels, reason=reason)
        return Moved(labels, items, _count(_labels(dataset, person, Label.Status.VOTE))[1])


def restore(actor: Actor, dataset: Dataset, person: User, shown: str | None = None) -> Moved:
    """Count the person's labels again. One whose slot has been filled meanwhile waits as a spare."""
    access.check_change(actor, dataset, Role.LEAD)
    with derived_state.changing(dataset):
        state(dataset).confirm(shown)
        if not dataset.set_aside.filter(person=person).delete()[0]:
            raise Refused(f"The labels of {person} are not set aside.")
        labels = _labels(dataset, person, Label.Status.ASIDE)
        items = set(labels.values_list("item", flat=True))
        count = labels.update(status=Label.Status.SPARE)
        derived_state.refresh(dataset, items)
        audit_trail.record(actor, "labels.restored", dataset, person=person.username, labels=count)
        return Moved(count, len(items), _count(_labels(dataset, person, Label.Status.SPARE))[1])


def enforce(dataset: Dataset) -> None:
    """Take out each unfrozen label of those who are set aside. The caller holds the dataset's lock."""
    sealed = dataset.split(Split.Kind.SEALED)
    labels = Label.objects.filter(
        item__dataset=dataset,
        person__in=list(dataset.set_aside.values_list("person", flat=True)),
        status__in=[Label.Status.VOTE, Label.Status.SPARE],
    ).exclude(item__split=sealed, definition__in=sealed.frozen_definitions)
    items = set(labels.values_list("item", flat=True))
    labels.update(status=Label.Status.ASIDE, slot=None)
    derived_state.refresh(dataset, items)


def _labels(dataset: Dataset, person: User, status: str) -> QuerySet[Label]:
    return Label.objects.filter(item__dataset=dataset, person=person, status=status)


def _count(labels: QuerySet[Label]) -> tuple[int, int]:
    """The labels, and the items that they are on."""
    counts = labels.aggregate(labels=Count("pk"), items=Count("item", distinct=True))
    return counts["labels"], counts["items"]
