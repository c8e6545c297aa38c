"""Any Chat Completions server: OpenAI, vLLM, Ollama, llama.cpp, DashScope and others."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from judging.calls.usage import Usage
from judging.judge_spec import ModelSpec
from judging.llm.conversation import Part, Prompt, Reply, ToolUse, Turn
from judging.providers.base.form_hints import FormHints
from judging.providers.base.model import ModelProvider, fault_of, required, tokens

_FAILURES = {"stop": "", "eos": "", None: "", "tool_calls": "", "length": "cut_off", "content_filter": "refused"}
_NO_KEY = "none"  # a local server wants no key, and the SDK would otherwise send OPENAI_API_KEY to it


class OpenAISpec(ModelSpec):
    endpoint: Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9_-]{0,50}$")] = Field(
        default="", title="Endpoint", description="A name from the server's environment; empty for the default one."
    )
    mode: Literal["schema", "json_object", "plain"] = Field(
        default="schema", title="Reply format", description="Use json_object or plain where the server lacks schemas."
    )
    temperature: float | None = Field(default=None, ge=0, le=2, title="Temperature", description="Sent only if set.")
    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = Field(
        default=None, title="Effort", description="For reasoning models. Sent only if set."
    )
    max_tokens_parameter: Literal["max_tokens", "max_completion_tokens"] = Field(
        default="max_tokens",
        title="Name of the reply limit",
        description="OpenAI's reasoning models take only max_completion_tokens.",
    )


def endpoints() -> list[str]:
    """The names that the environment configures."""
    found = (re.fullmatch(r"CALIBRANT_ENDPOINT_(\w+)_URL", name) for name in os.environ)
    return sorted(match[1].lower() for match in found if match)


class OpenAI(ModelProvider):
    title = "OpenAI-compatible"
    summary = "Any Chat Completions server: OpenAI, vLLM, Ollama, llama.cpp or DashScope."
    Spec = OpenAISpec

    def form_hints(self) -> FormHints:
        usual = super().form_hints()
        return replace(usual, suggestions={**usual.suggestions, "endpoint": endpoints()})

    def endpoint(self, spec: OpenAISpec) -> str:
        return spec.endpoint.replace("-", "_") or "openai"

    def environment(self, spec: OpenAISpec) -> dict[str, str | None]:
        if spec.endpoint or os.environ.get("OPENAI_BASE_URL"):
            named = f"CALIBRANT_ENDPOINT_{self.endpoint(spec).upper()}"
            address, key = (f"{named}_URL", f"{named}_KEY") if spec.endpoint else ("OPENAI_BASE_URL", "OPENAI_API_KEY")
            return {"base_url": required(address), "api_key": os.environ.get(key) or _NO_KEY}
        return {"base_url": "https://api.openai.com/v1", "api_key": required("OPENAI_API_KEY")}

    def connect(self, **environment: Any) -> Any:
        import openai

        return openai.OpenAI(**environment, max_retries=0)

    def body(self, spec: OpenAISpec, prompt: Prompt) -> dict[str, Any]:
        formats = {
            "schema": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": prompt.schema, "strict": True},
            },
            "json_object": {"type": "json_object"},
        }
        turns = [message for turn in prompt.turns for message in _messages(turn)]
        body = {
            "model": spec.model,
            "messages": [{"role": "system", "content": prompt.system}, *turns],
            "response_format": formats.get(spec.mode),
            "temperature": spec.temperature,
            "reasoning_effort": spec.effort,
            spec.max_tokens_parameter: prompt.max_tokens,
            "tools": [_tool(**tool) for tool in prompt.tools] or None,
        }
        return {name: value for name, value in body.items() if value is not None}

    def post(self, client: Any, body: dict[str, Any], seconds: float) -> Any:
        import openai

        try:
            return client.chat.completions.with_raw_response.create(**body, timeout=seconds).http_response
        except openai.APIError as error:
            raise fault_of(error) from error

    def parse(self, raw: Any) -> Reply:
        message, stop = raw["choices"][0]["message"], raw["choices"][0].get("finish_reason")
        content, uses, refusal = message.get("content") or "", message.get("tool_calls") or [], message.get("refusal")
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        return Reply(
            text=text,
            usage=_usage(raw["usage"]) if raw.get("usage") else None,
            model=str(raw.get("model") or ""),
            failure="refused" if refusal else _FAILURES.get(stop, "unexpected_stop"),
            detail=f"It said: {refusal}" if refusal else f"The finish reason was {stop}.",
            tool_uses=[_tool_use(use) for use in uses],
            native={"role": "assistant", "content": text or None, "tool_calls": uses},
        )


def _tool(name: str, description: str, input_schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": input_schema}}


def _tool_use(use: Any) -> ToolUse:
    arguments = use["function"].get("arguments") or "{}"
    with suppress(TypeError, ValueError, RecursionError):  # the tool then tells the model what it takes
        arguments = json.loads(arguments)
    return ToolUse(str(use["id"]), str(use["function"]["name"]), arguments)


def _usage(counts: dict[str, Any]) -> Usage:
    prompt = tokens(counts.get("prompt_tokens"))
    cached = min(prompt, tokens((counts.get("prompt_tokens_details") or {}).get("cached_tokens")))
    return Usage(prompt - cached, 0, cached, tokens(counts.get("completion_tokens")))


def _messages(turn: Turn) -> list[dict[str, Any]]:
    if turn.role == "assistant":
        return [turn.native or {"role": "assistant", "content": turn.parts[0]}]
    messages = [
        {"role": "tool", "tool_call_id": result.use.id, "content": ("Error: " if result.is_error else "") + result.text}
        for result in turn.results
    ]
    # A tool's message holds only text, so its crops follow in the user's name.
    crops: list[Part] = [part for one in turn.results if one.picture for part in (one.picture, one.text)]
    parts = [_part(part) for part in [*crops, *turn.parts]]
    return [*messages, {"role": "user", "content": parts}] if parts else messages


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": part.encoded(f"data:{part.media_type};base64,")}}


PROVIDER = OpenAI()
