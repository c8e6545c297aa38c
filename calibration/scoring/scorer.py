"""Puts one item to the live judge, through the harness that calibrated it, and stores what came of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annotations.core.errors import CalibrantError
from annotations.models import Item
from calibration.live_judge import Live
from calibration.models.scoring import CONTENT_FIELDS, ScoredItem, ScoredVerdict
from calibration.scoring import admission
from calibration.scoring.audits import sampling
from judging import harness
from judging.capacity.places import Ticket
from judging.checks import ocr
from judging.models import Call
from judging.outcomes import Judgement, ProviderFault, counted_cost, estimated_cost, total_cost

_RESULT = (
    *("pending", "lease_until", "fault", "fault_message", "seconds", "reported_model", "content"),
    *("cost", "estimated", "audit_chance", "audit_capped"),
)


@dataclass
class Outcome:
    scored: ScoredItem
    calls: list[Call] = field(default_factory=list)
    verdicts: list[ScoredVerdict] = field(default_factory=list)
    fault: ProviderFault | None = None


def content(item: Item) -> dict[str, Any]:
    return {name: getattr(item, name) for name in CONTENT_FIELDS}


def row_for(item: Item, live: Live, **fields: Any) -> ScoredItem:
    """Unsaved, and still to be scored."""
    named = {"key": item.key, "picture": item.picture, "images": item.images, "content": content(item)}
    return ScoredItem(dataset=live.dataset, version=live.version, pending=True, **named, **fields)


def judge(
    live: Live, scored: ScoredItem, seconds: float, ticket: Ticket, on_wait: Callable[[str, float], None] | None = None
) -> Outcome:
    """The caller holds the row's lease. It ends with verdicts for every criterion, or with a fault and none."""
    item, began, outcome = scored.as_item(), time.monotonic(), Outcome(scored)
    try:
        ocr.fill(live.dataset, item, seconds)
        left = max(began + seconds - time.monotonic(), 1e-6)
        judgement = harness.judge(live.version, item, seconds=left, ticket=ticket, on_wait=on_wait, calls=outcome.calls)
        scored.reported_model = judgement.reported_model
        outcome.verdicts = _read(live, item, judgement)
    except CalibrantError as error:
        outcome.fault = error if isinstance(error, ProviderFault) else ProviderFault(error.message, "setup")
    scored.seconds, scored.content = time.monotonic() - began, content(item)
    return outcome


def _read(live: Live, item: Item, judgement: Judgement) -> list[ScoredVerdict]:
    verdicts = []
    for criterion, answer in zip(live.version.rubric_version.criteria, judgement.answers, strict=True):
        if answer.level is None:
            raise ProviderFault(f"{criterion.key}: {answer.explanation}", answer.failure)
        said = {"explanation": answer.explanation, "member": answer.member}
        verdicts.append(ScoredVerdict(**live.marks(criterion, item, answer.level), **said))
    return verdicts


def store(outcome: Outcome) -> None:
    """Call it under `admission.lock_name`."""
    scored, calls = outcome.scored, outcome.calls
    scored.cost, scored.pending, scored.lease_until = total_cost(calls), False, None
    if outcome.fault:
        scored.fault, scored.fault_message = outcome.fault.kind, outcome.fault.message
    scored.estimated = estimated_cost(calls)
    sampling.give_chance(scored)
    for verdict in outcome.verdicts:
        verdict.scored = scored
    harness.save_calls(calls, scored.dataset)
    link = ScoredItem.calls.through
    link.objects.bulk_create(link(scoreditem=scored, call=call) for call in calls)
    # A worker that was given up for dead may come second. Its calls are paid for, but the first result stands.
    row = ScoredItem.everything.filter(pk=scored.pk, pending=True)
    first = row.update(**{name: getattr(scored, name) for name in _RESULT})
    admission.add_spending(scored.dataset, counted_cost(calls), first * scored.production)
    if first:
        ScoredVerdict.objects.bulk_create(outcome.verdicts)
        sampling.draw(scored)
