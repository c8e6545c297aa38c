"""The live judge of a dataset, which follows from the leads' decisions."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from annotations.models import Criterion, Dataset, Item, Scale
from annotations.prepared import prepared
from calibration.models import Attempt, Promotion
from judging.models import JudgeVersion

Action = Promotion.Action


@dataclass(frozen=True)
class Live:
    dataset: Dataset
    promotion: Promotion

    @property
    def attempt(self) -> Attempt:
        return self.promotion.attempt

    @property
    def version(self) -> JudgeVersion:
        return self.attempt.version

    @property
    def weaker_policy(self) -> list[str]:
        """Name these wherever the approval is shown."""
        return weaker_policy(self.promotion)

    def gated(self, criterion: Criterion) -> dict[str, Any] | None:
        """The sealed figures for a criterion of the live version, with their `table`; None if it was not gated."""
        rows = (self.attempt.figures or {})["criteria"]
        return next((row for row in rows if row["criterion"] == criterion.key), None)

    def holds(self, criterion: Criterion) -> bool:
        """Whether the criterion was gated, and has not been redefined since."""
        present = {pinned.definition_id for pinned in self.dataset.rubric_version.criteria}
        return self.gated(criterion) is not None and criterion.definition_id in present

    def calibrated(self, criterion: Criterion, item: Item) -> bool:
        """As `holds`, on an item with each kind of input that all the gated items had."""
        return self.holds(criterion) and all(getattr(item, name) for name in self.attempt.terms["inputs"])

    def passed(self, criterion: Criterion, level: int) -> bool | None:
        """None with no pass line, or an ordinal one that the gate did not test."""
        tested = criterion.scale == Scale.BINARY or (self.gated(criterion) or {}).get("pass_line_tested")
        return level >= criterion.pass_level if criterion.pass_level is not None and tested else None


def history(dataset: Dataset | int) -> QuerySet[Promotion]:
    """Newest first."""
    related = ["lead", "attempt__split", "attempt__version__judge", "attempt__version__rubric_version__rubric"]
    return Promotion.objects.filter(dataset=dataset).select_related(*related).order_by("-pk")


def live(dataset: Dataset) -> Live | None:
    """Read afresh on each call, so that a decision holds from the next request on, in every process."""
    last = next(iter(_last_change(dataset.pk)), None)
    return Live(dataset, last) if last and last.action != Action.WITHDRAW else None


@prepared
def _last_change(dataset: int) -> QuerySet[Promotion]:
    return history(dataset).filter(changes_live=True)[:1]


def weaker_policy(promotion: Promotion) -> list[str]:
    waived = ["A lead may approve a version that they wrote"] if promotion.context.get("second_lead_waived") else []
    return [*promotion.attempt.terms["weaker_policy"], *waived]
