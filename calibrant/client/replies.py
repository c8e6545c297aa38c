"""The types of the replies, which are the API's own JSON. A reply may hold more keys: `GET schema` has them all."""

from typing import Any, Literal, NotRequired, TypedDict

JobState = Literal["running", "paused", "finished", "cancelled"]


class Figure(TypedDict):
    """With its 95% interval. Where it is undefined, `value` is None and `reason` says why."""

    value: float | None
    low: NotRequired[float | None]
    high: NotRequired[float | None]
    n: NotRequired[int | None]
    reason: NotRequired[str | None]


class Dataset(TypedDict):
    name: str
    description: str
    rubric: str
    archived: bool
    simulated: bool


class ListedItem(TypedDict):
    id: str
    number: int
    images: list[str]
    instruction: str
    output: str
    metadata: dict[str, Any]
    state: str


_WithImport = TypedDict("_WithImport", {"import": int | None})


class Imported(_WithImport):
    """`import` is the id that `unimport` takes, or None where nothing was saved."""

    added: int
    unchanged: int
    warnings: list[str]
    notes: list[str]
    dry_run: bool


class PastImport(TypedDict):
    id: int
    name: str
    created_at: str
    taken_back_at: str | None
    summary: dict[str, Any]


class Removal(_WithImport):
    taken_back: bool
    items: int
    labels: int
    verdicts: int
    refusals: list[str]
    state: str


class Rubric(TypedDict):
    id: int
    rubric: str
    note: str
    author: str | None


class SavedRubric(TypedDict):
    id: int
    rubric: str
    added: bool


class Judge(TypedDict):
    id: int
    judge: str
    rubric: str
    provider: str
    model: str
    author: str | None


class SavedJudge(TypedDict):
    id: int
    judge: str
    added: bool


class RunPlan(TypedDict):
    items: int
    to_judge: int
    estimate: float | None


class Run(TypedDict):
    id: int
    judge: str
    state: JobState
    message: str
    total: int
    done: int
    answered: int | None
    failed: int | None
    spent: float | None
    cap: float | None


class Failure(TypedDict):
    verdict: int
    item: str
    criterion: str
    failure: str


class PeopleRow(TypedDict):
    criterion: str
    items: int
    unresolved: int
    alpha: Figure
    kappa_between: Figure


class JudgeRow(TypedDict):
    judge: str
    rubric: str
    criterion: str
    items: int
    answered: int
    kappa: Figure
    kappa_unweighted: Figure
    kappa_vs_people: Figure
    spearman: Figure
    spearman_vs_mean: Figure


class Report(TypedDict):
    dataset: str
    humans: list[PeopleRow]
    judges: list[JudgeRow]


class Difference(TypedDict):
    criterion: str
    difference: Figure


class Comparison(TypedDict):
    a: str
    b: str
    criteria: list[Difference]


class SystemRow(TypedDict):
    system: str
    items: int
    labelled: int
    people_rate: Figure
    raw_rate: Figure
    corrected_rate: Figure
    kappa: Figure


class SystemsOnCriterion(TypedDict):
    criterion: str
    systems: list[SystemRow]
    differences: list[dict[str, Any]]
    can_rank: bool | None
    sentences: dict[str, Any]


class Systems(TypedDict):
    judge: str
    by: str
    criteria: list[SystemsOnCriterion]


class FittedCriterion(TypedDict):
    criterion: str
    before: Figure
    kappa: Figure


class Fit(TypedDict):
    judge: str | None
    criteria: list[FittedCriterion]
    members: list[str]
    message: str


class Search(TypedDict):
    search: int
    status: JobState
    message: str
    judge: str | None
    spent: float
    criteria: list[Difference]
    guidance: str | None


class GateStatus(TypedDict):
    result: Literal["ready", "insufficient_data", "no_attempts_left"]
    attempts_left: int
    message: str
    missing: list[str]
    state: str
    decision_state: str


class GateResult(TypedDict):
    result: Literal["passed", "not_passed", "waiting", "cancelled", "insufficient_data", "no_attempts_left"]
    judge: str
    attempts_left: int
    message: str
    attempt: NotRequired[int]


class Decision(TypedDict):
    action: Literal["approve", "reject", "roll_back", "withdraw"]
    judge: str
    attempt: int
    lead: str
    reason: str
    changed_live: bool


class ScoredFile(TypedDict):
    judge: str
    items: int
    answered: int
    failed: int
    unscored: int
    cost: float | None
    pass_rates: list[dict[str, Any]]
    comparisons: list[dict[str, Any]]
    regressions: list[dict[str, Any]] | None
    verdicts: list[dict[str, Any]]


class Shadow(TypedDict):
    judge: str | None
    daily_cap: float | None
    spent_today: float | None
    message: str
    state: str


class Monitoring(TypedDict):
    days: int
    live: str | None
    judge: str | None
    criteria: list[dict[str, Any]]
    alarms: list[dict[str, Any]]
