"""The one way from an item to its verdicts, for runs, the gate and production alike."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.conf import settings

from annotations.core.errors import Refused
from annotations.models import Dataset, Item, item_fields
from judging import probes, providers
from judging.calls.caller import Caller
from judging.calls.recording import rewrite, storable
from judging.capacity.places import Ticket
from judging.llm import image_input, repair, replies
from judging.llm.conversation import Part, Prompt, Turn
from judging.models import MAIN_TRIAL, Call, JudgeVersion, Run, Verdict
from judging.outcomes import Answer, Judgement, ProviderFault, Unanswerable
from judging.providers.base.model import ModelProvider

_REPLACED = [
    *("level", "raw_score", "held_out", "by_order", "explanation", "failure"),
    *("input_hash", "stale", "member", "call", "created_at"),
]


def judge(
    version: JudgeVersion,
    item: Item,
    *,
    trial: str = MAIN_TRIAL,
    probe: str = "",
    seconds: float | None = None,
    sealed: bool = False,
    ticket: Ticket | None = None,
    before_call: Callable[[str], object] | None = None,
    on_turn: Callable[[float], object] | None = None,
    on_wait: Callable[[str, float], object] | None = None,
    on_doubt: Callable[[Call], object] | None = None,
    batched: Sequence[dict[str, Any] | None] = (),
    calls: list[Call] | None = None,
    any_revision: bool = False,
) -> Judgement:
    """Judge a saved or unsaved item within `seconds`, storing no result. Raises `ProviderFault`.

    Every request keeps to its endpoint's limits. `ticket` is a place on each of `endpoints(version)`, if one is held.
    `before_call(endpoint)` runs before each request, retries included, `on_turn(seconds)` before a wait for the rate
    limit, and `on_wait(message, seconds)` before each back-off, with a message that is fit to show if `sealed`.
    Each may raise to stop, and `calls`, if given, then holds those made so far. `batched` holds the replies to
    `batch_requests` in their order, with None for one to ask again. Repairs are asked directly.
    `on_doubt(call)` runs before the extra requests that test whether the server cut that call's prompt.
    A reply that states another revision than the version's is a fault, unless `any_revision` is set.
    """
    provider = providers.of(version)
    deadline = time.monotonic() + (seconds or settings.ITEM_SECONDS)
    caller = Caller(version, item, deadline, sealed, ticket, before_call, on_turn, on_wait, batched, on_doubt)
    caller.any_revision, caller.trial = any_revision, trial
    caller.calls = [] if calls is None else calls
    with _keeping_calls(caller):
        answers = provider.judge(version, probes.alter(item, probe, version.rubric_version), caller)
    hashed = input_hash(version, item)
    return Judgement(answers, caller.calls, hashed, caller.resumed, caller.other_revision, caller.by_member)


@contextmanager
def _keeping_calls(caller: Caller) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, ProviderFault):
            error.calls = caller.calls
        for call in caller.resumable:
            call.unused = True
        raise


def save_calls(calls: Sequence[Call], dataset: Dataset | None, run: Run | None = None) -> None:
    """Call it inside `writing`, for the calls of a fault too."""
    for call in calls:
        call.dataset, call.run = dataset, run
    Call.objects.bulk_create(calls)


def save_judging(judgement: Judgement, dataset: Dataset | None, run: Run | None = None) -> None:
    """Store the calls behind a judgement, and join to them those that it resumed. Call it inside `writing`."""
    save_calls(judgement.calls, dataset, run)
    if judgement.resumed:
        joined = (judgement.calls or judgement.resumed)[0].judgement
        Call.objects.filter(pk__in=[call.pk for call in judgement.resumed]).update(unused=False, judgement=joined)


def save(
    judgement: Judgement, version: JudgeVersion, item: Item, *, trial: str = MAIN_TRIAL, run: Run | None = None
) -> list[Verdict]:
    """Store the calls, and the verdicts in place of any that the item has in that trial. Call it inside `writing`."""
    save_judging(judgement, item.dataset, run)
    for member, answers in judgement.by_member.items() if trial == MAIN_TRIAL else ():
        _save_answers(answers, member, item, trial, input_hash(member, item))
    return _save_answers(judgement.answers, version, item, trial, judgement.input_hash)


def _save_answers(answers: list[Answer], version: JudgeVersion, item: Item, trial: str, hashed: str) -> list[Verdict]:
    verdicts = [Verdict(version=version, item=item, trial=trial, input_hash=hashed, **vars(one)) for one in answers]
    return Verdict.objects.bulk_create(
        verdicts,
        update_conflicts=True,
        unique_fields=["version", "trial", "definition", "item"],
        update_fields=_REPLACED,
    )


def reads(version: JudgeVersion) -> set[str]:
    """The fields of an item that can affect this version's verdict. A recorded judge reads none."""
    return set() if version.is_recorded else providers.of(version).reads(version)


