"""Joining a name from a labels file to the account of the same person."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db.models import Exists, OuterRef

from annotations import access, audit_trail
from annotations.core.errors import Refused
from annotations.core.locking import writing
from annotations.labelling import derived_state, queue, set_aside
from annotations.models import Actor, Adjudication, Assignment, Dataset, Label, Role, SetAside, Split, User
from annotations.models.corrections import Correction
from annotations.people import accounts


def link(actor: Actor, name: User, account: User, shown: str | None = None) -> int:
    """Make the name's labels the account's, now and in later imports.

    One person has one vote. Where both have labelled an item, the imported label stands and the account's is
    kept without counting. Gives how many were.
    """
    access.require(actor, Role.LEAD)
    with _holding(name) as datasets:
        name.refresh_from_db()
        account.refresh_from_db()
        accounts.state(name).confirm(shown)
        if not name.imported or name.linked_to_id:
            raise Refused(f"{name} is an account, or is already linked to one.")
        if account.imported or account.role == Role.SERVICE:
            raise Refused(f"{account} is not a person's account.")
        if aside := SetAside.objects.filter(person=name).first():
            raise Refused(f"The labels of {name} are set aside in {aside.dataset}. Bring them back first.")
        doubled = sum(_take_over(dataset, name, account) for dataset in datasets)
        for model in (Assignment, Adjudication, Correction):
            model.objects.filter(person=name).update(person=account)
        name.linked_to = account
        name.save(update_fields=["linked_to"])
        audit_trail.record(actor, "name.linked", name=name.username, person=account.username, second_labels=doubled)
    return doubled


@contextmanager
def _holding(name: User) -> Iterator[list[Dataset]]:
    """Lock the datasets where the name has labels and then the people, which is the order that an import takes."""
    labelled = Dataset.objects.filter(pk__in=Label.objects.filter(person=name).values("item__dataset")).order_by("pk")
    while True:
        datasets = list(labelled.all())
        with ExitStack() as locks:
            for dataset in datasets:
                locks.enter_context(derived_state.changing(dataset))
            locks.enter_context(writing("people"))
            if datasets == list(labelled.all()):  # or an import has just labelled another, which must be locked too
                yield datasets
                return


def _take_over(dataset: Dataset, name: User, account: User) -> int:
    labels = Label.objects.filter(item__dataset=dataset, person=name)
    same = Exists(
        Label.objects.filter(
            item=OuterRef("item"), definition=OuterRef("definition"), person=name, status__in=Label.STANDING
        )
    )
    twice = Label.objects.filter(same, item__dataset=dataset, person=account, status__in=Label.STANDING)
    sealed = dataset.split(Split.Kind.SEALED)
    if twice.filter(item__split=sealed, definition__in=sealed.frozen_definitions).exists():
        raise Refused(f"Both names have labelled the same frozen items of {dataset}. Retire its sealed split first.")
    items = set(labels.values_list("item", flat=True))
    doubled = twice.update(status=Label.Status.KEPT, slot=None)
    Adjudication.objects.filter(same, item__dataset=dataset, person=account).update(third_person=False)
    leases = [lease.pk for lease in queue.held(dataset).filter(person=account) if lease.item_id in items]
    labels.update(person=account)
    queue.lapse(dataset, Assignment.objects.filter(pk__in=leases))
    derived_state.refresh(dataset, items)
    set_aside.enforce(dataset)
    return doubled
