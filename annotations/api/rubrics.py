from datetime import datetime
from typing import Any

from django.urls import path
from pydantic import BaseModel, Field

from annotations.core.specs import Spec, read_yaml
from annotations.http.rest import Api, operation
from annotations.models import Role, RubricVersion
from annotations.rubrics import diffs, rubric_versions
from annotations.rubrics.rubric_spec import CriterionSpec, RubricSpec


class RubricSummary(BaseModel):
    id: int
    rubric: str
    note: str
    author: str | None
    created_at: datetime


class RubricList(BaseModel):
    rubrics: list[RubricSummary]


class RubricDetail(RubricSummary):
    criteria: list[CriterionSpec]
    yaml: str


class SavedRubric(BaseModel):
    id: int
    rubric: str
    added: bool = Field(description="False where the newest version already says the same.")


class RubricYaml(Spec):
    yaml: str


class OtherVersion(Spec):
    against: str = Field(description="The earlier version, such as `captions@1`.")


class CriterionChange(BaseModel):
    criterion: str
    change: diffs.Kind
    needs_labels: bool
    diff: list[diffs.Piece]


class RubricDiff(BaseModel):
    criteria: list[CriterionChange]


def _summary(version: RubricVersion) -> dict[str, Any]:
    who = {"author": version.author.username if version.author else None, "created_at": version.created_at}
    return {"id": version.pk, "rubric": str(version), "note": version.note} | who


def _saved(view: Api, spec: RubricSpec) -> SavedRubric:
    version, added = rubric_versions.add_version(view.user, spec)
    return SavedRubric(id=version.pk, rubric=str(version), added=added)


def _diff(changes: list[diffs.Change]) -> RubricDiff:
    rows = [CriterionChange(criterion=c.key, change=c.kind, needs_labels=c.needs_labels, diff=c.diff) for c in changes]
    return RubricDiff(criteria=rows)


class Rubrics(Api):
    @operation(Role.ENGINEER, gives=RubricList)
    def get(self) -> RubricList:
        """Every version of every rubric."""
        rubric_versions.store_starters()
        return RubricList(rubrics=[RubricSummary(**_summary(version)) for version in rubric_versions.versions()])

    @operation(Role.ENGINEER, takes=RubricSpec, gives=SavedRubric)
    def post(self, body: RubricSpec) -> SavedRubric:
        """Add a version. To pin it, change a dataset's settings."""
        return _saved(self, body)


class FromYaml(Api):
    @operation(Role.ENGINEER, takes=RubricYaml, gives=SavedRubric)
    def post(self, body: RubricYaml) -> SavedRubric:
        """Add a version from the text of a YAML file."""
        return _saved(self, read_yaml(body.yaml, RubricSpec))


class Preview(Api):
    @operation(Role.ENGINEER, takes=RubricSpec, gives=RubricDiff)
    def post(self, body: RubricSpec) -> RubricDiff:
        """How this would differ from the newest version. Nothing is saved."""
        last = rubric_versions.newest(body.key)
        return _diff(diffs.criteria_diff(last.criteria if last else [], rubric_versions.unsaved_criteria(body)))


class OneRubric(Api):
    @operation(Role.ENGINEER, gives=RubricDetail)
    def get(self, pk: int) -> RubricDetail:
        """One version, as data and as YAML."""
        version = rubric_versions.by_id(pk)
        spec = RubricSpec.of(version)
        return RubricDetail(**_summary(version), criteria=spec.criteria, yaml=spec.yaml())


class Difference(Api):
    @operation(Role.ENGINEER, query=OtherVersion, gives=RubricDiff)
    def get(self, pk: int, query: OtherVersion) -> RubricDiff:
        """What this version changes from another."""
        return _diff(diffs.rubric_diff(rubric_versions.get_or_store(query.against), rubric_versions.by_id(pk)))


urlpatterns = [
    path("rubrics", Rubrics.as_view(), name="api-rubrics"),
    path("rubrics/from-yaml", FromYaml.as_view(), name="api-rubric-yaml"),
    path("rubrics/preview", Preview.as_view(), name="api-rubric-preview"),
    path("rubrics/<int:pk>", OneRubric.as_view(), name="api-rubric"),
    path("rubrics/<int:pk>/diff", Difference.as_view(), name="api-rubric-diff"),
]
