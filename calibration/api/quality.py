from typing import Any

from django.urls import path
from pydantic import Field

from annotations.http.rest import Api, Described, operation
from annotations.models import Dataset, Role
from annotations.review.progress import Tally
from calibration.agreement import quality
from calibration.api.figures import Figure, PeoplesAgreement


class LabelTallies(Described):
    total: Tally
    splits: dict[str, Tally]
    criteria: dict[str, Tally]


class TimeToFinish(Described):
    working_seconds: float | None = Field(description="Shared among all who label.")
    days: float | None = Field(description="At the rate of the last week.")


class AnnotatorWork(Described):
    person: str
    items: int
    timed_items: int
    median_seconds: float | None
    set_aside: bool


class AnnotatorAgreement(Described):
    person: str
    items: int
    small_sample: bool
    out_of_step: bool
    agreement: Figure
    kappa: Figure
    leniency: Figure


class CriterionLabelQuality(PeoplesAgreement):
    small_sample: bool
    annotators: list[AnnotatorAgreement]


class LabelQuality(Described):
    progress: LabelTallies
    time_to_finish: TimeToFinish
    to_label_again: dict[str, int]
    annotators: list[AnnotatorWork]
    criteria: list[CriterionLabelQuality]


class Quality(Api):
    @operation(Role.ENGINEER, gives=LabelQuality)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """Progress, time to finish, the people's agreement, and each annotator against their partners."""
        return quality.measure(self.user, dataset).as_json()


urlpatterns = [path("datasets/<name:d>/quality", Quality.as_view(), name="api-quality")]
