"""Where items stand: who has labelled, holds or has seen each one, and so what it still wants and from whom."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from annotations.gold import Ruling
from annotations.models import Adjudication, Assignment, Dataset, Definition, Exposure, Item, Label, Split


@dataclass
class Answer:
    """A label that has not been revised."""

    pk: int
    definition: int
    person: int
    assignment: int | None
    level: int | None
    note: str
    status: str
    slot: int | None


class Claim(NamedTuple):
    """An assignment that is held, or was skipped."""

    pk: int
    person: int
    definitions: list[int]
    state: str
    expires_at: datetime


@dataclass
class Standing:
    dataset: Dataset
    item: int
    position: int
    pilot: bool
    split_kind: str
    frozen: list[int]
    answers: list[Answer] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    rulings: dict[int, Ruling] = field(default_factory=dict)
    seen: dict[int, datetime] = field(default_factory=dict)

    def votes(self, definition: int) -> list[Answer]:
        return [a for a in self.answers if a.definition == definition and a.status == Label.Status.VOTE]

    def holders(self, definition: int) -> list[Claim]:
        return [c for c in self.claims if c.state == Assignment.State.HELD and definition in c.definitions]

    def answer(self, person: int, definition: int) -> Answer | None:
        return next((a for a in self.answers if a.person == person and a.definition == definition), None)

    def filled(self, definition: int) -> int:
        return len(self.votes(definition)) + len(self.holders(definition))

    def free_slot(self, definition: int) -> int:
        return max((vote.slot or 0 for vote in self.votes(definition)), default=0) + 1

    def is_closed(self, definition: int) -> bool:
        """A frozen split takes labels only under a new definition, and only on the items that it froze."""
        if definition in self.frozen:
            return True
        return bool(self.frozen) and not any(self.votes(frozen) for frozen in self.frozen)

    def has_seen(self, person: int, definition: Definition) -> bool:
        return person in self.seen and self.seen[person] >= definition.created_at

    def may_label(self, person: int, definition: Definition) -> bool:
        return not (
            self.answer(person, definition.pk)
            or self.has_seen(person, definition)
            or any(claim.person == person and definition.pk in claim.definitions for claim in self.claims)
        )

    def wanted(self) -> list[Definition]:
        """The definitions that have a free slot."""
        return [
            definition
            for definition in (criterion.definition for criterion in self.dataset.rubric_version.criteria)
            if self.filled(definition.pk) < self.dataset.overlap
            and definition.pk not in self.rulings
            and not self.is_closed(definition.pk)
        ]

    def wanted_from(self, person: int) -> list[Definition]:
        if any(claim.person == person and claim.state == Assignment.State.HELD for claim in self.claims):
            return []
        return [definition for definition in self.wanted() if self.may_label(person, definition)]

    def lane(self) -> str | None:
        """The item's lane in the queue, or None where it wants no label."""
        wanted = self.wanted()
        if not wanted:
            return None
        involved = {a.person for a in self.answers} | {c.person for c in self.claims} | set(self.seen)
        barred = [person for person in sorted(involved) if not self.wanted_from(person)]
        filled = max(self.filled(definition.pk) for definition in wanted)
        return lane_name(pilot=self.pilot, filled=filled, split_kind=self.split_kind, barred=barred)


def lane_name(*, pilot: bool, filled: int, split_kind: str, barred: Collection[int] = ()) -> str:
    """Lanes sort as the queue serves: the pilot, then the nearest to complete, then audits, then the rest."""
    priority = f"{int(not pilot)}{9 - filled}{int(split_kind != Split.Kind.AUDIT)}"
    return ",".join([priority, *map(str, barred)])


def is_barred(person: int, lane: str) -> bool:
    return str(person) in lane.split(",")[1:]


def load(dataset: Dataset, items: Collection[int]) -> dict[int, Standing]:
    """Read up to a few thousand items. The caller holds the dataset's lock if it means to act on them."""
    rows = Item.including_hidden.filter(pk__in=items).values_list(
        "pk", "position", "pilot", "split__kind", "split__frozen_definitions"
    )
    found = {row[0]: Standing(dataset, *row) for row in rows}
    labels = Label.objects.filter(item__in=items, status__in=Label.STANDING).order_by("pk")
    for label in labels.values_list(
        "item", "pk", "definition", "person", "assignment", "level", "note", "status", "slot"
    ):
        found[label[0]].answers.append(Answer(*label[1:]))
    claims = Assignment.objects.filter(item__in=items, state__in=[Assignment.State.HELD, Assignment.State.SKIPPED])
    for claim in claims.values_list("item", "pk", "person", "definitions", "state", "expires_at"):
        found[claim[0]].claims.append(Claim(*claim[1:]))
    rulings = Adjudication.objects.filter(item__in=items).order_by("pk")
    for item, definition, kind, level in rulings.values_list("item", "definition", "kind", "level"):
        found[item].rulings[definition] = Ruling(kind, level)
    for item, person, seen_at in Exposure.objects.filter(item__in=items).values_list("item", "person", "seen_at"):
        found[item].seen[person] = seen_at
    return found
