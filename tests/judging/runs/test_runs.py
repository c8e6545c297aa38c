import pytest

from annotations.core.errors import BadInput, Refused
from annotations.datasets import items
from annotations.models import SYSTEM, AuditEvent
from judging.models import Call, Verdict
from judging.runs import run_actions, run_progress
from tests import factories
from tests.fake_provider import Error
from tests.judging import making
from tests.judging.runs.helpers import finish, judged

EACH = 0.003  # 1,000 tokens in and 100 out, at $2 and $10 a million


def counts(run):
    progress = run_progress.of(run)
    return progress.state, progress.answered, progress.failed


def test_ten_garbage_replies_of_a_hundred_are_ten_failures(provider, cli):
    factories.dataset(100), making.version()
    provider.reply = lambda request: "garbage" if request.output.endswith("7") else request.verdict()
    first = cli("run", "sonnet", "--dataset", "photos", "--json")
    assert (first.code, first.data["answered"], first.data["failed"], first.data["text_only"]) == (0, 90, 10, 100)
    assert first.data["spent"] == pytest.approx(110 * EACH)
    assert Verdict.objects.filter(level=None, failure="unreadable").count() == 10

    again = cli("run", "sonnet@1", "--dataset", "photos", "--json")
    assert (again.code, again.data["answered"], again.data["failed"], again.data["spent"]) == (0, 90, 10, 0)
    assert provider.count == 110

    provider.reply = lambda request: request.verdict()
    retried = cli("run", "sonnet", "--dataset", "photos", "--retry-failed", "--json")
    assert (retried.data["answered"], retried.data["failed"], provider.count) == (100, 0, 120)


@pytest.mark.parametrize(("status", "requests"), [(400, 2), (401, 1), (404, 1)])
def test_a_rejected_key_or_parameter_stops_at_the_first_item(provider, cli, status, requests):
    factories.dataset(5), making.version()
    provider.reply = Error(status, "effort is not supported")
    stopped = cli("run", "sonnet", "--dataset", "photos", "--json")
    assert (stopped.code, stopped.data["state"], stopped.data["failed"], provider.count) == (1, "paused", 0, requests)
    assert "effort is not supported" in stopped.err
    assert not Verdict.objects.exists()

    provider.reply = lambda request: request.verdict()
    resumed = cli("run", "sonnet", "--dataset", "photos", "--json")
    assert (resumed.code, resumed.data["id"], resumed.data["answered"]) == (0, stopped.data["id"], 5)


def test_a_missing_key_pauses_with_its_name(db):
    run = judged(factories.dataset(2), making.version())
    assert counts(run) == ("paused", 0, 0)
    assert "ANTHROPIC_API_KEY" in run.message


def test_an_outage_pauses_the_run_and_fails_no_item(provider, db):
    provider.reply = lambda request: request.verdict() if provider.count <= 3 else Error(503, "down for repairs")
    run = judged(factories.dataset(10), making.version())
    assert counts(run) == ("paused", 3, 0)
    assert "down for repairs" in run.message
    provider.reply = lambda request: request.verdict()
    run_actions.resume(SYSTEM, run)
    assert counts(finish(run)) == ("finished", 10, 0)


def test_an_item_that_the_provider_always_rejects_lets_the_others_finish(provider, db):
    provider.reply = lambda request: Error(400, "odd") if request.output == "Output 3" else request.verdict()
    assert counts(judged(factories.dataset(10), making.version())) == ("finished", 9, 1)


def test_an_error_in_the_program_pauses_and_logs_nothing_sealed(provider, db, monkeypatch, caplog):
    def crash(version, item, **_):
        raise KeyError(item.output)

    monkeypatch.setattr("judging.harness.judge", crash)
    dataset = factories.dataset(2, sealed_share=1)
    run = judged(dataset, making.version(), split=dataset.split("sealed"))
    assert run.state == "paused"
    assert "KeyError" in caplog.text
    assert "Output" not in caplog.text + run.message


def test_the_cap_stops_a_run_before_it_is_passed(provider, db):
    run = judged(factories.dataset(10), making.version(), cap=4.5 * EACH)
    assert counts(run) == ("paused", 4, 0)
    assert run.spent == pytest.approx(sum(Call.objects.values_list("cost", flat=True))) == pytest.approx(4 * EACH)
    assert "cap" in run.message
    run_actions.resume(SYSTEM, run, cap=10 * EACH)
    assert counts(finish(run)) == ("finished", 10, 0)


def test_a_cap_of_zero_sends_nothing(provider, db):
    assert judged(factories.dataset(3), making.version(), cap=0).state == "paused"
    assert provider.count == 0


def test_an_unpriced_model_is_never_free_and_takes_no_cap(provider, db):
    dataset, version = factories.dataset(2), making.version(model="claude-unheard-of")
    with pytest.raises(BadInput, match="unpriced"):
        run_actions.start(SYSTEM, dataset, version, cap=1)
    assert not dataset.runs.exists()
    progress = run_progress.of(judged(dataset, version))
    assert (progress.answered, progress.estimate, progress.spent) == (2, None, None)


