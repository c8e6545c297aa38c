from django.db import models
from django.db.models import Q

from annotations.models import Dataset, Item, User
from judging.models import Call, JudgeVersion


class Searches(models.Manager["Search"]):
    def whole(self) -> models.QuerySet["Search"]:
        judges = ["version__judge", "drafter__judge", "saved_version__judge"]
        return self.select_related("dataset", "started_by", "version__rubric_version__rubric", *judges)


class Search(models.Model):
    """A search for better guidance for one judge version, under a cap."""

    class State(models.TextChoices):
        RUNNING = "running"
        PAUSED = "paused"
        FINISHED = "finished"
        CANCELLED = "cancelled"

    UNFINISHED = (State.RUNNING, State.PAUSED)

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="searches")
    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="+", help_text="Where it starts from.")
    drafter = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="+", help_text="Whose model writes drafts.")
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    message = models.TextField(blank=True, help_text="Why it has paused, or how it ended.")
    cap = models.FloatField(help_text="US dollars.")
    spent = models.FloatField(default=0.0)
    estimated = models.FloatField(default=0.0, help_text="The part of `spent` that stands in for unknown costs.")
    item_cost = models.FloatField(help_text="What judging one item should cost, until some have been judged.")
    headroom = models.FloatField(help_text="The most that one request is known to be able to cost.")
    guidance = models.TextField(blank=True, help_text="The draft that goes to the held-out items, once it is chosen.")
    differences = models.JSONField(null=True, help_text="By criterion, once the held-out items have been used.")
    gained = models.BooleanField(null=True, help_text="What the held-out items said; null where they were not used.")
    saved_version = models.ForeignKey(JudgeVersion, models.SET_NULL, null=True, related_name="+")
    answered_at = models.DateTimeField(null=True, help_text="Its last answer since it was started or resumed.")
    tended_until = models.DateTimeField(null=True, help_text="Until then, the scheduler leaves it to its starter.")
    started_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = Searches()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["dataset", "version"],
                condition=Q(state__in=["running", "paused"]),
                name="one_unfinished_search",
            )
        ]

    @property
    def lock_name(self) -> str:
        return f"searches:{self.dataset_id}"

    @property
    def own_guidance(self) -> str:
        return self.version.settings["system_prompt"]

    @property
    def is_over(self) -> bool:
        return self.state not in self.UNFINISHED


class SearchItem(models.Model):
    """An item's part in a search, with its gold when the search began."""

    class Part(models.TextChoices):
        LEARNING = "learning"  # the drafter may read it
        CHOOSING = "choosing"  # drafts are ranked on it
        HELD_OUT = "held_out"

    search = models.ForeignKey(Search, models.CASCADE, db_index=False, related_name="members")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")
    part = models.CharField(max_length=10, choices=Part)
    gold = models.JSONField(help_text="A level for each criterion that has one, by key.")
    promise = models.PositiveSmallIntegerField(default=0, help_text="2 for a known mistake, and 1 more for a note.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["search", "item"], name="one_part_per_item")]


class SearchStep(models.Model):
    """One thing that a search pays for: an item judged under some guidance or, with no item, a draft."""

    search = models.ForeignKey(Search, models.CASCADE, db_index=False, related_name="steps")
    key = models.CharField(max_length=64, help_text="A hash of what is asked.")
    guidance = models.TextField(blank=True, help_text="What the item is judged under, or what the draft revises.")
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="+")
    cases = models.JSONField(default=list, help_text="For a draft: the items whose mistakes it reads.")
    result = models.JSONField(null=True, help_text="Null until it is done.")
    calls = models.ManyToManyField(Call, related_name="+")
    cost = models.FloatField(default=0.0, help_text="US dollars, as the cap counts them.")
    at_stake = models.FloatField(default=0.0, help_text="The most that its request in flight can cost.")
    tries = models.PositiveIntegerField(default=0, help_text="Times claimed. It tells one holder from the next.")
    lease_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["search", "key"], name="one_step_per_key")]
        indexes = [models.Index(fields=["lease_until"], condition=Q(lease_until__isnull=False), name="leased_steps")]
