from django.db import models

from annotations.models import Dataset, Item, Split, User
from judging.models.judges import JudgeVersion
from judging.models.verdicts import MAIN_TRIAL


class Run(models.Model):
    class State(models.TextChoices):
        RUNNING = "running"
        PAUSED = "paused"
        FINISHED = "finished"
        CANCELLED = "cancelled"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="runs")
    split = models.ForeignKey(Split, models.CASCADE, related_name="runs")
    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="runs")
    trial = models.CharField(max_length=100, default=MAIN_TRIAL)
    probe = models.CharField(max_length=20, blank=True, help_text="How a control run alters each item.")
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    message = models.TextField(blank=True, help_text="Why it waits or has paused.")
    started_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)


class Job(models.Model):
    """One item of a run."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
