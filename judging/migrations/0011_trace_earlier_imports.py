"""Name the import on each label, ruling, supplement and verdict that an earlier release imported.

Imports into a dataset take turns, so a row belongs to the one during which it was made. Where the rows found are not
as many as the import said it added, none is named, and that import cannot be taken back.
"""

from bisect import bisect_right
from collections import defaultdict

from django.db import migrations

CHUNK = 900


def _made_during(batches, rows):
    """For each import, the id and item of each row that was made while it ran."""
    starts, found = [batch.created_at for batch in batches], defaultdict(list)
    for pk, item, made in rows.values_list("pk", "item", "created_at").iterator():
        at = bisect_right(starts, made) - 1
        if at >= 0 and made <= (batches[at].finished_at or made):
            found[batches[at].pk].append((pk, item))
    return found


def _adds_up(batch, found):
    counted = {kind: len(rows) for kind, rows in found.items()}
    counted["supplements"] = len({item for _, item in found["supplements"]})
    said = {kind: count["added"] for kind, count in batch.summary.get("kinds", {}).items()}
    said["supplements"] = batch.summary.get("supplemented", 0)
    missing = [said.get(kind, 0) - count for kind, count in counted.items()]
    return not any(missing) if batch.finished_at else min(missing) >= 0


def trace(apps, schema_editor):
    published = apps.get_model("annotations", "Import").objects.exclude(published_at=None)
    rulings = apps.get_model("annotations", "Adjudication").objects
    importable = {
        "labels": apps.get_model("annotations", "Label").objects.filter(assignment=None),
        "gold": rulings.filter(person=None).exclude(kind="referral"),
        "supplements": apps.get_model("annotations", "Supplement").objects.all(),
        "verdicts": apps.get_model("judging", "Verdict").objects.filter(version__provider="recorded"),
    }
    for dataset in set(published.values_list("dataset", flat=True)):
        batches = list(published.filter(dataset=dataset).order_by("created_at"))
        during = {kind: _made_during(batches, rows.filter(item__dataset=dataset)) for kind, rows in importable.items()}
        for batch in batches:
            found = {kind: rows[batch.pk] for kind, rows in during.items()}
            if not batch.summary.get("supplemented"):
                found["supplements"] = []  # OCR was reading meanwhile
            if not _adds_up(batch, found):
                published.filter(pk=batch.pk).update(traced=False)
                continue
            for kind, rows in found.items():
                for start in range(0, len(rows), CHUNK):
                    chunk = [pk for pk, _ in rows[start : start + CHUNK]]
                    importable[kind].model.objects.filter(pk__in=chunk).update(batch=batch)


class Migration(migrations.Migration):
    dependencies = [("judging", "0010_verdicts_name_their_import")]

    operations = [migrations.RunPython(trace, migrations.RunPython.noop)]
