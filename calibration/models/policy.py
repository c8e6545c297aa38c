from django.db import models

from annotations.models import Dataset


class GatePolicy(models.Model):
    """What a lead has set. A dataset with no row has the default policy."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="+")
    settings = models.JSONField(help_text="A `calibration.policy.Policy`, with every default written out.")
