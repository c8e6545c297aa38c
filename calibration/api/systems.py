"""Which system is better, on the development split."""

from typing import Literal

from django.urls import path
from pydantic import Field

from annotations.http.rest import Described, operation
from annotations.models import Dataset, Role
from calibration.api.figures import Figure, Weighting
from calibration.api.lab import Json, LabApi
from calibration.lab.systems.study import BySystem, Study


class SystemRates(Described):
    system: str
    items: int = Field(description="Those with a verdict or a failure, which the judge was not tuned on.")
    labelled: int
    failed: int
    unresolved: int
    stale: int
    unjudged: int
    left_out_as_studied: int
    checked: bool = Field(description="False where there are too few labels to correct the raw rate.")
    people_rate: Figure = Field(description="Over the labelled items.")
    raw_rate: Figure = Field(description="The judge's own, over the items that it answered.")
    corrected_rate: Figure = Field(description="What people would give all the items.")
    mean_raw_score: Figure = Field(description="Of a judge that gives only raw scores.")
    kappa: Figure


class SystemDifference(Described):
    a: str
    b: str
    difference: Figure = Field(description="`b` minus `a`. The intervals of a criterion hold all at once.")
    checked: bool = Field(description="True where it is of corrected rates, and false where of raw ones.")
    holds: bool = Field(description="The labels confirm that `b` is better.")
    missed_by_judge: bool = Field(description="It holds, and the judge alone does not put `b` above `a`.")
    shared_groups: int = Field(description="The groups on which the two are paired.")
    labels_to_settle: int | None = Field(description="About how many more labelled items of each would make it hold.")


class SystemSentences(Described):
    headline: str
    differences: list[str]
    ranking: str
    labels: list[str]
    cautions: list[str]


class SystemsOnCriterion(Described):
    criterion: str
    measure: Literal["pass_rate", "win_rate", "mean_score"] | None = Field(description="Null on a nominal scale.")
    weighting: Weighting
    raw_scores_only: bool
    systems: list[SystemRates] = Field(description="The best first, and the unchecked after the checked.")
    differences: list[SystemDifference]
    rank_correlation: Figure = Field(description="Spearman's, between the judge's rates and the people's.")
    can_rank: bool | None = Field(description="Null where it is too early to tell.")
    sentences: SystemSentences


class SystemsReport(Described):
    judge: str
    by: str
    fields: list[str]
    criteria: list[SystemsOnCriterion]


class Systems(LabApi):
    @operation(Role.ENGINEER, query=BySystem, gives=SystemsReport)
    def get(self, dataset: Dataset, query: BySystem) -> Json:
        """The people's, raw and corrected rates of each system, and the differences that hold."""
        return Study(self.scope(dataset), query).as_json()


urlpatterns = [path("datasets/<name:d>/systems", Systems.as_view(), name="api-systems")]
