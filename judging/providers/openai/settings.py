import re
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from judging.judge_spec import ModelSpec

# OpenAI's reasoning models, which take tools only on Responses. Stored versions rely on this pattern as it is.
_REASONING_MODEL = re.compile(r"gpt-[5-9]|o\d\b")


class OpenAISpec(ModelSpec):
    endpoint: Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9_-]{0,50}$")] = Field(
        default="", title="Endpoint", description="A name from the server's environment; empty for the default one."
    )
    mode: Literal["schema", "json_object", "plain"] = Field(
        default="schema", title="Reply format", description="Use json_object or plain where the server lacks schemas."
    )
    temperature: float | None = Field(default=None, ge=0, le=2, title="Temperature", description="Sent only if set.")
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = Field(
        default=None, title="Effort", description="For reasoning models. Sent only if set."
    )
    max_tokens_parameter: Literal["max_tokens", "max_completion_tokens"] = Field(
        default="max_tokens",
        title="Name of the reply limit",
        description="On Chat Completions, OpenAI's reasoning models take only max_completion_tokens.",
    )
    api: Literal["chat", "responses"] | None = Field(
        default=None,
        title="API",
        description="Unset, it is Responses for OpenAI's reasoning models with tools, and else Chat Completions.",
    )

    @property
    def reasons(self) -> bool:
        return bool(_REASONING_MODEL.match(self.model))

    @property
    def uses_responses(self) -> bool:
        if self.api:
            return self.api == "responses"
        return self.is_revised(2) and bool(self.tools) and self.reasons

    @property
    def takes_reply_limit(self) -> bool:
        """Chat Completions servers differ on the limit's name, so one is sent only where its user has set one."""
        return self.uses_responses or self.max_tokens is not None or not self.is_revised(2)

    @property
    def pads_crops(self) -> bool:
        return self.is_revised(2)
