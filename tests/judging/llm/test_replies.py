"""A reply is a value of the scale or a named failure, never a guess."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.models import Criterion, Definition
from judging import harness
from judging.llm import replies
from judging.models import Call
from tests.fake_provider import Error, Says
from tests.judging import making

pytestmark = pytest.mark.django_db
GOOD = '{"correct": {"explanation": "Two\nlines", "value": "No"}}'


def saying(value):
    return json.dumps({"correct": {"explanation": "Because.", "value": value}})


@pytest.mark.parametrize(
    "text", [GOOD, f"```json\n{GOOD}\n```", f"Here it is: {GOOD} Done.", f"<think>{{x}}</think>{GOOD}"]
)
def test_fences_prose_and_raw_line_breaks_are_read(provider, protocol, item, text):
    provider.script(text)
    [answer] = harness.judge(making.version(protocol), item).answers
    assert (answer.value, answer.explanation, provider.count) == ("no", "Two\nlines", 1)


@pytest.mark.parametrize(
    ("text", "failure"),
    [
        *[(saying(value), "off_scale") for value in ["maybe", "yes or no", ["yes", "no"], "eyes", "nothing", 1, None]],
        ("", "unreadable"),
        ("yes", "unreadable"),
        ('{"correct": "yes"}', "unreadable"),
        ('{"correct": {"explanation": "", "value": "yes", "value": "no"}}', "unreadable"),
        (saying("yes") + saying("no"), "unreadable"),
        ('{"correct": {"explanation": "It says "' + saying("yes") + '"", "value": "no"}}', "unreadable"),
        pytest.param('{"a":' * 20_000 + "}", "unreadable", id="deep"),
    ],
)
def test_a_bad_reply_is_a_failure_after_one_repair(provider, item, text, failure):
    provider.reply = text
    version = making.version()
    [verdict] = harness.save(harness.judge(version, item), version, item)
    assert (verdict.level, verdict.failure, provider.count) == (None, failure, 2)
    assert [call.purpose for call in Call.objects.order_by("pk")] == ["verdict", "repair"]


def test_the_repair_names_the_error_and_keeps_what_was_valid(provider, protocol, two_criteria):
    provider.script(lambda r: r.verdict(correct="no", quality=7), lambda r: r.verdict(correct="yes", quality="4.0"))
    judgement = harness.judge(making.version(protocol), two_criteria)
    assert [answer.value for answer in judgement.answers] == ["no", 4]
    assert [answer.call for answer in judgement.answers] == judgement.calls
    repair = provider.requests[1]
    assert 'the value of "quality" is 7, which is not one of 1, 2, 3, 4, 5' in repair.text
    assert len(repair.images) == 1


def test_one_criterion_fails_without_the_other(provider, two_criteria):
    provider.reply = lambda request: request.verdict(quality=4.5)
    answers = harness.judge(making.version(), two_criteria).answers
    assert [(answer.value, answer.failure) for answer in answers] == [("yes", ""), (None, "off_scale")]


@pytest.mark.parametrize(
    ("name", "stop", "failure"),
    [
        ("anthropic", "max_tokens", "cut_off"),
        ("anthropic", "refusal", "refused"),
        ("anthropic", "model_context_window_exceeded", "too_large"),
        *[("anthropic", stop, "unexpected_stop") for stop in ("stop_sequence", "pause_turn", "tool_use", "novel")],
        ("openai", "length", "cut_off"),
        ("openai", "content_filter", "refused"),
    ],
)
def test_a_stop_is_reported_as_just_that_with_its_reply_and_cost(provider, item, name, stop, failure):
    provider.reply = Says(saying("yes"), stop)
    judgement = harness.judge(making.version(name, model="claude-sonnet-5-6"), item)
    assert [(answer.level, answer.failure) for answer in judgement.answers] == [(None, failure)]
    [call] = judgement.calls
    assert call.cost == pytest.approx(0.003) and "Because." in json.dumps(call.reply)


def test_a_refusal_gives_its_category_or_words(provider, item):
    refusal = {"choices": [{"message": {"content": None, "refusal": "I cannot."}, "finish_reason": "stop"}]}
    provider.script(Says(stop="refusal", extra={"stop_details": {"category": "bio"}}), Says(extra=refusal))
    assert "category bio" in harness.judge(making.version(), item).answers[0].explanation
    assert "It said: I cannot." in harness.judge(making.version("openai"), item).answers[0].explanation


def test_a_schema_that_the_provider_failed_to_hold_is_sent_again_once(provider, item):
    broken = Says(saying("no"), "schema_enforcement_failed")
    provider.script(broken)
    assert harness.judge(making.version(), item).answers[0].value == "yes"
    assert provider.requests[0].body == provider.requests[1].body
    provider.reply = broken
    assert harness.judge(making.version(), item).answers[0].failure == "schema_failed"
    assert provider.count == 4


@pytest.mark.parametrize(
    ("error", "failure"),
    [
        (Error(413), "too_large"),
        (Error(400, "prompt is too long: 1200000 tokens"), "too_large"),
        (Error(400, code="media_processing_failed"), "image_rejected"),
    ],
)
def test_an_item_that_the_provider_cannot_take_fails_alone(provider, protocol, item, error, failure):
    provider.reply = error
    assert harness.judge(making.version(protocol), item).answers[0].failure == failure
    assert provider.count == 1


def test_characters_that_no_database_holds_do_not_lose_the_verdict(provider, protocol, item):
    provider.script(
        Says("\x00" + json.dumps({"correct": {"explanation": "a\x00\ud800", "value": "no"}}), extra={"x": 1e999})
    )
    version = making.version(protocol)
    harness.save(harness.judge(version, item), version, item)
    assert item.verdicts.get().explanation == "a\ufffd\ufffd"


@given(st.one_of(st.text(), st.integers(-2, 9), st.floats(), st.booleans(), st.lists(st.integers(1, 5))))
def test_only_a_value_of_the_scale_gives_a_level(value):
    criterion = Criterion(definition=Definition(key="correct", scale="ordinal", levels=list("12345")))
    [answer] = replies.read_answers(saying(value), [criterion])
    assert bool(answer.failure) == (answer.level is None)
    if type(value) is int:
        assert answer.value == (value if 1 <= value <= 5 else None)
    elif answer.level is not None:
        assert value is not True and float(value) == answer.value
