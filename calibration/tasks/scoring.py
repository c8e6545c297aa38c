from celery import shared_task

from annotations.core.background import periodic
from calibration.scoring import retention, score_batches
from calibration.scoring.shadow import backlog


@shared_task(name=score_batches.WORK_TASK)
def work(pk: int) -> None:
    if score_batches.work(pk):
        work.delay(pk)


@shared_task(name=backlog.WORK_TASK)
def shadow_work(pk: int) -> None:
    if backlog.work(pk):
        shadow_work.delay(pk)


@periodic(3)
def tend() -> None:
    score_batches.recover()
    for batch in score_batches.unfinished():
        score_batches.wake(batch)
    backlog.tend()


@periodic(3600)
def forget() -> None:
    retention.sweep()
