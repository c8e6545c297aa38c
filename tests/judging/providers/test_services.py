"""Where services differ from the plainest reading of their protocol, through the real SDKs."""

import json

import pytest

from judging import harness
from judging.calls import prices
from judging.llm import replies
from tests.fake_provider import KEY, Error, Says
from tests.judging import making
from tests.judging.providers.test_requests import clouds  # noqa: F401

pytestmark = pytest.mark.django_db
ZOOM = ("zoom", {"left": 0, "top": 0, "right": 1, "bottom": 1})
VERDICT = '{"correct": {"explanation": "Seen.", "value": "no"}}'


@pytest.mark.parametrize("mode", ["schema", "json_object"])
def test_a_server_that_forces_the_format_at_once_can_call_tools(provider, item, mode):
    provider.script(lambda request: VERDICT if "response_format" in request.body else Says(tools=[ZOOM]))
    judgement = harness.judge(making.version("openai", tools=["zoom"], mode=mode), item)
    assert [step["tool"] for call in judgement.calls for step in call.steps] == ["zoom"]


@pytest.mark.parametrize("settings", [{}, {"max_tokens": 16_000}])
def test_the_budget_lowers_a_reply_limit_and_adds_none(provider, item, settings):
    provider.script(Says(tools=[ZOOM], usage=(1000, 5000)))
    harness.judge(making.version("openai", tools=["zoom"], token_budget=20_000, **settings), item)
    sent = provider.requests[1].body.get("max_tokens")
    assert sent < 14_000 if settings else sent is None


@pytest.mark.parametrize(
    "thoughts",
    [
        {"reasoning_content": "Hm."},
        {"reasoning_content": ""},
        {"reasoning": "Hm.", "reasoning_details": [{"data": "x"}]},
    ],
)
def test_reasoning_goes_back_under_its_own_name(provider, item, thoughts):
    provider.script(Says(tools=[ZOOM], thoughts=thoughts | {"annotations": []}))
    harness.judge(making.version("openai", tools=["zoom"]), item)
    said = provider.requests[1].body["messages"][2]
    assert {name: said[name] for name in set(said) - {"role", "content", "tool_calls"}} == thoughts


@pytest.mark.parametrize(("side", "size"), [(2048, (320, 40)), (80, (80, 40))])
def test_a_thin_crop_is_padded(provider, item, side, size):
    scan = making.noise(320, 100)
    provider.script(Says(tools=[("zoom", ZOOM[1] | {"bottom": 0.01})]))
    harness.judge(making.version("openai", tools=["zoom"], image_side=side), making.item(making.saved(scan)))
    crop = making.opened(provider.requests[1].images[-1])
    assert crop.size == size
    assert side < 320 or crop.crop((0, 0, 320, 1)).tobytes() == scan.crop((0, 0, 320, 1)).tobytes()


