from celery import shared_task

from annotations.core.background import periodic
from annotations.models import Dataset
from judging.checks import ocr
from judging.models.checks import DatasetChecks


@shared_task
def read_scans(dataset: int) -> None:
    found = Dataset.objects.filter(pk=dataset).first()
    if found and ocr.read_some(found):
        read_scans.delay(dataset)


@periodic(60)
def find_unread_scans() -> None:
    """New imports are read too, and so is whatever a lost message or a dead worker left."""
    for dataset in DatasetChecks.objects.filter(ocr=True).values_list("dataset", flat=True):
        read_scans.delay(dataset)
