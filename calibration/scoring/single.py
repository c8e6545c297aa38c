"""Scoring one item while the caller waits."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import count

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from annotations.core.locking import writing
from annotations.files.incoming import ItemSpec
from annotations.images import image_store
from annotations.models import Actor, Dataset
from calibration import live_judge
from calibration.models.scoring import ScoredItem
from calibration.scoring import admission, responses, scorer
from calibration.scoring.elsewhere import brought
from calibration.scoring.refusals import NotScored
from calibration.scoring.shadow import routing
from calibration.shadow_judge import Answering, InShadow
from judging import harness
from judging.calls.caller import within
from judging.capacity import leases, places
from judging.capacity.places import Ticket
from judging.outcomes import FAILURES, ProviderFault

RETRIES = 4  # someone is waiting, and would sooner hear of an outage than sit it out


def most_in_flight() -> int:
    """Each holds one of the server's threads, which has that many more than its pages need."""
    return settings.SCORE_IN_FLIGHT


@cache
def _places() -> threading.Semaphore:
    return threading.Semaphore(most_in_flight())


@cache
def _shadow_places() -> threading.Semaphore:
    return threading.Semaphore(places.spare_part(most_in_flight()))


@contextmanager
def place(judge: Answering) -> Iterator[None]:
    """One of the places for scoring in this process. With none free it refuses at once, so pages are never starved.

    Nor is a live judge, by those who ask the one in its shadow.
    """
    beside_live = isinstance(judge, InShadow) and live_judge.live(judge.dataset)
    with ExitStack() as held:
        for pool in [_shadow_places(), _places()] if beside_live else [_places()]:
            if not pool.acquire(blocking=False):
                raise NotScored(
                    "busy", "The server is scoring all that it can at once. Try again, or send a batch.", retry_after=1
                )
            held.callback(pool.release)
        yield


def score(
    actor: Actor,
    dataset: Dataset,
    spec: ItemSpec,
    *,
    caller: str = "",
    key: str = "",
    timeout: float | None = None,
    shadow: bool = False,
) -> responses.Score:
    """`caller` names whose rate limit it counts against. A `key` that was answered before gets that answer again."""
    longest = settings.SCORE_SECONDS
    deadline = time.monotonic() + min(timeout or longest, longest)
    admission.check(actor, dataset)
    admission.check_key(key)
    request_hash = admission.fingerprint(routing.for_hashing(brought.for_hashing(spec), shadow=shadow)) if key else ""
    if key and (earlier := _earlier_answer(_under_key(actor, dataset, key), request_hash)):
        return earlier
    live, verdicts = routing.answering(dataset, shadow=shadow), brought.of(spec)
    routing.check_brought(live, verdicts)
    with place(live), Ticket() as ticket:
        if caller:
            admission.count_request(caller)
        routing.check_spending(live)
        leases.release_connection()
        arriving = image_store.Arrivals()
        try:
            item = within(deadline - time.monotonic(), lambda: spec.to_item(arriving.keep))
        except ProviderFault as late:
            raise NotScored(late.kind, "The item's images were not fetched and read in time.") from late
        request = {"requested_by": actor.person, "idempotency_key": key, "request_hash": request_hash}
        scored = scorer.row_for(item, live, brought=verdicts, **request)
        endpoints = harness.endpoints(live.version)
        with writing(admission.lock_name(dataset), durable=False):
            if key:
                if earlier := _earlier_answer(under_key := _under_key(actor, dataset, key), request_hash):
                    return earlier
                under_key.update(idempotency_key="")
            if scored.images:
                image_store.hold()
            scored.lease_until = leases.until()
            scored.save()
            ticket.join(endpoints)
        with leases.holding(ScoredItem, [scored.pk]):
            arriving.store(hurried=True)
            outcome = scorer.judge(live, scored, deadline - time.monotonic(), ticket, _few_retries())
            with writing(admission.lock_name(dataset), durable=False):
                routing.store(live, outcome, scored.created_at)
                ticket.leave()
    if fault := outcome.fault:
        raise NotScored(fault.kind, fault.advice(), judge=str(live.version), retry_after=fault.retry_after)
    return responses.score(scored, outcome.verdicts)


def _under_key(actor: Actor, dataset: Dataset, key: str) -> QuerySet[ScoredItem]:
    keyed = ScoredItem.everything.exclude(idempotency_key="")  # the condition of the index
    return keyed.filter(dataset=dataset, requested_by=actor.person, idempotency_key=key)


def _earlier_answer(under_key: QuerySet[ScoredItem], request_hash: str) -> responses.Score | None:
    """None where the key is new, or its request met an outage or a crash and may be made again."""
    scored = under_key.select_related("version__judge").first()
    if scored is None:
        return None
    admission.check_same(scored.request_hash, request_hash)
    if scored.lease_until and scored.lease_until > timezone.now():
        raise NotScored("in_progress", "The request with this idempotency key is still being scored.", retry_after=1)
    if scored.fault in FAILURES:
        raise NotScored(scored.fault, scored.fault_message, judge=str(scored.version))
    if scored.pending or scored.fault:
        return None
    return responses.score(scored, scored.verdicts.select_related("definition"))


def _few_retries() -> Callable[[str, float], None]:
    waits = count(1)

    def on_wait(message: str, seconds: float) -> None:
        if next(waits) > RETRIES:
            raise ProviderFault(message, "outage", seconds)

    return on_wait
