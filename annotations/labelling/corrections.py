"""People's corrections to the fields of JSON outputs."""

from collections.abc import Iterable

from annotations.core import json_fields
from annotations.labelling import derived_state
from annotations.labelling.item_state import Check, ItemState
from annotations.models import Dataset, Split, User
from annotations.models.corrections import CorrectedOutput, Correction


def agreed_outputs(dataset: Dataset, item_ids: Iterable[int]) -> dict[int, str]:
    """The corrected output, as JSON text, of each unsealed item whose fields are agreed or adjudicated."""
    rows = CorrectedOutput.objects.filter(item__dataset=dataset).exclude(state=CorrectedOutput.State.DISPUTED)
    rows = rows.exclude(item__split__kind=Split.Kind.SEALED)
    return {
        item: json_fields.corrected(output, changes)
        for chunk in derived_state.chunks(item_ids)
        for item, output, changes in rows.filter(item__in=chunk).values_list("item", "item__output", "changes")
    }


def propose(state: ItemState, person: User, changes: dict[str, str], bar: str | None) -> str:
    """Store a labeller's corrections. Gives the reason if they do not count, which is `bar` where there is one."""
    if Check(person.pk, Correction.Status.PROPOSAL, changes) in state.checks:
        return "unchanged"
    if bar := bar or ("adjudicated" if state.field_ruling() else None):
        if not any((check.person, check.changes) == (person.pk, changes) for check in state.checks):
            Correction.objects.create(item_id=state.item, person=person, status=Correction.Status.KEPT, changes=changes)
        return bar
    withdraw(state, person)
    _add(state, Check(person.pk, Correction.Status.PROPOSAL, changes))
    return "unchanged"


def withdraw(state: ItemState, person: User) -> None:
    _revise(state, person.pk, Correction.Status.PROPOSAL, Correction.Status.REVISED)


def rule(state: ItemState, person: User, changes: dict[str, str]) -> None:
    """Store an adjudicator's changes, which stand over all proposals. The caller saves the item's state."""
    ruling, earlier = Check(person.pk, Correction.Status.RULING, changes), state.field_ruling()
    if ruling != earlier:
        if earlier:
            _revise(state, earlier.person, Correction.Status.RULING, Correction.Status.REPLACED)
        _add(state, ruling)


def _add(state: ItemState, check: Check) -> None:
    Correction.objects.create(item_id=state.item, person_id=check.person, status=check.status, changes=check.changes)
    state.checks.append(check)


def _revise(state: ItemState, person: int, status: str, to: str) -> None:
    Correction.objects.filter(item=state.item, person=person, status=status).update(status=to)
    state.checks = [check._replace(status=to) if check[:2] == (person, status) else check for check in state.checks]
