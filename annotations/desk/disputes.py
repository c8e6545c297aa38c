"""Disputes as the adjudication desk shows them: each labeller under a letter, and never a verdict."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from itertools import islice

from django.utils import timezone
from pydantic import BaseModel, Field

from annotations.core import json_fields
from annotations.desk import shown_item, sides
from annotations.labelling import adjudication, blindness, derived_state, gold, item_state, label_status, queue
from annotations.labelling.item_state import ItemState
from annotations.models import Adjudication, Criterion, Dataset, Exposure, Item, User

# An item that someone else opened this recently goes to the back, so that two adjudicators seldom meet.
_RECENTLY = timedelta(minutes=10)


class Vote(BaseModel):
    by: str
    value: int | str | None = Field(description="Null for 'cannot be judged'.")


class DisputedCriterion(shown_item.AskedCriterion):
    votes: list[Vote]
    referral: str | None = Field(description="The reason, where an engineer sent the gold back.")


class FieldVote(BaseModel):
    by: str
    value: str


class DisputedField(shown_item.OutputField):
    votes: list[FieldVote]


class Remark(BaseModel):
    by: str
    text: str
    swapped: bool = Field(default=False, description="They saw the pair's sides in the other order than you.")


class Dispute(BaseModel):
    item: shown_item.ShownItem
    revision: int
    criteria: list[DisputedCriterion]
    fields: list[DisputedField]
    agreed_corrections: dict[str, str] = Field(description="A ruling on fields replaces these, so send them with it.")
    remarks: list[Remark] = Field(description="The labellers' notes, and their reasons for marking the item as hard.")
    own: bool = Field(description="You labelled it, and the team has no third person.")


class Docket(BaseModel):
    disputes: list[Dispute]
    left: int = Field(description="Items in dispute, whoever may settle them.")


def open_next(person: User, dataset: Dataset, *, count: int, skip: Collection[str] = (), html: bool = False) -> Docket:
    """Disputes that the person may settle, but for the item ids in `skip`. They can then no longer label these."""
    adjudication.check_adjudicator(person, dataset)
    disputed = label_status.disputes(dataset)
    skipped = set(dataset.items.filter(key__in=skip).values_list("pk", flat=True))
    chosen = list(islice(_open_to(person, dataset, {k: v for k, v in disputed.items() if k not in skipped}), count))
    blindness.record(person, dataset, [state.item for state, _ in chosen])
    return Docket(disputes=[_dispute(person, state, parts, html) for state, parts in chosen], left=len(disputed))


def count_open_to(person: User, dataset: Dataset, *, limit: int) -> int:
    """How many items the desk would offer the person, counted no further than `limit`."""
    if not person.is_adjudicator or dataset.archived_at or queue.is_set_aside(dataset, person):
        return 0
    disputed = label_status.disputes(dataset)
    return len(list(islice(_open_to(person, dataset, disputed), limit))) if disputed else 0


def _open_to(
    person: User, dataset: Dataset, disputed: dict[int, set[int | None]]
) -> Iterator[tuple[ItemState, set[int | None]]]:
    """Each item with the definitions that the person may rule on. None stands for its fields."""
    team, recently = adjudication.adjudicators(dataset), timezone.now() - _RECENTLY
    for chunk in derived_state.chunks(disputed, 100):
        busy = Exposure.objects.filter(item__in=chunk, seen_at__gt=recently).exclude(person=person)
        states = item_state.load(dataset, chunk)
        for item in sorted(chunk, key=set(busy.values_list("item", flat=True)).__contains__):
            state = states[item]
            unfrozen = (part for part in disputed[item] if part is None or not state.is_closed(part))
            if parts := {part for part in unfrozen if adjudication.may_settle(person, state.labellers(part), team)}:
                yield state, parts


def _dispute(person: User, state: ItemState, parts: set[int | None], html: bool) -> Dispute:
    item, rubric = Item.objects.get(pk=state.item), state.dataset.rubric_version.criteria
    voters = list(dict.fromkeys(answer.person for answer in state.answers if answer.person in state.voters()))
    names = {pk: "You" if pk == person.pk else _letter(place) for place, pk in enumerate(voters)}
    criteria = [criterion for criterion in rubric if criterion.definition_id in parts]
    agreed, pointers = gold.decide_fields(list(state.proposals().values()), state.dataset.overlap)
    remarks = [(answer.person, answer.note) for answer in state.answers if answer.note]
    marks = item.assignments.exclude(hard_reason="").values_list("person", "hard_reason")
    remarks += [(pk, f"Marked as hard: {reason}") for pk, reason in marks]
    first = sides.shown_first(item, person.pk)
    swapped = set(item.side_orders.exclude(shown_first=first).values_list("person", flat=True)) if first else set()
    return Dispute(
        item=shown_item.item(state.dataset, item, criteria or rubric, first, html=html),
        revision=adjudication.revision_of(item),
        criteria=[_criterion(item, state, criterion, names, first) for criterion in criteria],
        fields=_fields(item, state, pointers, names) if None in parts else [],
        agreed_corrections=agreed if None in parts else {},
        remarks=[
            Remark(by=names[pk], text=text, swapped=pk in swapped) for pk, text in dict.fromkeys(remarks) if pk in names
        ],
        own=any(person.pk in state.labellers(part) for part in parts),
    )


def _letter(place: int) -> str:
    return chr(ord("A") + place) if place < 26 else str(place + 1)


def _criterion(
    item: Item, state: ItemState, criterion: Criterion, names: dict[int, str], first: str | None
) -> DisputedCriterion:
    definition = criterion.definition
    last = item.adjudications.filter(definition=definition).order_by("pk").last()
    return DisputedCriterion(
        **dict(shown_item.criterion(criterion, first)),
        votes=[Vote(by=names[vote.person], value=definition.value(vote.level)) for vote in state.votes(definition.pk)],
        referral=last.reason if last and last.kind == Adjudication.Kind.REFERRAL else None,
    )


def _fields(item: Item, state: ItemState, pointers: list[str], names: dict[int, str]) -> list[DisputedField]:
    found = []
    for pointer in pointers:
        field = json_fields.at(item.output, pointer)
        votes = [
            FieldVote(by=names[pk], value=typed.get(pointer, field.text)) for pk, typed in state.proposals().items()
        ]
        found.append(DisputedField(**dict(shown_item.field(field)), votes=votes))
    return found
