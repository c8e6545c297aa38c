from django.db import models
from django.db.models import Q

from annotations.models import Dataset, Definition, Item, Split, User
from calibration.metrics.thresholds import ATTEMPTS
from judging.models import JudgeVersion, Run


class Attempt(models.Model):
    """One use of a sealed split, with its frozen evidence."""

    class State(models.TextChoices):
        RESERVED = "reserved"
        PASSED = "passed"
        NOT_PASSED = "not_passed"
        CANCELLED = "cancelled"

    SPENT = (State.PASSED, State.NOT_PASSED)

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="attempts")
    split = models.ForeignKey(Split, models.CASCADE, related_name="attempts")
    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="attempts")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=12, choices=State, default=State.RESERVED)
    number = models.PositiveSmallIntegerField(help_text="Which of the split's attempts it holds.")
    terms = models.JSONField(help_text="The policy, criteria and counts that were fixed when it was reserved.")
    figures = models.JSONField(null=True, help_text="Sealed with its split, unless it passed.")
    requested_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    decided_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["split", "version"], condition=~Q(state="cancelled"), name="one_attempt_per_version"
            ),
            models.UniqueConstraint(
                fields=["split", "number"], condition=~Q(state="cancelled"), name="one_attempt_per_number"
            ),
            models.CheckConstraint(condition=Q(number__range=(1, ATTEMPTS)), name="attempts_are_limited"),
        ]

    @property
    def is_spent(self) -> bool:
        return self.state in self.SPENT

    @property
    def result(self) -> str:
        return "waiting" if self.state == self.State.RESERVED else str(self.state)

    @property
    def is_disclosed(self) -> bool:
        """Whether its figures may be shown."""
        return self.figures is not None and (self.state == self.State.PASSED or self.split.retired_at is not None)


class AttemptItem(models.Model):
    """Gold and the verdict on one item and criterion, as an attempt counted them."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="items")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    definition = models.ForeignKey(Definition, models.PROTECT, db_index=False, related_name="+")
    gold = models.PositiveSmallIntegerField()
    level = models.PositiveSmallIntegerField(null=True, help_text="Null where the judge failed.")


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
    changes_live = models.BooleanField(
        help_text="False for a rejection, and for a recorded judge that stays in reserve."
    )
    context = models.JSONField(default=dict, help_text="The comparison and probes that stood beside the evidence.")
    created_at = models.DateTimeField(auto_now_add=True)
