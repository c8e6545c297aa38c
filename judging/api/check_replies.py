"""The shapes of the extraction checks' responses. A figure is null where it was not checked."""

from pydantic import Field

from annotations.http.rest import Described
from judging.checks.dataset_checks import Kind


class CheckFigures(Described):
    precision: float | None
    recall: float | None
    f1: float | None
    similarity: float | None
    hallucination_rate: float | None


class FieldTotals(Described):
    field: str
    correct: int
    wrong: int
    missing: int
    extra: int
    precision: float | None
    recall: float | None
    f1: float | None = Field(description="Null where no reference has the field.")
    tolerance_matches: int
    breaches: int
    looked_for: int
    hallucinations: int


class CheckTotals(CheckFigures):
    items: int
    unreadable: int
    items_checked: dict[str, int] = Field(description="For each figure, the items that it is a mean over.")
    reasons: dict[str, str] = Field(description="Why each null figure is null.")
    counts: dict[str, int] = Field(description="Cases of each kind.")
    fields: list[FieldTotals]


class GroupCheckTotals(CheckTotals):
    group: str


class CheckSummary(CheckTotals):
    groups: list[GroupCheckTotals] = Field(default=[], description="Present with `by`.")
    by: str | None
    development_items: int
    corrected_references: int
    machine_read_sources: int
    unknown_fields: list[str] = Field(description="Fields that a rule names and no checked item has.")


class CheckCase(Described):
    item: int
    id: str
    images: int
    corrected: bool
    field: str | None = None
    value: str | bool | None = None
    expected: str | None = None
    rule: str | None = None


class CheckCases(Described):
    kind: Kind
    cases: list[CheckCase]
    next: int | None


class CheckedValue(Described):
    field: str
    value: str | None
    expected: str | None
    outcome: str | None
    by_tolerance: bool
    ambiguous_date: bool
    ambiguous_amount: bool
    grounded: bool | None
    breach: str | None


class CheckedItem(CheckFigures):
    id: str
    unreadable: bool
    unreadable_reference: bool
    corrected: bool
    fields: list[CheckedValue]


class OcrStatus(Described):
    on: bool
    engine: str | None
    unread: int
    read: int
    blank: int
    error: str | None
