"""A page that waits for a run is loaded again, once, when the run's state differs from the one that it shows."""

import time

from annotations.models import SYSTEM
from judging.models import Run
from judging.runs import run_actions, run_progress
from tests import factories, forms
from tests.judging import making


def test_a_run_that_ends_during_a_poll_still_reloads_its_page(team, signed_in, monkeypatch):
    run, eve = run_actions.start(SYSTEM, factories.dataset(2), making.version()), signed_in(team.eve)
    read = run_actions.get_run

    def ending(actor, pk):
        found = read(actor, pk)
        Run.objects.update(state="finished")
        return found

    monkeypatch.setattr(run_actions, "get_run", ending)
    part = forms.parse(eve.get(f"/runs/{run.pk}/progress?state=running")).find(".//div[@hx-get]")
    assert part is not None
    assert eve.get(part.get("hx-get")).headers["HX-Refresh"] == "true"


def test_polling_outlives_a_lost_request_and_a_slow_page_is_asked_for_once(open_page, team, monkeypatch):
    run = run_actions.start(SYSTEM, factories.dataset(2), making.version())
    page, loads = open_page(team.eve), []
    page.route("**/progress?*", lambda route: route.abort(), times=1)
    with page.expect_event("requestfailed"):
        page.goto(f"/runs/{run.pk}")
    page.on("request", lambda request: request.is_navigation_request() and loads.append(request.url))
    failures = run_progress.failures
    monkeypatch.setattr(run_progress, "failures", lambda run: time.sleep(1.2) or failures(run))
    run_actions.pause(SYSTEM, run)
    page.get_by_role("button", name="Resume").wait_for(timeout=30_000)
    assert len(loads) == 1