@pytest.mark.parametrize(
    ("api", "usage", "counted"),
    [
        ("chat", {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 103}, (9, 0, 0, 94)),
        ("chat", {"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": None}, (9, 0, 0, 5)),
        (
            "chat",
            {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}
            | {"prompt_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 60}},
            (10, 60, 30, 5),
        ),
        (
            "responses",
            {"input_tokens": 100, "output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 45}}
            | {"total_tokens": 150, "input_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 60}},
            (10, 60, 30, 50),
        ),
    ],
)
def test_thinking_and_cache_writes_are_paid_for_once(provider, item, monkeypatch, tmp_path, api, usage, counted):
    table = tmp_path / "prices.yaml"
    table.write_text("date: 2026-12-01\nmodels:\n  gpt-test: {input: 2, cache_write: 3, cache_read: 1, output: 12}")
    monkeypatch.setenv("CALIBRANT_PRICES", str(table))
    provider.script(Says(VERDICT, extra={"usage": usage}))
    [call] = harness.judge(making.version("openai", api=api), item).calls
    assert (call.input_tokens, call.cache_write_tokens, call.cache_read_tokens, call.output_tokens) == counted
    assert call.cost == pytest.approx(sum(n * rate for n, rate in zip(counted, (2, 3, 1, 12), strict=True)) / 1e6)


@pytest.mark.parametrize(
    ("category", "written", "cost"), [(None, 0, 0), ("cyber", 0, 0), ("cyber", 100, 0.003), ("bio", 0, 0.002)]
)
def test_some_refusals_before_any_output_are_free(provider, item, category, written, cost):
    provider.script(Says(stop="refusal", usage=(1000, written), extra={"stop_details": {"category": category}}))
    [call] = harness.judge(making.version(), item).calls
    assert (call.input_tokens, call.cost) == (1000, pytest.approx(cost))


def test_the_highest_effort_is_sent(provider, item):
    harness.judge(making.version("openai", effort="max"), item)
    assert provider.requests[0].body["reasoning_effort"] == "max"


@pytest.mark.parametrize("name", ["anthropic", "bedrock", "vertex"])
@pytest.mark.usefixtures("clouds")
def test_claude_is_asked_without_structured_output(provider, item, name):
    provider.reply = lambda request: Error(400, "Disallowed.") if request.schema else f"```json\n{VERDICT}\n```"
    for settings in ({}, {"effort": "low"}):
        version = making.version(name, model="claude-test", mode="plain", **settings)
        assert harness.judge(version, item).answers[0].value == "no"
    assert [request.body.get("output_config") for request in provider.requests] == [None, {"effort": "low"}]


def test_the_workspace_is_named_where_one_is_set(provider, item, monkeypatch):
    version = making.version()
    for workspace in ("", "wrkspc_1"):
        monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", workspace)
        harness.judge(version, item)
    assert [request.headers.get("anthropic-workspace-id") for request in provider.requests] == [None, "wrkspc_1"]
    assert harness.batch_client(version).default_headers["anthropic-workspace-id"] == "wrkspc_1"


@pytest.mark.usefixtures("clouds")
def test_an_empty_bedrock_token_is_no_token(provider, item, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
    assert harness.judge(making.version("bedrock", model="claude-test"), item).answers[0].value == "yes"
    assert provider.requests[0].headers["Authorization"].startswith(f"AWS4-HMAC-SHA256 Credential={KEY}")


@pytest.mark.parametrize(
    ("endpoint", "model", "region", "rates"),
    [
        ("anthropic", "claude-opus-5-6", "", (4, 20, 0.2)),
        ("bedrock", "global.anthropic.claude-sonnet-5-6", "", (2, 10, None)),
        ("bedrock", "eu.anthropic.claude-opus-5-6", "", (4.4, 22, 0.22)),
        ("bedrock", "anthropic.claude-haiku-4-5-20251001-v1:0", "", (1.1, 5.5, None)),
        (
            "bedrock",
            "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-opus-4-6-v1",
            "",
            (5, 25, None),
        ),
        ("bedrock", "global.anthropic.claude-unknown", "", None),
        ("vertex", "claude-haiku-4-5@20251001", "global", (1, 5, None)),
        ("vertex", "claude-sonnet-5-6", "us-east5", (2.2, 11, None)),
        ("local", "global.anthropic.claude-sonnet-5-6", "", None),
    ],
)
def test_a_clouds_id_has_its_models_price(monkeypatch, endpoint, model, region, rates):
    monkeypatch.setenv("CLOUD_ML_REGION", region)
    price = prices.price_of(model, endpoint)
    assert (price and (price.input, price.output, price.cache_read)) == rates


@pytest.mark.parametrize("name", ["eu.anthropic.claude-opus-5-6", "bedrock/eu.anthropic.claude-opus-5-6"])
def test_an_operators_price_for_a_clouds_id_stands_as_written(monkeypatch, tmp_path, name):
    table = tmp_path / "prices.yaml"
    table.write_text(json.dumps({"date": "2026-12-01", "models": {name: {"input": 3, "output": 7}}}))
    monkeypatch.setenv("CALIBRANT_PRICES", str(table))
    assert prices.price_of("eu.anthropic.claude-opus-5-6", "bedrock").output == 7


@pytest.mark.parametrize("thoughts", ["It has {braces}.\n", f"A draft: {VERDICT.replace('no', 'yes')} Or not.", ""])
def test_thoughts_whose_opening_tag_was_in_the_prompt_need_no_repair(provider, item, thoughts):
    provider.script(f"{thoughts}</think>\n\n{VERDICT}")
    assert (harness.judge(making.version("openai", mode="plain"), item).answers[0].value, provider.count) == ("no", 1)


@pytest.mark.parametrize("lead", ["", "```json\n", "Here it is: "])
def test_a_reply_may_quote_the_end_of_thoughts(lead):
    assert replies.read_object(lead + '{"explanation": "It ends </think> {}."}') == {
        "explanation": "It ends </think> {}."
    }


@pytest.mark.parametrize("text", [f'{VERDICT} The output ends </think>{{"correct": 1}}', f"Perhaps {VERDICT}</think>"])
def test_neither_a_quotation_nor_a_draft_passes_for_the_reply(text):
    with pytest.raises(ValueError, match="JSON object"):
        replies.read_object(text)
