from django.urls import path
from pydantic import BaseModel, Field

from annotations.core.shown_state import Shown
from annotations.core.specs import Spec
from annotations.http.rest import Api, operation
from annotations.models import Dataset, Role
from calibrant.datasets import deletion


class Confirmation(Spec):
    name: str = Field(description="The dataset's name again.")
    shown: Shown = None


class DatasetContents(BaseModel):
    items: int
    labels: int
    calls: int


class PlannedDeletion(DatasetContents):
    sealed_items: int = Field(description="No export holds these or their labels. A backup does.")
    state: str = Field(description="Send it as `shown` with the deletion.")


class DeletedDataset(DatasetContents):
    images: int


class DeleteDataset(Api):
    @operation(Role.LEAD, gives=PlannedDeletion)
    def get(self, dataset: Dataset) -> PlannedDeletion:
        """What deleting the dataset would remove."""
        counts, sealed = deletion.contents(dataset), deletion.unexported(dataset)
        return PlannedDeletion(**counts, sealed_items=sealed["items"], state=deletion.state(dataset, counts).token)

    @operation(Role.LEAD, takes=Confirmation, gives=DeletedDataset)
    def post(self, dataset: Dataset, body: Confirmation) -> DeletedDataset:
        """Delete the dataset for good, with its items, labels, verdicts, calls and images."""
        return DeletedDataset(**deletion.delete(self.user, dataset, body.name, body.shown))


urlpatterns = [path("datasets/<name:d>/delete", DeleteDataset.as_view(), name="api-dataset-delete")]
