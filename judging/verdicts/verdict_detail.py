"""One verdict with all that led to it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from annotations import access
from annotations.core.errors import NotFound
from annotations.labelling import blindness
from annotations.models import Actor, Criterion, Gold, Item, Role
from judging.llm import examples
from judging.models import Call, Verdict

# A verdict's raw score, in any reply of the API.
RawScore = Annotated[
    float | None,
    Field(description="On the judge's own scale. Left out where it gave none.", exclude_if=lambda raw: raw is None),
]


@dataclass
class Row:
    criterion: Criterion
    verdict: Verdict
    gold: Gold | None


@dataclass
class Record:
    verdict: Verdict
    item: Item
    rows: list[Row]  # every criterion that the same version judged in the same trial
    calls: list[Call]


def reveal(actor: Actor, pk: int) -> Record:
    """Whoever is shown it is no longer offered the item. A sealed verdict is answered as if it did not exist."""
    access.require(actor, Role.ENGINEER)
    verdict = Verdict.objects.select_related("version__judge", "version__rubric_version__rubric").filter(pk=pk).first()
    try:
        item = access.get_item(actor, verdict.item_id if verdict else 0)
    except NotFound:
        raise NotFound("There is no such verdict outside the sealed split.") from None
    assert verdict
    siblings = item.verdicts.filter(version=verdict.version, trial=verdict.trial)
    found = {one.definition_id: one for one in siblings.select_related("definition", "member__judge", "call")}
    made = Call.objects.filter(judgement__in={one.call.judgement for one in found.values() if one.call})
    calls = list(made.select_related("member__judge", "version__judge").order_by("created_at", "pk"))
    for version in {call.member or call.version for call in calls}:
        examples.reveal(actor, version)
    blindness.record(actor, item.dataset, [item.pk], verdicts=True)
    gold = {one.definition_id: one for one in item.gold.all()}
    rows = [
        Row(criterion, found[criterion.definition_id], gold.get(criterion.definition_id))
        for criterion in verdict.version.rubric_version.criteria
        if criterion.definition_id in found
    ]
    return Record(verdict, item, rows, calls)
