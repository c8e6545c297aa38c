"""A sealed run's message may hold a provider's words, which can quote an item. Keep only what comes before them."""

import re

from django.db import migrations

QUOTING = re.compile(
    r"(The provider answered \d+|The server's answer is not a model's reply|The request to [^:]* could not be made): .*",
    re.DOTALL,
)


def withhold(apps, schema_editor):
    for run in apps.get_model("judging", "Run").objects.filter(split__kind="sealed").exclude(message=""):
        if found := QUOTING.search(run.message):
            run.message = (
                f"{run.message[: found.end(1)]}. The details are withheld, since they could quote a sealed item."
            )
            run.save(update_fields=["message"])


class Migration(migrations.Migration):
    dependencies = [("judging", "0003_places_and_estimated_costs")]

    operations = [migrations.RunPython(withhold, migrations.RunPython.noop)]
