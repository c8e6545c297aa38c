"""Makes the calls for one item: the only layer that waits its turn and retries, with a record of each try."""

import hashlib
import json
import math
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, Protocol, TypeVar

from django.conf import settings
from django.db.models import QuerySet

from annotations.core.locking import writing
from annotations.core.prepared import prepared
from annotations.models import Item
from judging.calls import redaction
from judging.calls.prices import Price
from judging.calls.recording import as_recorded, rewrite, storable
from judging.calls.usage import Usage
from judging.capacity import leases, limits
from judging.capacity.places import Ticket
from judging.models import Call, JudgeVersion
from judging.outcomes import ProviderFault, Unanswerable

LONGEST_PAUSE = 32  # times the first pause
PATIENCE = 0.75  # the share of the time left that a request may stand in line while someone waits for it


class Billed(Protocol):
    """What a call's record needs of a reply."""

    usage: Usage | None
    model: str


Read = TypeVar("Read", bound=Billed, covariant=True)


class Transport(Protocol[Read]):
    """The way to a provider, for one request."""

    @property
    def endpoint(self) -> str:
        """The name under which calls share their limits."""

    def price(self) -> Price | None: ...

    def expected_usage(self) -> Usage:
        """What the request counts as where the provider does not say what it used."""

    def connect(self) -> Callable[[dict[str, Any], float], Any]:
        """A function that sends a body once, within that many seconds, and gives the JSON that came back."""

    def read(self, raw: Any) -> Read: ...

    def redact(self, text: str) -> str: ...


