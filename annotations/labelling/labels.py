"""Answers from the labelling desk. Every answer is stored; the rules here decide whether it counts."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone
from pydantic import BaseModel

from annotations import access
from annotations.core import json_fields
from annotations.core.errors import BadInput, NotFound, Refused
from annotations.labelling import corrections as field_corrections
from annotations.labelling import derived_state, item_state, queue
from annotations.labelling.item_state import Answer, ItemState
from annotations.models import Assignment, Definition, Label, Role, User
from annotations.models.corrections import Correction

MAX_NOTE_LENGTH = 10_000
MAX_HARD_REASON_LENGTH = 500

FIELDS = "the corrected fields"

# Why an answer, or a part of one, does not count: from what most needs telling to the least.
_REASONS = {
    "stale": "You gave a newer answer to this item in another tab. That one stands; {} is kept but not counted.",
    "frozen": "This item's labels were frozen for the gate, so {} is kept but not counted.",
    "seen": "You have seen other answers on this item, so {} is not blind. It is kept but not counted.",
    "adjudicated": "This item has gone to adjudication, so {} is kept but not counted.",
    "aside": "A lead has set your labels on this dataset aside, so {} is kept but not counted.",
    "spare": "This item's slots went to others first. For now {} is kept, and counts only if one comes free.",
}
MESSAGES = {outcome: reason.format("this answer") for outcome, reason in _REASONS.items()} | {
    "revised": "Your answer was changed.",
    "saved": "Your answer was saved.",
    "unchanged": "This answer was already saved.",
    "skipped": "The item was skipped.",
    "undone": "The item is open again.",
}


class OwnAnswer(BaseModel):
    values: dict[str, int | str]
    cannot_judge: list[str]
    note: str
    corrections: dict[str, str] | None


@dataclass(frozen=True)
class Receipt:
    """`parts` has, for each criterion's key and for `FIELDS`, the outcome that keeps it from counting, or None."""

    outcome: str
    revision: int
    parts: Mapping[str, str | None] = field(default_factory=dict)

    @property
    def not_counted(self) -> list[str]:
        return [part for part, reason in self.parts.items() if reason]

    @property
    def message(self) -> str:
        if not self.not_counted or len(set(self.parts.values())) == 1:
            return MESSAGES[self.outcome]
        sentences: dict[str | None, str] = {None: "This answer counts for {}."}
        sentences |= {outcome: reason.format("this answer for {}") for outcome, reason in _REASONS.items()}
        named = {outcome: [part for part in self.parts if self.parts[part] == outcome] for outcome in sentences}
        return " ".join(sentences[outcome].format(", ".join(parts)) for outcome, parts in named.items() if parts)


def check_note(note: str) -> None:
    if len(note) > MAX_NOTE_LENGTH:
        raise BadInput(f"A note or reason is limited to {MAX_NOTE_LENGTH:,} characters.")


def submit(
    person: User,
    assignment: Assignment,
    values: Mapping[str, Any],
    *,
    cannot_judge: Collection[str] = (),
    note: str = "",
    revision: int | None = None,
    hard_reason: str | None = None,
    corrections: Mapping[str, str] | None = None,
    seconds: float | None = None,
    undoing: bool = False,
) -> Receipt:
    """Store an answer or a change to it. `revision` is the assignment's revision as the sender last saw it.

    A `hard_reason` or `corrections` of None leaves the earlier one as it is. A change adds the answer that it replaces
    to `assignment.earlier`. One that is `undoing` brings back the last of those instead, with its lack of corrections.
    """
    levels = _read(assignment, values, cannot_judge)
    check_note(note)
    changes = None if corrections is None else json_fields.changes(assignment.item.output, corrections)
    with _acting(person, assignment) as state:
        stale = revision is not None and revision < assignment.revision
        before = (list(state.answers), list(state.checks), assignment.hard_reason)
        earlier = _earlier_after_change(assignment, undoing) if assignment.state == Assignment.State.DONE else None
        bars = {definition: _bar(assignment, state, definition, stale) for definition in levels}
        parts = {d.key: _store(assignment, state, d, level, note, bars[d]) for d, level in levels.items()}
        if changes is not None or undoing:
            bar = next((bar for bar in bars.values() if bar), None)
            parts |= _store_fields(state, person, changes, bar, parts.values())
        outcomes = {"unchanged", *parts.values()}
        if not stale:
            _mark_hard(assignment, hard_reason)
            if before != (state.answers, state.checks, assignment.hard_reason):
                outcomes.add("saved" if earlier is None else "revised")
                assignment.revision += 1
                if earlier is not None:
                    assignment.earlier, assignment.finished_at = earlier, timezone.now()
                    assignment.save(update_fields=["earlier"])
            _finish(assignment, state, Assignment.State.DONE, seconds)
        elif hard_reason is not None and hard_reason.strip() != assignment.hard_reason:
            parts["the mark as hard"] = "stale"
            outcomes.add("stale")
        derived_state.fix_splits(assignment.dataset)
    return Receipt(next(name for name in MESSAGES if name in outcomes), assignment.revision, parts)


