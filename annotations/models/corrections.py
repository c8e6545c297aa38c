from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotations.models.items import Item
from annotations.models.people import User


class Correction(models.Model):
    """One person's check of a JSON output against its image. It never changes: a revision adds a row."""

    class Status(models.TextChoices):
        PROPOSAL = "proposal"  # a labeller's, which counts while their label does
        RULING = "ruling"  # an adjudicator's, which stands over all proposals
        REVISED = "revised"  # a proposal that its labeller replaced or took back
        REPLACED = "replaced"  # a ruling that its adjudicator changed
        KEPT = "kept"  # came with an answer that was not counted

    RULINGS = (Status.RULING, Status.REPLACED)

    item = models.ForeignKey(Item, models.CASCADE, related_name="corrections")
    person = models.ForeignKey(User, models.PROTECT, related_name="+")
    status = models.CharField(max_length=8, choices=Status)
    changes = models.JSONField(help_text="Typed values by JSON Pointer. Empty where every field was found right.")
    created_at = models.DateTimeField(default=timezone.now)


class CorrectedOutput(models.Model):
    """Where the people stand on an item's fields. Derived by `derived_state`, and never shown to a judge."""

    class State(models.TextChoices):
        AGREED = "agreed"
        ADJUDICATED = "adjudicated"
        DISPUTED = "disputed"

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="corrected_output")
    state = models.CharField(max_length=12, choices=State)
    changes = models.JSONField(help_text="The changes that are settled.")

    class Meta:
        indexes = [models.Index(fields=["item"], condition=Q(state="disputed"), name="field_disputes")]
