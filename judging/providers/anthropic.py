"""Claude, through Anthropic's Messages API."""

import os
from typing import Any, Literal

from pydantic import Field

from judging.calls import faults
from judging.calls.usage import Usage
from judging.judge_spec import ModelSpec
from judging.llm.conversation import Part, Prompt, Reply, ToolResult, ToolUse, Turn
from judging.providers.base.model import ModelProvider, required, tokens

_CACHED = {"cache_control": {"type": "ephemeral"}}
_FREE_REFUSALS = (None, "cyber", "cryptanalysis", "general_harms")  # where they come before any output


class AnthropicSpec(ModelSpec):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = Field(
        default=None, title="Effort", description="How much the model thinks. Some older models reject it."
    )
    mode: Literal["schema", "plain"] = Field(
        default="schema", title="Reply format", description="Use plain where the platform refuses structured output."
    )
    cache: bool = Field(default=True, title="Cache the rubric and examples")


class Anthropic(ModelProvider):
    title = "Anthropic"
    summary = "Claude, through Anthropic's own API."
    Spec = AnthropicSpec
    thinking_tokens = 400
    has_batches = True

    def environment(self, spec: AnthropicSpec) -> dict[str, str | None]:
        # Always an explicit key: without one the SDK finds a profile on disk and sends that to the address.
        address = os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        workspace = os.environ.get("ANTHROPIC_WORKSPACE_ID") or None
        return {"api_key": required("ANTHROPIC_API_KEY"), "base_url": address, "workspace": workspace}

    def connect(self, **environment: Any) -> Any:
        import anthropic

        workspace = environment.pop("workspace")
        headers = {"anthropic-workspace-id": workspace} if workspace else None
        return anthropic.Anthropic(**environment, default_headers=headers, max_retries=0, open_telemetry=False)

    def body(self, spec: AnthropicSpec, prompt: Prompt) -> dict[str, Any]:
        cached = _CACHED if spec.cache else {}
        shape = {"format": {"type": "json_schema", "schema": prompt.schema}} if spec.mode == "schema" else {}
        optional = {"output_config": shape | ({"effort": spec.effort} if spec.effort else {}), "tools": prompt.tools}
        return {
            "model": spec.model,
            "max_tokens": prompt.max_tokens or self.usual_max_tokens,
            "system": [{"type": "text", "text": prompt.system, **cached}],
            "messages": [{"role": turn.role, "content": _content(turn, cached)} for turn in prompt.turns],
        } | {name: value for name, value in optional.items() if value}

    def post(self, client: Any, body: dict[str, Any], seconds: float) -> Any:
        import anthropic

        try:
            return client.messages.with_raw_response.create(**body, timeout=seconds).http_response
        except anthropic.APIError as error:
            raise faults.fault_of(error) from error

    def parse(self, raw: Any) -> Reply:
        blocks, stop, counts = raw["content"], raw["stop_reason"], raw.get("usage")
        names = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
        texts = [str(block["text"]) for block in blocks if block["type"] == "text"]
        category = (raw.get("stop_details") or {}).get("category")
        uses = [
            ToolUse(str(block["id"]), str(block["name"]), block.get("input"))
            for block in blocks
            if block["type"] == "tool_use"
        ]
        usage = Usage(*(tokens(counts.get(name)) for name in names)) if counts else None
        if usage and stop == "refusal":
            usage.free = not usage.output_tokens and category in _FREE_REFUSALS
        return Reply(
            text=texts[-1] if texts else "",
            usage=usage,
            model=str(raw.get("model") or ""),
            failure="unexpected_stop" if stop in ("tool_use", None) and not uses else faults.of_stop(stop),
            detail=f"The stop reason was {stop}{f', in the category {category}' if category else ''}.",
            tool_uses=uses,
            native=blocks,
        )

    def after_edit(self, native: Any) -> Any:
        """A thinking block is bound to all that came before it. After an edit the API takes none of them."""
        return [block for block in native if block["type"] not in ("thinking", "redacted_thinking")]


def _content(turn: Turn, cached: dict[str, Any]) -> list[dict[str, Any]]:
    if turn.native:
        return turn.native
    blocks = [*map(_result, turn.results), *map(_block, turn.parts)]
    if turn.ends_prefix:
        blocks[-1] |= cached
    return blocks


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "source": {"type": "base64", "media_type": part.media_type, "data": part.encoded()}}


def _result(result: ToolResult) -> dict[str, Any]:
    content = [_block(part) for part in (result.picture, result.text) if part]
    return {"type": "tool_result", "tool_use_id": result.use.id, "content": content, "is_error": result.is_error}


PROVIDER = Anthropic()
