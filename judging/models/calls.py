from django.db import models
from django.utils import timezone

from annotations.models import Dataset, Item
from judging.models.judges import JudgeVersion


class Call(models.Model):
    """One provider request. Images appear in it by hash."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, db_index=False, related_name="calls")
    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="calls")
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="calls")
    run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="calls")
    request = models.JSONField()
    reply = models.JSONField(null=True)
    error = models.TextField(blank=True)
    reported_model = models.CharField(max_length=200, blank=True)
    input_tokens = models.PositiveIntegerField(default=0, help_text="The part that no cache held.")
    cache_write_tokens = models.PositiveIntegerField(default=0)
    cache_read_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True, help_text="US dollars; null where the model is unpriced.")
    seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["dataset", "created_at"], name="calls_by_time")]
