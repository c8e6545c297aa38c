"""Which stored images are still wanted. One file may serve several datasets."""

from contextlib import suppress

from django.core.files.storage import default_storage
from django.db.models import QuerySet

from annotations import images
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


def discard(names: set[str]) -> int:
    """Delete those of the images that nothing uses any more, with their copies. Gives how many."""
    unused = names and names - in_use()
    for name in unused:
        folder = images.copies_folder(name)
        with suppress(FileNotFoundError):
            for copy in default_storage.listdir(folder)[1]:
                default_storage.delete(f"{folder}/{copy}")
            default_storage.delete(folder)
        default_storage.delete(images.path(name))
    return len(unused)
