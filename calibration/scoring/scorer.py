"""Puts one item to the live judge, through the harness that calibrated it, and stores what came of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annotations.errors import CalibrantError
from annotations.locking import writing
from annotations.models import Item
from calibration import audits
from calibration.live_judge import Live
from calibration.models.scoring import CONTENT_FIELDS, ScoredItem, ScoredVerdict
from calibration.scoring import admission
from judging import harness, leases, limits, ocr
from judging.models import Call
from judging.outcomes import Judgement, ProviderFault, total_cost


@dataclass
class Outcome:
    verdicts: list[ScoredVerdict] = field(default_factory=list)
    fault: ProviderFault | None = None


def content(item: Item) -> dict[str, Any]:
    return {name: getattr(item, name) for name in CONTENT_FIELDS}


def row_for(item: Item, live: Live, **fields: Any) -> ScoredItem:
    """Unsaved, and still to be scored."""
    named = {"key": item.key, "picture": item.picture, "images": item.images, "content": content(item)}
    return ScoredItem(dataset=live.dataset, version=live.version, pending=True, **named, **fields)


def score(
    live: Live, scored: ScoredItem, seconds: float, on_wait: Callable[[str, float], None] | None = None
) -> Outcome:
    """The caller has leased the row. It ends with verdicts for every criterion, or with a fault and none."""
    item, began, outcome = scored.as_item(), time.monotonic(), Outcome()
    deadline = began + seconds
    calls: list[Call] = []

    def before_call(endpoint: str) -> None:
        patience = (deadline - time.monotonic()) / 2
        wait = limits.turn_with(endpoint, patience)
        if wait > max(patience, 0):
            raise ProviderFault("The server's limit on requests a minute to this provider is used up.", "busy", wait)
        leases.release_connection()
        time.sleep(wait)

    with leases.holding(ScoredItem, [scored.pk]):
        try:
            ocr.fill(live.dataset, item, seconds)
            left = max(deadline - time.monotonic(), 1e-6)
            judgement = harness.judge(
                live.version, item, seconds=left, before_call=before_call, on_wait=on_wait, calls=calls
            )
            scored.reported_model = judgement.reported_model
            outcome = _read(live, item, judgement)
        except CalibrantError as error:
            outcome.fault = error if isinstance(error, ProviderFault) else ProviderFault(error.message, "setup")
        scored.seconds, scored.content = time.monotonic() - began, content(item)
        _store(scored, outcome, calls)
    return outcome


def _read(live: Live, item: Item, judgement: Judgement) -> Outcome:
    verdicts = []
    for criterion, answer in zip(live.version.rubric_version.criteria, judgement.answers, strict=True):
        if answer.level is None:
            return Outcome(fault=ProviderFault(f"{criterion.key}: {answer.explanation}", answer.failure))
        said = {"explanation": answer.explanation, "member": answer.member}
        verdicts.append(ScoredVerdict(**live.marks(criterion, item, answer.level), **said))
    return Outcome(verdicts)


def _store(scored: ScoredItem, outcome: Outcome, calls: list[Call]) -> None:
    scored.cost, scored.pending, scored.lease_until = total_cost(calls), False, None
    if outcome.fault:
        scored.fault, scored.fault_message = outcome.fault.kind, outcome.fault.message
    changed = ["cost", "pending", "lease_until", "fault", "fault_message", "seconds", "reported_model", "content"]
    for verdict in outcome.verdicts:
        verdict.scored = scored
    with writing(admission.lock_name(scored.dataset), durable=False):
        harness.save_calls(calls, scored.dataset)
        link = ScoredItem.calls.through
        link.objects.bulk_create(link(scoreditem=scored, call=call) for call in calls)
        # A worker that was given up for dead may come second. Its calls are paid for, but the first result stands.
        row = ScoredItem.everything.filter(pk=scored.pk, pending=True)
        first = row.update(**{name: getattr(scored, name) for name in changed})
        admission.add_spending(scored.dataset, sum(call.cost or 0.0 for call in calls), first * scored.production)
        if first:
            ScoredVerdict.objects.bulk_create(outcome.verdicts)
            audits.consider(scored)
