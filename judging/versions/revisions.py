"""Mends that change a request. A stored version keeps the revision that it has, and a new one gets the newest.

To add one: raise `NEWEST_REVISION`, build the new request under `spec.is_revised`, and give it a line in `MENDS` and a
scene in `rehearsal`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from judging import providers
from judging.judge_spec import NEWEST_REVISION, JudgeSpec, ModelSpec
from judging.models import JudgeVersion


@dataclass(frozen=True)
class Mend:
    revision: int
    provider: str
    applies: Callable[[Any], object]  # to a spec of the newest revision: whether its requests would differ without it
    sentence: str


def _chat_tools(spec: Any) -> bool:
    return bool(spec.tools) and not spec.uses_responses


MENDS = [
    Mend(
        2,
        "openai",
        lambda spec: spec.uses_responses and not spec.api,
        "Requests go to the Responses API. OpenAI’s current models refuse tools on Chat Completions.",
    ),
    Mend(
        2,
        "openai",
        lambda spec: _chat_tools(spec) and spec.mode != "plain",
        "No reply format is sent beside tools. With one, vLLM and Ollama never call a tool, and Groq refuses.",
    ),
    Mend(2, "openai", _chat_tools, "The model’s reasoning goes back to it between rounds, as DeepSeek requires."),
    Mend(
        2,
        "openai",
        lambda spec: _chat_tools(spec) and not spec.takes_reply_limit,
        "No max_tokens is added near the end of the token budget. Reasoning models refuse it.",
    ),
    Mend(2, "openai", lambda spec: "zoom" in spec.tools, "Very small crops are padded. Qwen’s models refuse them."),
]


def _concerning(spec: JudgeSpec) -> list[Mend]:
    newest = spec.model_copy(update={"revision": NEWEST_REVISION})
    return [mend for mend in MENDS if mend.provider == spec.provider and mend.applies(newest)]


def settle(spec: JudgeSpec) -> None:
    """Before a version is stored: the revision asked for or else the newest, and none where all send the same."""
    if isinstance(spec, ModelSpec):
        numbers, wanted = [mend.revision for mend in _concerning(spec)], spec.revision or NEWEST_REVISION
        spec.revision = max((number for number in numbers if number <= wanted), default=1) if numbers else None


def of(version: JudgeVersion) -> int | None:
    """A stored version's, as `settle` gives it. One that was stored with none has the first."""
    if version.is_recorded or not _concerning(providers.of(version).spec(version)):
        return None
    return version.settings.get("revision") or 1


def missed(version: JudgeVersion) -> list[str]:
    """What the newest revision would mend in this version's requests."""
    own = of(version)
    mends = _concerning(providers.of(version).spec(version)) if own else []
    return [mend.sentence for mend in mends if own and mend.revision > own]
