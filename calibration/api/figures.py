"""The parts that replies with statistics share."""

from typing import Literal

from pydantic import Field

from annotations.http.rest import Described
from calibration.agreement.pairs import Asked

Value = int | str
Weighting = Literal["quadratic", "unweighted"]


class Figure(Described):
    """A value on `n` items with its 95% interval. Where it is undefined, only a null `value` and the `reason`."""

    value: float | None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    reason: str | None = None


class JudgeCost(Described):
    cost_per_thousand: float | None = Field(description="US dollars; null where it is unpriced or not measured.")
    cost_is_stated: bool
    cost_is_measured: bool = Field(default=True, description="False where the version has made no call yet.")
    seconds: float | None = Field(description="The median for one item.")


class PeoplesAgreement(Described):
    criterion: str
    items: int = Field(description="Those with two or more blind labels.")
    labelled: int
    unresolved: int
    alpha: Figure
    kappa_between: Figure = Field(description="One person against another, on blind labels.")
    raw_agreement: Figure
    prevalence: dict[str, int] = Field(description="Items by their gold value.")
    chooses_longer: Figure | None = Field(default=None, description="For a preference only: as a judge's, of gold.")


class PositionCounts(Described):
    """The pairs that were judged in both orders, by what the two choices were."""

    same: int
    first_shown: int
    second_shown: int
    tie_once: int
    failed_once: int
    failed_twice: int


class PreferenceFigures(Described):
    """Given for a preference only."""

    orders: Asked | None = Field(default=None, description="How it was asked. A row with no order counts as one.")
    position_consistency: Figure | None = Field(
        default=None, description="The share of pairs with the same choice in both orders. A failure is no choice."
    )
    position_counts: PositionCounts | None = None
    chooses_longer: Figure | None = Field(
        default=None, description="Of its choices of a side, where the two texts differ in length."
    )


class AgreementFigures(PreferenceFigures):
    kappa: Figure
    kappa_unweighted: Figure
    spearman: Figure
    offset: Figure = Field(description="Over the answered items. The other figures count a failure as wrong.")
    exact_agreement: Figure
    true_positive_rate: Figure
    true_negative_rate: Figure
    answer_rate: Figure
    spearman_vs_mean: Figure
    kappa_vs_annotators: Figure


class ItemCounts(Described):
    items: int = Field(description="Those with gold and a verdict.")
    answered: int
    failed: int
    unjudged: int
    left_out_as_studied: int
    provisional_gold: int
    stale: int
    gold_changed_after_verdict: int
