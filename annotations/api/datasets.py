from datetime import datetime

from django.urls import path
from pydantic import BaseModel, Field
from rest_framework.response import Response

from annotations import access
from annotations.core.shown_state import Shown
from annotations.core.specs import Spec
from annotations.datasets import creation, dataset_settings
from annotations.http.rest import Api, operation
from annotations.labelling import queue, set_aside
from annotations.models import Dataset, Role
from annotations.people import accounts
from annotations.rubrics import rubric_versions


class DatasetSummary(BaseModel):
    name: str
    description: str
    rubric: str
    archived: bool
    simulated: bool


class DatasetList(BaseModel):
    datasets: list[DatasetSummary]


class NewDataset(Spec):
    name: str
    description: str = ""
    rubric: str = rubric_versions.STARTERS[0]
    overlap: int = 2
    sealed_share: float = 0.5


class Settings(dataset_settings.Settings):
    """What is left out stays as it is."""

    shown: Shown = None


class Lease(BaseModel):
    person: str
    expires_at: datetime


class LeaseList(BaseModel):
    leases: list[Lease]


class Holder(Spec):
    person: str | None = Field(default=None, description="Everyone, if left out.")


class Released(BaseModel):
    released: int


class Labeller(Spec):
    person: str


class Aside(Labeller):
    reason: str = ""


class NewAside(Aside):
    shown: Shown = None


class EndedAside(Labeller):
    shown: Shown = None


class AsideList(BaseModel):
    set_aside: list[Aside]
    state: str = Field(description="Send it as `shown` with a change.")


class LabelCount(BaseModel):
    labels: int


def _summary(dataset: Dataset) -> DatasetSummary:
    return DatasetSummary(
        name=dataset.name,
        description=dataset.description,
        rubric=str(dataset.rubric_version),
        archived=bool(dataset.archived_at),
        simulated=dataset.simulated,
    )


def _settings(dataset: Dataset) -> Response:
    """The state goes in a header, so that the body can be edited and sent back as it is."""
    state = {"ETag": f'"{dataset_settings.state(dataset).token}"'}
    return Response(dataset_settings.settings_of(dataset).model_dump(), headers=state)


class Datasets(Api):
    @operation(Role.ANNOTATOR, gives=DatasetList)
    def get(self) -> DatasetList:
        """The datasets that are open to you."""
        return DatasetList(datasets=[_summary(one) for one in access.datasets_for(self.user).order_by("name")])

    @operation(Role.ENGINEER, takes=NewDataset, gives=DatasetSummary, status=201)
    def post(self, body: NewDataset) -> DatasetSummary:
        """Create an empty dataset."""
        version = rubric_versions.get_or_store(body.rubric)
        return _summary(creation.create(self.user, rubric_version=version, **body.model_dump(exclude={"rubric"})))


class DatasetSettings(Api):
    @operation(Role.ENGINEER, gives=dataset_settings.Settings)
    def get(self, dataset: Dataset) -> Response:
        """The dataset's settings. Their state is in the `ETag` header, between its quotes."""
        return _settings(dataset)

    @operation(Role.ENGINEER, takes=Settings, gives=dataset_settings.Settings)
    def patch(self, dataset: Dataset, body: Settings) -> Response:
        """Change all that is given, or nothing. Only a lead changes more than `description` and `rubric`."""
        dataset_settings.change(
            self.user, dataset, dataset_settings.Settings(**body.model_dump(exclude={"shown"})), body.shown
        )
        return _settings(dataset)


class Leases(Api):
    @operation(Role.LEAD, gives=LeaseList)
    def get(self, dataset: Dataset) -> LeaseList:
        """One entry for each item that someone holds."""
        rows = queue.held(dataset).order_by("expires_at").values_list("person__username", "expires_at")
        return LeaseList(leases=[Lease(person=person, expires_at=expiry) for person, expiry in rows])

    @operation(Role.LEAD, query=Holder, gives=Released)
    def delete(self, dataset: Dataset, query: Holder) -> Released:
        """Give held items back to the queue."""
        person = None if query.person is None else accounts.named(query.person)
        return Released(released=dataset_settings.release_leases(self.user, dataset, person))


class Asides(Api):
    @operation(Role.LEAD, gives=AsideList)
    def get(self, dataset: Dataset) -> AsideList:
        """Whose labels are set aside."""
        rows = dataset.set_aside.order_by("pk").values_list("person__username", "reason")
        return AsideList(
            set_aside=[Aside(person=person, reason=reason) for person, reason in rows],
            state=set_aside.state(dataset).token,
        )

    @operation(Role.LEAD, takes=NewAside, gives=LabelCount)
    def post(self, dataset: Dataset, body: NewAside) -> LabelCount:
        """Stop counting a person's labels, and queue those slots again."""
        moved = set_aside.set_aside(self.user, dataset, accounts.named(body.person), body.reason, body.shown)
        return LabelCount(labels=moved.labels)

    @operation(Role.LEAD, query=EndedAside, gives=LabelCount)
    def delete(self, dataset: Dataset, query: EndedAside) -> LabelCount:
        """Count a person's labels again."""
        return LabelCount(
            labels=set_aside.restore(self.user, dataset, accounts.named(query.person), query.shown).labels
        )


urlpatterns = [
    path("datasets", Datasets.as_view(), name="api-datasets"),
    path("datasets/<name:d>/settings", DatasetSettings.as_view(), name="api-dataset-settings"),
    path("datasets/<name:d>/leases", Leases.as_view(), name="api-leases"),
    path("datasets/<name:d>/asides", Asides.as_view(), name="api-asides"),
]
