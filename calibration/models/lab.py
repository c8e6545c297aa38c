from django.db import models
from django.db.models import Q

from annotations.models import Criterion, Dataset, Item, User
from judging.models import Call, JudgeVersion


class StatedPrice(models.Model):
    """What a judge costs where no call of ours shows it. It changes no score, so it is no part of the version."""

    version = models.OneToOneField(JudgeVersion, models.CASCADE, related_name="stated_price")
    per_thousand = models.FloatField(help_text="US dollars for 1,000 items.")

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(per_thousand__gte=0), name="price_not_negative")]


class FailureMode(models.Model):
    """A name for what trips judges on an item. It belongs to the item, so later versions are measured on it too."""

    item = models.ForeignKey(Item, models.CASCADE, db_index=False, related_name="failure_modes")
    name = models.CharField(max_length=60)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "name"], name="failure_mode_once")]


class ExamplePick(models.Model):
    """An item put by to become a few-shot example of the next judge version."""

    item = models.OneToOneField(Item, models.CASCADE, related_name="example_pick")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


class Suggestion(models.Model):
    """A model's draft rewording of one criterion. It changes nothing until a person saves it."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="suggestions")
    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="+", help_text="Whose mistakes were read.")
    base = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="+", help_text="The judge to try it on.")
    criterion = models.ForeignKey(Criterion, models.PROTECT, related_name="+")
    read_items = models.ManyToManyField(Item, related_name="+")
    call = models.ForeignKey(Call, models.SET_NULL, null=True, related_name="+")
    cost = models.FloatField(null=True, help_text="US dollars; null where the model is unpriced.")
    reasoning = models.TextField(blank=True)
    question = models.TextField()
    descriptions = models.JSONField(help_text="One text for each level, possibly empty.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    saved_version = models.ForeignKey(JudgeVersion, models.SET_NULL, null=True, related_name="+")
