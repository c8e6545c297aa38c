"""Replies as providers document them, or as their users have reported them, with what each must end as."""

import json
from dataclasses import dataclass

from tests.fake_provider import Error, Raw, Says

ITEM, OUTAGE, SETTING = "item", "outage", "setting"
EACH = 0.003  # 1,000 tokens in and 100 out, at $2 and $10 a million


@dataclass
class Case:
    """An item's reply comes for that item alone. An outage's or a setting's comes for every request."""

    name: str
    protocol: str
    reply: object
    whose: str
    code: str  # the item's failure, or the kind of fault
    words: str  # the provider's own
    remedy: str = ""
    controls: int = 0  # sent for each item that meets it
    billed: float = 0  # for each request that meets it
    estimated: bool = False  # whether each such request counts at its estimate
    batches: bool = False  # whether it can be among a message batch's results

    def __str__(self):
        return self.name


def raw(status, body):
    return Raw(json.dumps(body).encode(), status=status)


def error(status, message, **fields):
    return raw(status, {"error": {"message": message, **fields}})


def vllm(status, message):
    return raw(status, {"object": "error", "message": message, "type": "BadRequestError", "code": status})


def choice(usage=None, **fields):
    return raw(200, {"object": "chat.completion", "choices": [{"index": 0, **fields}], "usage": usage})


def refusal(category, output=0):
    said = {"stop_details": {"type": "refusal", "category": category}} | ({} if output else {"content": []})
    return Says("Well" if output else "", "refusal", usage=(1000, output), extra=said)


def claude(name, reply, *rest, **options):
    return Case(name, "anthropic", reply, *rest, batches=not isinstance(reply, Raw), **options)


def chat(name, reply, *rest, **options):
    return Case(name, "openai", reply, *rest, **options)


def responses(name, reply, *rest, **options):
    return Case(f"responses-{name}", "responses", reply, *rest, **options)


def ended(status, **fields):
    return raw(200, {"object": "response", "status": status, "output": [], "error": None, "usage": None, **fields})


def failed(code, message):
    return ended("failed", error={"code": code, "message": message})


