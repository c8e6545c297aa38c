import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0005_rows_name_their_import"),
        ("calibration", "0005_raw_scores_alone"),
        ("judging", "0012_tuned_items"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Search",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("finished", "Finished"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("message", models.TextField(blank=True, help_text="Why it has paused, or how it ended.")),
                ("cap", models.FloatField(help_text="US dollars.")),
                ("spent", models.FloatField(default=0.0)),
                (
                    "estimated",
                    models.FloatField(default=0.0, help_text="The part of `spent` that stands in for unknown costs."),
                ),
                (
                    "item_cost",
                    models.FloatField(help_text="What judging one item should cost, until some have been judged."),
                ),
                ("headroom", models.FloatField(help_text="The most that one request is known to be able to cost.")),
                (
                    "guidance",
                    models.TextField(
                        blank=True, help_text="The draft that goes to the held-out items, once it is chosen."
                    ),
                ),
                (
                    "differences",
                    models.JSONField(help_text="By criterion, once the held-out items have been used.", null=True),
                ),
                (
                    "gained",
                    models.BooleanField(
                        help_text="What the held-out items said; null where they were not used.", null=True
                    ),
                ),
                (
                    "answered_at",
                    models.DateTimeField(help_text="Its last answer since it was started or resumed.", null=True),
                ),
                (
                    "tended_until",
                    models.DateTimeField(help_text="Until then, the scheduler leaves it to its starter.", null=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="searches", to="annotations.dataset"
                    ),
                ),
                (
                    "drafter",
                    models.ForeignKey(
                        help_text="Whose model writes drafts.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="judging.judgeversion",
                    ),
                ),
                (
                    "saved_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="judging.judgeversion",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        help_text="Where it starts from.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="judging.judgeversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SearchItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "part",
                    models.CharField(
                        choices=[("learning", "Learning"), ("choosing", "Choosing"), ("held_out", "Held Out")],
                        max_length=10,
                    ),
                ),
                ("gold", models.JSONField(help_text="A level for each criterion that has one, by key.")),
                (
                    "promise",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="2 for a known mistake, and 1 more for a note."
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotations.item"
                    ),
                ),
                (
                    "search",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="calibration.search",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SearchStep",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(help_text="A hash of what is asked.", max_length=64)),
                (
                    "guidance",
                    models.TextField(blank=True, help_text="What the item is judged under, or what the draft revises."),
                ),
                ("cases", models.JSONField(default=list, help_text="For a draft: the items whose mistakes it reads.")),
                ("result", models.JSONField(help_text="Null until it is done.", null=True)),
                ("cost", models.FloatField(default=0.0, help_text="US dollars, as the cap counts them.")),
                ("at_stake", models.FloatField(default=0.0, help_text="The most that its request in flight can cost.")),
                (
                    "tries",
                    models.PositiveIntegerField(
                        default=0, help_text="Times claimed. It tells one holder from the next."
                    ),
                ),
                ("lease_until", models.DateTimeField(null=True)),
                ("calls", models.ManyToManyField(related_name="+", to="judging.call")),
                (
                    "item",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotations.item"
                    ),
                ),
                (
                    "search",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="calibration.search",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="search",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["running", "paused"])),
                fields=("dataset", "version"),
                name="one_unfinished_search",
            ),
        ),
        migrations.AddConstraint(
            model_name="searchitem",
            constraint=models.UniqueConstraint(fields=("search", "item"), name="one_part_per_item"),
        ),
        migrations.AddIndex(
            model_name="searchstep",
            index=models.Index(
                condition=models.Q(("lease_until__isnull", False)), fields=["lease_until"], name="leased_steps"
            ),
        ),
        migrations.AddConstraint(
            model_name="searchstep",
            constraint=models.UniqueConstraint(fields=("search", "key"), name="one_step_per_key"),
        ),
    ]
