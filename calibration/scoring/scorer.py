"""Scores one item in three steps: ask a judge through the harness, mark its values by the gate, and store them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from annotations.core.errors import CalibrantError
from annotations.models import Criterion, Item, item_fields
from calibration.models.scoring import ScoredItem, ScoredVerdict
from calibration.scoring import admission
from calibration.scoring.audits import sampling
from calibration.scoring.elsewhere import brought
from calibration.shadow_judge import Answering, spell_of
from judging import harness
from judging.capacity.places import Ticket
from judging.checks import ocr
from judging.models import Call, JudgeVersion
from judging.outcomes import Answer, ProviderFault, counted_cost, estimated_cost, total_cost

_RESULT = (
    *("pending", "lease_until", "fault", "fault_message", "seconds", "reported_model", "content"),
    *("cost", "estimated", "audit_chance", "audit_capped", "other_revision", "brought"),
)

OnWait = Callable[[str, float], None]


@dataclass
class Judged:
    """An answer for every criterion, or a fault and none. The calls are unsaved, and paid for either way."""

    values: list[tuple[Criterion, int | None, Answer]] = field(default_factory=list)
    fault: ProviderFault | None = None
    calls: list[Call] = field(default_factory=list)
    reported_model: str = ""
    other_revision: str = ""  # what a reply stated, where that is not what the version records
    seconds: float = 0.0


@dataclass
class Outcome:
    scored: ScoredItem
    judged: Judged
    verdicts: list[ScoredVerdict]
    sent: brought.Verdicts | None  # what the caller brought, for whichever judge

    @property
    def fault(self) -> ProviderFault | None:
        return self.judged.fault


def content(item: Item) -> dict[str, Any]:
    found = item_fields.for_hashing({name: getattr(item, name) for name in item_fields.NAMES})
    return {name: value for name, value in found.items() if name != "images" or value != item.all_images}


def row_for(item: Item, live: Answering, **fields: Any) -> ScoredItem:
    """Unsaved, and still to be scored."""
    named = {"key": item.key, "picture": item.picture, "images": item.all_images, "content": content(item)}
    return ScoredItem(
        dataset=live.dataset, version=live.version, by_shadow=spell_of(live), pending=True, **named, **fields
    )


def ask(version: JudgeVersion, item: Item, seconds: float, ticket: Ticket, on_wait: OnWait | None = None) -> Judged:
    """Put a dataset's item to any version that can run, live or not. The item gains its OCR; no result is stored."""
    began, judged = time.monotonic(), Judged()
    try:
        ocr.fill(item.dataset, item, seconds)
        left = max(began + seconds - time.monotonic(), 1e-6)
        judgement = harness.judge(
            version, item, seconds=left, ticket=ticket, on_wait=on_wait, calls=judged.calls, any_revision=True
        )
        judged.reported_model = judgement.reported_model
        judged.other_revision = judgement.other_revision.stated if judgement.other_revision else ""
        judged.values = _values(version, judgement.answers)
    except CalibrantError as error:
        judged.fault = error if isinstance(error, ProviderFault) else ProviderFault(error.message, "setup")
    judged.seconds = time.monotonic() - began
    return judged


def take(version: JudgeVersion, verdicts: brought.Verdicts) -> Judged:
    """In place of `ask`, for a judge that ran elsewhere."""
    try:
        return Judged(_values(version, brought.answers(version, verdicts)))
    except ProviderFault as fault:
        return Judged(fault=fault)


def _values(version: JudgeVersion, answers: list[Answer]) -> list[tuple[Criterion, int | None, Answer]]:
    criteria, values = {one.definition_id: one for one in version.rubric_version.criteria}, []
    for answer in answers:
        criterion = criteria[answer.definition.pk]
        if answer.failure:
            raise ProviderFault(f"{criterion.key}: {answer.explanation}", answer.failure)
        values.append((criterion, answer.level, answer))
    return values


def judge(
    live: Answering, scored: ScoredItem, seconds: float, ticket: Ticket, on_wait: OnWait | None = None
) -> Outcome:
    """The answering judge's result, ready to store. The caller holds the row's lease."""
    item, sent = scored.as_item(), scored.brought
    if not brought.are_needed(live.version):
        judged, orders = ask(live.version, item, seconds, ticket, on_wait), {}
    else:
        judged, orders = take(live.version, sent or {}), brought.orders_asked(sent or {})
    scored.other_revision, scored.brought = judged.other_revision, None
    scored.seconds, scored.reported_model, scored.content = judged.seconds, judged.reported_model, content(item)
    verdicts = [
        marked(live, one, item, level, answer, judged.other_revision, orders.get(one.key, ""))
        for one, level, answer in judged.values
    ]
    return Outcome(scored, judged, verdicts, sent)


def marked(
    live: Answering,
    criterion: Criterion,
    item: Item,
    level: int | None,
    said: Answer | ScoredVerdict,
    other_revision: str = "",
    orders: str = "",
) -> ScoredVerdict:
    """Unsaved: what the judge said, now or earlier, with what the gate's evidence allows to be said of it."""
    words = {"explanation": said.explanation, "raw_score": said.raw_score, "member": said.member}
    return ScoredVerdict(**live.marks(criterion, item, level, other_revision, orders), **words)


def store(outcome: Outcome) -> bool:
    """Call it under `admission.lock_name`. Says whether this was the item's first result."""
    scored, calls = outcome.scored, outcome.judged.calls
    scored.cost, scored.pending, scored.lease_until = total_cost(calls), False, None
    if outcome.fault:
        scored.fault, scored.fault_message = outcome.fault.kind, outcome.fault.advice()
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
    admission.add_spending(
        scored.dataset, 0.0 if scored.by_shadow_id else counted_cost(calls), first * scored.production
    )
    if first:
        ScoredVerdict.objects.bulk_create(outcome.verdicts)
        sampling.draw(scored)
    return bool(first)