def skip(person: User, assignment: Assignment, hard_reason: str | None = None) -> Receipt:
    """Give the item to others. The person is not offered it again, but may still answer it."""
    with _acting(person, assignment) as state:
        if assignment.state == Assignment.State.DONE:
            raise Refused("You have already answered this item, and that answer stands.")
        _mark_hard(assignment, hard_reason)
        _finish(assignment, state, Assignment.State.SKIPPED, None)
        claim = (assignment.pk, person.pk, assignment.definitions, assignment.state, assignment.expires_at)
        state.claims.append(item_state.Claim(*claim))
    return Receipt("skipped", assignment.revision)


def undo(person: User, assignment: Assignment, revision: int | None = None) -> Receipt:
    """Take back an answer or a skip, and hold the item again if its slots allow. The history keeps the answer."""
    with _acting(person, assignment) as state:
        if assignment.state in (Assignment.State.HELD, Assignment.State.LAPSED):
            return Receipt("undone", assignment.revision)
        if revision is not None and revision < assignment.revision:
            raise Refused("You gave a newer answer to this item in another tab, and that one stands.")
        given = [answer for answer in state.answers if answer.assignment == assignment.pk]
        if given and any(_bar(assignment, state, one.definition, stale=False) for one in assignment.criteria):
            raise Refused("This item has been adjudicated, frozen or shown with others' answers, so yours stands.")
        for answer in given:
            _retire(state, answer)
        if not any(answer.person == person.pk for answer in state.answers):
            field_corrections.withdraw(state, person)
        assignment.revision += assignment.state == Assignment.State.DONE
        assignment.state, assignment.finished_at, assignment.earlier = Assignment.State.LAPSED, None, []
        state.end_claim(assignment.pk)
        wanted = {definition.pk for definition in state.wanted_from(person.pk)}
        if wanted.issuperset(assignment.definitions) and not queue.is_set_aside(assignment.dataset, person):
            queue.hold(assignment, state)
        else:
            assignment.save()
    return Receipt("undone", assignment.revision)


@contextmanager
def _acting(person: User, assignment: Assignment) -> Iterator[ItemState]:
    """The item's state under the dataset's lock. What follows from changes to it is saved on leaving."""
    if assignment.person_id != person.pk:
        raise NotFound("You have no such assignment.")
    access.check_change(person, assignment.dataset, Role.ANNOTATOR)
    with derived_state.changing(assignment.dataset):
        queue.reload(assignment)
        state = item_state.of(assignment.dataset, assignment.item_id)
        yield state
        derived_state.save([state])


def _read(
    assignment: Assignment, values: Mapping[str, Any], cannot_judge: Collection[str]
) -> dict[Definition, int | None]:
    version = assignment.rubric_version
    given: dict[Definition, int | None] = {version.criterion(key).definition: None for key in cannot_judge}
    for key, value in values.items():
        definition = version.criterion(key).definition
        if value is not None:
            if definition in given:
                raise BadInput(f"{definition.key} is answered twice.")
            given[definition] = definition.level(value)
    asked = [criterion.definition for criterion in assignment.criteria]
    if missing := [definition.key for definition in asked if definition not in given]:
        raise BadInput(f"Give a value for {', '.join(missing)}, or say that it cannot be judged.")
    return {definition: given[definition] for definition in asked}


def _bar(assignment: Assignment, state: ItemState, definition: Definition, stale: bool) -> str | None:
    """Why a new answer could never count, if so."""
    earlier = state.answer(assignment.person_id, definition.pk)
    if state.is_closed(definition.pk):
        return "frozen"
    if state.has_seen(assignment.person_id, definition):
        return "seen"
    if earlier and definition.pk in state.rulings:
        return "adjudicated"
    return "stale" if stale or (earlier and earlier.assignment != assignment.pk) else None


