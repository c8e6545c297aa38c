"""Answers from the labelling desk. Every answer is stored; the rules here decide whether it counts."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from annotations import access, datasets, standing, upkeep
from annotations.errors import BadInput
from annotations.models import Assignment, Definition, Label, Role, User
from annotations.standing import Answer, Standing

MAX_NOTE_LENGTH = 10_000

# Each outcome, from the one that most needs telling to the least.
MESSAGES = {
    "stale": "You gave a newer answer to this item in another tab. That one stands; this one is kept but not counted.",
    "frozen": "This item's labels were frozen for the gate. Your answer is kept but not counted.",
    "seen": "You have seen other answers on this item, so this one is not blind. It is kept but not counted.",
    "adjudicated": "This item has gone to adjudication. Your change is kept but not counted.",
    "aside": "A lead has set your labels on this dataset aside. Your answer is kept but not counted.",
    "spare": "This item's slots went to others before your answer came. It is kept, and counts only if one comes free.",
    "revised": "Your answer was changed.",
    "saved": "Your answer was saved.",
    "unchanged": "This answer was already saved.",
}


@dataclass(frozen=True)
class Receipt:
    outcome: str
    revision: int

    @property
    def message(self) -> str:
        return MESSAGES[self.outcome]


def submit(
    person: User,
    assignment: Assignment,
    values: Mapping[str, Any],
    *,
    cannot_judge: Collection[str] = (),
    note: str = "",
    revision: int | None = None,
    hard_reason: str | None = None,
    seconds: float | None = None,
) -> Receipt:
    """Store an answer or a change to it. `revision` is the assignment's revision as the sender last saw it."""
    dataset = assignment.dataset
    access.check_change(person, dataset, Role.ANNOTATOR)
    levels = _read(assignment, values, cannot_judge)
    if len(note) > MAX_NOTE_LENGTH:
        raise BadInput(f"A note is limited to {MAX_NOTE_LENGTH:,} characters.")
    with upkeep.changing(dataset):
        assignment.state, assignment.revision = Assignment.objects.values_list("state", "revision").get(
            pk=assignment.pk
        )
        state = standing.load(dataset, [assignment.item_id])[assignment.item_id]
        if revision is not None and revision < assignment.revision:
            return _from_the_past(assignment, state, levels, note, revision)
        aside = dataset.set_aside.filter(person=person).exists()
        outcomes = {_store(assignment, state, d, level, note, aside) for d, level in levels.items()}
        outcome = next(name for name in MESSAGES if name in outcomes)
        _finish(assignment, changed=outcome != "unchanged", hard_reason=hard_reason, seconds=seconds)
        state.claims = [claim for claim in state.claims if claim.pk != assignment.pk]
        upkeep.save([state])
        datasets.settle(dataset)
    return Receipt(outcome, assignment.revision)


def _read(
    assignment: Assignment, values: Mapping[str, Any], cannot_judge: Collection[str]
) -> dict[Definition, int | None]:
    version = assignment.rubric_version
    given: dict[Definition, int | None] = {}
    for key, value in values.items():
        definition = version.criterion(key).definition
        if value is not None:
            given[definition] = definition.level(value)
    given |= {version.criterion(key).definition: None for key in cannot_judge}
    asked = [
        criterion.definition for criterion in version.criteria if criterion.definition_id in assignment.definitions
    ]
    if missing := [definition.key for definition in asked if definition not in given]:
        raise BadInput(f"Give a value for {', '.join(missing)}, or say that it cannot be judged.")
    return {definition: given[definition] for definition in asked}


def _from_the_past(
    assignment: Assignment, state: Standing, levels: dict[Definition, int | None], note: str, revision: int
) -> Receipt:
    """A request that was sent twice, or an answer from a tab that missed a newer one."""
    rows = assignment.labels.filter(revision__gt=revision).exclude(status=Label.Status.KEPT)
    counted = set(rows.values_list("definition", "level", "note"))
    counted |= {(a.definition, a.level, a.note) for a in state.answers if a.assignment == assignment.pk}
    if all((definition.pk, level, note) in counted for definition, level in levels.items()):
        return Receipt("unchanged", assignment.revision)
    for definition, level in levels.items():
        _keep(assignment, definition, level, note)
    return Receipt("stale", assignment.revision)


def _store(
    assignment: Assignment, state: Standing, definition: Definition, level: int | None, note: str, aside: bool
) -> str:
    earlier = state.answer(assignment.person_id, definition.pk)
    if earlier and (earlier.level, earlier.note) == (level, note):
        return "spare" if earlier.status == Label.Status.SPARE else "unchanged"
    if bar := _bar(assignment, state, definition, earlier):
        _keep(assignment, definition, level, note)
        return bar
    if earlier:
        Label.objects.filter(pk=earlier.pk).update(status=Label.Status.REVISED, slot=None)
        state.answers.remove(earlier)
        status, slot = earlier.status, earlier.slot
    elif aside:
        status, slot = Label.Status.ASIDE, None
    elif _has_room(assignment, state, definition.pk):
        status, slot = Label.Status.VOTE, state.free_slot(definition.pk)
    else:
        status, slot = Label.Status.SPARE, None
    label = assignment.labels.create(
        **_fields(assignment, definition, level, note), status=status, slot=slot, revision=assignment.revision + 1
    )
    state.answers.append(Answer(label.pk, definition.pk, label.person_id, assignment.pk, level, note, status, slot))
    if status != Label.Status.VOTE:
        return str(status)
    return "revised" if earlier else "saved"


def _bar(assignment: Assignment, state: Standing, definition: Definition, earlier: Answer | None) -> str | None:
    """Why an answer can never count, if so."""
    if earlier and earlier.assignment != assignment.pk:
        return "stale"
    if state.is_closed(definition.pk):
        return "frozen"
    if state.has_seen(assignment.person_id, definition):
        return "seen"
    return "adjudicated" if earlier and definition.pk in state.rulings else None


def _has_room(assignment: Assignment, state: Standing, definition: int) -> bool:
    """A holder needs only an unfilled slot. Someone whose lease has gone must also leave others their places."""
    taken = len(state.votes(definition))
    if assignment.state != Assignment.State.HELD:
        taken += sum(claim.expires_at > timezone.now() for claim in state.holders(definition))
    return taken < state.dataset.overlap


def _fields(assignment: Assignment, definition: Definition, level: int | None, note: str) -> dict[str, Any]:
    who = {"item_id": assignment.item_id, "person_id": assignment.person_id}
    return who | {"definition": definition, "level": level, "note": note}


def _keep(assignment: Assignment, definition: Definition, level: int | None, note: str) -> None:
    fields = _fields(assignment, definition, level, note) | {"status": Label.Status.KEPT}
    if not assignment.labels.filter(**fields).exists():
        assignment.labels.create(**fields, revision=assignment.revision + 1)


def _finish(assignment: Assignment, *, changed: bool, hard_reason: str | None, seconds: float | None) -> None:
    fields: dict[str, Any] = {} if hard_reason is None else {"hard_reason": hard_reason}
    if assignment.state != Assignment.State.DONE:
        now = timezone.now()
        spent = (now - assignment.taken_at).total_seconds() if seconds is None else seconds
        fields |= {"state": Assignment.State.DONE, "finished_at": now, "seconds": spent}
    if changed:
        fields["revision"] = assignment.revision + 1
    Assignment.objects.filter(pk=assignment.pk).update(**fields)
    for name, value in fields.items():
        setattr(assignment, name, value)
