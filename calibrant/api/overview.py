from typing import Any

from django.urls import path
from pydantic import BaseModel, Field

from annotations.desk import waiting
from annotations.http.rest import Api, operation
from annotations.models import Dataset, Role
from annotations.review import progress
from calibrant.datasets import next_steps


class LabellingProgress(BaseModel):
    total: progress.Tally
    splits: dict[str, progress.Tally]
    criteria: dict[str, progress.Tally]


class DatasetOverview(BaseModel):
    name: str
    rubric: str
    progress: LabellingProgress
    steps: list[next_steps.Step] = Field(default=[], description="Left out for an annotator, as `next` is.")
    next: str | None = None


class Overview(Api):
    @operation(Role.ANNOTATOR, gives=DatasetOverview)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """How far labelling has come and, for engineers and leads, the steps to a live judge."""
        done = progress.progress(dataset)
        found = DatasetOverview(
            name=dataset.name, rubric=str(dataset.rubric_version), progress=LabellingProgress(**done.as_json())
        )
        if self.user.is_engineer:
            found.steps = next_steps.steps(dataset, done, waiting.for_person(self.user, dataset))
            following = next_steps.next_step(found.steps)
            found.next = following.title if following else None
        return found.model_dump(exclude_unset=True)


urlpatterns = [path("datasets/<name:d>/overview", Overview.as_view(), name="api-overview")]
