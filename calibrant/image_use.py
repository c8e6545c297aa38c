"""Which stored images are still wanted. One file may serve several datasets."""

from django.db.models import QuerySet

from annotations.models import Dataset, Item
from calibration.models.scoring import ScoredItem


def in_use(dataset: Dataset | None = None) -> set[str]:
    """The images of items and of scored items, in one dataset or in all."""
    tables: list[QuerySet] = [Item.including_hidden.all(), ScoredItem.everything.all()]
    return {
        name
        for rows in tables
        for names in (rows.filter(dataset=dataset) if dataset else rows).values_list("images", flat=True).iterator()
        for name in names
    }
