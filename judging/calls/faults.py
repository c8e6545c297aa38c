"""Whose fault it is when a provider gives no answer: the one table, for runs, attempts, batches and scoring."""

import re
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum
from http.client import responses
from typing import Any

from judging.outcomes import ProviderFault, Unanswerable


class Whose(Enum):
    ITEM = "item"  # it gets a named failure, and the work goes on
    OUTAGE = "outage"  # it is waited out, and never stored
    SETTING = "setting"  # the work stops until a person has mended it
    UNSURE = "unsure"  # the item's if a control request is answered, and else a setting


@dataclass(frozen=True)
class Cause:
    """`failure` is what the item gets where it proves to be at fault, and `kind` is that of a `ProviderFault`."""

    name: str
    whose: Whose
    statuses: Container[int]
    wording: str = ""  # a pattern for the error's codes and message
    failure: str = ""
    kind: str = "rejected"
    remedy: str = ""

    def fits(self, status: int | None, said: str) -> bool:
        """An error inside a 200 may have no status, and is then known by its wording alone."""
        if status is None and not self.wording:
            return False
        return (status is None or status in self.statuses) and bool(re.search(self.wording, said, re.I | re.S))


_REFUSALS = (400, 403, 413, 422)
_SERVER_ERRORS = range(500, 600)

OUTAGE = Cause("outage", Whose.OUTAGE, _SERVER_ERRORS, failure="provider_error", kind="outage")
BUSY = Cause("busy", Whose.OUTAGE, (409, 429, 529), kind="busy")
UNKNOWN = Cause("unknown", Whose.UNSURE, range(500), failure="turned_down")

# The first that fits decides.
CAUSES = (
    Cause("key", Whose.SETTING, (401,), kind="setup", remedy="Set a valid key in the server's environment."),
    Cause(
        "billing",
        Whose.SETTING,
        (400, 402, 403, 429),
        r"spend_limit_reached|insufficient_quota|credit balance is too low|reached your specified .{0,20}usage limits",
        remedy="Add credit, or raise the spending limit, in the account with the provider.",
    ),
    Cause("credit", Whose.SETTING, (402,), remedy="Add credit to the account with the provider."),
    Cause(
        "model",
        Whose.SETTING,
        (404,),
        remedy="Check the model's name and the provider's address. A server with no Responses API needs api: chat.",
    ),
    Cause(
        "workspace",
        Whose.SETTING,
        _REFUSALS,
        r"anthropic-workspace-id is required",
        remedy="Set ANTHROPIC_WORKSPACE_ID in the server's environment.",
    ),
    Cause(
        "schema",
        Whose.UNSURE,
        _REFUSALS,
        r"allowedPartnerModelFeatures|output_config\.format|text\.format|response_format",
        failure="turned_down",
        remedy="The server may not take a reply schema. Make a version with mode: plain.",
    ),
    Cause(
        "reasoning",
        Whose.SETTING,
        _REFUSALS,
        r"reasoning_content.{0,80}must be passed back",
        remedy="Take the revision that the judge's page offers. It keeps the model's reasoning between rounds.",
    ),
    Cause(
        "tools",
        Whose.SETTING,
        _REFUSALS,
        r"function tools with reasoning_effort are not supported",
        remedy="Take the revision that the judge's page offers, or make a version with api: responses.",
    ),
    Cause(
        "limit_name",
        Whose.SETTING,
        _REFUSALS,
        r"unsupported parameter: .max_tokens",
        remedy="Make a version with max_tokens_parameter: max_completion_tokens.",
    ),
    Cause(
        "region",
        Whose.SETTING,
        _REFUSALS,
        r"data_residency_mismatch",
        remedy="Use the provider's address for the region of the key's project.",
    ),
    Cause(
        "filter",
        Whose.ITEM,
        _REFUSALS,
        r"content_filter|content filtering policy|ResponsibleAIPolicyViolation|content_?policy_?violation"
        r"|requires moderation|(input|prompt) was flagged|data_?inspection_?failed"
        r"|bio_policy|misalignment_policy_violation",
        failure="refused",
    ),
    Cause(
        "reply_limit",
        Whose.UNSURE,
        _REFUSALS,
        r"context (length|limit).*(output tokens|in the completion|max_tokens)|max_(completion_)?tokens.{0,9}too large",
        failure="too_large",
        remedy="Make a version with a lower max_tokens, or give the server a longer context.",
    ),
    Cause(
        "length",
        Whose.ITEM,
        _REFUSALS,
        r"context_length_exceeded|exceed_context_size|(prompt|input) is too long|maximum (context|model) length"
        r"|at most \d+ image",
        failure="too_large",
    ),
    Cause("size", Whose.ITEM, (413,), failure="too_large"),
    Cause("quota_size", Whose.ITEM, (429,), r"request too large for .*tokens per min", failure="too_large"),
    Cause(
        "image",
        Whose.ITEM,
        (*_REFUSALS, 500),
        r"image_dimensions_too_large|media_processing_failed|image_parse_error|invalid_image|image_too_(large|small)"
        r"|invalid_base64_image|image_file_too_large|unsupported_image_media_type|empty_image_file"
        r"|(height|width):\s?\d+.{0,30}must be larger than",
        failure="image_rejected",
    ),
    BUSY,
    Cause("slow", Whose.OUTAGE, (408,), failure="provider_error", kind="outage"),
    OUTAGE,
    UNKNOWN,
)

