from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("calibration", "0006_searches"),
    ]

    operations = [
        migrations.AddField(
            model_name="scoreditem",
            name="brought",
            field=models.JSONField(help_text="The verdicts that came with it, until they are stored.", null=True),
        ),
        migrations.AddField(
            model_name="scoreditem",
            name="other_revision",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Stated by a reply, and not the version's.",
                max_length=200,
            ),
        ),
        migrations.AlterField(
            model_name="alarm",
            name="kind",
            field=models.CharField(
                choices=[
                    ("drift", "Drift"),
                    ("model_change", "Model Change"),
                    ("request_change", "Request Change"),
                    ("revision_change", "Revision Change"),
                ],
                max_length=20,
            ),
        ),
    ]
