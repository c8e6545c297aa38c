"""OpenAI and the servers that speak its APIs: vLLM, Ollama, llama.cpp, DashScope and others."""

import os
import re
from dataclasses import replace
from typing import Any

from judging.calls import faults
from judging.llm.conversation import Prompt, Reply
from judging.providers.base.form_hints import FormHints
from judging.providers.base.model import ModelProvider, required
from judging.providers.openai import chat, responses
from judging.providers.openai.settings import OpenAISpec

_NO_KEY = "none"  # a local server wants no key, and the SDK would otherwise send OPENAI_API_KEY to it


def endpoints() -> list[str]:
    """The names that the environment configures."""
    found = (re.fullmatch(r"CALIBRANT_ENDPOINT_(\w+)_URL", name) for name in os.environ)
    return sorted(match[1].lower() for match in found if match)


class OpenAI(ModelProvider):
    title = "OpenAI-compatible"
    summary = "OpenAI, or any server that speaks its API: vLLM, Ollama, llama.cpp and others."
    Spec = OpenAISpec

    def form_hints(self) -> FormHints:
        usual = super().form_hints()
        return replace(usual, suggestions={**usual.suggestions, "endpoint": endpoints()})

    def endpoint(self, spec: OpenAISpec) -> str:
        return spec.endpoint.replace("-", "_") or "openai"

    def reply_limit(self, spec: OpenAISpec, tokens: int) -> dict[str, Any]:
        renamed = spec.reasons and spec.max_tokens is None
        return super().reply_limit(spec, tokens) | (
            {"max_tokens_parameter": "max_completion_tokens"} if renamed else {}
        )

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
        body = responses.body(spec, prompt) if spec.uses_responses else chat.body(spec, prompt)
        return {name: value for name, value in body.items() if value is not None}

    def post(self, client: Any, body: dict[str, Any], seconds: float) -> Any:
        import openai

        api = client.responses if "input" in body else client.chat.completions
        try:
            return api.with_raw_response.create(**body, timeout=seconds).http_response
        except openai.APIError as error:
            raise faults.fault_of(error) from error

    def parse(self, raw: Any) -> Reply:
        return chat.parse(raw) if "choices" in raw else responses.parse(raw)


PROVIDER = OpenAI()
