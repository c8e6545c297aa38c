"""Items that were scored before chances were stored get the chance that they had."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from calibration.models.scoring import DailySpending, ScoredItem
from tests.calibration.monitoring.traffic import configure, send

replay = import_module("calibration.migrations.0003_chances_of_earlier_audits").replay


def replayed():
    ScoredItem.objects.update(audit_chance=None, audit_capped=False)
    DailySpending.objects.update(audits=0)
    replay(apps, None)
    return list(ScoredItem.objects.order_by("pk").values_list("audit_chance", "audit_capped"))


def test_the_share_and_the_cap_of_each_moment_come_from_the_audit_trail(dataset):
    configure(dataset, audit_daily_cap=2)
    send(dataset)
    send(dataset, 2, says=None)
    configure(dataset, audit_daily_cap=100, audit_share=0.25)
    send(dataset, 2)
    configure(dataset, audit_share=0)
    send(dataset)
    audits = DailySpending.objects.get().audits
    assert replayed() == [(1, False), (1, False), (0, True), (0.25, False), (0.25, False), (0, False)]
    assert DailySpending.objects.get().audits == audits


def test_a_busy_day_before_lowered_the_chance(dataset):
    configure(dataset, audit_daily_cap=10)
    DailySpending.objects.create(dataset=dataset, day=timezone.localdate() - timedelta(days=1), items=80)
    send(dataset, 2)
    assert replayed() == [(10 / 80, True)] * 2


def test_a_day_that_the_trail_cannot_explain_gets_its_audited_share(dataset):
    configure(dataset, audit_share=0)
    send(dataset, 2)
    queued = timezone.now()
    configure(dataset, audit_share=1)
    send(dataset, created_at=queued)
    assert [chance for chance, _ in replayed()] == pytest.approx([1 / 3] * 3)
