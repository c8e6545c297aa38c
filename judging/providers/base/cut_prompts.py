"""Notices a server that drops the front of a long prompt and answers all the same, as Ollama does.

No count of tokens proves that by itself, since models count text and images in their own ways. So a long prompt is
sent once more with its front taken away: a server that had kept the front must then count fewer tokens.
"""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol
from urllib.parse import urlsplit

from PIL import Image

from judging.calls.caller import Caller
from judging.judge_spec import ModelSpec
from judging.llm import image_input
from judging.llm.conversation import Part, Prompt, Reply, Turn, count_tokens
from judging.models import Call, Job, Run
from judging.outcomes import ProviderFault, Unanswerable

POLICY = "CALIBRANT_CUT_PROMPTS"  # pause, fail or ignore; with _ENDPOINT after it, for one endpoint
SMALLEST_CONTEXT = 2048  # tokens; a shorter prompt is never in doubt
IMAGE_TOKENS = 768  # what Ollama sets aside for an image, whatever its size
FRONT = 40  # characters that are taken from a text
GROWTH = 1.1  # a prompt is in doubt again when it is this much longer than one that came through whole
REMEMBERED_SECONDS = 3600  # a server may be restarted with another context

_VENDORS = (None, "api.anthropic.com", "api.openai.com")  # they refuse what is too long, as the clouds do
_CUT = "The server cut off the front of a long prompt, so the model did not see the whole item."
_SHORT = "This request only tests how tokens are counted, and there is nothing in it to judge. " * 3
_whole: dict[tuple[object, ...], tuple[float, float]] = {}  # the size that is out of doubt, and until when

Ask = Callable[[Prompt, str], Reply]


class Model(Protocol):
    """What this needs of a provider."""

    def endpoint(self, spec: Any) -> str: ...

    def environment(self, spec: Any) -> dict[str, str | None]: ...

    def after_edit(self, native: Any) -> Any: ...


def remedy(tokens: int) -> str:
    """For prompts of about that many tokens."""
    context = 2 ** math.ceil(math.log2(max(tokens * 1.5, 4 * SMALLEST_CONTEXT)))
    return (
        f"Give the server a longer context: for Ollama, restart it with OLLAMA_CONTEXT_LENGTH={context} or more. "
        "Or revise the judge so that it sends less."
    )


def guarded(model: Model, spec: ModelSpec, caller: Caller, ask: Ask, prompt: Prompt, purpose: str) -> Reply:
    """The reply to a prompt about an item. Raises `ProviderFault` where the server has cut the prompt."""
    before, reply = caller.last, ask(prompt, purpose)
    counted, size = _count(reply), _size(prompt)
    if not _in_doubt(prompt, size, counted) or not caller.item:
        return reply
    if before and (purpose == Call.Purpose.REPAIR or prompt.turns[-1].results) and _grew(prompt, before, counted):
        return reply
    call, variable = caller.last, f"{POLICY}_{model.endpoint(spec).upper()}"
    policy = (os.environ.get(variable) or os.environ.get(POLICY, "")).strip().lower()
    address = model.environment(spec).get("base_url")
    server = (address, spec.model)
    known, until = _whole.get(server, (0, 0))
    if (
        (size <= known and time.monotonic() < until)
        or (call and (call.batched or call in caller.resumed))
        or urlsplit(address or "").hostname in _VENDORS
        or policy == "ignore"
    ):
        return reply

    if call and caller.on_doubt:
        caller.on_doubt(call)
    sound = [earlier for earlier in caller.resumable if earlier is not call]
    usable = list(caller.resumable)
    try:
        if _was_cut(model, ask, prompt, counted):
            if policy == "fail" or _resumed_all_the_same(caller):
                raise Unanswerable("too_large", _CUT)
            if call:
                call.error = _CUT
            raise _fault(size, variable, in_run=_in_run(caller))
        sound = usable
    finally:
        caller.resumable[:], caller.last = sound, call  # a later try must not start from a reply that is in doubt
    _whole[server] = (size * GROWTH, time.monotonic() + REMEMBERED_SECONDS)
    return reply


