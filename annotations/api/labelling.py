from typing import Any

from django.urls import path, reverse
from pydantic import Field

from annotations import labels, queue
from annotations.models import Dataset, Role, User
from annotations.rest import Api, operation
from annotations.specs import Spec


class Submission(Spec):
    values: dict[str, str | int | float | bool | None] = {}
    cannot_judge: list[str] = Field(default=[], description="Keys of the criteria that cannot be judged.")
    note: str = ""
    revision: int | None = Field(default=None, ge=0, description="The assignment's revision as you last saw it.")


def _next(dataset: Dataset, person: User) -> dict[str, Any]:
    taken = queue.take(dataset, person)
    if not taken:
        reason, until = queue.why_nothing(dataset, person)
        return {"assignment": None, "reason": reason, "held_until": until}
    item = taken[0].item
    images = [reverse("item-image", args=[item.pk, number]) for number in range(1, len(item.images) + 1)]
    shown = {"id": item.key, "images": images, "instruction": item.instruction, "output": item.output}
    return {"assignment": taken[0].pk, "revision": taken[0].revision, "item": shown}


class Next(Api):
    @operation(Role.ANNOTATOR)
    def post(self, dataset: Dataset) -> dict[str, Any]:
        """The item that you hold, or a lease on the next one."""
        return _next(dataset, self.user)


class Labels(Api):
    @operation(Role.ANNOTATOR, takes=Submission)
    def post(self, pk: int, body: Submission) -> dict[str, Any]:
        """Answer an assignment, or change your answer, and take the next item."""
        assignment = queue.get_assignment(self.user, pk)
        receipt = labels.submit(self.user, assignment, **dict(body))
        told = {"outcome": receipt.outcome, "message": receipt.message, "revision": receipt.revision}
        return told | {"next": _next(assignment.dataset, self.user)}


urlpatterns = [
    path("datasets/<name:d>/next", Next.as_view(), name="api-next"),
    path("assignments/<int:pk>/labels", Labels.as_view(), name="api-labels"),
]
