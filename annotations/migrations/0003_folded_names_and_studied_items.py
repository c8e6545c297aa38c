import unicodedata
from collections import Counter

from django.db import migrations, models


def fold(name):
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).strip().upper().casefold())


def fold_names(apps, schema_editor):
    """People whose names fold alike stay apart, numbered from the oldest."""
    seen = Counter()
    for user in apps.get_model("annotations", "User").objects.order_by("pk"):
        user.folded_name = fold(user.username)
        user.namesake = seen[user.folded_name]
        seen[user.folded_name] += 1
        user.save(update_fields=["folded_name", "namesake"])
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # it alters no table that has checks pending


class Migration(migrations.Migration):
    dependencies = [("annotations", "0002_upload_door")]

    operations = [
        # A restore has already dropped the index.
        migrations.RunSQL(
            "DROP INDEX IF EXISTS one_name_in_any_case",
            "CREATE UNIQUE INDEX IF NOT EXISTS one_name_in_any_case ON annotations_user (LOWER(username))",
            state_operations=[migrations.RemoveConstraint("user", "one_name_in_any_case")],
        ),
        migrations.AddField(
            "user",
            "folded_name",
            models.TextField(default="", help_text="Worked out here, since the databases fold letter case differently."),
            preserve_default=False,
        ),
        migrations.AddField(
            "user",
            "namesake",
            models.PositiveSmallIntegerField(
                default=0, help_text="Numbers the people who shared a folded name before it was stored. Nobody new can."
            ),
        ),
        migrations.RunPython(fold_names, migrations.RunPython.noop),
        migrations.AddConstraint(
            "user", models.UniqueConstraint(fields=("folded_name", "namesake"), name="one_folded_name")
        ),
        migrations.AddField(
            "item",
            "studied_at",
            models.DateTimeField(null=True, help_text="When an engineer saw it, if it could still be sealed then."),
        ),
    ]
