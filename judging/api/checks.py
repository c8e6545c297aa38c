from typing import Any

from django.urls import path

from annotations import access
from annotations.core.specs import Spec
from annotations.http.rest import Api, operation
from annotations.models import Dataset, Role
from judging.api.check_replies import CheckCases, CheckedItem, CheckSummary, OcrStatus
from judging.checks import dataset_checks, ocr
from judging.extraction import CheckSettings


class OcrSwitch(Spec):
    on: bool


class Checks(Api):
    @operation(Role.ENGINEER, query=dataset_checks.Scope, gives=CheckSummary)
    def get(self, dataset: Dataset, query: dataset_checks.Scope) -> dict[str, Any]:
        """The extraction checks' totals on the development split, overall and by field."""
        return dataset_checks.summary(self.user, dataset, query)


class Cases(Api):
    @operation(Role.ENGINEER, query=dataset_checks.CaseFilter, gives=CheckCases)
    def get(self, dataset: Dataset, query: dataset_checks.CaseFilter) -> dict[str, Any]:
        """The cases behind a count. Ask again with `after` until `next` is null; a page may be empty."""
        return dataset_checks.cases(self.user, dataset, query)


class ItemChecks(Api):
    @operation(Role.ENGINEER, gives=CheckedItem)
    def get(self, pk: int) -> dict[str, Any]:
        """The checks on each of one item's values."""
        return dataset_checks.of_item(self.user, access.get_item(self.user, pk))


class Settings(Api):
    @operation(Role.ENGINEER, gives=CheckSettings)
    def get(self, dataset: Dataset) -> CheckSettings:
        """How the dataset's values are matched, and its field rules."""
        return dataset_checks.settings_of(dataset)

    @operation(Role.ENGINEER, takes=CheckSettings, gives=CheckSettings)
    def put(self, dataset: Dataset, body: CheckSettings) -> CheckSettings:
        """Replace them. What is left out returns to its default."""
        dataset_checks.configure(self.user, dataset, body)
        return body


class Ocr(Api):
    @operation(Role.ENGINEER, gives=OcrStatus)
    def get(self, dataset: Dataset) -> dict[str, object]:
        """Whether scans are read, by which engine, and how many items are read or waiting."""
        return ocr.status(self.user, dataset)

    @operation(Role.ENGINEER, takes=OcrSwitch, gives=OcrStatus)
    def put(self, dataset: Dataset, body: OcrSwitch) -> dict[str, object]:
        """Start or stop reading source text from the images of items that have none."""
        ocr.switch(self.user, dataset, on=body.on)
        return ocr.status(self.user, dataset)


urlpatterns = [
    path("datasets/<name:d>/checks", Checks.as_view(), name="api-checks"),
    path("datasets/<name:d>/check-cases", Cases.as_view(), name="api-check-cases"),
    path("datasets/<name:d>/check-settings", Settings.as_view(), name="api-check-settings"),
    path("datasets/<name:d>/ocr", Ocr.as_view(), name="api-ocr"),
    path("items/<int:pk>/checks", ItemChecks.as_view(), name="api-item-checks"),
]
