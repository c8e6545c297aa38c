"""Chat Completions, which nearly every server speaks."""

from typing import Any

from judging.calls import faults
from judging.llm.conversation import Part, Prompt, Reply, Turn
from judging.providers.openai import shared
from judging.providers.openai.settings import OpenAISpec

# Each server wants its reasoning back under the name that it gave it, and some refuse any other name.
_REASONING = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")


def body(spec: OpenAISpec, prompt: Prompt) -> dict[str, Any]:
    formats = {
        "schema": {"type": "json_schema", "json_schema": {"name": "reply", "schema": prompt.schema, "strict": True}},
        "json_object": {"type": "json_object"},
    }
    turns = [message for turn in prompt.turns for message in _messages(turn)]
    if not spec.is_revised(2):
        turns = [{name: value for name, value in one.items() if name not in _REASONING} for one in turns]
    return {
        "model": spec.model,
        "messages": [{"role": "system", "content": prompt.system}, *turns],
        # Many servers hold the reply to its format from the first token, which leaves no way to call a tool.
        "response_format": None if prompt.tools and spec.is_revised(2) else formats.get(spec.mode),
        "temperature": spec.temperature,
        "reasoning_effort": spec.effort,
        spec.max_tokens_parameter: prompt.max_tokens,
        "tools": [_tool(**tool) for tool in prompt.tools] or None,
    }


def parse(raw: Any) -> Reply:
    choice = raw["choices"][0]
    stop = choice.get("finish_reason")
    if choice.get("error"):  # once the model has started, OpenRouter's status is 200 whatever follows
        raise faults.in_reply(choice["error"])
    failure = faults.of_stop(stop)
    message = (choice.get("message") or {}) if failure else choice["message"]  # Gemini's filter sends none
    content, uses, refusal = message.get("content") or "", message.get("tool_calls") or [], message.get("refusal")
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    reasoning = {name: message[name] for name in _REASONING if message.get(name) is not None}
    return Reply(
        text=text,
        usage=shared.usage(raw.get("usage"), "prompt_tokens", "completion_tokens"),
        model=str(raw.get("model") or ""),
        failure="refused" if refusal else failure,
        detail=f"It said: {refusal}" if refusal else f"The finish reason was {stop}.",
        tool_uses=[shared.tool_use(use["id"], use["function"]) for use in uses],
        native={"role": "assistant", "content": text or None, "tool_calls": uses} | reasoning,
    )


def _tool(name: str, description: str, input_schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": input_schema}}


def _messages(turn: Turn) -> list[dict[str, Any]]:
    if turn.role == "assistant":
        return [turn.native or {"role": "assistant", "content": turn.parts[0]}]
    messages = [
        {"role": "tool", "tool_call_id": one.use.id, "content": shared.result_text(one)} for one in turn.results
    ]
    # A tool's message holds only text, so its crops follow in the user's name.
    crops: list[Part] = [part for one in turn.results if one.picture for part in (one.picture, one.text)]
    parts = [_part(part) for part in [*crops, *turn.parts]]
    return [*messages, {"role": "user", "content": parts}] if parts else messages


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": shared.data_url(part)}}
