"""What the real APIs answer with a 400, as their documentation and SDKs describe it."""

import base64
import hashlib
import io
import json
import re

from PIL import Image

_MESSAGE_FIELDS = {"model", "max_tokens", "system", "messages", "output_config", "tools", "anthropic_version"}
_SCHEMA_WORDS = {"type", "properties", "required", "additionalProperties", "enum", "description", "items", "anyOf"}
_RESPONSE_FIELDS = {
    "model",
    "input",
    "store",
    "include",
    "text",
    "tools",
    "reasoning",
    "temperature",
    "max_output_tokens",
}
_ENTRY_FIELDS = {  # those required, and those allowed beside `type`, `id` and `status`
    "message": ({"role", "content"}, {"phase"}),
    "reasoning": ({"id", "summary"}, {"encrypted_content", "content"}),
    "function_call": ({"call_id", "name", "arguments"}, set()),
    "function_call_output": ({"call_id", "output"}, set()),
}
_PART_FIELDS = {"input_text": {"text"}, "input_image": {"image_url", "detail"}, "output_text": {"text", "annotations"}}
_REASONING_MODEL = re.compile(r"gpt-(5\.6|6)")


def problem(request):
    """The reason to refuse the request, or None."""
    checks = {"anthropic": _messages, "openai": _chat, "responses": _responses}[request.protocol](request)
    return next(checks, None) or next(_images(request), None)


def signature(body, turn=None):
    """A thinking block is bound to the system prompt, the tools and every message before it."""
    prefix = [body.get("system"), body.get("tools"), body["messages"][:turn]]
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def _messages(request):
    body, messages = request.body, request.body["messages"]
    for name in set(body) - _MESSAGE_FIELDS:
        yield f"{name}: Extra inputs are not permitted"
    if "max_tokens" not in body:
        yield "max_tokens: Field required"
    if "effort" in body.get("output_config", {}) and body.get("model", "").startswith("claude-haiku-4-5"):
        yield "This model does not support the effort parameter."
    if [message["role"] for message in messages] != ["user", *["assistant", "user"] * (len(messages) // 2)]:
        yield "messages: roles must alternate, and this model does not support assistant prefill"
    blocks = [block for message in messages for block in message["content"]]
    if sum("cache_control" in block for block in [*body.get("system", []), *blocks]) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        yield "messages: text content blocks must be non-empty"
    for turn, message in enumerate(messages):
        if any(one["type"] == "thinking" and one["signature"] != signature(body, turn) for one in message["content"]):
            yield "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
        uses = [block["id"] for block in message["content"] if block["type"] == "tool_use"]
        if uses and uses != [block.get("tool_use_id") for block in messages[turn + 1]["content"][: len(uses)]]:
            yield "`tool_use` ids were found without `tool_result` blocks immediately after"
    yield from _schema(request.schema or {})


def _chat(request):
    body, messages = request.body, request.body["messages"]
    if None in body.values():
        yield "null is not a valid value"
    if _REASONING_MODEL.match(body["model"]):
        if "max_tokens" in body:
            yield "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        if "tools" in body and body.get("reasoning_effort") != "none":
            yield (
                f"Function tools with reasoning_effort are not supported for {body['model']} in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            )
    kind = body.get("response_format", {}).get("type")
    if kind == "json_object" and "json" not in json.dumps(messages).lower():
        yield "'messages' must contain the word 'json' in some form"
    if kind == "json_schema":
        yield from _schema(request.schema)
    for turn, message in enumerate(messages):
        uses = [use["id"] for use in message.get("tool_calls", [])]
        if uses != [later.get("tool_call_id") for later in messages[turn + 1 :][: len(uses)]]:
            yield "An assistant message with 'tool_calls' must be followed by a tool message for each"
        if message["role"] == "tool" and not isinstance(message["content"], str):
            yield "Image URLs are only allowed for messages with role 'user'"


def _responses(request):
    body, entries = request.body, request.body["input"]
    for name in set(body) - _RESPONSE_FIELDS:
        yield f"Unknown parameter: '{name}'."
    if body.get("max_output_tokens", 16) < 16:
        yield "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16."
    shape = body.get("text", {}).get("format", {})
    if shape.get("type") == "json_object" and "json" not in json.dumps(entries).lower():
        yield "Response input messages must contain the word 'json' in some form"
    if shape.get("type") == "json_schema":
        yield from (f"Missing required parameter: 'text.format.{name}'." for name in {"name", "schema"} - set(shape))
        yield from _schema(request.schema)
    for tool in body.get("tools", []):
        yield from (f"Missing required parameter: 'tools.{name}'." for name in {"name", "parameters"} - set(tool))
        if tool.get("strict", True):
            yield from _schema(tool["parameters"])
    for entry in entries:
        yield from _entry(entry, stored=body.get("store", True))
    ids = [entry.get("id", "") for entry in entries]
    for name in ids:
        if name.startswith(("fc_", "msg_")) and f"rs_{name.split('_')[1]}" not in ids:
            yield f"Item '{name}' was provided without its required 'reasoning' item."
    asked, answered = (
        [entry["call_id"] for entry in entries if entry.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    if asked != answered:
        yield "No tool output found for function call."


def _entry(entry, stored):
    kind = entry.get("type", "message")
    needed, allowed = _ENTRY_FIELDS[kind]
    yield from (f"Missing required parameter: 'input.{name}'." for name in needed - set(entry))
    yield from (
        f"Unknown parameter: 'input.{name}'." for name in set(entry) - needed - allowed - {"type", "id", "status"}
    )
    if kind == "reasoning" and not stored and entry.get("encrypted_content") != f"sealed {entry['id']}":
        yield f"Item with id '{entry['id']}' not found. Items are not persisted when `store` is set to false."
    parts = entry.get("content", entry.get("output", ""))
    for part in [] if isinstance(parts, str) else parts:
        if (part["type"] == "output_text") != (entry.get("role") == "assistant") or part["type"] not in _PART_FIELDS:
            yield f"Invalid value: '{part['type']}'."
        if set(part) - {"type"} != _PART_FIELDS[part["type"]] or not isinstance(part.get("image_url", ""), str):
            yield f"Invalid fields in a part of type '{part['type']}'."


def _schema(schema):
    for word in set(schema) - _SCHEMA_WORDS:
        yield f"The schema keyword {word} is not supported"
    if schema.get("type") == "object":
        if schema.get("additionalProperties") is not False or schema["required"] != list(schema["properties"]):
            yield "An object needs additionalProperties: false, and all its properties required"
        for part in schema["properties"].values():
            yield from _schema(part)


def _images(request):
    blocks = [block for block in request.blocks() if block["type"] != "text"]
    cloud = "anthropic_version" in request.body
    for block, data in zip(blocks, request.images, strict=True):
        declared = block["source"]["media_type"] if block["type"] == "image" else block["image_url"]["url"][5:15]
        with Image.open(io.BytesIO(data)) as image:
            if not declared.startswith(Image.MIME[image.format]):
                yield "The image does not match its media type"
            if max(image.size) > (2000 if len(blocks) > 20 else 8000):
                yield "image_dimensions_too_large"
        if len(base64.b64encode(data)) > (5_000_000 if cloud else 10_000_000):
            yield "The image exceeds the byte limit"
