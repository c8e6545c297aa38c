"""Judging one job, and storing what came of it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import F
from django.utils import timezone

from annotations.core.errors import BadInput, explain
from annotations.datasets import items
from annotations.models import Item
from judging import harness
from judging.capacity.places import Ticket
from judging.models import Call, Job, Run, Verdict
from judging.outcomes import Judgement, ProviderFault, counted_cost, estimated_cost
from judging.runs import doubts, estimates, jobs

logger = logging.getLogger(__name__)


@dataclass
class JobResult:
    job: Job
    result: Judgement | ProviderFault
    began: datetime


class _Hooks:
    """Says why one item waits, and stops its requests once the run has stopped or they would pass its cap."""

    def __init__(self, run: Run, *, just_claimed: bool) -> None:
        self.run, self.just_claimed = run, just_claimed
        self.calls: list[Call] = []
        self.doubted: list[Call] = []  # each is sent a second time, to test for a cut prompt

    def before_call(self, endpoint: str) -> None:
        if not self.just_claimed:
            self._check_running()
            self._check_cap()
        self.just_claimed = False

    def on_turn(self, seconds: float) -> None:
        self.just_claimed = False
        if seconds > 1:
            jobs.say_waiting(self.run, "Waiting for the server's limit on requests a minute.", seconds)

    def on_wait(self, message: str, seconds: float) -> None:
        self._check_running()
        jobs.say_waiting(self.run, f"Waiting to try again. {message}", seconds + 2)

    def _check_running(self) -> None:
        if not Run.objects.filter(pk=self.run.pk, state=Run.State.RUNNING).exists():
            raise ProviderFault("The run has stopped.", "stopped")

    def _check_cap(self) -> None:
        """The cap left room for an answer, and not for time-outs, control requests and tests on the way to it."""
        asides = (Call.Purpose.CONTROL, Call.Purpose.QUESTION)
        extra = counted_cost(
            call for call in self.calls if call.error or call.purpose in asides or call in self.doubted
        )
        run = Run.objects.filter(pk=self.run.pk).first() if extra else None
        if run is None or run.cap is None:
            return
        in_flight = run.jobs.filter(state__in=Job.IN_FLIGHT).count()
        if run.spent + extra + in_flight * estimates.next_item(run) > run.cap:
            raise ProviderFault("The run has reached its cap.", "stopped")


def judge(run: Run, job: Job, batched: Sequence[dict[str, Any] | None] = (), ticket: Ticket | None = None) -> JobResult:
    hooks, began = _Hooks(run, just_claimed=not batched), timezone.now()
    job.item.dataset = run.dataset
    try:
        result: Judgement | ProviderFault = harness.judge(
            run.version,
            job.item,
            trial=run.trial,
            probe=run.probe,
            sealed=run.is_sealed,
            ticket=ticket,
            before_call=hooks.before_call,
            on_turn=hooks.on_turn,
            on_wait=hooks.on_wait,
            on_doubt=hooks.doubted.append,
            batched=batched,
            calls=hooks.calls,
        )
    except Exception as error:
        result = as_fault(error, f"Run {run.pk}", sealed=run.is_sealed)
        result.calls = hooks.calls
    return JobResult(job, result, began)


def as_fault(error: Exception, work: str, *, sealed: bool = False) -> ProviderFault:
    """Whatever goes wrong pauses the work. Its text could quote a sealed item, so then not even the log gets it."""
    if isinstance(error, ProviderFault):
        return error
    if (known := explain(error)) and not (sealed and isinstance(known, BadInput)):  # bad input is quoted
        return ProviderFault(known.full_text(), "setup")
    logger.error("%s met a %s.", work, type(error).__name__, exc_info=None if sealed else error)
    return ProviderFault(f"Calibrant met an error of its own ({type(error).__name__}). See the server's log.", "setup")


def store_results(run: Run, outcomes: Sequence[JobResult]) -> None:
    """Store calls and verdicts, and add up the cost. Call it under the run's lock; it leaves `run` up to date."""
    open_jobs = Job.objects.filter(pk__in=[outcome.job.pk for outcome in outcomes], state__in=Job.OPEN)
    # The lock on each item makes a supplement come wholly before its verdict or wholly after.
    locked = Item.including_hidden.filter(pk__in=open_jobs.values("item")).select_for_update(no_key=True)
    rows = locked.values_list("pk", *items.SUPPLEMENTS)
    present = {pk: dict(zip(items.SUPPLEMENTS, texts, strict=True)) for pk, *texts in rows}
    settled: dict[str, list[int]] = {}
    turned_down = [outcome for outcome in outcomes if doubts.failure_in(outcome.result)]
    for outcome in turned_down:
        doubts.note(run, outcome.job)
    for outcome in outcomes:
        job, result = outcome.job, outcome.result
        if (
            isinstance(result, ProviderFault)
            or job.item_id not in present
            or _outdated(run, job.item, present[job.item_id])
        ):
            harness.save_calls(result.calls, run.dataset, run)
            jobs.put_back([job])
        else:
            settled.setdefault(_save(run, job, result), []).append(job.pk)
    for state, pks in settled.items():
        Job.objects.filter(pk__in=pks).update(state=state, lease_until=None, batch=None)
    calls = [call for outcome in outcomes for call in outcome.result.calls]
    cost = {"spent": F("spent") + counted_cost(calls)}
    if estimated := estimated_cost(calls):
        cost["estimated"] = F("estimated") + estimated
    judged = sum(map(len, settled.values()))
    answered: dict[str, object] = {"answered_at": timezone.now()} if judged else {}
    if judged and not turned_down:
        answered["doubted"] = []
    Run.objects.filter(pk=run.pk).update(judged=F("judged") + judged, **cost, **answered)
    jobs.reload(run)
    for outcome in turned_down:
        doubts.weigh(run, outcome.job, outcome.result)
    for outcome in outcomes:
        if isinstance(outcome.result, ProviderFault) and should_pause(outcome.result, outcome.began, run.answered_at):
            where = "" if run.is_sealed else f" It stopped at the item {outcome.job.item.key}."
            jobs.pause(run, outcome.result.advice(sealed=run.is_sealed) + where)
    unpriced = any(call.cost is None and not call.estimated for call in calls)
    if unpriced and run.cap is not None and run.jobs.filter(state=Job.State.WAITING).exists():
        jobs.pause(run, "Its model has lost its price, so its cap cannot be held. Give it a price to go on.")


def _outdated(run: Run, item: Item, present: dict[str, str]) -> bool:
    """Whether the item has gained something that the judge reads while it was being judged."""
    gained = {field for field, text in present.items() if text != getattr(item, field)}
    return bool(gained and gained & harness.reads(run.version))


def _save(run: Run, job: Job, judgement: Judgement) -> str:
    if job.tries > 1:  # a retry asks for the failures; the values that the item had stand
        had = Verdict.objects.filter(version=run.version, trial=run.trial, item=job.item, stale=False, failure="")
        standing = set(had.values_list("definition", flat=True))
        judgement.answers = [answer for answer in judgement.answers if answer.definition.pk not in standing]
    harness.save(judgement, run.version, job.item, trial=run.trial, run=run)
    return Job.State.FAILED if judgement.failed else Job.State.ANSWERED


def should_pause(fault: ProviderFault, began: datetime, answered_at: datetime | None) -> bool:
    """It is no outage if the provider answered others meanwhile. This item then goes to the back of the queue."""
    if fault.kind == "stopped" or fault.doubts_item:
        return False
    return fault.permanent or answered_at is None or answered_at < began
