"""Putting a judge in shadow and taking it out, through each door."""

import pytest

from annotations.models import SYSTEM, AuditEvent
from calibrant.datasets import deletion
from calibration import live_judge
from calibration.models.shadow import Shadow, ShadowScore
from judging.models import Call
from tests import factories, forms
from tests.calibration.gate.helpers import make_live
from tests.calibration.scoring.shadow.helpers import catch_up, faults, start
from tests.judging import making

PAGE = "/datasets/photos/monitoring"


def trail():
    return list(AuditEvent.objects.filter(action__startswith="shadow.").order_by("pk").values_list("action", flat=True))


def test_the_command_needs_a_leads_word_and_no_attempt(dataset, cli):
    def shadow(*more):
        return cli("shadow", *more, "--dataset", "photos", "--json")

    assert [shadow("mine").code, shadow("mine", "--as", "eve").code, shadow("nobody", "--as", "lee").code] == [1, 1, 2]
    assert [shadow("mine", "--as", "lee", "--cap", cap).code for cap in (0, "nan")] == [2, 2]
    assert shadow("mine", "--as", "lee").data == shadow("mine", "--as", "lee").data == shadow().data
    assert shadow("mine", "--as", "lee", "--cap", 2).data["daily_cap"] == 2
    assert (live_judge.live(dataset), dataset.attempts.count()) == (None, 0)
    making.version("rules", "rules")
    assert "is mine@1, not rules" in shadow("rules", "--as", "lee", "--stop").err
    assert shadow("mine", "--as", "lee", "--stop").data["judge"] is None
    assert shadow("--as", "lee", "--stop").code == 1
    assert trail() == ["shadow.started", "shadow.cap_changed", "shadow.stopped"]


@pytest.mark.parametrize(("judge", "told"), [("rules", "is live"), ("other", "another rubric")])
def test_what_cannot_be_in_shadow(live, team, api, judge, told):
    making.version("rules", "other", factories.rubric(key="elsewhere"))
    refused = api(team.lee).post("datasets/photos/shadow", {"judge": judge})
    assert refused.status_code == 409 and told in refused.json()["error"]


def test_a_stale_page_or_request_changes_nothing(dataset, team, signed_in, api):
    lee, other = signed_in(team.lee), making.version("rules", "rules")
    stale, state = forms.find(lee, PAGE, "Put in shadow"), api(team.eve).get("datasets/photos/shadow").json()["state"]
    assert "mine@1 is in shadow on photos, under a cap of $10.00" in forms.text(stale.submit())
    assert "changed after you opened it" in forms.text(stale.submit(judge=str(other)))
    assert api(team.lee).delete(f"datasets/photos/shadow?shown={state}").json()["code"] == "changed"
    assert "Nothing changed" in forms.text(forms.submit(lee, PAGE, "Save"))
    stop = forms.find(lee, PAGE, "Stop")
    start(team.lee, dataset, other)
    assert "rules@1 is in shadow" in forms.text(stop.submit())
    assert "rules@1 is no longer in shadow" in forms.text(forms.submit(lee, PAGE, "Stop"))
    assert trail() == ["shadow.started", "shadow.stopped"] * 2


def test_stopping_pays_for_nothing_that_waits(live, team, score, server, api, read):
    start(team.lee, live.dataset)
    score()
    assert api(team.lee).delete("datasets/photos/shadow").json()["judge"] is None
    score("A dog")
    catch_up()
    assert (faults(), server.requests) == (["stopped"], [])
    assert read("monitoring?judge=mine@1")["shadow"]["unscored"] == 1


def test_going_live_ends_the_spell_and_its_verdicts_stay_out_of_the_live_figures(dataset, team, score, read):
    start(team.lee, dataset)
    score(query="?shadow=true")
    make_live(dataset, Shadow.objects.get().version, team.lee)
    assert (read("shadow")["judge"], score("A dog!").json()["verdicts"][0]["passed"]) == (None, True)
    score("A hen!")
    answered = [read(f"monitoring?judge=mine@1{more}")["criteria"][0]["answered"] for more in ("", "&shadow=true")]
    assert answered == [2, 1]


def test_it_goes_with_its_dataset(live, team, score):
    start(team.lee, live.dataset)
    score(), score("A dog", "?shadow=true"), catch_up()
    deletion.delete(SYSTEM, live.dataset, "photos")
    assert not (Shadow.objects.exists() or ShadowScore.objects.exists() or Call.objects.exists())
