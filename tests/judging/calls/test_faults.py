"""A fault of the provider is waited out or raised. It never becomes a verdict, and never shows a key."""

import json
import time
import traceback
from email.utils import formatdate

import pytest
from django.core.files.storage import default_storage

from annotations.images import image_store
from judging import harness
from judging.calls import recording
from judging.models import Call
from judging.outcomes import ProviderFault
from tests import servers
from tests.fake_provider import KEY, Error, Raw, Request
from tests.judging import making

pytestmark = pytest.mark.django_db


def fault_of(version, item, **options):
    with pytest.raises(ProviderFault) as raised:
        harness.judge(version, item, **options)
    return raised.value


def test_passing_faults_are_retried_with_growing_jittered_pauses(provider, protocol, item):
    provider.script(Error(429), Error(500), Error(529), Error(408), Raw(b"<html>"), Raw(b'{"unrelated": 1}'))
    pauses, endpoints = [], []
    judgement = harness.judge(
        making.version(protocol), item, on_wait=lambda _, seconds: pauses.append(seconds), before_call=endpoints.append
    )
    assert judgement.answers[0].value == "yes"
    assert [bool(call.error) for call in judgement.calls] == [True] * 6 + [False]
    assert endpoints == [protocol] * provider.count == [protocol] * 7
    shares = [pause / (0.002 * 2**n) for n, pause in enumerate(pauses)]
    assert all(0.5 <= share <= 1 for share in shares) and len(set(shares)) == 6


def test_retry_after_is_honoured_and_the_wait_is_explained(provider, protocol, item):
    provider.script(Error(429, "Slow down.", retry_after=0.2))
    told = []
    harness.judge(making.version(protocol), item, on_wait=lambda message, _: told.append(message))
    assert provider.requests[1].at - provider.requests[0].at >= 0.2
    assert told == ["The provider answered 429: Slow down."]


@pytest.mark.parametrize("as_date", [False, True])
def test_a_wait_past_the_deadline_is_handed_back(provider, item, as_date):
    provider.reply = Error(429, retry_after=formatdate(time.time() + 3600, usegmt=True) if as_date else 3600)
    fault = fault_of(making.version(), item)
    assert (fault.kind, provider.count) == ("busy", 1)
    assert fault.retry_after == pytest.approx(3600, abs=120)


def test_there_is_one_retry_layer(provider, protocol, item, settings):
    settings.TRIES = 3
    provider.reply = Error(503, "Down for repairs.")
    fault = fault_of(making.version(protocol), item)
    assert (provider.count, len(fault.calls), fault.permanent) == (3, 3, False)
    assert "Down for repairs." in fault.message


def test_a_server_that_is_not_there_is_an_outage(provider, item, monkeypatch, settings):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{servers.free_port()}")
    settings.TRIES = 2
    fault = fault_of(making.version(), item)
    assert (fault.kind, len(fault.calls)) == ("outage", 2)


@pytest.mark.parametrize("error", [Error(402), Error(404), Error(429, code="enforced_spend_limit_reached")])
def test_what_needs_a_person_is_not_retried(provider, protocol, item, error):
    provider.reply = error
    assert fault_of(making.version(protocol), item).permanent
    assert provider.count == 1


def test_a_rejected_parameter_comes_back_in_the_providers_words(provider, item):
    fault = fault_of(making.version(model="claude-haiku-4-5", effort="low"), item)
    assert fault.permanent and "does not support the effort parameter" in fault.message


def test_a_wrong_key_is_never_stored_or_shown(provider, protocol, item, monkeypatch):
    wrong = "-".join(["sk", "wrong", "secret"])
    monkeypatch.setenv(f"{protocol.upper()}_API_KEY", wrong)
    fault = fault_of(making.version(protocol), item)
    harness.save_calls(fault.calls, item.dataset)
    assert fault.permanent and fault.message.endswith("Incorrect API key provided: [key]")
    assert wrong not in "".join(traceback.format_exception(fault)) + str(list(Call.objects.values()))


def test_a_key_that_a_reply_echoes_is_not_stored(provider, item):
    provider.reply = lambda request: request.verdict(request.headers["Authorization"])
    judgement = harness.judge(making.version(), item)
    assert judgement.answers[0].explanation == "Bearer [key]"
    assert KEY not in json.dumps(judgement.calls[0].reply)


def test_without_a_key_nothing_is_sent(provider, item, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    fault = fault_of(making.version(), item)
    assert (fault.kind, fault.calls, provider.count) == ("setup", [], 0)
    assert "ANTHROPIC_API_KEY is not set" in fault.message


def test_a_reply_that_trickles_meets_the_hard_timeout(provider, protocol, item):
    version = making.version(protocol)
    harness.check_ready(version)
    provider.reply = Raw(b" " * 100_000, drip=0.05)  # no single read ever times out
    fault = fault_of(version, item, seconds=0.5)
    assert fault.kind == "timeout"


def test_an_item_whose_image_is_gone_is_not_judged_without_it(provider, item):
    lost = making.item(making.saved(making.noise(7, 5)))
    default_storage.delete(image_store.path(lost.images[0]))
    assert "no item is judged without its images" in fault_of(making.version(), lost).message
    assert provider.count == 0


def test_a_call_paid_for_before_a_fault_is_not_paid_for_again(provider, two_criteria):
    item, version = two_criteria, making.version(call_per_criterion=True)
    provider.script(lambda request: request.verdict(correct="no"), Error(401))
    harness.save_calls(fault_of(version, item).calls, item.dataset)
    judgement = harness.judge(version, item)
    verdicts = harness.save(judgement, version, item)
    assert ([verdict.level for verdict in verdicts], provider.count) == ([0, 0], 3)
    assert judgement.cost == pytest.approx(0.003)
    assert len({verdict.call.judgement for verdict in item.verdicts.all()}) == 1
    assert len(harness.judge(version, item).calls) == 2  # a second trial is not the first one over again


def test_batched_replies_cost_half_and_a_repair_is_asked_directly(provider, two_criteria):
    version = making.version(call_per_criterion=True)
    provider.script("garbage")
    bodies = harness.batch_requests(version, two_criteria)
    batched = [provider.answer(Request("anthropic", body)) for body in bodies]
    judgement = harness.judge(version, two_criteria, batched=batched)
    assert [answer.value for answer in judgement.answers] == ["yes", 1]
    assert [(call.batched, call.cost) for call in judgement.calls] == [(True, 0.0015), (False, 0.003), (True, 0.0015)]
    assert judgement.calls[2].request == recording.as_recorded(bodies[1])
