import pytest
from django.urls import reverse

from annotations.models import SYSTEM, Dataset
from judging.models import Run
from judging.runs import run_actions
from tests import factories
from tests.judging import making
from tests.judging.runs.helpers import finish, judged


def test_the_page_estimates_starts_pauses_resumes_and_retries(provider, team, signed_in):
    eve, dataset = signed_in(team.eve), factories.dataset(4)
    assert "Make a judge" in eve.get("/datasets/photos/runs").text
    making.version()
    assert "2 of 2 items need a verdict" in eve.get("/datasets/photos/run-estimate?judge=sonnet@1&limit=2").text

    page = eve.post("/datasets/photos/runs", {"judge": "sonnet@1", "concurrency": 2}).url
    run = dataset.runs.get()
    assert (page, run.concurrency, run.started_by) == (f"/runs/{run.pk}", 2, team.eve)
    assert "Paused by eve." in eve.post(page, {"action": "pause"}, follow=True).text
    assert eve.get(f"{page}/progress?state=running").headers["HX-Refresh"] == "true"
    eve.post(page, {"action": "resume", "cap": 5})
    provider.script("garbage", "garbage")
    assert (finish(run).state, run.cap) == ("finished", 5)
    shown = eve.get(page).text
    assert "Retry 1 item" in shown
    assert "4 items, judged as text" in shown
    assert "finished already" in eve.post(page, {"action": "pause"}).text

    eve.post(page, {"action": "retry"})
    finish(run)
    assert "Failures" not in eve.get(page).text
    assert "4 of 4" in eve.get("/datasets/photos/runs").text


def test_the_api_does_the_same(provider, team, api):
    eve, dataset = api(team.eve), factories.dataset(4)
    making.version()
    assert eve.get("datasets/photos/run-estimate?judge=sonnet").json()["to_judge"] == 4
    started = eve.post("datasets/photos/runs", {"judge": "sonnet", "limit": 3})
    assert (started.status_code, started.json()["total"]) == (202, 3)
    path = f"runs/{started.json()['id']}"
    states = [eve.post(path, {"action": action}).json()["state"] for action in ("pause", "resume", "cancel")]
    assert states == ["paused", "running", "cancelled"]
    assert eve.post(path, {"action": "resume"}).status_code == 409
    assert eve.post("datasets/photos/runs", {"judge": "sonnet", "cap": -1}).status_code == 400
    assert [row["id"] for row in eve.get("datasets/photos/runs").json()["runs"]] == [dataset.runs.get().pk]


def test_the_api_lists_a_runs_failures(provider, team, api):
    provider.script("garbage", "garbage")
    run = judged(factories.dataset(3), making.version())
    (failure,) = api(team.eve).get(f"runs/{run.pk}/failures").json()["failures"]
    assert (failure["criterion"], failure["failure"]) == ("correct", "unreadable")
    assert failure["item"] == f"i{provider.requests[0].output[-1]}"


def test_a_sealed_run_shows_only_progress_at_every_door(provider, team, signed_in, api):
    dataset = factories.dataset(3, sealed_share=1)
    provider.reply = "garbage"
    run = judged(dataset, making.version(), split=dataset.split("sealed"))
    lee = signed_in(team.lee)
    for path in (reverse("run", args=[run.pk]), reverse("run-progress", args=[run.pk])):
        assert "of 3 items done" in (text := lee.get(path).text)
        assert "failed" not in text
        assert "unreadable" not in text
    told = api(team.lee).get(f"runs/{run.pk}").json()
    assert (told["done"], told["answered"], told["failed"]) == (3, None, None)
    assert api(team.lee).get(f"runs/{run.pk}/failures").json() == {"failures": []}
    assert api(team.lee).post(f"runs/{run.pk}", {"action": "retry"}).status_code == 409


@pytest.mark.parametrize(("person", "status"), [("ana", 403), ("sam", 403), ("eve", 404)])
def test_runs_are_closed_to_other_roles_and_to_outsiders(team, api, cli, person, status):
    run = run_actions.start(SYSTEM, factories.dataset(1), making.version())
    Dataset.objects.update(restricted=True)
    client = api(getattr(team, person))
    assert client.get(f"runs/{run.pk}").status_code == status
    assert client.post(f"runs/{run.pk}", {"action": "cancel"}).status_code == status
    assert cli("run", "sonnet", "--dataset", "photos", "--as", person).code
    assert Run.objects.get().state == "running"
