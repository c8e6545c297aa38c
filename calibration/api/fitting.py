"""Fitting one judge or a panel to the development labels."""

from django.urls import path
from pydantic import Field

from annotations.http.rest import Described, operation
from annotations.models import Dataset, Role
from calibration.api.figures import Figure, JudgeCost
from calibration.api.lab import Json, LabApi
from calibration.lab.variants import fitting


class FittedCriterion(Described):
    criterion: str
    before: Figure = Field(description="The best member's kappa as it stands. Undefined for raw scores.")
    kappa: Figure = Field(description="Cross-fitted: each group is measured by a fit that did not see it.")
    difference: Figure = Field(description="`kappa` minus `before`, paired on the items that both have.")


class FitResult(JudgeCost):
    judge: str | None = Field(description="The fitted version. Null in a preview, and where fitting gains nothing.")
    criteria: list[FittedCriterion]
    members: list[str]
    gains: bool
    message: str
    state: str = Field(description="To send as `shown`.")


class FitPreview(LabApi):
    @operation(Role.ENGINEER, takes=fitting.Choice, gives=FitResult)
    def post(self, dataset: Dataset, body: fitting.Choice) -> Json:
        """What fitting these judges would gain. Nothing is stored."""
        return fitting.Preview(self.scope(dataset), body).as_json()


class FittedVersions(LabApi):
    @operation(Role.ENGINEER, takes=fitting.NewFit, gives=FitResult)
    def post(self, dataset: Dataset, body: fitting.NewFit) -> Json:
        """Make a fitted version from stored verdicts, with no call. With no gain, none is made."""
        preview, version = fitting.make(self.scope(dataset), body)
        return preview.as_json(version)


urlpatterns = [
    path("datasets/<name:d>/fit-preview", FitPreview.as_view(), name="api-fit-preview"),
    path("datasets/<name:d>/fit", FittedVersions.as_view(), name="api-fit"),
]
