"""What the lab's operations answer with."""

from typing import Annotated, Any, Literal

from pydantic import Field

from annotations.http.rest import Described
from calibration.api.figures import Figure, ItemCounts, JudgeCost, Value, Weighting
from calibration.lab.queries import Probe
from judging.runs.run_progress import Progress

Token = Annotated[str, Field(description="To send as `shown`, so that nothing is done if this has changed.")]
Dollars = Annotated[float | None, Field(description="US dollars; null where a model is unpriced.")]


class CriterionContrast(Described):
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


class ComparedCriterion(Described):
    criterion: str
    kind: str


class ComparedSetting(Described):
    a: Any
    b: Any


class ComparedCosts(Described):
    a: JudgeCost
    b: JudgeCost


class VersionComparison(Described):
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
    kappa_vs_people: Figure
    spearman: Figure
    leaders_lead: CriterionContrast | None


class RankedRubric(Described):
    rubric: str
    weighting: Weighting
    human_alpha: Figure
    kappa_between: Figure
    judges: list[RankedVersion]


class GateLines(Described):
    kappa: float
    spearman: float


class Ranking(Described):
    criterion: str
    split: str
    gate: GateLines
    leader: str | None
    best: str
    lead: str
    rubrics: list[RankedRubric]


class DisagreementLabel(Described):
    annotator: str
    value: Value | None
    note: str


class DisagreementRuling(Described):
    kind: str
    value: Value | None
    reason: str


class DisagreementVerdict(Described):
    judge: str
    trial: str
    value: Value | None
    error: str | None
    explanation: str


class Disagreement(Described):
    item: int
    id: str
    output: str
    gold: Value | None
    gold_state: str
    labels: list[DisagreementLabel]
    rulings: list[DisagreementRuling]
    verdicts: list[DisagreementVerdict]
    failure_modes: list[str]


class DisagreementList(Described):
    judge: str
    criterion: str
    count: int
    items: list[Disagreement]


class GroupAgreement(Described):
    field: str
    group: str
    items: int
    small: bool
    disagreements: int
    failed: int
    kappa: Figure
    wrong: Figure
    offset: Figure


class AgreementByGroup(Described):
    judge: str
    criterion: str
    sentence: str
    all: GroupAgreement
    weak_groups: list[GroupAgreement]
    fields: list[str]
    groups: list[GroupAgreement]


class ProbeResult(Described):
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


class ProbeResults(Described):
    judge: str
    probes: list[ProbeResult]


class HeldOutAnnotator(Described):
    annotator: str
    items: int
    advantage: float
    p_value: float
    won: bool


class AnnotatorTestResult(Described):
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


class EscalationRule(Described):
    rule: int | None = Field(description="Null for a member alone.")
    name: str
    escalate_on: list[str]
    escalated: int
    kappa: Figure
    cost_per_thousand: Dollars
    efficient: bool


class EscalationRules(Described):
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


class MadeVersion(Described):
    judge: str


class PricedVersion(JudgeCost):
    judge: str


class FailureModeList(Described):
    failure_modes: list[str]


class Picked(Described):
    picked: bool


class PickedItem(Described):
    item: int
    id: str
    gold: dict[str, Value | None]
    notes: str


class PickedItems(Described):
    items: list[PickedItem]
    state: Token


class GridCell(Described):
    judge: str
    version: str = Field(description="With the number that it has, or will get.")
    new: bool
    rubric: str
    model: str
    to_judge: int
    estimate: Dollars


class GridPlan(Described):
    estimate: Dollars
    to_judge: int
    cells: list[GridCell]
    state: Token


class StartedGrid(Described):
    runs: list[Progress]


class SavedWording(Described):
    rubric: str
    judge: str


class SuggestionSummary(Described):
    suggestion: int
    judge: str
    criterion: str
    cost: Dollars
    saved: SavedWording | None


class SuggestionList(Described):
    suggestions: list[SuggestionSummary]
    state: Token


class WordingPiece(Described):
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