@dataclass
class Caller:
    version: JudgeVersion
    item: Item | None
    deadline: float  # on the monotonic clock
    sealed: bool = False
    ticket: Ticket | None = None  # without one, each request takes a place of its own
    before_call: Callable[[str], object] | None = None
    on_turn: Callable[[float], object] | None = None
    on_wait: Callable[[str, float], object] | None = None
    batched: Sequence[dict[str, Any] | None] = ()
    member: JudgeVersion | None = None
    calls: list[Call] = field(default_factory=list)
    resumed: list[Call] = field(default_factory=list)
    resumable: list[Call] = field(default_factory=list)
    last: Call | None = None
    judgement: uuid.UUID = field(default_factory=uuid.uuid4)

    def call(
        self,
        transport: Transport[Read],
        body: dict[str, Any],
        purpose: str = Call.Purpose.VERDICT,
        deadline: float = math.inf,
    ) -> Read:
        """One reply. Raises `Unanswerable` where the provider turns down this item, and else `ProviderFault`."""
        request = as_recorded(body)
        request_hash = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        for earlier in self._unused:
            if earlier.request_hash == request_hash and earlier not in self.resumed:
                self.resumed.append(earlier)
                self.last = earlier
                return transport.read(earlier.reply)

        price = transport.price()
        deadline = min(deadline, self.deadline)
        for tries in count(1):
            call = Call(version=self.version, member=self.member, judgement=self.judgement, purpose=purpose)
            call.item = self.item if self.item and self.item.pk else None
            call.request, call.request_hash, call.cost = request, request_hash, 0.0
            try:
                reply = self._try(transport, body, call, deadline)
            except ProviderFault as fault:
                if not call.error:  # nothing was sent
                    raise
                if price and (fault.kind == "timeout" or call.reply is not None):  # it may well have been billed
                    call.estimated = price.cost(transport.expected_usage(), call.batched)
                self._pause(fault, tries, deadline)
                continue
            _bill(call, reply, price, transport)
            return reply
        raise AssertionError

    @cached_property
    def _unused(self) -> list[Call]:
        if self.item is None or self.item.pk is None:
            return []
        return [call for call in _unused_calls(self.item.pk) if call.version_id == self.version.pk]

    def _try(self, transport: Transport[Read], body: dict[str, Any], call: Call, deadline: float) -> Read:
        if self.batched and call.purpose == Call.Purpose.VERDICT:
            raw, *self.batched = self.batched
            if raw is not None:
                call.batched = True
                return self._record(transport, call, lambda: raw)
        send = transport.connect()
        with self._turn(transport.endpoint, deadline):
            started = time.monotonic()
            seconds = min(deadline - started, settings.CALL_SECONDS)
            if seconds <= 0:
                raise ProviderFault("The time allowed for this item ran out.", "timeout")
            try:
                return self._record(transport, call, lambda: within(seconds, lambda: send(body, seconds)))
            finally:
                call.seconds = time.monotonic() - started

    @contextmanager
    def _turn(self, endpoint: str, deadline: float) -> Iterator[None]:
        """Hold a place on the endpoint, and wait until its rate limit lets one more request go."""
        with nullcontext(self.ticket) if self.ticket else Ticket() as ticket:

            def patience() -> float:
                return math.inf if ticket.is_workers else max(deadline - time.monotonic(), 0) * PATIENCE

            if not self.ticket:
                with writing(durable=False):
                    ticket.join([endpoint])
            if not ticket.wait(patience()):
                raise ProviderFault("The server's limit on items at once with this provider is used up.", "busy", 1)
            longest = patience()
            if (pause := limits.turn_with(endpoint, longest)) > longest:
                used_up = "The server's limit on requests a minute to this provider is used up."
                raise ProviderFault(used_up, "busy", pause)
            if pause:
                if self.on_turn:
                    self.on_turn(pause)
                _sleep(pause)
            if self.before_call:
                self.before_call(endpoint)
            leases.release_connection()
            yield

    def _record(self, transport: Transport[Read], call: Call, fetch: Callable[[], Any]) -> Read:
        self.calls.append(call)
        self.last = call
        hide_keys = redaction.key_hider()
        try:
            raw = rewrite(fetch(), hide_keys)
            call.reply = rewrite(raw, lambda text: storable(transport.redact(text)))
            reply = transport.read(raw)
            if call.item and call.reply == raw:  # a masked reply is not what the model said
                self.resumable.append(call)
            return reply
        except ProviderFault as fault:
            call.error = fault.message = storable(transport.redact(hide_keys(fault.message)))[:2000]
            fault.args, fault.may_quote = (fault.message,), True
            raise fault from None  # the SDK's own error may quote the key
        except Unanswerable as error:
            call.error = storable(transport.redact(hide_keys(str(error))))[:2000]
            error.args = (call.error,)
            raise

    def _pause(self, fault: ProviderFault, tries: int, deadline: float) -> None:
        """Wait before the next try, or raise the fault where there will be none."""
        pause = settings.BACKOFF_SECONDS * min(2 ** (tries - 1), LONGEST_PAUSE) * random.uniform(0.5, 1)
        if fault.retry_after is not None:
            pause = max(pause, fault.retry_after * random.uniform(1, 1.1))
        if fault.permanent or tries >= settings.TRIES or time.monotonic() + pause >= deadline:
            raise fault
        if self.on_wait:
            self.on_wait(fault.told(sealed=self.sealed), pause)
        _sleep(pause)


@prepared
def _unused_calls(item: int) -> QuerySet:
    return Call.objects.filter(item=item, unused=True)


def _bill(call: Call, reply: Billed, price: Price | None, transport: Transport[Billed]) -> None:
    """No request has an empty prompt, so a count of nothing says as little as no count."""
    call.reported_model = storable(reply.model)[:200]
    for name, tokens in asdict(reply.usage).items() if reply.usage else ():
        setattr(call, name, tokens)
    if price is None:
        call.cost = None
    elif reply.usage and reply.usage.prompt_tokens:
        call.cost = price.cost(reply.usage, call.batched)
    else:
        call.estimated = price.cost(transport.expected_usage(), call.batched)
        call.cost = None if call.estimated else 0.0


def _sleep(seconds: float) -> None:
    leases.release_connection()
    time.sleep(seconds)


def within(seconds: float, work: Callable[[], Any]) -> Any:
    """An HTTP timeout bounds each read, so a server that trickles its reply would outlast it. This bounds the whole."""
    result: Future[Any] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([result], seconds).done:
        raise ProviderFault(f"The provider did not answer within {seconds:.3g} seconds.", "timeout")
    return result.result()
