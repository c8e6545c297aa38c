"""A run pays for what was asked and shown, and for nothing else."""

import pytest

from annotations.models import SYSTEM
from judging.models import Run
from judging.runs import run_actions, run_progress
from tests import factories, forms
from tests.judging import making
from tests.judging.runs.helpers import finish, judged

EACH = 0.003
START = "/datasets/photos/runs"


def newest():
    return Run.objects.latest("pk")


@pytest.fixture
def eve(team, signed_in):
    return signed_in(team.eve)


@pytest.fixture
def paused(provider, db):
    """Stopped by its cap with 4 of 12 items done, of which 2 failed."""
    provider.script(*["garbage"] * 4)
    run = judged(factories.dataset(12), making.version(), cap=7.4 * EACH)
    progress = run_progress.of(run)
    assert (progress.state, progress.done, progress.failed, provider.count) == ("paused", 4, 2, 6)
    return run


@pytest.mark.parametrize(("state", "has_room"), [("paused", False), ("paused", True), ("cancelled", True)])
def test_retrying_a_stopped_run_pays_only_for_its_failures(provider, paused, eve, state, has_room):
    if has_room:
        run_actions.resume(SYSTEM, paused, cap=1)
        run_actions.pause(SYSTEM, paused)
    if state == "cancelled":
        run_actions.cancel(SYSTEM, paused)
    forms.submit(eve, f"/runs/{paused.pk}", "Retry 2 items")
    finish(newest())
    progress = run_progress.of(paused)
    assert provider.count == 6 + 2
    assert (progress.state, progress.total, progress.answered, progress.failed) == (state, 12, 4, 0)


def test_a_retry_from_a_stale_page_is_refused(provider, paused, eve):
    provider.reply = "garbage"
    form = forms.find(eve, f"/runs/{paused.pk}", "Retry")
    form.submit()
    finish(newest())
    refused = form.submit()
    assert "Nothing was done" in forms.text(refused)
    assert forms.find(eve, refused, "Resume").fields["cap"] == [str(paused.cap)]
    finish(newest())
    assert provider.count == 6 + 4


def test_a_finished_run_is_not_retried_twice_from_one_page(provider, eve):
    provider.reply = "garbage"
    run = judged(factories.dataset(1), making.version())
    form = forms.find(eve, f"/runs/{run.pk}", "Retry 1 item")
    form.submit()
    finish(run)
    assert "It was last retried by eve" in forms.text(form.submit())
    assert (finish(run).state, provider.count) == ("finished", 4)


def test_two_retries_by_api_ask_for_each_item_once(provider, paused, team, api):
    answers = [api(team.eve).post(f"runs/{paused.pk}", {"action": "retry"}).status_code for _ in range(2)]
    finish(newest())
    assert (answers, provider.count) == ([200, 409], 6 + 2)


def test_retrying_a_finished_run_leaves_a_later_paused_one_alone(provider, db):
    provider.script("garbage", "garbage")
    dataset, version = factories.dataset(1), making.version()
    first = judged(dataset, version)
    factories.add_items(dataset, 5)
    later = judged(dataset, version, cap=0)
    finish(run_actions.retry_failed(SYSTEM, first))
    assert (provider.count, run_progress.of(later).state) == (3, "paused")


def test_the_form_offers_to_resume_a_paused_run_or_replaces_it(provider, paused, eve):
    assert f"Resume run {paused.pk}" in forms.text(eve.get(START))
    assert f"replace run {paused.pk}" in eve.get("/datasets/photos/run-estimate?judge=sonnet@1").text
    forms.submit(eve, START, "Start run")
    run = finish(newest())
    assert (run.state, run.cap, run_progress.of(paused).state, provider.count) == ("finished", None, "cancelled", 6 + 8)


def test_an_emptied_cap_is_no_cap(paused, eve):
    forms.submit(eve, f"/runs/{paused.pk}", "Resume", cap="")
    assert (finish(paused).state, paused.cap) == ("finished", None)


def test_the_api_keeps_a_cap_until_it_is_asked_to_remove_it(paused, team, api):
    path = f"runs/{paused.pk}"
    assert api(team.eve).post(path, {"action": "resume", "cap": None}).json()["cap"] == paused.cap
    assert api(team.eve).post(path, {"action": "resume", "remove_cap": True}).json()["cap"] is None


