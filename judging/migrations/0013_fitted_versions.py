from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("annotations", "0006_preference_scale"), ("judging", "0012_tuned_items")]

    operations = [
        migrations.AddField(
            model_name="judgeversion",
            name="fitted_on",
            field=models.ForeignKey(
                help_text="Whose development labels it was fitted to.",
                null=True,
                on_delete=models.SET_NULL,
                related_name="+",
                to="annotations.dataset",
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="held_out",
            field=models.SmallIntegerField(
                help_text="Of a fitted version: the level, or -1 for none, from a fit without the item's group.",
                null=True,
            ),
        ),
    ]
