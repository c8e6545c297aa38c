"""New judge versions made from old ones."""

from typing import Any

from annotations.errors import BadInput
from annotations.models import Actor, Dataset
from judging import judges
from judging.judge_spec import JudgeSpec
from judging.models import JudgeVersion


def runnable(actor: Actor, dataset: Dataset) -> list[JudgeVersion]:
    return [version for version in judges.versions(actor, dataset) if not version.is_recorded]


def with_models(actor: Actor, dataset: Dataset) -> list[JudgeVersion]:
    return [version for version in runnable(actor, dataset) if version.model]


def get_with_model(reference: str, dataset: Dataset) -> JudgeVersion:
    version = judges.get_version(reference, dataset)
    if version.is_recorded or not version.model:
        raise BadInput(f"{version} asks no model of its own. Choose a judge that does.")
    return version


def changed(version: JudgeVersion, **changes: Any) -> JudgeSpec:
    return judges.read_spec(judges.spec_of(version).model_dump() | changes)
