"""The append-only record of who did what."""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from annotations import access
from annotations.core.names import fold
from annotations.models import Actor, AuditEvent, Dataset, Role, User


def record(actor: Actor, action: str, dataset: Dataset | None = None, **data: Any) -> None:
    """Call it inside the transaction of the act. `data` is shown to leads, so it holds nothing sealed or secret."""
    name = dataset.name if dataset else ""
    AuditEvent.objects.create(actor=actor.person, action=action, dataset=dataset, dataset_name=name, data=data)


def last(**conditions: Any) -> AuditEvent | None:
    return AuditEvent.objects.filter(**conditions).select_related("actor").order_by("pk").last()


def by(person: User | None) -> str:
    """Words for a stored actor."""
    return f"by {person}" if person else "from the command line"


def last_change(*actions: str, **conditions: Any) -> str:
    """A sentence on who last did one of these, for a person whose page is out of date. Empty if nobody has."""
    event = last(action__in=actions, **conditions)
    if event is None:
        return ""
    who = by(event.actor)
    return f" The last change was made {who}, on {timezone.localtime(event.created_at):%Y-%m-%d at %H:%M %Z}."


def events(actor: Actor, *, dataset: str = "", person: str = "", action: str = "") -> QuerySet[AuditEvent]:
    """The newest first. `dataset` may name one that has been deleted, and `action` may be a subject such as `gate`."""
    access.require(actor, Role.LEAD)
    found = AuditEvent.objects.select_related("actor").order_by("-pk")
    if dataset:
        found = found.filter(dataset_name=dataset)
    if person:
        found = found.filter(actor__folded_name=fold(person))
    if action:
        found = found.filter(action=action) if "." in action else found.filter(action__startswith=f"{action}.")
    return found
