from django.urls import path
from pydantic import Field

from annotations.models import Dataset, Role
from annotations.rest import Api, operation
from annotations.specs import Spec
from calibrant import deletion


class Confirmation(Spec):
    name: str = Field(description="The dataset's name again.")


class DeleteDataset(Api):
    @operation(Role.LEAD, takes=Confirmation)
    def post(self, dataset: Dataset, body: Confirmation) -> dict[str, int]:
        """Delete the dataset for good, with its items, labels, verdicts, calls and images."""
        return deletion.delete(self.user, dataset, body.name)


urlpatterns = [path("datasets/<name:d>/delete", DeleteDataset.as_view(), name="api-dataset-delete")]