# Why a model stopped, in the words of every protocol: nothing where it simply finished, or the item's failure.
_STOPS = {
    **dict.fromkeys(["", "end_turn", "stop", "eos", "completed", "tool_use", "tool_calls"], ""),
    **dict.fromkeys(["max_tokens", "length", "max_output_tokens", "reasoning_deadline_exceeded"], "cut_off"),
    **dict.fromkeys(["refusal", "content_filter"], "refused"),
    "schema_enforcement_failed": "schema_failed",
    "model_context_window_exceeded": "too_large",
}
_BROKEN_OFF = ("error", "failed", "abort", "insufficient_system_resource")

# What an error's type stands for, where it comes inside a 200 or a batch's results.
_STATUSES = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}
_CODES = ("code", "type", "error_code", "error_type")
_WEB_PAGE = re.compile(r"\A\W*<(!|\?xml|html|head|body|title|h1)|</html>\s*\Z", re.I)


def fault_of(error: Any) -> ProviderFault | Unanswerable:
    """What an error of either SDK means."""
    response = getattr(error, "response", None)
    if response is not None:
        return of_response(response.status_code, error.body, response.headers)
    if "Timeout" in type(error).__name__:
        return timed_out("The provider did not answer in time.")
    return unanswered(f"The provider could not be reached ({type(error.__cause__ or error).__name__}).")


def of_response(status: int, body: Any, headers: Mapping[str, str]) -> ProviderFault | Unanswerable:
    """What a response with a failing status means. `body` is its JSON, or else its text."""
    error, wait = _innermost(body), _retry_after(headers)
    cause = _cause(status, error)
    if cause.whose == Whose.OUTAGE and headers.get("x-should-retry") == "false":
        cause = UNKNOWN
    elif cause.name == "credit" and wait is not None:  # OpenRouter's budget for the requests in flight
        cause = BUSY
    message = f"The provider answered {status}: {_words(error) or responses.get(status, 'no reason given')}"
    return _raised(cause, message, status, wait)


def in_reply(body: Any) -> ProviderFault | Unanswerable:
    """What an error means that came inside a 200, or among a batch's results."""
    error = _innermost(body)
    codes = _codes(error)
    numbers = [int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)]
    status = next(iter(numbers or [_STATUSES[code] for code in codes if code in _STATUSES]), None)
    message = f"The provider's reply holds an error{f' ({status})' if status else ''}: {_words(error) or error}"
    return _raised(_cause(status, error), message)


def of_stop(word: Any) -> str:
    """The item's failure for the reason that a model stopped, or nothing. Raises where the server broke off."""
    reason = str(word or "").partition(":")[0].lower()  # Gemini adds its own reason after a colon
    if reason in _BROKEN_OFF:
        raise unanswered(f"The provider broke its reply off, with the reason {word}.")
    return _STOPS.get(reason, "unexpected_stop")


def unanswered(message: str) -> ProviderFault:
    """A request went out, and nothing that a provider would say came back."""
    return ProviderFault(message, cause=OUTAGE.name, failure=OUTAGE.failure)


def timed_out(message: str) -> ProviderFault:
    return ProviderFault(message, "timeout", cause="timeout", failure=OUTAGE.failure)


def _cause(status: int | None, error: Any) -> Cause:
    """Only the codes and the message are read, since other fields may quote the item."""
    said = " ".join([*_codes(error), str(_words(error) or "")[:2000]])
    return next((cause for cause in CAUSES if cause.fits(status, said)), OUTAGE)


def _raised(
    cause: Cause, message: str, status: int | None = None, wait: float | None = None
) -> ProviderFault | Unanswerable:
    if cause.whose == Whose.ITEM:
        return Unanswerable(cause.failure, message)
    return ProviderFault(
        message, cause.kind, wait, status, cause=cause.name, failure=cause.failure, remedy=cause.remedy
    )


def _innermost(body: Any) -> Any:
    """Servers wrap an error in `error`, and Google wraps that in a list."""
    if isinstance(body, list) and body:
        return _innermost(body[0])
    return _innermost(body["error"]) if isinstance(body, dict) and body.get("error") else body


def _codes(error: Any) -> list[str]:
    if not isinstance(error, dict):
        return []
    parts = [error, *(error.get(name) for name in ("details", "metadata", "innererror"))]
    return [str(part[name]) for part in parts if isinstance(part, dict) for name in _CODES if part.get(name)]


def _words(error: Any) -> Any:
    """What an error says. A web page is a proxy's, and says no more than its status."""
    words = error.get("message") or error.get("detail") if isinstance(error, dict) else error
    return None if isinstance(words, str) and _WEB_PAGE.search(words) else words


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in [("retry-after-ms", 0.001), ("retry-after", 1)]:
        if re.fullmatch(r"\d{1,9}(\.\d+)?", headers.get(name, "").strip()):
            return float(headers[name]) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(0.0, mktime_tz(date) - time.time()) if date else None
