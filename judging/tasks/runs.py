from celery import shared_task
from django.db.models import Q
from django.utils import timezone

from annotations.core.background import periodic
from judging.models import Batch, Run
from judging.runs import jobs, run_worker


@shared_task(name=jobs.WORK_TASK)
def work(pk: int) -> None:
    if run_worker.work(pk):
        work.delay(pk)


@periodic(2)
def tend() -> None:
    jobs.recover()
    wanting = Run.objects.filter(Q(state=Run.State.RUNNING) | Q(pk__in=Batch.objects.values("run")))
    for run in wanting.exclude(tended_until__gt=timezone.now()):
        jobs.tend(run)
