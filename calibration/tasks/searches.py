from celery import shared_task
from django.utils import timezone

from annotations.core.background import periodic
from calibration.lab.guidance import course, steps
from calibration.models.searches import Search


@shared_task(name=steps.WORK_TASK)
def work(pk: int) -> None:
    if course.work(pk):
        work.delay(pk)


@periodic(2)
def tend() -> None:
    steps.recover()
    for search in Search.objects.filter(state=Search.State.RUNNING).exclude(tended_until__gt=timezone.now()):
        steps.wake(search)
