"""Creating datasets."""

from annotations import access, audit_trail
from annotations.core.errors import BadInput
from annotations.core.locking import writing
from annotations.core.names import check_name
from annotations.models import Actor, Dataset, Role, RubricVersion, Split
from annotations.models.datasets import MAX_OVERLAP
from annotations.rubrics import rubric_versions

MAX_DESCRIPTION_LENGTH = 2_000


def check_overlap(overlap: int) -> int:
    if not 1 <= overlap <= MAX_OVERLAP:
        raise BadInput(f"The overlap is 1 to {MAX_OVERLAP} people for each item.")
    return overlap


def check_share(share: float) -> float:
    if not 0 <= share <= 1:
        raise BadInput("The sealed share lies between 0 and 1.")
    return share


def check_description(description: str) -> str:
    if len(description) > MAX_DESCRIPTION_LENGTH:
        raise BadInput(f"A description is limited to {MAX_DESCRIPTION_LENGTH:,} characters.")
    return description


def create(
    actor: Actor,
    *,
    name: str,
    rubric_version: RubricVersion | None = None,
    overlap: int = 2,
    sealed_share: float = 0.5,
    description: str = "",
    simulated: bool = False,
) -> Dataset:
    access.require(actor, Role.ENGINEER)
    dataset = Dataset(
        name=check_name(name, "dataset"),
        description=check_description(description),
        overlap=check_overlap(overlap),
        sealed_share=check_share(sealed_share),
        rubric_version=rubric_version or rubric_versions.get_or_store(rubric_versions.STARTERS[0]),
        simulated=simulated,
        created_by=actor.person,
    )
    with writing("datasets"):
        if access.datasets_for(actor).filter(name=name).exists():
            raise BadInput(f"The name {name!r} is taken.")
        if Dataset.objects.filter(name=name).exists():
            raise BadInput("That name cannot be used. Choose another.")
        dataset.save()
        Split.objects.bulk_create(Split(dataset=dataset, kind=kind) for kind in Split.Kind)
        audit_trail.record(actor, "dataset.created", dataset, rubric=str(dataset.rubric_version))
    return dataset
