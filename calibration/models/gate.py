from django.db import models
from django.db.models import Q

from annotations.models import Dataset, Split, User
from judging.models import JudgeVersion, Run


class Attempt(models.Model):
    """One use of a sealed split, with its frozen evidence."""

    class State(models.TextChoices):
        RESERVED = "reserved"
        PASSED = "passed"
        NOT_PASSED = "not_passed"
        CANCELLED = "cancelled"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="attempts")
    split = models.ForeignKey(Split, models.CASCADE, related_name="attempts")
    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="attempts")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=12, choices=State, default=State.RESERVED)
    evidence = models.JSONField(default=dict)
    requested_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    decided_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["split", "version"], condition=~Q(state="cancelled"), name="one_attempt_per_version"
            )
        ]


class Promotion(models.Model):
    """A lead's decision. The live judge is derived from these rows, which never change."""

    class Action(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"
        ROLL_BACK = "roll_back"
        WITHDRAW = "withdraw"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="promotions")
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="promotions")
    action = models.CharField(max_length=10, choices=Action)
    reason = models.TextField(blank=True)
    lead = models.ForeignKey(User, models.PROTECT, related_name="+")
    self_approved = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
