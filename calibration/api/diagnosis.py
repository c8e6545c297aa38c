"""Why a judge falls short."""

from typing import Any

from django.urls import path
from pydantic import Field

from annotations.http.rest import Api, Described, operation
from annotations.models import Dataset, Role
from calibration.api.figures import Figure
from calibration.lab.diagnosis import Cause, Findings
from calibration.lab.queries import OnJudge
from calibration.lab.scope import Scope


class DiagnosedCause(Described):
    cause: Cause
    title: str
    evidence: str
    remedy: str
    action: str
    url: str = Field(description="The path of the page that carries out the remedy.")


class JudgeDiagnosis(Described):
    judge: str
    criterion: str
    kappa: Figure
    reaches: bool = Field(description="Whether its development figures meet every rule of the gate but the bound.")
    rules_not_met: list[str]
    summary: str
    findings: list[DiagnosedCause] = Field(description="The one to act on first comes first.")


class Diagnose(Api):
    @operation(Role.ENGINEER, query=OnJudge, gives=JudgeDiagnosis)
    def get(self, dataset: Dataset, query: OnJudge) -> dict[str, Any]:
        """Why a judge falls short of the gate on the development split: each cause, its evidence and its remedy."""
        scope = Scope(self.user, dataset)
        return Findings(scope, scope.chosen_or_raw(query)).as_json()


urlpatterns = [path("datasets/<name:d>/diagnosis", Diagnose.as_view(), name="api-diagnosis")]
