"""A search in a real process that is killed, and in a browser."""

from calibration.lab.guidance import course
from calibration.models.searches import Search
from tests.calibration.lab.guidance import taught
from tests.judging.runs import sites
from tests.judging.runs.crashing import ENVIRONMENT
from tests.servers import wait_for
from tests.whole import crawling


def test_a_kill_loses_only_the_requests_in_flight(provider, site, tmp_path):
    site.env |= ENVIRONMENT
    token = sites.prepare(site, tmp_path, 1)
    taught.add_items(site, tmp_path)
    provider.reply = model = taught.Model()
    draft = model.draft

    def kill_once(request):
        model.draft = draft
        command.kill()
        return draft(request)

    model.draft = kill_once
    with site.start("improve", "sonnet", "--dataset", "photos", "--cap", 5) as command:
        command.wait(120)
    with site.serve() as server:
        api = sites.Api(server.url, token)
        wait_for(lambda: api("searches/1")["status"] != "running", 120)
        done = api("searches/1")
    (repeated,) = (request for request, times in model.paid.items() if times > 1)
    assert (done["judge"], "<guidance>" in repeated, done["estimated"] > 0) == ("sonnet@2", True, True)


def test_the_page_starts_pauses_and_resumes_a_search_and_shows_its_diff(open_page, study, team):
    page = open_page(team.eve)
    page.goto("/datasets/photos/guidance")
    assert crawling.faults(page) == []
    page.click("text=Start the search")
    course.work(Search.objects.get().pk)
    page.click("button:text('Pause')")
    page.fill("[name=cap]", "7")
    page.click("button:text('Resume')")
    page.wait_for_selector("button:text('Pause')")
    course.finish_here(Search.objects.get())
    page.wait_for_selector("text=It is now sonnet@2")
    assert ("of a cap of $7.00" in page.inner_text("main"), crawling.faults(page)) == (True, [])
    assert "names a brand" in " ".join(page.locator("ins").all_inner_texts())
