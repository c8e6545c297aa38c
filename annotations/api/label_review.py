from django.urls import path
from pydantic import BaseModel, Field, RootModel

from annotations.core.specs import Spec
from annotations.http.rest import Api, operation
from annotations.models import Assignment, Dataset, Role
from annotations.review import composition, pilot, progress


class Grouping(Spec):
    field: str = Field(default="", description="`difficulty`, which is the default, or `metadata.NAME`.")


class Revealing(Spec):
    reveal: bool = Field(
        default=False, description="Also the items that you could still label. You then no longer can."
    )


class PilotLabel(BaseModel):
    annotator: str
    value: int | str | None = Field(description="Null for 'cannot be judged'.")
    note: str


class HardMark(BaseModel):
    annotator: str
    reason: str


class PilotItem(BaseModel):
    id: str
    number: int
    labels: list[PilotLabel]
    hard_marks: list[HardMark]


class PilotCriterion(BaseModel):
    criterion: str
    compared: int
    disagreed: int
    withheld: int
    items: list[PilotItem]


class PilotReview(BaseModel):
    items: int
    labelled: int
    criteria: list[PilotCriterion]
    to_label_again: dict[str, int]


class DevelopmentMakeUp(RootModel[composition.MakeUp]):
    pass


def hard_marks(marks: list[Assignment]) -> list[HardMark]:
    return [HardMark(annotator=str(mark.person), reason=mark.hard_reason) for mark in marks]


def _review(review: pilot.Review) -> PilotCriterion:
    value = review.criterion.definition.value
    items = [
        PilotItem(
            id=case.item.key,
            number=case.item.pk,
            labels=[PilotLabel(annotator=str(x.person), value=value(x.level), note=x.note) for x in case.labels],
            hard_marks=hard_marks(case.hard_marks),
        )
        for case in review.cases
    ]
    counts = {"compared": review.compared, "disagreed": review.disagreed, "withheld": review.withheld}
    return PilotCriterion(criterion=review.criterion.key, items=items, **counts)


class Pilot(Api):
    @operation(Role.ENGINEER, query=Revealing, gives=PilotReview)
    def get(self, dataset: Dataset, query: Revealing) -> PilotReview:
        """Where people disagreed on the pilot. Items that you could still label are withheld."""
        done = progress.pilot(dataset)
        return PilotReview(
            items=done.items,
            labelled=done.labelled,
            criteria=[_review(review) for review in pilot.review(self.user, dataset, reveal=query.reveal)],
            to_label_again=progress.to_label_again(dataset),
        )


class MakeUp(Api):
    @operation(Role.ENGINEER, query=Grouping, gives=DevelopmentMakeUp)
    def get(self, dataset: Dataset, query: Grouping) -> DevelopmentMakeUp:
        """The development split's items, counted by a field and by origin."""
        return DevelopmentMakeUp(composition.describe(self.user, dataset, query.field))


urlpatterns = [
    path("datasets/<name:d>/pilot", Pilot.as_view(), name="api-pilot"),
    path("datasets/<name:d>/make-up", MakeUp.as_view(), name="api-make-up"),
]
