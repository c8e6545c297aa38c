"""What Chat Completions and Responses have in common."""

import json
from contextlib import suppress
from typing import Any

from judging.calls.usage import Usage
from judging.llm.conversation import ToolResult, ToolUse
from judging.llm.image_input import SentImage
from judging.providers.base.model import tokens


def data_url(image: SentImage) -> str:
    return image.encoded(f"data:{image.media_type};base64,")


def result_text(result: ToolResult) -> str:
    return ("Error: " if result.is_error else "") + result.text


def tool_use(call_id: Any, function: dict[str, Any]) -> ToolUse:
    arguments = function.get("arguments") or "{}"
    with suppress(TypeError, ValueError, RecursionError):  # the tool then tells the model what it takes
        arguments = json.loads(arguments)
    return ToolUse(str(call_id), str(function["name"]), arguments)


def usage(counts: dict[str, Any] | None, given: str, written: str) -> Usage | None:
    """`given` and `written` name the two counts. Gemini and xAI count thinking in the total alone."""
    if not counts:
        return None
    prompt, details = tokens(counts.get(given)), counts.get(f"{given}_details") or {}
    read = min(prompt, tokens(details.get("cached_tokens")))
    stored = min(prompt - read, tokens(details.get("cache_write_tokens")))
    output = max(tokens(counts.get(written)), tokens(counts.get("total_tokens")) - prompt if prompt else 0)
    return Usage(prompt - read - stored, stored, read, output)
