from typing import Any

from django.urls import path

from annotations import progress
from annotations.models import Dataset, Role
from annotations.rest import Api, operation
from calibrant import next_steps


class Overview(Api):
    @operation(Role.ANNOTATOR)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """How far labelling has come and, for engineers and leads, the steps to a live judge."""
        done = progress.progress(dataset)
        found: dict[str, Any] = {
            "name": dataset.name,
            "rubric": str(dataset.rubric_version),
            "progress": done.as_json(),
        }
        if self.user.is_engineer:
            steps = next_steps.steps(dataset, done)
            following = next_steps.next_step(steps)
            found |= {"steps": [vars(step) for step in steps], "next": following.title if following else None}
        return found


urlpatterns = [path("datasets/<name:d>/overview", Overview.as_view(), name="api-overview")]
