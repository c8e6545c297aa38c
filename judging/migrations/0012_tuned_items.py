from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0005_rows_name_their_import"),
        ("judging", "0011_trace_earlier_imports"),
    ]

    operations = [
        migrations.AddField(
            model_name="judgeversion",
            name="tuned_items",
            field=models.ManyToManyField(
                help_text="The studied items that only its guidance bears, and not its rubric.",
                related_name="+",
                to="annotations.item",
            ),
        ),
    ]
