"""Each documented reply, through the real SDKs, at every door that asks a model."""

import pytest
from django.db.models import Sum
from django.utils import timezone

from annotations.files.incoming import ItemSpec
from annotations.models import SYSTEM
from calibration.gate import attempts
from calibration.models.scoring import DailySpending
from calibration.scoring import score_batches, single
from calibration.scoring.refusals import NotScored
from judging.models import Batch, Call, Verdict
from judging.runs import run_actions, run_progress, run_worker
from tests import factories
from tests.calibration.faults.replies import CASES, EACH, ITEM, OUTAGE, SETTING
from tests.judging.runs.helpers import finish, judged

QUICK = {"claude-filter", "claude-unknown", "openrouter-error-in-a-choice", "vllm-reply-limit", "claude-workspace"}


def each(cases):
    marks = {True: [], False: [pytest.mark.exhaustive]}
    return pytest.mark.parametrize(
        "case", [pytest.param(one, marks=marks[one.name in QUICK]) for one in cases], ids=str
    )


def replay(provider, case, output, gold=None):
    values = {item.output: value for item, value in (gold or {}).items()}

    def reply(request):
        if case.whose != ITEM or request.output == output:
            return case.reply
        return request.verdict(correct=values.get(request.output, "yes"))

    provider.reply = reply


def check_cost(case, counted, answers, controls=None):
    """`counted` is what a cap saw, with that many items answered and one meeting the reply."""
    calls = Call.objects.all()
    met = calls.exclude(error="") if case.whose != ITEM else calls.filter(error__contains=case.words)
    controls = case.controls if controls is None else controls
    known, estimated = calls.aggregate(known=Sum("cost"), unknown=Sum("estimated")).values()
    assert calls.filter(purpose="control").count() == controls
    assert known == pytest.approx(case.billed + EACH * (answers + controls * (case.whose == ITEM)))
    assert {call.estimated > 0 for call in met} <= {case.estimated}
    assert (estimated > 0, counted) == (case.estimated, pytest.approx(known + estimated))


def failures(version):
    return list(Verdict.objects.filter(version=version).exclude(failure=""))


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_run(prepared, provider, case):
    dataset, version = prepared[case.protocol].dataset, prepared[case.protocol].version
    first, *_ = factories.add_items(dataset, 3, kind="development")
    replay(provider, case, first.output)
    run = judged(dataset, version)
    check_cost(case, run.spent, 2 * (case.whose == ITEM))
    if case.whose == ITEM:
        (failed,) = failures(version)
        assert (run.state, run_progress.of(run).answered) == ("finished", 2)
        assert (failed.item, failed.failure, case.words in failed.explanation) == (first, case.code, True)
    else:
        assert (run.state, run_progress.of(run).done) == ("paused", 0)
        stopped_at = Call.objects.first().item.key
        assert all(part in run.message for part in (case.words, case.remedy, f"item {stopped_at}."))
        assert provider.count == case.controls + (2 if case.whose == OUTAGE else 1)


@each(CASES)
def test_an_attempt(prepared, provider, case, caplog):
    ready = prepared[case.protocol]
    replay(provider, case, ready.lacking[0].output, ready.gold)
    attempt = attempts.request(SYSTEM, ready.dataset, ready.version).attempt
    run = finish(attempt.run)
    result = attempts.outcome(attempts.conclude(attempt))
    check_cost(case, run.spent, 2 * (case.whose == ITEM))
    assert case.words not in str(result.as_json()) + caplog.text
    if case.whose == ITEM:
        assert (result.result, result.attempts_left) == ("passed", 1)
        assert [(one.item, one.failure) for one in failures(ready.version)] == [(ready.lacking[0], case.code)]
    else:
        assert (attempt.state, run.state, failures(ready.version)) == ("reserved", "paused", [])
        assert case.remedy in run.message and "withheld" in run.message and "the item " not in run.message
        attempts.cancel(SYSTEM, attempt)
        assert attempts.outcome(attempt).attempts_left == 2


@each(CASES)
def test_a_single_score(prepared, provider, case):
    dataset = prepared[case.protocol].dataset
    replay(provider, case, "A cat")
    with pytest.raises(NotScored) as refused:
        single.score(SYSTEM, dataset, ItemSpec(output="A cat"))
    assert refused.value.code == case.code
    assert case.words in refused.value.message and case.remedy in refused.value.message
    spent = DailySpending.objects.get().cost
    check_cost(case, spent, 0, controls=0 if case.whose == OUTAGE else None)


@each(CASES)
def test_a_score_batch(prepared, provider, case):
    replay(provider, case, "Cat 0")
    batch = score_batches.submit(
        SYSTEM, prepared[case.protocol].dataset, [ItemSpec(output=f"Cat {n}") for n in range(4)]
    )
    while score_batches.work(batch.pk):
        pass
    rows = list(score_batches.items_of(batch))
    assert [row.fault for row in rows] == [case.code, *["" if case.whose == ITEM else case.code] * 3]
    assert all(case.words in row.fault_message and case.remedy in row.fault_message for row in rows if row.fault)
    assert sum(row.seconds is not None for row in rows) == {ITEM: 4, OUTAGE: 2, SETTING: 1}[case.whose]


@each([case for case in CASES if case.batches])
def test_a_message_batch(prepared, provider, case):
    dataset, version = prepared[case.protocol].dataset, prepared[case.protocol].version
    first, *_ = factories.add_items(dataset, 6, kind="development")
    replay(provider, case, first.output)
    run = run_actions.start(SYSTEM, dataset, version, batch=True)
    for _ in range(6):
        Batch.objects.update(poll_at=timezone.now())
        run_worker.work(run.pk)
    progress = run_progress.of(run)
    if case.whose == ITEM:
        assert (progress.state, [one.failure for one in failures(version)]) == ("finished", [case.code])
        assert progress.spent == pytest.approx((5 * EACH + case.billed) / 2 + case.controls * EACH)
    else:
        assert (progress.state, progress.done, progress.spent) == ("paused", 0, 0)
        assert (case.remedy if case.whose == SETTING else "Try again later") in progress.message
