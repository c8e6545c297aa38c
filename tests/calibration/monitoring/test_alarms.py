"""The drift alarm, a change of model, and closing an alarm."""

import pytest

from annotations.labelling import adjudication
from annotations.models import SYSTEM, AuditEvent
from calibration.models.monitoring import Alarm
from calibration.monitoring import alarms, overview
from calibration.tasks.monitoring import watch_live_judges
from tests import factories, forms
from tests.calibration.gate.helpers import make_live
from tests.calibration.monitoring.traffic import drift, label, send
from tests.judging import making

PAGE = "/datasets/photos/monitoring"


def test_the_alarm_is_raised_once_and_shown_to_leads(dataset, team, signed_in):
    drift(dataset, 3)
    assert not Alarm.objects.exists()
    drift(dataset)
    drift(dataset, 3)
    alarm = Alarm.objects.get()
    assert alarm.details["baseline"] == pytest.approx(0.1023, abs=1e-4)  # Clopper-Pearson, 5 of 100
    for address in ("/", "/datasets/photos/overview", "/datasets/photos/monitoring"):
        assert alarm.message in signed_in(team.lee).get(address).text
    assert "drifted" not in signed_in(team.ana).get("/").text


def test_outputs_of_one_picture_count_once(dataset):
    drift(dataset, picture=1)
    assert not Alarm.objects.exists()
    assert overview.report(SYSTEM, dataset)["criteria"][0]["drift"]["audited"] == 1


def test_a_judge_that_stops_answering_has_drifted(dataset):
    drift(dataset, says=None)
    assert Alarm.objects.get().kind == "drift"


def test_closing_an_alarm_needs_a_lead_and_a_reason_and_starts_the_watch_afresh(dataset, team, api, signed_in):
    drift(dataset)
    address = f"alarms/{Alarm.objects.get().pk}/acknowledge"
    assert api(team.eve).post(address, {"reason": "Seen."}).status_code == 403
    assert api(team.lee).post(address, {"reason": " "}).status_code == 400
    page = signed_in(team.lee).post(f"/{address}", {"reason": "A bad batch."}, follow=True)
    assert "A bad batch." in page.text
    assert api(team.lee).post(address, {"reason": "Again."}).json()["reason"] == "A bad batch."
    drift(dataset, 2)
    assert not alarms.open_alarms(team.lee).exists()
    drift(dataset)
    assert (Alarm.objects.count(), alarms.open_alarms(team.lee).count()) == (2, 1)


def test_a_new_model_name_is_flagged_once(provider, team, api):
    dataset, service = factories.dataset(), api(team.sam)
    make_live(dataset, making.version(), team.lee)
    for name, raised in [("sonnet-march", 0), ("sonnet-march", 0), ("sonnet-june", 1), ("sonnet-june", 1)]:
        provider.model = name
        service.post("datasets/photos/score", {"output": "A dog."})
        watch_live_judges()
        assert Alarm.objects.count() == raised
    alarm = alarms.acknowledge(team.lee, Alarm.objects.get().pk, "Expected.")
    assert alarm.message.endswith("now reports the model sonnet-june, where it reported sonnet-march.")
    watch_live_judges()
    assert Alarm.objects.count() == 1


def watched(dataset):
    return overview.report(SYSTEM, dataset)["criteria"][0]["drift"]["audited"]


def test_audits_that_are_labelled_after_a_close_count_in_the_new_watch(dataset, team):
    drift(dataset)
    waiting = send(dataset, 6) + label(dataset, send(dataset, 6), "no", people=["one"])
    alarms.acknowledge(team.lee, Alarm.objects.get().pk, "A bad batch.")
    assert watched(dataset) == 0
    label(dataset, waiting[:6], "no")
    label(dataset, waiting[6:], "no", people=["two"])
    watch_live_judges()
    assert (watched(dataset), alarms.open_alarms(team.lee).count()) == (12, 1)


def test_a_close_says_that_it_sets_open_disputes_aside(dataset, team, signed_in):
    drift(dataset)
    (disputed,) = label(dataset, label(dataset, send(dataset), "no", people=["one"]), "yes", people=["two"])
    lead = signed_in(team.lee)
    assert "sets aside 1 audited item in dispute" in forms.text(lead.get(PAGE))
    forms.submit(lead, PAGE, "Close the alarm", reason="A bad batch.")
    adjudication.rule(team.lee, disputed.audit_item, disputed.verdicts.get().definition, value="no")
    assert (overview.report(SYSTEM, dataset)["criteria"][0]["audited"], watched(dataset)) == (13, 0)


def test_a_second_lead_is_told_who_closed_the_alarm_and_why(dataset, team, signed_in):
    drift(dataset)
    other = factories.user("lou", "lead")
    first, second = (forms.find(signed_in(lead), PAGE, "Close the alarm") for lead in (team.lee, other))
    first.submit(reason="A bad batch.")
    (told,) = map(str, second.submit(reason="The prompt changed.").context["messages"])
    assert all(words in told for words in ("Nothing was done", "lee closed the alarm", "A bad batch."))
    assert Alarm.objects.get().reason == "A bad batch."


def test_a_second_close_by_api_is_refused_if_it_names_a_state_and_else_keeps_its_reason(dataset, team, api):
    drift(dataset)
    lead = api(team.lee)
    (alarm,) = lead.get("datasets/photos/monitoring").json()["alarms"]
    address, shown = f"alarms/{alarm['id']}/acknowledge", {"shown": alarm["state"]}
    bodies = [{"reason": "One."} | shown, {"reason": "Two."} | shown, {"reason": "One."}, {"reason": "Three."}]
    assert [lead.post(address, body).status_code for body in bodies] == [200, 409, 200, 200]
    kept = AuditEvent.objects.filter(action="alarm.acknowledged").order_by("pk")
    assert [event.data["reason"] for event in kept] == ["One.", "Three."]


def test_the_report_only_reads_and_its_page_raises_what_is_due(dataset, team, signed_in):
    label(dataset, send(dataset, 12), "no")
    assert overview.report(team.eve, dataset)["criteria"][0]["drift"]["alarm"]
    assert not Alarm.objects.exists()
    assert "has drifted" in signed_in(team.eve).get(PAGE).text