def input_hash(version: JudgeVersion, item: Item) -> str:
    read = item_fields.for_hashing({name: getattr(item, name) for name in reads(version)})
    return hashlib.sha256(json.dumps(read, sort_keys=True).encode()).hexdigest()


def check_ready(version: JudgeVersion) -> None:
    """Raise `ProviderFault` where a key or an extra is missing. It loads the SDK, which takes seconds."""
    providers.of(version).check_ready(version)


def endpoints(version: JudgeVersion) -> list[str]:
    """The names under which the version's calls share their limits, each member's included."""
    return [] if version.is_recorded else providers.of(version).endpoints(version)


def endpoint(version: JudgeVersion) -> str:
    """The first of them; empty where the version makes no calls."""
    return next(iter(endpoints(version)), "")


def can_batch(version: JudgeVersion) -> bool:
    return providers.of(version).can_batch(version)


def _model_provider(version: JudgeVersion) -> ModelProvider:
    provider = providers.with_prompt(version.provider)
    if provider is None:
        raise Refused(f"{version} has no model of its own. Choose a judge that has one.")
    return provider


def batch_requests(version: JudgeVersion, item: Item, probe: str = "") -> list[dict[str, Any]]:
    """The body of each request that judging the item starts with."""
    provider = _model_provider(version)
    spec, altered = provider.spec(version), probes.alter(item, probe, version.rubric_version)
    return [provider.body(spec, prompt) for _, prompt in provider.prompts(version, spec, altered)]


def batch_client(version: JudgeVersion) -> Any:
    """The SDK's client, which does not retry. `faults.fault_of` reads its errors."""
    provider = _model_provider(version)
    return provider.client(provider.spec(version))


class UnusableReply(ProviderFault):
    """The model answered a question, but not in the form that was asked for."""


def ask(
    version: JudgeVersion,
    system: str,
    sections: Sequence[tuple[Sequence[str], str]],
    schema: dict[str, Any],
    *,
    max_tokens: int | None = None,
    ticket: Ticket | None = None,
    before_call: Callable[[str], object] | None = None,
    calls: list[Call] | None = None,
) -> tuple[dict[str, Any], list[Call]]:
    """Put a question of your own to a version's model, with its redaction, retries, repair and price.

    Each section is the names of stored images, then text. Gives the reply, which has every property that the schema
    requires, and the unsaved calls. A reply that cannot be used is an `UnusableReply`. The rest is as for `judge`.
    """
    provider = _model_provider(version)
    spec = provider.spec(version)
    limits = provider.limits(spec, sum(len(names) for names, _ in sections))
    parts: list[Part] = []
    for names, text in sections:
        parts += [*(image_input.prepare(name, limits) for name in names), spec.redactor(text)]
    system = f"{system}\n\nAnswer with one JSON object that fits this schema, and nothing else:\n{json.dumps(schema)}"
    prompt = Prompt(system, [Turn("user", parts)], schema, max_tokens=max_tokens)
    caller = Caller(version, None, time.monotonic() + settings.ITEM_SECONDS, ticket=ticket, before_call=before_call)
    caller.calls = [] if calls is None else calls
    send = partial(provider.call, caller, spec)

    def read(text: str) -> dict[str, Any]:
        found = replies.read_object(text)
        if missing := [name for name in schema["required"] if name not in found]:
            raise ValueError(f"it lacks {', '.join(missing)}")
        return rewrite(found, lambda text: storable(spec.redactor(text)))

    with _keeping_calls(caller):
        try:
            text = repair.finished_text(send, prompt, Call.Purpose.QUESTION)
            try:
                return read(text), caller.calls
            except ValueError as error:
                return read(repair.repaired_text(send, prompt, text, [str(error)])), caller.calls
        except (Unanswerable, ValueError) as error:
            raise UnusableReply(f"The model's reply could not be used: {error}", "rejected") from error
