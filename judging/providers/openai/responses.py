"""OpenAI's Responses API. Nothing is stored there: each request holds the whole conversation, reasoning included."""

from typing import Any

from judging.calls import faults
from judging.llm.conversation import Part, Prompt, Reply, ToolResult, Turn
from judging.providers.openai import shared
from judging.providers.openai.settings import OpenAISpec


def body(spec: OpenAISpec, prompt: Prompt) -> dict[str, Any]:
    formats = {
        "schema": {"format": {"type": "json_schema", "name": "reply", "schema": prompt.schema, "strict": True}},
        "json_object": {"format": {"type": "json_object"}},
    }
    entries = [entry for turn in prompt.turns for entry in _entries(turn)]
    return {
        "model": spec.model,
        # Not as `instructions`, where json_object would not look for the word JSON that it requires.
        "input": [{"role": "system", "content": prompt.system}, *entries],
        "store": False,
        "include": ["reasoning.encrypted_content"] if prompt.tools else None,
        "text": formats.get(spec.mode),
        "temperature": spec.temperature,
        "reasoning": {"effort": spec.effort} if spec.effort else None,
        "max_output_tokens": prompt.max_tokens,
        "tools": [_tool(**tool) for tool in prompt.tools] or None,
    }


def parse(raw: Any) -> Reply:
    output, status = raw["output"], raw.get("status") or "completed"
    if status not in ("completed", "incomplete"):
        raise faults.unanswered(f"The provider gave no reply: the response's status is {status}.")
    messages = [entry for entry in output if entry["type"] == "message"]
    parts = messages[-1]["content"] if messages else []  # earlier ones are commentary
    refusal = " ".join(part["refusal"] for part in parts if part["type"] == "refusal")
    reason = (raw.get("incomplete_details") or {}).get("reason") or status
    return Reply(
        text="".join(part["text"] for part in parts if part["type"] == "output_text"),
        usage=shared.usage(raw.get("usage"), "input_tokens", "output_tokens"),
        model=str(raw.get("model") or ""),
        failure="refused" if refusal else faults.of_stop(reason),
        detail=f"It said: {refusal}" if refusal else f"The response ended as {reason}.",
        tool_uses=[shared.tool_use(entry["call_id"], entry) for entry in output if entry["type"] == "function_call"],
        native=output,
    )


def _tool(name: str, description: str, input_schema: dict[str, Any]) -> dict[str, Any]:
    """Strict, which is the default here, allows no optional argument."""
    return {"type": "function", "name": name, "description": description, "parameters": input_schema, "strict": False}


def _entries(turn: Turn) -> list[dict[str, Any]]:
    if turn.role == "assistant":
        return turn.native or [{"role": "assistant", "content": turn.parts[0]}]
    said = [{"role": "user", "content": [_part(part) for part in turn.parts]}] if turn.parts else []
    return [*map(_result, turn.results), *said]


def _result(result: ToolResult) -> dict[str, Any]:
    text = shared.result_text(result)
    output = [_part(result.picture), _part(text)] if result.picture else text
    return {"type": "function_call_output", "call_id": result.use.id, "output": output}


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    return {"type": "input_image", "image_url": shared.data_url(part), "detail": "auto"}
