"""A verdict is stale once its item gains something that the judge reads. The next run judges that item again."""

from typing import Any

from annotations.models import Item
from judging import harness
from judging.models import Job, JudgeVersion, Run


def mark(item: Item, field: str, **_: Any) -> None:
    """Receives `items.supplemented`."""
    judged = JudgeVersion.objects.filter(pk__in=item.verdicts.values("version"))
    reading = [version for version in judged if field in harness.reads(version)]
    if reading:
        item.verdicts.filter(version__in=reading).update(stale=True)
        unfinished = Run.objects.filter(version__in=reading, state__in=[Run.State.RUNNING, Run.State.PAUSED])
        Job.objects.filter(item=item, run__in=unfinished).exclude(state__in=Job.OPEN).update(state=Job.State.WAITING)
