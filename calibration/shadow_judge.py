"""The judge that a dataset has in shadow. No evidence stands behind it, so its verdicts claim nothing."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from annotations import audit_trail
from annotations.core.prepared import prepared
from annotations.models import Actor, Criterion, Dataset, Item
from calibration.live_judge import Doubt, Live
from calibration.models.shadow import Shadow
from judging.models import JudgeVersion

STOPPED = "shadow.stopped"


@dataclass(frozen=True)
class InShadow:
    """Stands in for a `Live` where a caller asks the shadow judge itself."""

    dataset: Dataset
    shadow: Shadow

    @property
    def version(self) -> JudgeVersion:
        return self.shadow.version

    def gated(self, criterion: Criterion) -> None:
        return None

    def marks(self, criterion: Criterion, item: Item, level: int | None, *_doubts: str) -> dict[str, Any]:
        allowed = {"passed": None, "calibrated": False, "why_not_calibrated": Doubt.SHADOW}
        return {"definition": criterion.definition, "level": level, **allowed}


Answering = Live | InShadow


def spell_of(judge: Answering) -> Shadow | None:
    return judge.shadow if isinstance(judge, InShadow) else None


def history(dataset: Dataset | int) -> QuerySet[Shadow]:
    """Newest first."""
    related = ["version__judge", "version__rubric_version__rubric"]
    return Shadow.objects.filter(dataset=dataset).select_related(*related).order_by("-pk")


def current(dataset: Dataset) -> Shadow | None:
    """Read afresh on each call, as the live judge is."""
    return next(iter(_current(dataset.pk)), None)


@prepared
def _current(dataset: int) -> QuerySet[Shadow]:
    return history(dataset).filter(stopped_at=None)


def end(actor: Actor, dataset: Dataset, version: JudgeVersion) -> None:
    """Take the version out of shadow, if it is there. Call it under the dataset's lock."""
    if dataset.shadows.filter(version=version, stopped_at=None).update(stopped_at=timezone.now()):
        audit_trail.record(actor, STOPPED, dataset, judge=str(version))
