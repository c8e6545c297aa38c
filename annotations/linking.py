"""Joining a name from a labels file to the account of the same person."""

from django.db.models import Exists, OuterRef

from annotations import access, asides, audit, queue, upkeep
from annotations.errors import Refused
from annotations.locking import writing
from annotations.models import Actor, Adjudication, Assignment, Dataset, Label, Role, SetAside, Split, User
from annotations.models.corrections import Correction


def link(actor: Actor, name: User, account: User) -> int:
    """Make the name's labels the account's, now and in later imports.

    One person has one vote. Where both have labelled an item, the imported label stands and the account's is
    kept without counting. Gives how many were.
    """
    access.require(actor, Role.LEAD)
    with writing("people"):
        name.refresh_from_db()
        if not name.imported or name.linked_to_id:
            raise Refused(f"{name} is an account, or is already linked to one.")
        if account.imported or account.role == Role.SERVICE:
            raise Refused(f"{account} is not a person's account.")
        if aside := SetAside.objects.filter(person=name).first():
            raise Refused(f"The labels of {name} are set aside in {aside.dataset}. Bring them back first.")
        theirs = Label.objects.filter(person=name).values("item__dataset")
        doubled = sum(_take_over(one, name, account) for one in Dataset.objects.filter(pk__in=theirs).order_by("pk"))
        for model in (Assignment, Adjudication, Correction):
            model.objects.filter(person=name).update(person=account)
        name.linked_to = account
        name.save(update_fields=["linked_to"])
        audit.record(actor, "name.linked", name=name.username, person=account.username, second_labels=doubled)
    return doubled


def _take_over(dataset: Dataset, name: User, account: User) -> int:
    with upkeep.changing(dataset):
        labels = Label.objects.filter(item__dataset=dataset, person=name)
        same = Exists(
            Label.objects.filter(
                item=OuterRef("item"), definition=OuterRef("definition"), person=name, status__in=Label.STANDING
            )
        )
        twice = Label.objects.filter(same, item__dataset=dataset, person=account, status__in=Label.STANDING)
        sealed = dataset.split(Split.Kind.SEALED)
        if twice.filter(item__split=sealed, definition__in=sealed.frozen_definitions).exists():
            raise Refused(
                f"Both names have labelled the same frozen items of {dataset}. Retire its sealed split first."
            )
        items = set(labels.values_list("item", flat=True))
        doubled = twice.update(status=Label.Status.KEPT, slot=None)
        Adjudication.objects.filter(same, item__dataset=dataset, person=account).update(third_person=False)
        leases = [lease.pk for lease in queue.held(dataset).filter(person=account) if lease.item_id in items]
        labels.update(person=account)
        queue.lapse(dataset, Assignment.objects.filter(pk__in=leases))
        upkeep.refresh(dataset, items)
        asides.enforce(dataset)
    return doubled
