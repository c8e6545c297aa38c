from django.db import models

from annotations.models.people import User


class AuditEvent(models.Model):
    """One act. Triggers refuse any change, and the row outlives its dataset."""

    created_at = models.DateTimeField(auto_now_add=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=60, help_text="Dotted, such as `gate.requested`.")
    dataset = models.ForeignKey("Dataset", models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    dataset_name = models.CharField(max_length=100, blank=True)
    data = models.JSONField(default=dict)
