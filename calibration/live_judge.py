"""The live judge of a dataset, which follows from the leads' decisions."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from annotations.core.prepared import prepared
from annotations.models import Criterion, Dataset, Item, Scale
from calibration.models import Attempt, Promotion
from calibration.request_change import RequestChange
from judging.models import JudgeVersion

Action = Promotion.Action
# An attempt covers an item that has each of these that all of its items had, and none of these that none had.
INPUTS = ("images", "reference", "source_text", "output_images", "messages")
KINDS = ("output_images", "messages", "output_images_a", "output_images_b")


class Doubt(StrEnum):
    """Why a verdict is not calibrated."""

    NOT_GATED = "not_gated"
    REDEFINED = "redefined"
    REQUEST_CHANGED = "request_changed"
    REVISION_CHANGED = "revision_changed"
    MISSING_INPUT = "missing_input"
    OTHER_KIND = "other_kind"
    OTHER_ORDERS = "other_orders"
    NO_VALUE = "no_value"
    SHADOW = "shadow"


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

    @cached_property
    def _change(self) -> RequestChange | None:
        return RequestChange.of(self.attempt)

    @property
    def request_change(self) -> str:
        """What to tell a lead where an upgrade has changed the version's requests, or nothing."""
        return self._change.sentence if self._change else ""

    @property
    def request_change_key(self) -> str:
        return self._change.key if self._change else ""

    def gated(self, criterion: Criterion) -> dict[str, Any] | None:
        """The sealed figures for a criterion of the live version, with their `table`; None if it was not gated."""
        rows = (self.attempt.figures or {})["criteria"]
        return next((row for row in rows if row["criterion"] == criterion.key), None)

    def doubt(self, criterion: Criterion, item: Item | None = None) -> Doubt | None:
        """Why the gate's evidence does not cover the criterion, on that item where one is given."""
        if self.gated(criterion) is None:
            return Doubt.NOT_GATED
        if criterion.definition_id not in {pinned.definition_id for pinned in self.dataset.rubric_version.criteria}:
            return Doubt.REDEFINED
        if self._change:
            return Doubt.REQUEST_CHANGED
        if item and not all(getattr(item, name) for name in self.attempt.terms["inputs"]):
            return Doubt.MISSING_INPUT
        if item and any(getattr(item, name) for name in KINDS if name not in self.attempt.terms.get("kinds", ())):
            return Doubt.OTHER_KIND
        return None

    def holds(self, criterion: Criterion) -> bool:
        return self.doubt(criterion) is None

    def marks(
        self, criterion: Criterion, item: Item, level: int | None, other_revision: str = "", orders: str = ""
    ) -> dict[str, Any]:
        """The fields of a `ScoredVerdict`: a level, with what the gate's evidence allows to be said of it.

        `orders` is `one` or `both` for a verdict that a caller brought. A preference must be asked as it was gated.
        """
        doubt = Doubt.NO_VALUE if level is None else self.doubt(criterion, item)
        if doubt is None and {orders, (self.gated(criterion) or {}).get("orders")} == {"one", "both"}:
            doubt = Doubt.OTHER_ORDERS
        doubt = Doubt.REVISION_CHANGED if other_revision else doubt
        allowed = {"passed": self.passed(criterion, level), "calibrated": doubt is None, "why_not_calibrated": doubt}
        return {"definition": criterion.definition, "level": level, **allowed}

    def passed(self, criterion: Criterion, level: int | None) -> bool | None:
        """None with no level, no pass line, or an ordinal one that the gate did not test."""
        if level is None:
            return None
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
