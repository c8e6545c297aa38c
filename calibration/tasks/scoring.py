from celery import shared_task

from annotations.background import periodic
from calibration.models.scoring import ScoreBatch
from calibration.scoring import batches, retention


@shared_task(name=batches.WORK_TASK)
def work(pk: int) -> None:
    if batches.work(pk):
        work.delay(pk)


@periodic(3)
def tend() -> None:
    """A file that an engineer scores is left to their command."""
    batches.recover()
    for batch in ScoreBatch.objects.filter(finished_at=None, production=True).order_by("pk"):
        batches.wake(batch)


@periodic(3600)
def forget() -> None:
    retention.sweep()
