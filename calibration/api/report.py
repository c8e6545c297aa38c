from typing import Any

from django.urls import path
from pydantic import Field

from annotations.http.rest import Api, Described, operation
from annotations.models import Dataset, Role
from calibration.agreement import confusion, report
from calibration.agreement.inputs import Cell
from calibration.api.figures import AgreementFigures, Figure, ItemCounts, PeoplesAgreement, Value, Weighting


class VersionAgreement(ItemCounts, AgreementFigures):
    judge: str
    rubric: str
    provider: str
    criterion: str
    weighting: Weighting
    kappa_vs_people: Figure = Field(description="Against single blind labels. Set it beside `kappa_between`.")
    levels: list[Value]
    table: list[list[int]] = Field(description="Gold in rows and the judge in columns, with each failure as wrong.")


class ReportRow(VersionAgreement):
    human_alpha: Figure


class AgreementReport(Described):
    dataset: str
    rubric: str
    split: str
    simulated: bool
    humans: list[PeoplesAgreement]
    judges: list[ReportRow]


class ConfusionCase(Described):
    item: str
    gold: Value | None
    value: Value | None
    error: str | None
    explanation: str
    verdict: int | None


class ConfusionMatrix(VersionAgreement):
    answers: list[list[int]] = Field(description="The table without the failures.")
    failures: list[int] = Field(description="By gold level.")
    kappa_by_annotator: dict[str, Figure]
    matches: int | None
    next_page: int | None
    cases: list[ConfusionCase]


class Report(Api):
    @operation(Role.ENGINEER, gives=AgreementReport)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """Agreement on the development split: the people with each other, and each judge version with gold."""
        return report.build(self.user, dataset).as_json()


class Confusion(Api):
    @operation(Role.ENGINEER, query=Cell, gives=ConfusionMatrix)
    def get(self, dataset: Dataset, query: Cell) -> dict[str, Any]:
        """One judge's confusion matrix, and the items in a cell. You are no longer offered those to label."""
        return confusion.look(self.user, dataset, query).as_json()


urlpatterns = [
    path("datasets/<name:d>/report", Report.as_view(), name="api-report"),
    path("datasets/<name:d>/confusion", Confusion.as_view(), name="api-confusion"),
]
