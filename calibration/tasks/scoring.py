from celery import shared_task

from annotations.core.background import periodic
from calibration.scoring import batches, retention


@shared_task(name=batches.WORK_TASK)
def work(pk: int) -> None:
    if batches.work(pk):
        work.delay(pk)


@periodic(3)
def tend() -> None:
    batches.recover()
    for batch in batches.unfinished():
        batches.wake(batch)


@periodic(3600)
def forget() -> None:
    retention.sweep()
