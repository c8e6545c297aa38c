"""What the lab's operations answer with."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from calibration.api.figures import Figure, ItemCounts, JudgeCost, Value, Weighting
from calibration.lab.queries import Probe
from judging.runs.run_progress import Progress

Token = Annotated[str, Field(description="To send as `shown`, so that nothing is done if this has changed.")]
Dollars = Annotated[float | None, Field(description="US dollars; null where a model is unpriced.")]


class CriterionContrast(BaseModel):
    criterion: str
    weighting: Weighting
    difference: Figure
    kappa_a: Figure
    kappa_b: Figure
    finding: Literal["better", "worse", "cannot_tell"]
    more_labels: int | None
    sentence: str
    items: int
    fixed: int
    broken: int
    failed_a: int = 0
    failed_b: int = 0
    left_out_as_studied: int
    unjudged: int
    provisional_gold: int
    stale: int


class ComparedCriterion(BaseModel):
    criterion: str
    kind: str


class ComparedSetting(BaseModel):
    a: Any
    b: Any


class ComparedCosts(BaseModel):
    a: JudgeCost
    b: JudgeCost


class VersionComparison(BaseModel):
    a: str
    b: str
    split: str
    criteria: list[CriterionContrast]
    rubric_changes: list[ComparedCriterion]
    setting_changes: dict[str, ComparedSetting]
    costs: ComparedCosts


class RankedVersion(ItemCounts, JudgeCost):
    judge: str
    provider: str
    kappa: Figure
    spearman: Figure
    leaders_lead: CriterionContrast | None


class RankedRubric(BaseModel):
    rubric: str
    weighting: Weighting
    human_alpha: Figure
    judges: list[RankedVersion]


class GateLines(BaseModel):
    kappa: float
    spearman: float


class Ranking(BaseModel):
    criterion: str
    split: str
    gate: GateLines
    leader: str | None
    best: str
    lead: str
    rubrics: list[RankedRubric]


class DisagreementLabel(BaseModel):
    annotator: str
    value: Value | None
    note: str


class DisagreementRuling(BaseModel):
    kind: str
    value: Value | None
    reason: str


class DisagreementVerdict(BaseModel):
    judge: str
    trial: str
    value: Value | None
    error: str | None
    explanation: str


class Disagreement(BaseModel):
    item: int
    id: str
    output: str
    gold: Value | None
    gold_state: str
    labels: list[DisagreementLabel]
    rulings: list[DisagreementRuling]
    verdicts: list[DisagreementVerdict]
    failure_modes: list[str]


class DisagreementList(BaseModel):
    judge: str
    criterion: str
    count: int
    items: list[Disagreement]


class GroupAgreement(BaseModel):
    field: str
    group: str
    items: int
    small: bool
    disagreements: int
    failed: int
    kappa: Figure
    wrong: Figure
    offset: Figure


class AgreementByGroup(BaseModel):
    judge: str
    criterion: str
    sentence: str
    all: GroupAgreement
    weak_groups: list[GroupAgreement]
    fields: list[str]
    groups: list[GroupAgreement]


class ProbeResult(BaseModel):
    probe: Probe
    trial: str
    criterion: str
    items: int
    failed: int = Field(default=0, description="Items that either trial failed on. The figures leave them out.")
    changed: Figure
    crossed: Figure
    turned_to_pass: Figure
    kappa_change: Figure | None = Field(default=None, description="Given for the blind probe only.")
    caution: bool
    sentence: str


class ProbeResults(BaseModel):
    judge: str
    probes: list[ProbeResult]


class HeldOutAnnotator(BaseModel):
    annotator: str
    items: int
    advantage: float
    p_value: float
    won: bool


class AnnotatorTestResult(BaseModel):
    judge: str
    criterion: str
    allowance: float
    passed: bool | None
    winning_rate: float | None
    advantage_probability: float | None
    failed: int
    constant_judge_passes: bool
    sentence: str
    annotators: list[HeldOutAnnotator]


class EscalationRule(BaseModel):
    rule: int | None = Field(description="Null for a member alone.")
    name: str
    escalate_on: list[str]
    escalated: int
    kappa: Figure
    cost_per_thousand: Dollars
    efficient: bool


class EscalationRules(BaseModel):
    first: str
    then: str
    criterion: str
    weighting: Weighting
    items: int
    sentence: str
    chosen: int | None
    difference: Figure | None
    alone: list[EscalationRule]
    rules: list[EscalationRule]
    state: Token


class MadeVersion(BaseModel):
    judge: str


class PricedVersion(JudgeCost):
    judge: str


class FailureModeList(BaseModel):
    failure_modes: list[str]


class Picked(BaseModel):
    picked: bool


class PickedItem(BaseModel):
    item: int
    id: str
    gold: dict[str, Value | None]
    notes: str


class PickedItems(BaseModel):
    items: list[PickedItem]
    state: Token


class GridCell(BaseModel):
    judge: str
    version: str = Field(description="With the number that it has, or will get.")
    new: bool
    rubric: str
    model: str
    to_judge: int
    estimate: Dollars


class GridPlan(BaseModel):
    estimate: Dollars
    to_judge: int
    cells: list[GridCell]
    state: Token


class StartedGrid(BaseModel):
    runs: list[Progress]


class SavedWording(BaseModel):
    rubric: str
    judge: str


class SuggestionSummary(BaseModel):
    suggestion: int
    judge: str
    criterion: str
    cost: Dollars
    saved: SavedWording | None


class SuggestionList(BaseModel):
    suggestions: list[SuggestionSummary]
    state: Token


class WordingPiece(BaseModel):
    kind: Literal["same", "removed", "added"]
    text: str


class SuggestionDetail(SuggestionSummary):
    read: list[str]
    reasoning: str
    question: str
    descriptions: list[str]
    diff: list[WordingPiece]
    gain: VersionComparison | None
    state: Token
