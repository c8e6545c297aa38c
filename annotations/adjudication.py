"""Settles disputes between labellers."""

from typing import Any

from django.db.models import QuerySet

from annotations import access, audit, exposure, standing, upkeep
from annotations.errors import BadInput, Forbidden, Refused
from annotations.models import Actor, Adjudication, Dataset, Definition, Gold, Item, Role, User


def disputes(dataset: Dataset) -> QuerySet[Gold]:
    """Unsettled gold under the pinned rubric, in every split."""
    definitions = [criterion.definition_id for criterion in dataset.rubric_version.criteria]
    return Gold.objects.filter(item__dataset=dataset, definition__in=definitions, state=Gold.State.DISPUTED)


def rule(person: User, item: Item, definition: Definition, *, value: Any = None, reason: str = "") -> Adjudication:
    """Settle a dispute with a value or, given none, exclude the item for `reason`."""
    dataset = item.dataset
    access.check_change(person, dataset, Role.ANNOTATOR)
    if not person.is_adjudicator:
        raise Forbidden("A lead has not allowed you to adjudicate.")
    if value is None and not reason.strip():
        raise BadInput("Give a value, or the reason why the item is excluded.")
    level = None if value is None else definition.level(value)
    with upkeep.changing(dataset):
        if not Gold.objects.filter(item=item, definition=definition, state=Gold.State.DISPUTED).exists():
            raise Refused("This dispute has already been settled.")
        state = standing.load(dataset, [item.pk])[item.pk]
        if state.is_closed(definition.pk):
            raise Refused("This item's labels are frozen for the gate.")
        labellers = {answer.person for answer in state.answers if answer.definition == definition.pk}
        if person.pk in labellers and not may_settle_own(person, dataset, labellers):
            raise Refused("You labelled this item, so a third person must settle it.")
        ruling = item.adjudications.create(
            definition=definition,
            person=person,
            kind=Adjudication.Kind.EXCLUSION if level is None else Adjudication.Kind.VALUE,
            level=level,
            reason=reason,
            third_person=person.pk not in labellers,
        )
        exposure.record(person, dataset, [item.pk])
    return ruling


def may_settle_own(person: User, dataset: Dataset, labellers: set[int]) -> bool:
    """A lead settles an item that they labelled only where the team has no third person who could."""
    others = User.objects.filter(is_active=True).exclude(pk__in=labellers).exclude(password__startswith="!")
    members = set(dataset.members.values_list("pk", flat=True))
    return person.is_lead and not any(
        other.is_adjudicator and (not dataset.restricted or other.is_lead or other.pk in members) for other in others
    )


def refer(actor: Actor, item: Item, definition: Definition, reason: str = "") -> None:
    """Send doubtful gold on an item from `access.get_item` back for adjudication."""
    access.check_change(actor, item.dataset, Role.ENGINEER)
    with upkeep.changing(item.dataset):
        gold = item.gold.filter(definition=definition).first()
        if gold is None or gold.state == Gold.State.DISPUTED:
            raise Refused("This item has no gold to send back.")
        item.adjudications.create(
            definition=definition,
            person=actor,
            kind=Adjudication.Kind.REFERRAL,
            previous_level=gold.level,
            reason=reason,
        )
        upkeep.refresh(item.dataset, [item.pk])
        audit.record(actor, "gold.referred", item.dataset, item=item.key, criterion=definition.key, reason=reason)