def _store(
    assignment: Assignment, state: ItemState, definition: Definition, level: int | None, note: str, bar: str | None
) -> str | None:
    """Gives the outcome where the answer does not count."""
    answer = state.answer(assignment.person_id, definition.pk)
    if answer is None or (answer.level, answer.note) != (level, note):
        row: dict[str, Any] = {"item_id": state.item, "person_id": assignment.person_id, "assignment": assignment}
        row |= {"definition": definition, "level": level, "note": note}
        if bar:
            if not Label.objects.filter(**row).exists():
                Label.objects.create(**row, status=Label.Status.KEPT, revision=assignment.revision + 1)
            return bar
        status, slot = (answer.status, answer.slot) if answer else _seat(assignment, state, definition.pk)
        if answer:
            _retire(state, answer)
        label = Label.objects.create(**row, status=status, slot=slot, revision=assignment.revision + 1)
        answer = Answer(label.pk, definition.pk, label.person_id, assignment.pk, level, note, status, slot)
        state.answers.append(answer)
    return None if answer.status == Label.Status.VOTE else str(answer.status)


def _store_fields(
    state: ItemState, person: User, changes: dict[str, str] | None, bar: str | None, labels: Collection[str | None]
) -> dict[str, str | None]:
    """The part of a receipt that tells of corrections. They count while one of the person's `labels` does."""
    if changes is not None:
        outcome = field_corrections.propose(state, person, changes, bar)
        uncounted = None if person.pk in state.voters() else next(filter(None, labels), None)
        return {FIELDS: uncounted if outcome == "unchanged" else outcome}
    if bar := bar or ("adjudicated" if state.field_ruling() else None):
        return {FIELDS: bar} if person.pk in state.proposals() else {}
    field_corrections.withdraw(state, person)
    return {}


def _seat(assignment: Assignment, state: ItemState, definition: int) -> tuple[str, int | None]:
    """A live lease needs only an unfilled slot. Someone whose lease has gone must also leave others their places."""
    if queue.is_set_aside(state.dataset, assignment.person):
        return Label.Status.ASIDE, None
    live = [claim.pk for claim in state.holders(definition)]
    taken = len(state.votes(definition)) + (0 if assignment.pk in live else len(live))
    if taken < state.dataset.overlap:
        return Label.Status.VOTE, state.free_slot(definition)
    return Label.Status.SPARE, None


def _retire(state: ItemState, answer: Answer) -> None:
    Label.objects.filter(pk=answer.pk).update(status=Label.Status.REVISED, slot=None)
    state.answers.remove(answer)


def own_answer(assignment: Assignment) -> OwnAnswer:
    """The labels that stand or, where none was counted, the last that were kept."""
    rows = assignment.labels.exclude(status=Label.Status.REVISED).select_related("definition")
    ranked = sorted(rows, key=lambda label: (label.status in Label.STANDING, label.pk))
    given = {label.definition.key: label for label in ranked}
    checks = Correction.objects.filter(item=assignment.item_id, person=assignment.person_id)
    return OwnAnswer(
        values={key: one.definition.values[one.level] for key, one in given.items() if one.level is not None},
        cannot_judge=[key for key, label in given.items() if label.level is None],
        note=ranked[-1].note if ranked else "",
        corrections=checks.filter(status=Correction.Status.PROPOSAL).values_list("changes", flat=True).first(),
    )


def _earlier_after_change(assignment: Assignment, undoing: bool) -> list[dict[str, Any]]:
    assignment.refresh_from_db(fields=["earlier"])
    if undoing:
        return assignment.earlier[:-1]
    return [*assignment.earlier, own_answer(assignment).model_dump() | {"hard_reason": assignment.hard_reason}]


def _mark_hard(assignment: Assignment, reason: str | None) -> None:
    if reason is not None:
        if len(reason) > MAX_HARD_REASON_LENGTH:
            raise BadInput(f"The reason why an item is hard is limited to {MAX_HARD_REASON_LENGTH} characters.")
        assignment.hard_reason = reason.strip()


def _finish(assignment: Assignment, state: ItemState, end: str, seconds: float | None) -> None:
    if assignment.state != end:
        assignment.state, assignment.finished_at = end, timezone.now()
        if end == Assignment.State.DONE and assignment.seconds is None:
            since_taken = (assignment.finished_at - assignment.taken_at).total_seconds()
            assignment.seconds = since_taken if seconds is None else seconds
    assignment.save(update_fields=["state", "finished_at", "seconds", "revision", "hard_reason"])
    state.end_claim(assignment.pk)
