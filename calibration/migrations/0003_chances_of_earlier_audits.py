"""Works out the chance that each item had, where it was scored before chances were stored.

The rule of that time is replayed under the settings that the audit trail records: the share, or the cap divided by the
day before's items if that is less, and nothing once the cap was reached.
"""

from datetime import timedelta
from itertools import pairwise

from django.db import migrations
from django.db.models import Q
from django.utils import timezone

DEFAULTS = {"audit_share": 0.02, "audit_daily_cap": 20}
FAILURES = ['unreadable', 'off_scale', 'cut_off', 'refused', 'schema_failed', 'unexpected_stop', 'too_large', 'image_rejected', 'nothing_to_compare', 'out_of_rounds', 'out_of_tokens', 'out_of_time']


def replay(apps, schema_editor):
    everything = apps.get_model("calibration", "ScoredItem")._base_manager
    spending = apps.get_model("calibration", "DailySpending").objects
    trail = apps.get_model("annotations", "AuditEvent").objects.filter(action="production.configured").order_by("pk")
    for dataset in apps.get_model("annotations", "Dataset")._base_manager.values_list("pk", flat=True):
        scored = everything.filter(dataset=dataset, production=True, pending=False)
        scored = scored.filter(Q(fault__in=["", *FAILURES]) | Q(audit_item__isnull=False))
        changes = list(trail.filter(dataset=dataset).values_list("created_at", "data"))
        volumes = dict(spending.filter(dataset=dataset).values_list("day", "items"))
        for midnight in list(scored.datetimes("created_at", "day")):
            day = timezone.localdate(midnight)
            audits = _replay_day(scored, midnight, changes, volumes.get(day - timedelta(days=1), 0))
            if audits:
                spending.update_or_create(dataset_id=dataset, day=day, defaults={"audits": audits})


def _replay_day(scored, midnight, changes, yesterday):
    """Gives the day's number of audits."""
    end = midnight + timedelta(days=1)
    today = scored.filter(created_at__gte=midnight, created_at__lt=end)
    audited = today.filter(audit_item__isnull=False)
    drawn = list(audited.order_by("created_at", "pk").values_list("created_at", "pk"))
    cuts = [midnight, *sorted(at for at, _ in changes if midnight < at < end), end]
    for start, stop in pairwise(cuts):
        settings = DEFAULTS | {name: value for at, data in changes if at <= start for name, value in data.items()}
        share, cap = settings["audit_share"], settings["audit_daily_cap"]
        chance = min(share, cap / max(yesterday, 1))
        stretch = scored.filter(created_at__gte=start, created_at__lt=stop)
        stretch.update(audit_chance=chance, audit_capped=chance < share)
        if 0 < cap <= len(drawn):
            at, pk = drawn[cap - 1]
            too_late = stretch.filter(Q(created_at__gt=at) | Q(created_at=at, pk__gt=pk))
            too_late.update(audit_chance=0, audit_capped=share > 0)
    # A batch is dated when it came and drawn from later, so the replay can give an audited item no chance.
    if audited.filter(audit_chance=0).exists():
        today.update(audit_chance=len(drawn) / today.count())
    return len(drawn)


class Migration(migrations.Migration):
    dependencies = [("calibration", "0002_audit_chances_and_estimated_costs")]

    operations = [migrations.RunPython(replay, migrations.RunPython.noop)]
