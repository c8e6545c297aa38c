"""Rubric versions."""

from importlib.resources import files

from annotations import access, audit
from annotations.errors import NotFound
from annotations.locking import writing
from annotations.models import Actor, Criterion, Definition, Role, Rubric, RubricVersion
from annotations.names import check_name, split_version
from annotations.rubric_spec import CriterionSpec, RubricSpec
from annotations.specs import read_yaml

STARTERS = ("image-task", "extraction")


def starter(key: str) -> RubricSpec:
    return read_yaml((files("annotations") / "starters" / f"{key}.yaml").read_text(encoding="utf-8"), RubricSpec)


def get_version(reference: str) -> RubricVersion:
    """`NAME@2`, or the newest for a bare name. A starter rubric is stored when it is first asked for."""
    key, number = split_version(reference)
    versions = RubricVersion.objects.select_related("rubric").filter(rubric__key=key).order_by("number")
    if key in STARTERS and not versions.exists():
        add_version(None, starter(key))
    version = (versions if number is None else versions.filter(number=number)).last()
    if version is None:
        raise NotFound(f"There is no rubric {reference[:120]!r}. Add it with `calibrant rubric add`.")
    return version


def versions() -> list[RubricVersion]:
    """Every version, by key and newest first, the starters included."""
    for key in {*STARTERS} - {*Rubric.objects.filter(key__in=STARTERS).values_list("key", flat=True)}:
        get_version(key)
    return list(RubricVersion.objects.select_related("rubric", "author").order_by("rubric__key", "-number"))


def add_version(actor: Actor, spec: RubricSpec) -> tuple[RubricVersion, bool]:
    """The new version and True, or the newest and False where nothing in it has changed."""
    access.require(actor, Role.ENGINEER)
    with writing("rubrics"):
        rubric, _ = Rubric.objects.get_or_create(key=check_name(spec.key, "rubric"))
        newest = rubric.versions.order_by("number").last()
        if newest and _text(RubricSpec.of(newest)) == _text(spec):
            return newest, False
        version = rubric.versions.create(number=newest.number + 1 if newest else 1, note=spec.note, author=actor)
        for position, criterion in enumerate(spec.criteria):
            Criterion.objects.create(
                version=version,
                definition=_definition(rubric, criterion),
                position=position,
                question=criterion.question,
                descriptions=list(criterion.levels.values()),
                pass_level=criterion.pass_level,
                use_reference=criterion.use_reference,
            )
        audit.record(actor, "rubric.added", rubric=str(version))
    return version, True


def _text(spec: RubricSpec) -> str:
    return spec.model_dump_json(exclude={"note"})


def _definition(rubric: Rubric, criterion: CriterionSpec) -> Definition:
    for definition in rubric.definitions.filter(key=criterion.key):
        if criterion.means(definition):
            return definition
    return rubric.definitions.create(
        key=criterion.key, number=criterion.definition, scale=criterion.scale, levels=list(criterion.levels)
    )
