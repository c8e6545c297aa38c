"""Each scored item's chance of an audit, and the figures that are weighted by it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.models import SYSTEM
from calibration.models.scoring import DailySpending, ScoredItem
from calibration.monitoring import overview
from calibration.scoring.audits import sampling
from tests import forms
from tests.calibration.monitoring.traffic import configure, label, send

PAGE = "/datasets/photos/monitoring"


def test_the_figures_are_of_the_traffic_after_the_share_changes(dataset, team):
    label(dataset, send(dataset, 20), "no")
    label(dataset, send(dataset, 20), "yes")
    configure(dataset, audit_share=0.05)
    label(dataset, send(dataset, 160), "yes")
    later = sampling.audited(dataset).count() - 40
    (row,) = overview.report(team.eve, dataset)["criteria"]
    for figure in (row["corrected_pass_rate"], row["exact_agreement"]):
        assert figure["value"] == pytest.approx((20 + 20 * later) / (40 + 20 * later))
        assert figure["low"] < 0.9 < figure["high"]
        assert figure["n"] == 40 + later


def test_items_that_came_after_the_cap_widen_the_interval_and_are_named(dataset, team, signed_in):
    configure(dataset, audit_daily_cap=30)
    label(dataset, send(dataset, 40), "yes")
    (row,) = overview.report(team.eve, dataset)["criteria"]
    assert row["corrected_pass_rate"]["low"] < 0.75  # people might fail all of the last ten
    assert row["without_chance"] == 10
    assert "10 of these 40 items had no chance of an audit" in forms.text(signed_in(team.eve).get(PAGE))


def test_the_warning_follows_what_the_cap_did_on_each_day(dataset, team, signed_in):
    def warned():
        return "The daily cap thinned the audit on 1 day" in forms.text(signed_in(team.eve).get(PAGE))

    send(dataset, 8)
    configure(dataset, audit_daily_cap=5)
    assert not warned()
    send(dataset)
    configure(dataset, audit_daily_cap=1_000)
    assert warned()


@pytest.mark.parametrize("days", [1, 7])
def test_a_day_is_paced_by_the_day_before_and_by_that_day_last_week(dataset, days):
    configure(dataset, audit_daily_cap=10)
    DailySpending.objects.create(dataset=dataset, day=timezone.localdate() - timedelta(days=days), items=80)
    sent = send(dataset, 80)
    drawn = [at for at, scored in enumerate(sent) if scored.audit_item]
    assert 5 <= len(drawn) <= 10
    assert drawn[-1] > 40
    stored = list(ScoredItem.objects.order_by("pk").values_list("audit_chance", flat=True))
    assert stored == pytest.approx([(10 - sum(one < at for one in drawn)) / (100 - at) for at in range(80)])


def test_the_cap_starts_afresh_at_local_midnight(dataset, settings, clock):
    settings.TIME_ZONE = "Asia/Kolkata"
    configure(dataset, audit_daily_cap=3)
    clock.now = timezone.localtime().replace(hour=23, minute=59)

    def drawn(count):
        return [bool(scored.audit_item) for scored in send(dataset, count, created_at=clock.now)]

    assert drawn(4) == [True, True, True, False]
    clock.now += timedelta(minutes=1)
    assert sum(drawn(12)) == 3
    assert [day["audited"] for day in overview.report(SYSTEM, dataset, days=2)["daily"]] == [3, 3]