def _in_run(caller: Caller) -> bool:
    return bool(caller.in_background and caller.item and caller.item.pk)


def _resumed_all_the_same(caller: Caller) -> bool:
    """Whether this item has paused its run by a cut before, and the server has room for the run's other items."""
    if not _in_run(caller):
        return False
    cut = Call.objects.filter(item=caller.item, version=caller.version, error=_CUT)
    return cut.filter(run__state=Run.State.RUNNING, run__jobs__state=Job.State.ANSWERED).exists()


def _fault(size: int, variable: str, *, in_run: bool) -> ProviderFault:
    resume = "resume: once other items have been answered, this one counts as failed if it is cut again. Or "
    ways_on = (
        f"Where neither can be done, {resume if in_run else ''}set {variable}=fail to count all such items as "
        "failures, or set it to ignore if `calibrant judge check` passes."
    )
    return ProviderFault(f"{_CUT} Its verdict was not kept. {remedy(size)} {ways_on}", "setup")


def _count(reply: Reply) -> int:
    return reply.usage.prompt_tokens if reply.usage else 0


def _parts(prompt: Prompt) -> list[Part]:
    found: list[Part | None] = [prompt.system]
    for turn in prompt.turns:
        found += [*turn.parts, *(part for result in turn.results for part in (result.text, result.picture))]
    return [part for part in found if part]


def _size(prompt: Prompt) -> int:
    return sum(
        count_tokens(part) if isinstance(part, str) else max(part.tokens, IMAGE_TOKENS) for part in _parts(prompt)
    )


def _in_doubt(prompt: Prompt, size: int, counted: int) -> bool:
    """A cut leaves much of a context filled, unless it takes a long text. Then the count is far too low for that."""
    if size < SMALLEST_CONTEXT or not counted:
        return False
    text = sum(count_tokens(part) for part in _parts(prompt) if isinstance(part, str))
    if counted >= max(size, 3 * text):  # more than a token for each byte of text, so the images are in it
        return False
    return counted > SMALLEST_CONTEXT / 2 or text >= max(SMALLEST_CONTEXT, 3 * counted)


def _grew(prompt: Prompt, before: Call, counted: int) -> bool:
    """Whether a repair or a round of tools counts as it should beside the request that it goes on from."""
    growth = counted - before.input_tokens - before.cache_read_tokens - before.cache_write_tokens
    crops = [
        one.picture for turn in prompt.turns for one in turn.results if one.use.name == "zoom" and not one.is_error
    ]
    added = _size(replace(prompt, system="", turns=prompt.turns[-1:]))
    return not growth or growth > added / 2 or not all(crops)  # crops that gave way to a note make it shorter


def _was_cut(model: Model, ask: Ask, prompt: Prompt, counted: int) -> bool:
    """At most three control requests, of which the last two are short."""

    def count(turns: list[Turn], system: str = prompt.system) -> int:
        return _count(ask(replace(prompt, system=system, turns=turns), Call.Purpose.QUESTION))

    def count_short(*parts: Part) -> int:
        return count([Turn("user", [*parts, _SHORT])], "Answer in JSON.")

    first, *later = prompt.turns
    front, *rest = first.parts
    is_text = isinstance(front, str)
    if isinstance(front, str):
        rest.insert(0, front[FRONT:] or "-")
    later = [replace(turn, native=turn.native and model.after_edit(turn.native)) for turn in later]
    try:
        if count([replace(first, parts=rest), *later]) != counted:
            return False
        # Equal counts say nothing of a server that gives the same for every prompt, or leaves images out of them.
        short = count_short()
        return 0 < short < len(_SHORT.split()) // 2 or count_short(_SHORT if is_text else _blank()) > short
    except Unanswerable:
        return False
    except ProviderFault as fault:
        if fault.kind == "timeout":  # a slow server would otherwise never get a verdict through
            return False
        raise


def _blank() -> image_input.SentImage:
    return image_input.encode(Image.new("RGB", (224, 224), "white"), image_input.Limits(224, 100_000))
