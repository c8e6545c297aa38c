from django.db import models

from annotations.models import Dataset, Item


class DatasetChecks(models.Model):
    """How a dataset's extractions are checked, and whether its scans are read."""

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="+")
    settings = models.JSONField(default=dict, help_text="What was stated of `judging.extraction.CheckSettings`.")
    ocr = models.BooleanField(default=False, help_text="Read source text from the images of items that have none.")
    reading_until = models.DateTimeField(null=True, help_text="Set while a worker is reading the dataset's images.")
    ocr_error = models.TextField(blank=True, help_text="Why reading stopped, until it next succeeds.")

    @classmethod
    def of(cls, dataset: Dataset) -> "DatasetChecks":
        """The dataset's row, or the defaults, unsaved, where no one has changed them."""
        return cls.objects.filter(dataset=dataset).first() or cls(dataset=dataset)


class BlankScan(models.Model):
    """OCR found no text in the item's images, so they are not read again."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="blank_scan")
    engine = models.CharField(max_length=100)
