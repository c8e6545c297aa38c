"""The random audit, and moving production items into development."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.labelling import queue
from annotations.models import AuditEvent
from calibration.scoring import retention
from calibration.scoring.audits import sampling
from calibration.tasks.scoring import forget
from tests import factories, forms
from tests.calibration.monitoring.traffic import configure, label, send


def test_about_the_stated_share_is_drawn_and_never_more_than_the_day_s_cap(dataset):
    configure(dataset, audit_share=0.25)
    send(dataset, 120)
    drawn = sampling.audited(dataset).count()
    assert 16 <= drawn <= 44  # three standard deviations
    configure(dataset, audit_share=1, audit_daily_cap=drawn + 2)
    assert [bool(scored.audit_item) for scored in send(dataset, 4)] == [True, True, False, False]
    assert send(dataset, created_at=timezone.now() - timedelta(days=3))[0].audit_item
    configure(dataset, audit_share=0, audit_daily_cap=1_000)
    assert not any(scored.audit_item for scored in send(dataset, 10))


def test_an_audited_item_reaches_two_labellers_like_any_other(dataset, team, api):
    factories.add_items(dataset, 1, kind="development")
    ordinary = api(team.ana).post("datasets/photos/next").json()
    api(team.ana).post(f"assignments/{ordinary['assignment']}/labels", {"values": {"correct": "yes"}})
    factories.label_next(dataset, team.ben)
    (scored,) = send(dataset)
    served = api(team.ana).post("datasets/photos/next")
    assert (served.json()["item"]["id"], served.json()["item"].keys()) == (scored.key, ordinary["item"].keys())
    assert "audit" not in served.text
    assert "By rules" not in served.text
    assert [bool(queue.take(dataset, person)) for person in (team.ben, team.eve)] == [True, False]


def test_an_id_that_production_uses_twice_gives_two_items(dataset):
    first, second = send(dataset, 2, key="same")
    assert first.audit_item.key == "same" != second.audit_item.key


def test_lists_keep_an_item_blind_and_opening_its_verdicts_takes_it_from_the_person(dataset, team, api, signed_in):
    (scored,), page, client = send(dataset, says="no"), signed_in(team.eve), api(team.eve)
    assert client.get("datasets/photos/traffic").json()["items"][0]["verdicts"] is None
    assert client.get("datasets/photos/traffic?show=not_passed").json()["items"] == []
    assert "correct: no" not in page.get("/datasets/photos/traffic").text
    assert "By rules" not in page.get(f"/scored/{scored.pk}").text
    assert queue.take(dataset, team.eve)
    assert "By rules" in page.post(f"/scored/{scored.pk}").text
    assert not queue.take(dataset, team.eve)
    assert api(team.lee).get(f"scored/{scored.pk}").json()["verdicts"][0]["value"] == "no"
    assert not queue.take(dataset, team.lee)


def test_each_filter_lists_its_items(dataset, team, api):
    label(dataset, send(dataset), "yes")
    label(dataset, send(dataset, says="no"), "yes")
    label(dataset, send(dataset, says=None), "yes")
    configure(dataset, audit_share=0)
    send(dataset)
    client = api(team.eve)

    def ids(query):
        return [row["id"] for row in client.get(f"datasets/photos/traffic?{query}").json()["items"]]

    assert [ids(f"show={show}") for show in ("passed", "not_passed", "faults", "audited", "disagreements")] == [
        ["p3", "p0"],
        ["p1"],
        ["p2"],
        ["p2", "p1", "p0"],
        ["p2", "p1"],
    ]
    assert (ids("id=p1"), ids("judge=rules@2")) == (["p1"], [])


def test_a_lead_moves_audited_items_with_their_labels_and_the_figures_keep_them(dataset, team, api, signed_in):
    first, second, _ = label(dataset, send(dataset, 3), "no")
    before = api(team.lee).get("datasets/photos/monitoring").json()["criteria"]
    chosen = {"items": [first.audit_item.pk]}
    assert api(team.eve).post("datasets/photos/move-audits", chosen).status_code == 403
    assert [api(team.lee).post("datasets/photos/move-audits", chosen).json()["moved"] for _ in range(2)] == [1, 0]
    signed_in(team.lee).post("/datasets/photos/traffic", {"item": second.audit_item.pk})
    moved = dataset.items.filter(split__kind="development").order_by("pk")
    assert [(item.key, item.hand_picked, item.gold.get().level) for item in moved] == [("p0", True, 0), ("p1", True, 0)]
    assert api(team.lee).get("datasets/photos/monitoring").json()["criteria"] == before
    assert AuditEvent.objects.filter(action="items.moved_to_development").count() == 2


def test_a_case_found_by_hand_joins_development_once_and_is_no_audit(dataset, team, api, signed_in):
    configure(dataset, audit_share=0)
    (scored,), page = send(dataset, picture=7), signed_in(team.lee)
    assert f"/api/v1/scored/{scored.pk}/images/1" in page.get(f"/scored/{scored.pk}").text
    assert page.get(f"/api/v1/scored/{scored.pk}/images/1").content == factories.png(7)
    assert api(team.ana).get(f"scored/{scored.pk}/images/1").status_code == 403
    assert signed_in(team.eve).post(f"/scored/{scored.pk}", {"adopt": 1}).status_code == 403
    page.post(f"/scored/{scored.pk}", {"adopt": 1})
    item = dataset.items.get(split__kind="development")
    assert api(team.lee).post(f"scored/{scored.pk}/adopt").json() == {"item": item.pk}
    assert (item.output, item.images, sampling.audited(dataset).count()) == ("Answer 0", scored.images, 0)


@pytest.mark.parametrize("share", [0, 1])
def test_a_sealed_picture_or_item_never_moves(dataset, team, api, share):
    configure(dataset, audit_share=share)
    (sealed,) = factories.add_items(dataset, 1, pictures=True, kind="sealed")
    (scored,) = send(dataset, picture=100)
    assert api(team.lee).post(f"scored/{scored.pk}/adopt").status_code == 409
    assert api(team.lee).post("datasets/photos/move-audits", {"items": [sealed.pk]}).status_code == 404
    assert not dataset.items.filter(split__kind="development").exists()


def test_only_audited_items_outlast_the_retention_time(dataset, team, api, signed_in):
    long_ago = timezone.now() - timedelta(days=31)
    (kept,) = send(dataset, created_at=long_ago)
    configure(dataset, audit_share=0)
    (gone,) = send(dataset, created_at=long_ago)
    retention.sweep()
    assert api(team.lee).get(f"scored/{kept.pk}").json()["content"]["output"] == "Answer 0"
    assert "retention time has passed" in signed_in(team.lee).get(f"/scored/{gone.pk}").text
    assert api(team.lee).post(f"scored/{gone.pk}/adopt").status_code == 409


def test_only_a_lead_sets_the_share(dataset, team, api, signed_in):
    form = {"audit_share": 0.1, "audit_daily_cap": 5, "retention_days": 7, "daily_spending_cap": ""}
    assert signed_in(team.eve).post("/datasets/photos/monitoring", form).status_code == 403
    assert (
        "less than or equal to 1"
        in signed_in(team.lee).post("/datasets/photos/monitoring", form | {"audit_share": 5}).text
    )
    signed_in(team.lee).post("/datasets/photos/monitoring", form)
    changed = api(team.lee).patch("datasets/photos/production-settings", {"retention_days": 9}, "application/json")
    assert changed.json() == form | {"retention_days": 9, "daily_spending_cap": None}


def test_a_stale_settings_form_changes_nothing_and_says_what_happened(dataset, team, api, signed_in):
    stale = forms.find(signed_in(team.lee), "/datasets/photos/monitoring", "Save")
    api(team.lee).patch("datasets/photos/production-settings", {"retention_days": 365}, "application/json")
    page = stale.submit(audit_share="0.5")
    assert (sampling.settings_of(dataset).audit_share, sampling.settings_of(dataset).retention_days) == (1, 365)
    assert "lee changed the settings" in forms.text(page)
    forms.submit(stale.client, page, "Save", retention_days="365")
    assert sampling.settings_of(dataset).audit_share == 0.5


def test_the_api_refuses_settings_that_name_an_earlier_state(dataset, team, api):
    lead = api(team.lee)
    state = lead.get("datasets/photos/monitoring").json()["settings_state"]
    address = f"datasets/photos/production-settings?shown={state}"
    answers = [lead.patch(address, {"retention_days": days}, "application/json").status_code for days in (9, 1)]
    assert (answers, sampling.settings_of(dataset).retention_days) == ([200, 409], 9)


def test_settings_saved_untouched_leave_no_trace(dataset, team, signed_in):
    page = signed_in(team.lee)
    before = AuditEvent.objects.count()
    assert "Nothing changed" in forms.submit(page, "/datasets/photos/monitoring", "Save").text
    assert AuditEvent.objects.count() == before


def test_the_hourly_task_forgets_an_item_once_the_clock_passes_its_time(dataset, clock):
    configure(dataset, audit_share=0, retention_days=2)
    (scored,) = send(dataset, created_at=clock.now)
    for wait, kept in [(timedelta(days=2), True), (timedelta(seconds=1), False)]:
        clock.now += wait
        forget()
        scored.refresh_from_db()
        assert (scored.content is not None, scored.verdicts.count()) == (kept, 1)