REFUSAL = {"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "I cannot help"}]}
USAGE_POLICY = "Invalid prompt: your prompt was flagged as potentially violating our usage policy."
NO_SCHEMA = "Invalid parameter: 'text.format' of type 'json_schema' is not supported with this model."
PAGE = b"<html><head><title>413 Request Entity Too Large</title></head><body>nginx</body></html>"
FILTERED = "The response was filtered due to the prompt triggering Azure OpenAI's content management policy."
FLAGGED = "openai/gpt-test requires moderation on OpenAI. Your input was flagged."
CONTEXT = "This model's maximum context length is 6048 tokens. However, you requested"
REPLY_LIMIT = vllm(400, f"{CONTEXT} 6616 tokens (568 in the messages, 6048 in the completion).")
UPSTREAM = {"code": 502, "message": "Upstream went away"}
ODD = "Nobody has seen these words"
CHECK, BACK, LATER = "calibrant judge check", "once the provider is back", "Try again later"

# fmt: off
CASES = [
    claude("claude-filter", Error(400, "Output blocked by content filtering policy"), ITEM, "refused", "blocked"),
    claude("claude-too-long", Error(400, "prompt is too long: 1200000 tokens"), ITEM, "too_large", "1200000"),
    claude("claude-image", Error(400, "Unusable", code="media_processing_failed"), ITEM, "image_rejected", "Unusable"),
    claude("claude-unknown", Error(400, ODD), ITEM, "turned_down", ODD, controls=1),
    claude("claude-free-refusal", refusal("cyber"), ITEM, "refused", "cyber"),
    claude("claude-free-refusal-of-no-category", refusal(None), ITEM, "refused", "reason was refusal"),
    claude("claude-billed-refusal", refusal("bio"), ITEM, "refused", "bio", billed=0.002),
    claude("claude-refusal-midway", refusal("cyber", 100), ITEM, "refused", "cyber", billed=EACH),
    chat("azure-filter", error(400, FILTERED, code="content_filter"), ITEM, "refused", "management policy"),
    chat("litellm-filter", error(400, "AzureException - ResponsibleAIPolicyViolation", code="400"),
         ITEM, "refused", "AzureException"),
    chat("gemini-filter", choice({"prompt_tokens": 1000}, finish_reason="content_filter: PROHIBITED_CONTENT"),
         ITEM, "refused", "PROHIBITED_CONTENT", billed=0.002),
    chat("openrouter-moderation", error(403, FLAGGED, code=403, metadata={"flagged_input": "insufficient_quota"}),
         ITEM, "refused", "was flagged"),
    chat("openrouter-too-long-in-a-200", error(200, "Upstream: prompt is too long", code=400),
         ITEM, "too_large", "Upstream", estimated=True),
    chat("vllm-too-long", vllm(400, "The decoder prompt (length 9000) is longer than the maximum model length"),
         ITEM, "too_large", "decoder prompt"),
    chat("vllm-too-long-with-its-reply", REPLY_LIMIT, ITEM, "too_large", "6616 tokens", controls=1),
    chat("vllm-many-images", vllm(400, "At most 1 image(s) may be provided in one request."),
         ITEM, "too_large", "At most 1"),
    chat("qwen-small-image", vllm(500, "height:26 or width:28 must be larger than factor:28"),
         ITEM, "image_rejected", "factor:28"),
    chat("openai-over-a-minutes-quota", error(429, "Request too large for gpt-test on tokens per min (TPM): Limit 9"),
         ITEM, "too_large", "TPM"),
    chat("proxy-size", Raw(PAGE, status=413), ITEM, "too_large", "answered 413"),
    chat("firewall", Raw(b"Request blocked", status=403), ITEM, "turned_down", "Request blocked", controls=1),

    chat("openrouter-error-in-a-choice", choice(finish_reason="error", error=UPSTREAM, message={"content": ""}),
         OUTAGE, "outage", "went away", BACK, controls=1, estimated=True),
    chat("openrouter-error-in-a-200", raw(200, {"error": UPSTREAM}),
         OUTAGE, "outage", "went away", BACK, controls=1, estimated=True),
    chat("openrouter-busy-in-a-200", error(200, "Limited upstream", code=429),
         OUTAGE, "busy", "Limited upstream", LATER, estimated=True),
    chat("broken-off", choice(finish_reason="error", message={"content": "{"}),
         OUTAGE, "outage", "the reason error", BACK, controls=1, estimated=True),
    chat("gemini-quota", raw(429, [{"error": {"code": 429, "message": "Quota exceeded"}}]),
         OUTAGE, "busy", "Quota exceeded", LATER),
    chat("proxy-down", Raw(b"no healthy upstream", status=503), OUTAGE, "outage", "no healthy", BACK, controls=1),
    claude("claude-overloaded", Error(529, "Overloaded now"), OUTAGE, "busy", "Overloaded now", LATER),
    claude("claude-error", Error(500, "Internal trouble"), OUTAGE, "outage", "Internal trouble", BACK, controls=1),

    claude("claude-key", Error(401, "invalid x-api-key"), SETTING, "setup", "x-api-key", "Set a valid key"),
    claude("claude-model", Error(404, "model: sonnet"), SETTING, "rejected", "model: sonnet", "the model's name"),
    claude("claude-credit", Error(400, "Your credit balance is too low"), SETTING, "rejected", "too low", "Add credit"),
    claude("claude-spend-limit", Error(429, "Limit met", code="enforced_spend_limit_reached"),
           SETTING, "rejected", "Limit met", "raise the spending limit"),
    claude("claude-workspace", Error(400, "anthropic-workspace-id is required"),
           SETTING, "rejected", "id is required", "ANTHROPIC_WORKSPACE_ID"),
    claude("claude-unknown-setting", Error(400, ODD), SETTING, "rejected", ODD, CHECK, controls=1),
    claude("vertex-policy", raw(400, [{"error": {"code": 400, "message": "vertexai.allowedPartnerModelFeatures"}}]),
           SETTING, "rejected", "vertexai", "mode: plain", controls=1),
    chat("vllm-reply-limit", REPLY_LIMIT, SETTING, "rejected", "6616 tokens", "lower max_tokens", controls=1),
    chat("openai-quota", error(429, "You exceeded it", type="insufficient_quota"),
         SETTING, "rejected", "You exceeded", "Add credit"),
    chat("openai-tools", error(400, "Function tools with reasoning_effort are not supported"),
         SETTING, "rejected", "Function tools", "api: responses"),
    chat("openai-limit-name", error(400, "Unsupported parameter: 'max_tokens' is not supported with this model."),
         SETTING, "rejected", "Unsupported", "max_completion_tokens"),
    chat("openrouter-credit-in-a-200", error(200, "Insufficient credits", code=402),
         SETTING, "rejected", "Insufficient", "Add credit", estimated=True),
    chat("deepseek-reasoning", error(400, "The reasoning_content in the thinking mode must be passed back to the API."),
         SETTING, "rejected", "thinking mode", "Take the revision"),

    responses("refusal", Says(extra={"output": [REFUSAL]}), ITEM, "refused", "I cannot help", billed=EACH),
    responses("filter", Says(stop="content_filter"), ITEM, "refused", "as content_filter", billed=EACH),
    responses("cut-off", Says("{", "max_output_tokens"), ITEM, "cut_off", "as max_output_tokens", billed=EACH),
    responses("incomplete", Says("{", "max_messages"), ITEM, "unexpected_stop", "as max_messages", billed=EACH),
    responses("flagged", error(400, USAGE_POLICY, code="invalid_prompt"), ITEM, "refused", "usage policy"),
    responses("too-long", error(400, "Your input exceeds the context window.", code="context_length_exceeded"),
              ITEM, "too_large", "context window"),
    responses("failed-policy", failed("bio_policy", "Not for us"), ITEM, "refused", "Not for us", estimated=True),
    responses("failed-image", failed("image_parse_error", "Unusable"),
              ITEM, "image_rejected", "Unusable", estimated=True),
    responses("failed-prompt", failed("invalid_prompt", ODD), ITEM, "turned_down", ODD, controls=1, estimated=True),
    responses("error", error(500, "Internal trouble", type="server_error"),
              OUTAGE, "outage", "Internal trouble", BACK, controls=1),
    responses("busy", error(429, "Rate limit met", code="rate_limit_exceeded"), OUTAGE, "busy", "limit met", LATER),
    responses("failed-error", failed("server_error", "Internal trouble"),
              OUTAGE, "outage", "Internal trouble", BACK, controls=1, estimated=True),
    responses("failed-busy", failed("rate_limit_exceeded", "Rate limit met"),
              OUTAGE, "busy", "limit met", LATER, estimated=True),
    responses("failed-without-a-word", ended("failed"),
              OUTAGE, "outage", "status is failed", BACK, controls=1, estimated=True),
    responses("cancelled", ended("cancelled"),
              OUTAGE, "outage", "status is cancelled", BACK, controls=1, estimated=True),
    responses("key", error(401, "Incorrect API key", code="invalid_api_key"),
              SETTING, "setup", "Incorrect API key", "Set a valid key"),
    responses("not-served", raw(404, {"detail": "No such route"}), SETTING, "rejected", "No such route", "api: chat"),
    responses("schema", error(400, NO_SCHEMA), SETTING, "rejected", "text.format", "mode: plain", controls=1),
    responses("failed-quota", failed("insufficient_quota", "You exceeded it"),
              SETTING, "rejected", "You exceeded", "Add credit", estimated=True),
    responses("failed-region", failed("data_residency_mismatch", "Not from here"),
              SETTING, "rejected", "Not from here", "for the region", estimated=True),
]
# fmt: on
