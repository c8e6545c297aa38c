from django.db import models
from django.db.models import Q

from annotations.models import Dataset, Item, Split, User
from judging.models.judges import JudgeVersion
from judging.models.verdicts import MAIN_TRIAL


class Run(models.Model):
    """A judge version over a split, or over some of its items."""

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
    retries_only = models.BooleanField(
        default=False, db_default=False, help_text="It asks again for another run's failed items, and nothing else."
    )
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    message = models.TextField(blank=True, help_text="Why it waits or has paused.")
    waits_until = models.DateTimeField(null=True, help_text="When a running run's message stops being true.")
    endpoint = models.CharField(max_length=100, blank=True, help_text="Runs on one endpoint share its limits.")
    concurrency = models.PositiveSmallIntegerField(default=8)
    batch = models.BooleanField(default=False, help_text="Whether it goes through the provider's batch API.")
    estimate = models.FloatField(null=True, help_text="US dollars; null where the model is unpriced.")
    cap = models.FloatField(null=True)
    spent = models.FloatField(default=0.0)
    estimated = models.FloatField(default=0.0, help_text="The part of `spent` that stands in for unknown costs.")
    judged = models.PositiveIntegerField(default=0, help_text="Items that it has judged itself.")
    text_only = models.PositiveIntegerField(default=0, help_text="Its items that have no image.")
    answered_at = models.DateTimeField(null=True, help_text="Its last verdict since it was started or resumed.")
    doubted = models.JSONField(default=list, help_text="Jobs that the provider has turned down since it last answered.")
    tended_until = models.DateTimeField(null=True, help_text="Until then, the scheduler leaves it to its starter.")
    started_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["version", "split", "trial"],
                condition=Q(state__in=["running", "paused"], retries_only=False),
                name="one_unfinished_run",
            )
        ]

    @property
    def lock_name(self) -> str:
        return f"endpoint:{self.endpoint}"

    @property
    def is_sealed(self) -> bool:
        return self.split.kind == Split.Kind.SEALED

    @property
    def is_over(self) -> bool:
        return self.state in (self.State.FINISHED, self.State.CANCELLED)


class Batch(models.Model):
    """Requests that a provider holds. The row goes once its results are in."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="batches")
    token = models.CharField(max_length=32, help_text="Random; it starts the id of each request.")
    size = models.PositiveIntegerField(default=0, help_text="Requests in it, written just before they are sent.")
    provider_id = models.CharField(max_length=200, blank=True, help_text="Empty until the provider has confirmed it.")
    adopted = models.BooleanField(default=False, help_text="Its id was found in the provider's list after a crash.")
    poll_at = models.DateTimeField()
    lease_until = models.DateTimeField(null=True, help_text="Set while a worker is sending or collecting it.")
    created_at = models.DateTimeField(auto_now_add=True)


class Job(models.Model):
    """One item of a run."""

    class State(models.TextChoices):
        WAITING = "waiting"
        WORKING = "working"
        BATCHED = "batched"
        ANSWERED = "answered"
        FAILED = "failed"

    IN_FLIGHT = (State.WORKING, State.BATCHED)
    OPEN = (State.WAITING, *IN_FLIGHT)

    run = models.ForeignKey(Run, models.CASCADE, db_index=False, related_name="jobs")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    tries = models.PositiveIntegerField(default=0, help_text="Times claimed. It tells one holder from the next.")
    lease_until = models.DateTimeField(null=True)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, related_name="jobs")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "item"], name="one_job_per_item")]
        indexes = [
            models.Index(fields=["run", "state", "tries", "id"], name="jobs_in_turn"),
            models.Index(fields=["lease_until"], condition=Q(lease_until__isnull=False), name="leased_jobs"),
        ]


class Place(models.Model):
    """A place in an endpoint's line. The first, up to the endpoint's limit, may have an item with it."""

    endpoint = models.CharField(max_length=100)
    holder = models.CharField(max_length=40, blank=True, help_text="Whose worker it is; empty for a single item.")
    wanted = models.PositiveSmallIntegerField(default=1, help_text="How many places that holder would like.")
    lease_until = models.DateTimeField()


class Pace(models.Model):
    """A rate limit that every process shares: when the next request under that name is due."""

    name = models.CharField(max_length=120, primary_key=True)
    due = models.FloatField(help_text="Seconds since the epoch.")
