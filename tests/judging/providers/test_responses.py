"""OpenAI's Responses API, through its real SDK."""

import json

import pytest

from judging import harness
from judging.outcomes import ProviderFault
from tests import api_rules
from tests.fake_provider import Request, Says
from tests.judging import making

pytestmark = pytest.mark.django_db
ZOOM = ("zoom", {"left": 0, "top": 0, "right": 1, "bottom": 1})


@pytest.fixture
def version(item):
    return making.version("openai", api="responses")


def message(*parts, **fields):
    return {"type": "message", "role": "assistant", "content": list(parts), **fields}


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ({"model": "gpt-6-sol", "tools": ["zoom"]}, "/v1/responses"),
        ({"model": "o3", "tools": ["zoom"]}, "/v1/responses"),
        ({"model": "our-deployment", "api": "responses"}, "/v1/responses"),
        ({"model": "gpt-6-sol"}, "/v1/chat/completions"),
        ({"model": "gpt-6-sol", "tools": ["zoom"], "api": "chat", "effort": "none"}, "/v1/chat/completions"),
        ({"model": "openai/gpt-6-sol", "tools": ["zoom"]}, "/v1/chat/completions"),
        ({"model": "gpt-oss-120b", "tools": ["zoom"]}, "/v1/chat/completions"),
    ],
)
def test_the_api_follows_from_the_version_alone(provider, item, settings, path):
    assert harness.judge(making.version("openai", **settings), item).answers[0].value == "yes"
    assert [request.path for request in provider.requests] == [path]


def test_nothing_is_stored_there_and_no_unset_parameter_is_sent(provider, version, item):
    judgement = harness.judge(version, item)
    [request] = provider.requests
    assert set(request.body) == {"model", "input", "store", "text"} and request.body["store"] is False
    assert len(request.images) == 1 and "base64" not in json.dumps(judgement.calls[0].request)


def test_reasoning_and_commentary_go_back_as_they_came(provider, item):
    provider.script(Says("Let me look.", tools=[ZOOM]))
    judgement = harness.judge(making.version("openai", model="gpt-6-sol", tools=["zoom"]), item)
    *sent_back, result = provider.requests[1].body["input"][2:]
    assert sent_back == judgement.calls[0].reply["output"] and sent_back[0]["encrypted_content"]
    assert [part["type"] for part in result["output"]] == ["input_image", "input_text"]
    assert judgement.answers[0].value == "yes"


def test_the_verdict_is_the_last_message(provider, version, item):
    draft, final = (json.dumps({"correct": {"explanation": "Seen.", "value": value}}) for value in ("yes", "no"))
    provider.script(Says(extra={"output": [message({"type": "output_text", "text": one}) for one in (draft, final)]}))
    assert (harness.judge(version, item).answers[0].value, provider.count) == ("no", 1)


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (Says('{"correct', stop="max_output_tokens"), "cut_off"),
        (Says(stop="max_output_tokens"), "cut_off"),
        (Says(stop="content_filter"), "refused"),
        (Says(stop="max_messages"), "unexpected_stop"),
        (Says(extra={"output": [message({"type": "refusal", "refusal": "I cannot."})]}), "refused"),
    ],
)
def test_an_unfinished_reply_is_a_named_failure_with_its_usage(provider, version, item, reply, failure):
    provider.script(reply)
    judgement = harness.judge(version, item)
    assert (judgement.answers[0].failure, [call.output_tokens for call in judgement.calls]) == (failure, [100])


@pytest.mark.parametrize("error", [{"code": "server_error", "message": "Try again."}, None])
def test_an_outage_inside_a_200_is_never_a_verdict(provider, version, item, error):
    provider.reply = Says(extra={"status": "failed", "error": error, "output": []})
    with pytest.raises(ProviderFault) as raised:
        harness.judge(version, item)
    assert not raised.value.permanent


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.update(max_tokens=100),
        lambda body: body["tools"][0].pop("strict"),
        lambda body: body["text"]["format"].pop("name"),
        lambda body: body["input"][1]["content"][0].update(type="image_url"),
        lambda body: body["input"][2].pop("encrypted_content"),
        lambda body: body["input"].pop(2),
        lambda body: body["input"].pop(),
    ],
)
def test_the_stand_in_refuses_what_the_api_does(provider, item, spoil):
    provider.script(Says(tools=[ZOOM]))
    harness.judge(making.version("openai", model="gpt-6-sol", tools=["zoom"]), item)
    spoil(body := provider.requests[1].body)
    assert api_rules.problem(Request("responses", body))
