from dataclasses import asdict
from typing import Any

from django.urls import path
from pydantic import Field

from annotations import make_up, pilot, progress
from annotations.models import Dataset, Role
from annotations.rest import Api, operation
from annotations.specs import Spec


class Grouping(Spec):
    field: str = Field(default="", description="`difficulty`, which is the default, or `metadata.NAME`.")


class Revealing(Spec):
    reveal: bool = Field(
        default=False, description="Also the items that you could still label. You then no longer can."
    )


def _review(review: pilot.Review) -> dict[str, Any]:
    value = review.criterion.definition.value
    cases = [
        {
            "id": case.item.key,
            "number": case.item.pk,
            "labels": [{"annotator": str(x.person), "value": value(x.level), "note": x.note} for x in case.labels],
            "hard_marks": [{"annotator": str(mark.person), "reason": mark.hard_reason} for mark in case.hard_marks],
        }
        for case in review.cases
    ]
    counts = {"compared": review.compared, "disagreed": review.disagreed, "withheld": review.withheld}
    return {"criterion": review.criterion.key, **counts, "items": cases}


class Pilot(Api):
    @operation(Role.ENGINEER, query=Revealing)
    def get(self, dataset: Dataset, query: Revealing) -> dict[str, Any]:
        """Where people disagreed on the pilot. Items that you could still label are withheld."""
        done = progress.pilot(dataset)
        return {
            "items": done.items,
            "labelled": done.labelled,
            "criteria": [_review(review) for review in pilot.review(self.user, dataset, reveal=query.reveal)],
            "to_label_again": progress.to_label_again(dataset),
        }


class MakeUp(Api):
    @operation(Role.ENGINEER, query=Grouping)
    def get(self, dataset: Dataset, query: Grouping) -> dict[str, Any]:
        """The development split's items, counted by a field and by origin."""
        return asdict(make_up.describe(self.user, dataset, query.field))


urlpatterns = [
    path("datasets/<name:d>/pilot", Pilot.as_view(), name="api-pilot"),
    path("datasets/<name:d>/make-up", MakeUp.as_view(), name="api-make-up"),
]
