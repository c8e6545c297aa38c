"""Setting one person's labels aside, and bringing them back."""

from annotations import access, audit, queue, upkeep
from annotations.errors import BadInput, Refused
from annotations.models import Actor, Dataset, Label, Role, Split, User

MAX_REASON_LENGTH = 2_000


def set_aside(actor: Actor, dataset: Dataset, person: User, reason: str = "") -> int:
    """Stop counting the person's labels, and queue those slots again. Gives how many; frozen ones stay as they are."""
    access.check_change(actor, dataset, Role.LEAD)
    if len(reason) > MAX_REASON_LENGTH:
        raise BadInput(f"A reason is limited to {MAX_REASON_LENGTH:,} characters.")
    with upkeep.changing(dataset):
        if dataset.set_aside.filter(person=person).exists():
            raise Refused(f"The labels of {person} are already set aside.")
        dataset.set_aside.create(person=person, reason=reason)
        queue.lapse(dataset, queue.held(dataset).filter(person=person))
        count = enforce(dataset)
        audit.record(actor, "labels.set_aside", dataset, person=person.username, labels=count, reason=reason)
    return count


def restore(actor: Actor, dataset: Dataset, person: User) -> int:
    """Count the person's labels again. One whose slot has been filled meanwhile waits as a spare."""
    access.check_change(actor, dataset, Role.LEAD)
    with upkeep.changing(dataset):
        if not dataset.set_aside.filter(person=person).delete()[0]:
            raise Refused(f"The labels of {person} are not set aside.")
        labels = Label.objects.filter(item__dataset=dataset, person=person, status=Label.Status.ASIDE)
        items = set(labels.values_list("item", flat=True))
        count = labels.update(status=Label.Status.SPARE)
        upkeep.refresh(dataset, items)
        audit.record(actor, "labels.restored", dataset, person=person.username, labels=count)
    return count


def enforce(dataset: Dataset) -> int:
    """Take out each unfrozen label of those who are set aside. The caller holds the dataset's lock."""
    sealed = dataset.split(Split.Kind.SEALED)
    labels = Label.objects.filter(
        item__dataset=dataset,
        person__in=list(dataset.set_aside.values_list("person", flat=True)),
        status__in=[Label.Status.VOTE, Label.Status.SPARE],
    ).exclude(item__split=sealed, definition__in=sealed.frozen_definitions)
    items = set(labels.values_list("item", flat=True))
    count = labels.update(status=Label.Status.ASIDE, slot=None)
    upkeep.refresh(dataset, items)
    return count
