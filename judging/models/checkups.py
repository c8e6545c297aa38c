from django.db import models
from django.utils import timezone

from annotations.models import Dataset, User
from judging.models.judges import JudgeVersion


class Checkup(models.Model):
    """One `judge check`: a few calls on made-up items, and what they showed."""

    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="checkups")
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, related_name="+")
    started_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    lease_until = models.DateTimeField(null=True, help_text="Set until it has its findings.")
    findings = models.JSONField(default=list)
    calls = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True, help_text="US dollars; null where it is unknown.")
