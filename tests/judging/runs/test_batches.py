"""Message Batches. Each `look` is one task that starts from the database, as after a restart."""

import pytest
from django.utils import timezone

from annotations.models import SYSTEM
from judging.models import Batch, Call, Verdict
from judging.runs import message_batches, run_actions, run_progress, run_worker
from tests import factories
from tests.fake_provider import Error
from tests.judging import making

HALF = 0.0015


@pytest.fixture
def run(provider, db):
    return run_actions.start(SYSTEM, factories.dataset(6), making.version(), batch=True)


def look(run, times=1):
    for _ in range(times):
        Batch.objects.update(poll_at=timezone.now(), lease_until=None)
        run_worker.work(run.pk)
    return run_progress.of(run)


def values():
    return {verdict.item.output: verdict.definition.value(verdict.level) for verdict in Verdict.objects.all()}


def test_results_in_any_order_reach_their_items_at_half_price(provider, run):
    provider.hold_batches = True
    provider.reply = lambda request: request.verdict(correct="no" if request.output == "Output 1" else "yes")
    waiting = look(run, 3)
    assert (waiting.state, waiting.batched, waiting.done, len(provider.batches)) == ("running", 6, 0, 1)
    assert "Message Batches" in waiting.message

    provider.hold_batches = False
    done = look(run)
    assert (done.state, done.answered, done.spent) == ("finished", 6, pytest.approx(6 * HALF))
    assert [output for output, value in values().items() if value == "no"] == ["Output 1"]
    assert {request.path for request in provider.requests} == {"batch"}
    assert not Batch.objects.exists()


def test_a_call_for_each_criterion_keeps_its_criterion(provider, db):
    dataset = factories.dataset(2, version=factories.rubric(factories.CORRECT, factories.QUALITY))
    provider.reply = lambda request: request.verdict(correct="no", quality=4)
    assert (
        look(run_actions.start(SYSTEM, dataset, making.version(call_per_criterion=True), batch=True), 2).answered == 2
    )
    assert (
        sorted(Verdict.objects.values_list("definition__key", "level")) == [("correct", 0)] * 2 + [("quality", 3)] * 2
    )


def test_a_bad_reply_is_repaired_directly_at_full_price(provider, run):
    provider.script("garbage")
    assert look(run, 2).answered == 6
    assert list(Call.objects.filter(batched=False).values_list("purpose", "cost")) == [
        ("repair", pytest.approx(2 * HALF))
    ]


def test_expired_requests_go_again_and_are_never_failures(provider, run):
    provider.script(Error(500, code="expired"), Error(529))
    done = look(run, 3)
    assert (done.state, done.answered, done.failed) == ("finished", 6, 0)
    assert [batch["size"] for batch in provider.batches.values()] == [6, 2]


def test_requests_that_keep_expiring_pause_the_run(provider, run):
    provider.reply = Error(500, code="expired")
    stopped = look(run, 8)
    assert (stopped.state, stopped.done, len(provider.batches)) == ("paused", 0, message_batches.MAX_TRIES)
    assert "expired" in stopped.message


def test_a_rejected_parameter_pauses_with_the_providers_message(provider, run):
    provider.reply = Error(400, "effort is not supported")
    stopped = look(run, 3)
    assert (stopped.state, stopped.done, len(provider.batches)) == ("paused", 0, 1)
    assert "effort is not supported" in stopped.message


def test_a_batch_whose_confirmation_was_lost_is_found_and_not_paid_for_twice(provider, run):
    provider.hold_batches = True
    look(run)
    Batch.objects.update(provider_id="")
    look(run)
    provider.hold_batches = False
    assert (look(run).answered, len(provider.batches), provider.count) == (6, 1, 6)


def test_a_strangers_batch_of_the_same_size_gives_no_verdict(provider, run):
    provider.hold_batches = True
    look(run)
    Batch.objects.update(provider_id="", token="another")
    look(run)
    provider.hold_batches = False
    provider.script(*[lambda request: request.verdict(correct="no")] * 6)
    assert (look(run, 4).answered, len(provider.batches)) == (6, 2)
    assert set(values().values()) == {"yes"}


def test_a_batch_that_never_left_is_sent_again(provider, run):
    provider.hold_batches = True
    look(run)
    Batch.objects.update(provider_id="")
    provider.batches.clear()
    provider.hold_batches = False
    assert (look(run, 2).answered, provider.count) == (6, 6)


def test_cancelling_cancels_at_the_provider(provider, run):
    provider.hold_batches = True
    look(run)
    run_actions.cancel(SYSTEM, run)
    ended = look(run, 2)
    assert (ended.state, ended.batched, ended.done, provider.count) == ("cancelled", 0, 0, 0)
    assert provider.batches["msgbatch_1"]["cancelled"]


def test_a_paused_run_still_collects_what_it_has_paid_for(provider, run):
    provider.hold_batches = True
    look(run)
    run_actions.pause(SYSTEM, run)
    provider.hold_batches = False
    assert look(run).answered == 6


def test_a_large_run_is_divided_by_size(provider, run, monkeypatch):
    monkeypatch.setattr(message_batches, "MAX_BYTES", 1)
    assert (look(run, 2).answered, len(provider.batches)) == (6, 6)


def test_the_cap_limits_what_is_sent(provider, run):
    run_actions.resume(SYSTEM, run, cap=run.estimate / 2)
    provider.hold_batches = True
    assert look(run, 2).batched == 3
