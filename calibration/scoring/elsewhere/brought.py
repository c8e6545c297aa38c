"""Verdicts that a caller brings with an item, for a judge that runs elsewhere."""

from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, StringConstraints, model_validator

from annotations.core.errors import BadInput, naming
from annotations.core.specs import Spec
from annotations.files import incoming
from annotations.models import Criterion, Scale, item_fields
from calibration.scoring.refusals import NoLiveJudge
from calibration.shadow_judge import Answering
from judging import orders, providers
from judging.models import JudgeVersion
from judging.outcomes import Answer
from judging.providers import fitted
from judging.providers.custom import protocol

Verdicts = dict[str, dict[str, Any]]  # by criterion, as a custom judge's reply has them

_Text = Annotated[str, StringConstraints(max_length=100_000)]


class BothOrders(Spec):
    """The choice with each side shown first. Both name the item's own sides."""

    a: StrictStr
    b: StrictStr


class BroughtVerdict(Spec):
    value: StrictBool | StrictInt | StrictFloat | StrictStr | None = None
    by_order: BothOrders | None = Field(default=None, description="Of a preference, in place of its value.")
    raw_score: StrictFloat | None = None
    explanation: _Text | None = None
    error: _Text | None = Field(default=None, description="In place of a value, where the judge failed.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.by_order and self.value is not None:
            raise ValueError("give its value or by_order, not both")
        if bool(self.error) == any(one is not None for one in (self.value, self.raw_score, self.by_order)):
            raise ValueError("give its value, or an error where the judge failed")
        return self


class ItemSpec(incoming.ItemSpec):  # generated clients know it by this name
    verdicts: dict[str, BroughtVerdict] | None = Field(
        default=None, description="By criterion. For a judge that runs elsewhere, live or in shadow."
    )


def of(spec: incoming.ItemSpec) -> Verdicts | None:
    return spec.model_dump(exclude_none=True, include={"verdicts"}).get("verdicts")


def for_hashing(spec: incoming.ItemSpec) -> dict[str, Any]:
    """A request with no verdicts hashes as the bare item does."""
    item = item_fields.for_hashing({name: value for name, value in spec if name != "verdicts"})
    return item if (verdicts := of(spec)) is None else item | {"verdicts": verdicts}


def are_needed(version: JudgeVersion) -> bool:
    """Whether Calibrant cannot ask this judge itself."""
    return not version.can_score


def check(live: Answering, verdicts: Verdicts | None) -> None:
    """Refuse, before anything is stored, what does not suit the live judge or its rubric."""
    version = live.version
    if not are_needed(version):
        if verdicts is not None:
            raise BadInput(f"verdicts: the live judge, {version}, gives its own. Send the item without any.")
        return
    members = [] if version.is_recorded else providers.of(version).members(version)
    if len(members) > 1:
        raise NoLiveJudge(
            f"The approved judge, {version}, is a panel with a recorded member. It cannot score new items."
        )
    if verdicts is None:
        kind, whose = (
            (f"fitted to {members[0]}, a recorded one", "that judge's") if members else ("a recorded one", "its")
        )
        raise NoLiveJudge(
            f"The approved judge, {version}, is {kind}. It cannot score new items: "
            f"send {whose} `verdicts` with each, through the API."
        )
    with naming("verdicts"):
        criteria = {one.key: one for one in version.rubric_version.criteria}
        for key, given in verdicts.items():
            if key not in criteria:
                raise BadInput(f"{version} has no criterion {key[:100]!r}; use {', '.join(criteria)}.")
            if "value" in (given := _combined(criteria[key], given)):
                protocol.level_of(criteria[key], given["value"])
        if missing := [key for key, one in criteria.items() if key not in verdicts and live.gated(one)]:
            raise BadInput(f"{missing[0]} was gated, so it needs its value, or an error where the judge failed.")


def answers(version: JudgeVersion, verdicts: Verdicts) -> list[Answer]:
    """Of verdicts that passed `check`, in the rubric's order. A fitted version is brought its member's."""
    criteria = (one for one in version.rubric_version.criteria if one.key in verdicts)
    given = [protocol.answer(one, _combined(one, verdicts[one.key])) for one in criteria]
    return given if version.is_recorded else fitted.applied(version, given)


def orders_asked(verdicts: Verdicts) -> dict[str, str]:
    """By criterion. As in an import, a value that states no order counts as asked in one."""
    return {key: "both" if "by_order" in given else "one" for key, given in verdicts.items()}


def _combined(criterion: Criterion, given: dict[str, Any]) -> dict[str, Any]:
    """With the value that its two orders come to, where it has them."""
    if "by_order" not in given:
        return given
    if criterion.scale != Scale.PREFERENCE:
        raise BadInput(f"{criterion.key} is no preference, so it has a value and no by_order.")
    levels = {side: protocol.level_of(criterion, value) for side, value in given["by_order"].items()}
    return given | {"value": criterion.definition.value(orders.combined(levels))}
