"""A verdict is stale once its item gains or loses something that the judge reads. The next run judges it again."""

from typing import Any

from annotations.models import Item, Split
from judging import harness
from judging.models import Job, JudgeVersion, Run


def mark(item: Item, field: str, **_: Any) -> None:
    """Receives `items.supplemented`. A sealed verdict stays stale, since the gate may have its own cause for that."""
    judged = JudgeVersion.objects.filter(pk__in=item.verdicts.values("version"))
    reading = [version for version in judged if field in harness.reads(version)]
    if reading:
        item.verdicts.filter(version__in=reading).update(stale=True)
        if now := Item.objects.filter(pk=item.pk).exclude(split__kind=Split.Kind.SEALED).first():
            for version in reading:  # the item may be back to what the judge read
                now.verdicts.filter(version=version, input_hash=harness.input_hash(version, now)).update(stale=False)
        unfinished = Run.objects.filter(version__in=reading, state__in=[Run.State.RUNNING, Run.State.PAUSED])
        Job.objects.filter(item=item, run__in=unfinished).exclude(state__in=Job.OPEN).update(state=Job.State.WAITING)
