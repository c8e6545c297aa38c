from typing import Any

from django.urls import path

from annotations.models import Dataset, Role
from annotations.rest import Api, operation
from calibration import confusion, report
from calibration.inputs import Cell


class Report(Api):
    @operation(Role.ENGINEER)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """Agreement on the development split: the people with each other, and each judge version with gold."""
        return report.build(self.user, dataset).as_json()


class Confusion(Api):
    @operation(Role.ENGINEER, query=Cell)
    def get(self, dataset: Dataset, query: Cell) -> dict[str, Any]:
        """One judge's confusion matrix, and the items in a cell. You are no longer offered those to label."""
        return confusion.look(self.user, dataset, query).as_json()


urlpatterns = [
    path("datasets/<name:d>/report", Report.as_view(), name="api-report"),
    path("datasets/<name:d>/confusion", Confusion.as_view(), name="api-confusion"),
]
