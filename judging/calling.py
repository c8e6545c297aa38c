"""Makes the calls for one item: the only layer that retries, under a hard timeout, with a record of each try."""

import hashlib
import json
import math
import random
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any

from django.conf import settings

from annotations.models import Item
from judging import prices, redaction
from judging.conversation import Prompt, Reply
from judging.judge_spec import ModelSpec
from judging.models import Call, JudgeVersion
from judging.outcomes import ProviderFault, Unanswerable
from judging.pictures import Encoded
from judging.replies import storable

if TYPE_CHECKING:
    from judging.providers.model import ModelProvider

LONGEST_PAUSE = 32  # times the first pause


@dataclass
class Caller:
    version: JudgeVersion
    item: Item | None
    deadline: float  # on the monotonic clock
    before_call: Callable[[str], object] | None = None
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
        provider: "ModelProvider",
        spec: ModelSpec,
        prompt: Prompt,
        purpose: str = Call.Purpose.VERDICT,
        deadline: float = math.inf,
    ) -> Reply:
        """One reply. Raises `Unanswerable` where the provider turns down this item, and else `ProviderFault`."""
        body = provider.body(spec, prompt)
        request = as_recorded(body)
        request_hash = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        for earlier in self._unused:
            if earlier.request_hash == request_hash and earlier not in self.resumed:
                self.resumed.append(earlier)
                self.last = earlier
                return provider.read(earlier.reply)

        price = prices.price_of(spec.model, provider.endpoint(spec))
        deadline = min(deadline, self.deadline)
        for tries in count(1):
            call = Call(version=self.version, member=self.member, judgement=self.judgement, purpose=purpose)
            call.item = self.item if self.item and self.item.pk else None
            call.request, call.request_hash, call.cost = request, request_hash, 0.0
            try:
                reply = self._try(provider, spec, body, call, deadline)
            except ProviderFault as fault:
                if not call.error:  # it came from the caller's own hook
                    raise
                self._pause(fault, tries, deadline)
                continue
            call.cost = price.cost(reply.usage, call.batched) if price and reply.usage else None
            for name, tokens in asdict(reply.usage).items() if reply.usage else ():
                setattr(call, name, tokens)
            call.reported_model = storable(reply.model)[:200]
            return reply
        raise AssertionError

    @cached_property
    def _unused(self) -> list[Call]:
        if self.item is None or self.item.pk is None:
            return []
        return [call for call in Call.objects.filter(item=self.item, unused=True) if call.version_id == self.version.pk]

    def _try(
        self, provider: "ModelProvider", spec: ModelSpec, body: dict[str, Any], call: Call, deadline: float
    ) -> Reply:
        raw = None
        if self.batched and call.purpose == Call.Purpose.VERDICT:
            raw, *self.batched = self.batched
        call.batched = raw is not None
        if not call.batched:
            client = provider.client(spec)
            if self.before_call:
                self.before_call(provider.endpoint(spec))
        started = time.monotonic()
        seconds = min(deadline - started, settings.CALL_SECONDS)
        if seconds <= 0 and not call.batched:
            raise ProviderFault("The time allowed for this item ran out.", "timeout")
        self.calls.append(call)
        self.last = call
        hide_keys = redaction.key_hider()
        try:
            if not call.batched:
                raw = within(seconds, lambda: provider.send(client, body, seconds))
            raw = rewrite(raw, hide_keys)
            call.reply = rewrite(raw, lambda text: storable(spec.redactor(text)))
            reply = provider.read(raw)
            if call.item and call.reply == raw:  # a masked reply is not what the model said
                self.resumable.append(call)
            return reply
        except ProviderFault as fault:
            call.error = fault.message = storable(spec.redactor(hide_keys(fault.message)))[:2000]
            fault.args = (fault.message,)
            raise fault from None  # the SDK's own error may quote the key
        except Unanswerable as error:
            call.error = storable(spec.redactor(hide_keys(str(error))))[:2000]
            error.args = (call.error,)
            raise
        finally:
            call.seconds = None if call.batched else time.monotonic() - started

    def _pause(self, fault: ProviderFault, tries: int, deadline: float) -> None:
        """Wait before the next try, or raise the fault where there will be none."""
        pause = settings.BACKOFF_SECONDS * min(2 ** (tries - 1), LONGEST_PAUSE) * random.uniform(0.5, 1)
        if fault.retry_after is not None:
            pause = max(pause, fault.retry_after * random.uniform(1, 1.1))
        if fault.permanent or tries >= settings.TRIES or time.monotonic() + pause >= deadline:
            raise fault
        if self.on_wait:
            self.on_wait(fault.message, pause)
        time.sleep(pause)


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


def as_recorded(body: dict[str, Any]) -> dict[str, Any]:
    """A request with each image as its hash."""
    return rewrite(body, lambda text: text.stand_in if isinstance(text, Encoded) else storable(text))


def rewrite(data: Any, change: Callable[[str], str]) -> Any:
    """JSON data with each text changed, and without the numbers that JSON cannot hold."""
    if isinstance(data, str):
        return change(data)
    if isinstance(data, dict):
        return {storable(key): rewrite(value, change) for key, value in data.items()}
    if isinstance(data, list):
        return [rewrite(value, change) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