def test_the_estimate_sends_nothing_and_counts_only_what_is_missing(provider, cli):
    factories.dataset(30), making.version()
    cli("run", "sonnet", "--dataset", "photos", "--limit", 12)
    plan = cli("run", "sonnet", "--dataset", "photos", "--estimate", "--json").data
    assert plan == {"items": 30, "to_judge": 18, "estimate": pytest.approx(18 * EACH)}
    assert provider.count == 12


def test_pause_resume_and_cancel_are_in_the_audit_trail(provider, team):
    run = run_actions.start(team.eve, factories.dataset(3), making.version())
    run_actions.pause(team.lee, run)
    assert (finish(run).message, provider.count) == ("Paused by lee.", 0)
    run_actions.resume(team.eve, run)
    run_actions.cancel(team.eve, run)
    assert (finish(run).state, provider.count) == ("cancelled", 0)
    with pytest.raises(Refused):
        run_actions.resume(team.eve, run)
    acts = AuditEvent.objects.filter(action__startswith="run.").order_by("pk").values_list("action", flat=True)
    assert list(acts) == ["run.started", "run.paused", "run.resumed", "run.cancelled"]


def test_starting_twice_gives_one_run_with_the_new_items(provider, db):
    dataset, version = factories.dataset(3), making.version()
    first = run_actions.start(SYSTEM, dataset, version)
    factories.add_items(dataset, 2)
    assert run_actions.start(SYSTEM, dataset, version) == first
    assert (counts(finish(first)), provider.count) == (("finished", 5, 0), 5)


def test_a_retry_keeps_the_values_that_an_item_had(provider, db):
    dataset = factories.dataset(1, version=factories.rubric(factories.CORRECT, factories.QUALITY))
    provider.script(lambda request: request.verdict(correct="no"), "garbage", "garbage")
    run = judged(dataset, making.version(call_per_criterion=True))
    assert counts(run) == ("finished", 0, 1)
    assert counts(finish(run_actions.retry_failed(SYSTEM, run))) == ("finished", 1, 0)
    assert Verdict.objects.get(definition__key="correct").level == 0
    with pytest.raises(Refused, match="no failed item"):
        run_actions.retry_failed(SYSTEM, run)


def test_a_supplement_makes_only_the_verdicts_that_read_it_stale(provider, db):
    dataset, version = factories.dataset(3), making.version()
    judged(dataset, version)
    first, second, _ = dataset.items.all()
    factories.add_verdicts(dataset, "recorded", {first: "yes"})
    items.supplement(SYSTEM, first, "reference", "The right answer")
    items.supplement(SYSTEM, second, "source_text", "Not shown to this judge")
    assert list(Verdict.objects.filter(stale=True).values_list("item", "version")) == [(first.pk, version.pk)]
    assert (counts(judged(dataset, version)), provider.count) == (("finished", 3, 0), 4)
    assert "The right answer" in provider.requests[-1].text
    assert not Verdict.objects.filter(stale=True).exists()


def test_a_sealed_run_shows_no_failures_and_cannot_be_retried(provider, db):
    dataset = factories.dataset(4, sealed_share=1)
    provider.reply = "garbage"
    run = judged(dataset, making.version(), split=dataset.split("sealed"))
    assert (counts(run), run_progress.of(run).done) == (("finished", None, None), 4)
    assert not run_progress.failures(run)
    with pytest.raises(Refused):
        run_actions.retry_failed(SYSTEM, run)


def test_a_run_never_reaches_sealed_items_even_when_they_are_named(provider, db):
    dataset = factories.dataset(20, sealed_share=0.5)
    judged(dataset, making.version(), items=[item.pk for item in dataset.items.all()])
    assert set(Verdict.objects.values_list("item__split__kind", flat=True)) == {"development"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["elsewhere"], "recorded"),
        (["nobody"], "nobody"),
        (["sonnet", "--concurrency", 0], "concurrency"),
        (["sonnet", "--cap", "nan"], "cap"),
        (["sonnet", "--limit", 0], "at least 1"),
        (["gpt", "--batch"], "Message Batches"),
    ],
)
def test_bad_input_exits_2_and_starts_nothing(provider, cli, arguments, cause):
    dataset = factories.dataset(1)
    making.version(), making.version("openai", "gpt")
    factories.add_verdicts(dataset, "elsewhere", {dataset.items.get(): "yes"})
    refused = cli("run", *arguments, "--dataset", "photos")
    assert (refused.code, dataset.runs.count()) == (2, 0)
    assert cause in refused.err


def test_a_small_run_after_a_paused_large_one_pays_only_for_its_own_items(provider, cli):
    run_actions.pause(SYSTEM, run_actions.start(SYSTEM, factories.dataset(20), making.version()))
    small = cli("run", "sonnet", "--dataset", "photos", "--limit", 3, "--json")
    assert (small.code, small.data["total"], provider.count) == (0, 3, 3)
