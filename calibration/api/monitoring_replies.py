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


class MonitoredCriterion(Described):
    criterion: str
    weighting: Literal["quadratic", "none"]
    calibrated: bool
    answered: int
    without_chance: int = Field(description="Answered items that had no chance of an audit.")
    audited: int
    waiting: int
    disputed: int
    excluded: int
    kappa: Figure
    kappa_at_gate: Figure
    exact_agreement: Figure
    raw_pass_rate: Figure
    corrected_pass_rate: Figure
    ppi_pass_rate: Figure
    rogan_gladen_pass_rate: Figure
    drift: DriftWatch | None = Field(description="Null where the criterion was not gated.")


class MonitoringReport(TrafficVolume):
    days: int
    live: str | None
    request_change: str | None = Field(description="How the live judge's requests differ from those that were gated.")
    judge: str | None
    judges: list[str]
    weaker_policy: list[str]
    faults: list[TrafficFault]
    daily: list[TrafficDay]
    days_over_cap: int
    criteria: list[MonitoredCriterion]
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


class TrafficItemDetail(TrafficItem):
    content: dict[str, Any] | None = Field(description="Null once the retention time has passed.")


class TrafficPage(Described):
    count: int
    page: int
    pages: int
    items: list[TrafficItem]
