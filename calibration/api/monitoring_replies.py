"""What the monitoring routes answer."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import Field

from annotations.http.rest import Described
from calibration.api.figures import Figure, Value
from calibration.scoring.audits.sampling import ProductionSpec
from judging.verdicts.verdict_detail import RawScore


class RaisedAlarm(Described):
    id: int
    dataset: str
    judge: str
    kind: str = Field(description="`drift`, `model_change`, `revision_change` or `request_change`.")
    criterion: str | None = Field(default=None, description="Only for `drift`.")
    model: str | None = Field(default=None, description="Only for `model_change`.")
    revision: str | None = Field(default=None, description="Only for `revision_change`: the one that was stated.")
    message: str
    details: dict[str, Any]
    raised_at: datetime
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    reason: str
    delivered_at: datetime | None
    delivery_error: str | None
    state: str = Field(description="Send it as `shown` when you close the alarm.")


class TrafficVolume(Described):
    items: int
    failed: int
    audited: int
    capped: int = Field(description="Items whose chance of an audit the daily cap lowered.")
    unpriced: int
    cost: float = Field(description="US dollars, of the calls whose cost is known.")
    estimated_cost: float = Field(description="US dollars, of the others.")


class TrafficDay(TrafficVolume):
    day: date


class TrafficFault(Described):
    fault: str
    items: int


class DriftWatch(Described):
    alarm: bool
    alarm_at_item: int | None
    evidence: float
    threshold: float
    audited: int
    disagreements: int
    sealed_rate: float
    baseline: float
    since: datetime | None = Field(description="When the last alarm was closed.")
    path: list[list[float]] = Field(description="Pairs of a count of audited items and the evidence after it.")


class AuditFigures(Described):
    answered: int
    unanswered: int = Field(description="Items with no value. A shadow judge's corrected rates cover these too.")
    without_chance: int = Field(description="Items of the corrected rates that had no chance of an audit.")
    audited: int
    set_aside: int = Field(description="Left out of a shadow judge's kappa: it was tuned on them, or they are sealed.")
    waiting: int
    disputed: int
    excluded: int
    kappa: Figure
    exact_agreement: Figure
    raw_pass_rate: Figure
    corrected_pass_rate: Figure
    ppi_pass_rate: Figure
    rogan_gladen_pass_rate: Figure


class MonitoredGroup(AuditFigures):
    group: str = Field(description="A value of the field in `by`.")
    items: int


class MonitoredCriterion(AuditFigures):
    criterion: str
    weighting: Literal["quadratic", "none"]
    calibrated: bool
    kappa_at_gate: Figure
    drift: DriftWatch | None = Field(description="Null where the criterion was not gated, and in shadow.")
    groups: list[MonitoredGroup] = Field(description="Empty without `by`.")


class LiveAndShadow(Described):
    live: Figure
    shadow: Figure
    difference: Figure = Field(description="Shadow minus live, on the same items.")


class PairedCriterion(Described):
    criterion: str
    items: int
    differ: int
    same_value: Figure
    raw_pass_rate: LiveAndShadow
    kappa: LiveAndShadow
    finding: Literal["better", "worse", "cannot_tell"] = Field(description="Of the shadow judge's kappa.")


class PerItem(Described):
    cost_per_item: float | None = Field(description="US dollars; null where it is unpriced, or with no item.")
    seconds: float | None


class PairedWithLive(Described):
    live_judge: str
    items: int = Field(description="Those that both scored.")
    live: PerItem
    shadow: PerItem
    criteria: list[PairedCriterion]


class ShadowReport(Described):
    judge: str
    items: int = Field(description="Those that came while it was in shadow: scored, waiting or unscored.")
    scored: int
    waiting: int
    unscored: int
    unpriced: int
    cost: float
    estimated_cost: float
    faults: list[TrafficFault]
    paired: PairedWithLive | None = Field(description="Null where no live judge was given the same items.")


class MonitoringReport(TrafficVolume):
    days: int
    live: str | None
    request_change: str | None = Field(description="How the live judge's requests differ from those that were gated.")
    judge: str | None
    in_shadow: bool = Field(description="Whether `criteria` are of that judge's time in shadow.")
    judges: list[str]
    shadow_judges: list[str]
    weaker_policy: list[str]
    faults: list[TrafficFault]
    daily: list[TrafficDay]
    days_over_cap: int
    by: str | None
    by_since: datetime | None = Field(
        description="Where retention took earlier items' metadata, the groups begin here."
    )
    fields: list[str] = Field(description="What `by` could be.")
    criteria: list[MonitoredCriterion]
    shadow: ShadowReport | None = Field(description="Of `judge` in shadow, or else of the judge that is there now.")
    settings: ProductionSpec
    settings_state: str = Field(description="Send it as `shown` when you change the settings.")
    alarms: list[RaisedAlarm]


class TrafficVerdict(Described):
    criterion: str
    value: Value | None
    passed: bool | None
    gold: Value | None
    raw_score: RawScore = None
    explanation: str


class TrafficInShadow(Described):
    judge: str
    waiting: bool
    cost: float | None
    fault: str | None
    fault_message: str
    verdicts: list[TrafficVerdict]


class TrafficItem(Described):
    scored: int
    id: str
    at: datetime
    images: int
    judge: str
    model: str
    cost: float | None
    fault: str | None
    fault_message: str
    audit_item: int | None
    split: str | None
    verdicts: list[TrafficVerdict] | None = Field(description="Null while people are labelling the item.")
    by_shadow: bool = Field(description="The caller asked the shadow judge, so `verdicts` are that judge's.")
    shadow: TrafficInShadow | None = Field(description="Beside the live judge. Null too while people are labelling.")


class TrafficItemDetail(TrafficItem):
    content: dict[str, Any] | None = Field(description="Null once the retention time has passed.")


class TrafficPage(Described):
    count: int
    page: int
    pages: int
    items: list[TrafficItem]
