"""A dataset's gate policy, and its lock."""

from copy import copy
from typing import Any

from django.db.models import QuerySet
from pydantic import Field

from annotations import access, audit_trail
from annotations.core.errors import BadInput, Refused
from annotations.core.shown_state import State
from annotations.core.specs import Spec
from annotations.labelling import derived_state
from annotations.models import Actor, Criterion, Dataset, Role, Split
from calibration import gate_news
from calibration.metrics.thresholds import Thresholds
from calibration.models import Attempt
from calibration.models.policy import GatePolicy
from judging.models import JudgeVersion

LOCKED = "Thresholds and gated criteria are locked until the sealed split is retired."
_WEAKER_WHEN_HIGHER = {"risk", "max_offset", "items_to_test_line"}


class Policy(Thresholds, Spec):
    criteria: list[str] | None = Field(
        default=None, min_length=1, title="Gated criteria", description="Null gates every criterion."
    )
    allow_self_approval: bool = Field(default=False, title="A lead may approve a version that they wrote")

    def gated(self, dataset: Dataset) -> list[str]:
        return self.criteria or [criterion.key for criterion in dataset.rubric_version.criteria]

    def gated_criteria(self, dataset: Dataset) -> list[Criterion]:
        """Those of `gated` that the dataset's rubric has."""
        return [criterion for criterion in dataset.rubric_version.criteria if criterion.key in self.gated(dataset)]

    def weaknesses(self, dataset: Dataset) -> list[str]:
        """Each way in which it asks less than the default policy."""
        found = []
        for name, field in Thresholds.model_fields.items():
            value, usual = getattr(self, name), field.default
            if usual is not None and (value > usual if name in _WEAKER_WHEN_HIGHER else value < usual):
                found.append(f"{field.title}: {value:g} instead of {usual:g}")
        if left := [c.key for c in dataset.rubric_version.criteria if c.key not in self.gated(dataset)]:
            found.append(f"Not gated: {', '.join(left)}")
        return found


TITLES = {name: str(field.title) for name, field in Policy.model_fields.items()}


def criteria_of(version: JudgeVersion, gated: list[Criterion]) -> list[Criterion]:
    """The version's own wording of each gated criterion that it shares. Leaving out a pass line does not escape it."""
    own = {criterion.definition_id: copy(criterion) for criterion in version.rubric_version.criteria}
    for criterion in gated:
        if criterion.definition_id in own and own[criterion.definition_id].pass_level is None:
            own[criterion.definition_id].pass_level = criterion.pass_level
    return [own[criterion.definition_id] for criterion in gated if criterion.definition_id in own]


def attempts_on(split: Split) -> QuerySet[Attempt]:
    """Those that are spent or reserved, oldest first."""
    return split.attempts.exclude(state=Attempt.State.CANCELLED).order_by("pk")


def stored(dataset: Dataset) -> Policy:
    row = GatePolicy.objects.filter(dataset=dataset).first()
    return Policy(**row.settings) if row else Policy()


def in_force(dataset: Dataset) -> Policy:
    """The stored policy, with the thresholds and criteria that the sealed split's first attempt locked."""
    policy = stored(dataset)
    locked = attempts_on(dataset.split(Split.Kind.SEALED)).values_list("terms", flat=True).first()
    return Policy(**locked["policy"] | {"allow_self_approval": policy.allow_self_approval}) if locked else policy


def is_locked(dataset: Dataset) -> bool:
    return attempts_on(dataset.split(Split.Kind.SEALED)).exists()


def state(dataset: Dataset) -> State:
    """What the policy's form is drawn with."""
    locked, keys = is_locked(dataset), [criterion.key for criterion in dataset.rubric_version.criteria]

    def news() -> str:
        lock = [gate_news.on_split(dataset), LOCKED if locked else ""]
        return gate_news.joined(gate_news.on_policy(dataset, TITLES), *lock) or f"The criteria are {', '.join(keys)}."

    return State([dataset.split(Split.Kind.SEALED).pk, in_force(dataset).model_dump(), locked, keys], news)


def as_json(dataset: Dataset) -> dict[str, Any]:
    rules = in_force(dataset)
    return {
        "policy": rules.model_dump(),
        "locked": is_locked(dataset),
        "weaker_policy": rules.weaknesses(dataset),
        "state": state(dataset).token,
    }


def change(actor: Actor, dataset: Dataset, wanted: Policy, shown: str | None = None) -> Policy:
    """Set the fields that `wanted` was given, and keep the others."""
    access.check_change(actor, dataset, Role.LEAD)
    given = wanted.model_dump(exclude_unset=True)
    with derived_state.changing(dataset):
        state(dataset).confirm(shown)
        before = in_force(dataset)
        if wanted.criteria and wanted.criteria != before.criteria:
            keys = {dataset.rubric_version.criterion(key).key for key in wanted.criteria}
            given["criteria"] = [
                criterion.key for criterion in dataset.rubric_version.criteria if criterion.key in keys
            ]
        after = before.model_copy(update=given)
        if after.min_bound > after.min_kappa:
            raise BadInput("The lower bound of kappa cannot be set above kappa itself.")
        changes = {name: value for name, value in given.items() if value != getattr(before, name)}
        if is_locked(dataset):
            if after.gated(dataset) == before.criteria:
                changes.pop("criteria", None)
            if set(changes) - {"allow_self_approval"}:
                raise Refused(LOCKED)
        if changes:
            settings = stored(dataset).model_dump() | changes
            GatePolicy.objects.update_or_create(dataset=dataset, defaults={"settings": settings})
            audit_trail.record(actor, "policy.changed", dataset, **changes)
    return in_force(dataset)
