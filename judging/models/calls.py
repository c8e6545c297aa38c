import uuid

from django.db import models
from django.utils import timezone

from annotations.models import Dataset, Item
from judging.models.judges import JudgeVersion


class Call(models.Model):
    """One provider request. Images appear in it by hash."""

    class Purpose(models.TextChoices):
        VERDICT = "verdict"
        REPAIR = "repair"
        QUESTION = "question"  # anything but a verdict, such as a suggested rewording
        CONTROL = "control"  # with nothing of the item in it, to learn whose fault a refusal was

    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, db_index=False, related_name="calls")
    version = models.ForeignKey(JudgeVersion, models.CASCADE, related_name="calls")
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="calls")
    run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="calls")
    member = models.ForeignKey(JudgeVersion, models.CASCADE, null=True, db_index=False, related_name="+")
    judgement = models.UUIDField(
        default=uuid.uuid4, db_index=True, help_text="Shared by the calls that one look at one item took."
    )
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.VERDICT)
    batched = models.BooleanField(default=False, help_text="It went through a batch API, at half price.")
    unused = models.BooleanField(default=False, help_text="Paid for before a fault; the next try starts from it.")
    request = models.JSONField()
    request_hash = models.CharField(max_length=64)
    reply = models.JSONField(null=True)
    steps = models.JSONField(default=list, help_text="The tools that the reply called, and what each gave back.")
    error = models.TextField(blank=True)
    reported_model = models.CharField(max_length=200, blank=True)
    input_tokens = models.PositiveIntegerField(default=0, help_text="The part that no cache held.")
    cache_write_tokens = models.PositiveIntegerField(default=0)
    cache_read_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True, help_text="US dollars; null where the model is unpriced.")
    estimated = models.FloatField(default=0.0, help_text="US dollars that it counts as, where its cost is unknown.")
    seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["dataset", "created_at"], name="calls_by_time")]