def test_the_command_resumes_with_the_cap_that_it_is_given(paused, cli):
    done = cli("run", "sonnet", "--dataset", "photos", "--json")
    assert (done.code, done.data["id"], done.data["cap"]) == (0, paused.pk, None)
    assert "with no cap" in done.err


def test_a_smaller_run_never_cuts_a_paused_one(provider, paused, cli):
    small = cli("run", "sonnet", "--dataset", "photos", "--limit", 5, "--json")
    assert (small.data["total"], run_progress.of(paused).total, provider.count) == (5, 12, 6 + 1)
    assert f"Run {paused.pk} was paused with other items left. It is cancelled" in small.err


def test_joining_a_running_run_never_loosens_its_cap(provider, eve):
    run = run_actions.start(SYSTEM, factories.dataset(12), making.version(), cap=0.01)
    assert "its cap of $0.010 holds" in forms.text(forms.submit(eve, START, "Start run", limit=2, cap=5))
    joined = newest()
    assert (joined, joined.cap, joined.estimate) == (run, 0.01, pytest.approx(run.estimate, rel=0.01))


def test_a_start_is_refused_when_items_came_after_the_page(provider, eve):
    dataset, _ = factories.dataset(2), making.version()
    form = forms.find(eve, START, "Start run")
    factories.add_items(dataset, 30)
    refused = form.submit(limit=20)
    assert "has 32 items" in forms.text(refused)
    assert not dataset.runs.exists()
    forms.submit(eve, refused, "Start run")
    assert run_progress.of(newest()).total == 20


def test_a_start_sent_again_does_not_spend_its_cap_again(provider, eve):
    factories.dataset(12), making.version()
    form = forms.find(eve, START, "Start run")
    form.submit(cap=0.02)
    run, paid = finish(newest()), provider.count
    assert f"Run {run.pk} of sonnet@1 is paused" in forms.text(form.submit(cap=0.02))
    assert (finish(newest()), provider.count) == (run, paid)


@pytest.mark.parametrize("button", ["Resume", "Cancel run"])
def test_a_stale_button_does_not_undo_a_colleagues_choice(paused, team, eve, button):
    form = forms.find(eve, f"/runs/{paused.pk}", button)
    run_actions.resume(team.lee, paused, cap=1)
    assert "It was last resumed by lee" in forms.text(form.submit(cap=50))
    assert (newest().state, newest().cap) == ("running", 1)


def test_the_api_checks_the_state_that_it_gave(paused, team, api):
    client, path = api(team.eve), f"runs/{paused.pk}"
    plan, token = client.get("datasets/photos/run-estimate?judge=sonnet").json(), client.get(path).json()["state_token"]
    assert plan["paused_run"] == paused.pk
    start = {"judge": "sonnet", "replace": True, "shown": plan["state"]}
    assert client.post("datasets/photos/runs", start).json()["id"] != paused.pk
    assert client.post("datasets/photos/runs", start).json()["code"] == "changed"
    assert client.post(path, {"action": "retry", "shown": token}).json()["code"] == "changed"


def test_a_judge_of_another_rubric_is_refused_at_every_door(provider, team, api, cli):
    version = making.version(rubric=factories.rubric())
    factories.dataset(2, version=factories.rubric(factories.CORRECT, key="unrelated"))
    for flags in ([], ["--estimate"]):
        refused = cli("run", version, "--dataset", "photos", *flags)
        assert refused.code == 1
        assert "uses another rubric" in refused.err
    assert api(team.eve).post("datasets/photos/runs", {"judge": "sonnet"}).status_code == 409
    assert api(team.eve).get("datasets/photos/run-estimate?judge=sonnet").status_code == 409
    assert (provider.count, Run.objects.count()) == (0, 0)


def test_make_a_judge_opens_the_editor_on_the_datasets_rubric(eve):
    factories.dataset(1, version=factories.rubric(factories.CORRECT, key="unrelated"))
    (link,) = [a for a in forms.parse(eve.get(START)).iter("a") if a.text == "Make a judge"]
    assert forms.find(eve, link.get("href"), "Save").fields["rubric"] == ["unrelated@1"]
