"""What the lab's pages and API take."""

from typing import Annotated, Literal

from django.urls import reverse
from pydantic import Field

from annotations.core.shown_state import Shown
from annotations.core.specs import Spec
from annotations.models import Dataset

MAX_GRID = 24

Show = Literal["disagreements", "too_high", "too_low", "wrong_side", "failures", "changed", "fixed", "broken"]
Probe = Literal["repeat", "blind", "padding", "injection"]
Dollars = Annotated[float, Field(ge=0, le=1_000_000)]


def link(route: str, dataset: Dataset, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return reverse(route, args=[dataset.name], query=given)


class OnCriterion(Spec):
    criterion: str = Field(default="", description="By default, the rubric's first that has verdicts.")


class OneJudge(Spec):
    judge: str = Field(default="", description="By default, the leader.")


class OnJudge(OneJudge, OnCriterion):
    pass


class Pair(Spec):
    a: str
    b: str


class ByField(OnJudge):
    field: str = Field(default="", description="`gold`, `difficulty`, `failure mode` or `metadata.NAME`.")


class Browse(ByField):
    group: str = Field(default="", description="One of the field's slices.")
    show: Show = Field(default="disagreements", description="The last three need `against` or `trial`.")
    against: str = Field(default="", description="An earlier version, whose verdicts are shown too.")
    trial: str = Field(default="", description="Another trial of the same version, such as a probe's.")
    at: int = Field(default=1, ge=1, le=2**31, description="The first place in the list to give.")
    limit: int = Field(default=20, ge=1, le=200)


class CaseAction(Spec):
    action: Literal["send_back", "tag", "untag", "pick", "unpick"]
    item: int
    criterion: str = ""
    text: str = Field(default="", max_length=2_000)


class AltTest(OnJudge):
    allowance: float = Field(default=0.1, ge=0, le=0.5, description="0.2 for experts, 0.15 if skilled, 0.1 for crowds.")


class Members(OnCriterion):
    first: str = Field(default="", description="By default, the cheapest.")
    then: str = Field(default="", description="By default, the leader.")
    rule: int | None = Field(default=None, ge=0, description="A rule's number, to compare it with `then` alone.")


class NewRouted(Members):
    key: str
    next_version: bool = Field(default=False, description="Where a judge has that name, become its next version.")
    shown: Shown = None


class Price(Spec):
    judge: str
    per_thousand: Dollars | None = Field(description="US dollars for 1,000 items. Null takes the price away.")


class Tag(Spec):
    name: str


class Spending(Spec):
    cap: Dollars | None = Field(default=None, description="Stop at this many US dollars.")
    shown: Shown = None


class Sampled(Spec):
    items: int = Field(default=50, ge=1, le=10_000, description="The size of the sample.")


class ProbeChoice(Sampled):
    judge: str
    probe: Probe


class NewProbe(ProbeChoice, Spending):
    pass


class Grid(Spending):
    judges: list[str] = Field(min_length=1, max_length=MAX_GRID, description="Whose other settings are kept.")
    rubrics: list[str] = Field(default=[], max_length=MAX_GRID, description="By default, each judge's own.")
    models: list[str] = Field(default=[], max_length=MAX_GRID, description="By default, each judge's own.")
    items: int | None = Field(default=None, ge=1, le=2**31, description="By default, the whole development split.")


class WithExamples(Spec):
    judge: str
    explanations: dict[str, str] = Field(default={}, description="By item id: why its gold is right.")
    shown: Shown = None


class SearchChoice(Spec):
    judge: str = Field(description="The version whose guidance is to be improved.")
    drafter: str = Field(default="", description="The version whose model writes the drafts. By default, the judge.")


class NewSearch(SearchChoice):
    cap: Dollars = Field(description="US dollars for the whole search.")
    shown: Shown = None


class SearchAction(Spec):
    action: Literal["pause", "resume", "cancel"]
    cap: Dollars | None = Field(default=None, description="To resume with another cap for the whole search.")
    shown: Shown = None


class NewSuggestion(OnJudge):
    drafter: str = Field(default="", description="The version whose model drafts it. By default, the judge itself.")
    items: int = Field(default=8, ge=1, le=20, description="The most disagreements that it reads.")
    shown: Shown = None


class Wording(Spec):
    question: str | None = Field(default=None, description="By default, the draft's.")
    descriptions: list[str] | None = Field(default=None, description="One for each level. By default, the draft's.")
    shown: Shown = None
