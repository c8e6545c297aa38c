"""Rubric versions."""

from collections.abc import Collection
from importlib.resources import files

from annotations import access, audit_trail
from annotations.core import doors
from annotations.core.errors import NotFound
from annotations.core.locking import writing
from annotations.core.names import check_name, split_version
from annotations.core.specs import read_yaml
from annotations.models import SYSTEM, Actor, Criterion, Definition, Role, Rubric, RubricVersion
from annotations.rubrics.rubric_spec import CriterionSpec, RubricSpec

STARTERS = ("image-task", "extraction", "generated-image", "edited-image", "better-of-two")


def starter(key: str) -> RubricSpec:
    return read_yaml((files("annotations") / "starters" / f"{key}.yaml").read_text(encoding="utf-8"), RubricSpec)


def store_starters(keys: Collection[str] = STARTERS) -> None:
    """Store those that are not there yet, so that they can be listed and chosen."""
    stored = set(Rubric.objects.filter(key__in=keys).values_list("key", flat=True))
    for key in keys:
        if key not in stored:
            add_version(SYSTEM, starter(key))


def get_or_store(reference: str) -> RubricVersion:
    """As `get_version`, for an act that may be the first to use a starter."""
    store_starters({split_version(reference)[0]} & {*STARTERS})
    return get_version(reference)


def get_version(reference: str) -> RubricVersion:
    """`NAME@2`, or the newest for a bare name."""
    key, number = split_version(reference)
    versions = RubricVersion.objects.select_related("rubric").filter(rubric__key=key).order_by("number")
    version = (versions if number is None else versions.filter(number=number)).last()
    if version is None:
        how = doors.wording(page="under Rubrics", api="by POST /api/v1/rubrics", command="with `calibrant rubric add`")
        raise NotFound(f"There is no rubric {reference[:120]!r}. Add it {how}.")
    return version


def versions() -> list[RubricVersion]:
    """Every version, by key and newest first."""
    return list(RubricVersion.objects.select_related("rubric", "author").order_by("rubric__key", "-number"))


def choices() -> list[str]:
    """Each reference that `get_or_store` can give, by key and newest first."""
    stored = RubricVersion.objects.values_list("rubric__key", "number")
    found = {*stored, *((key, 1) for key in STARTERS)}
    return [f"{key}@{number}" for key, number in sorted(found, key=lambda one: (one[0], -one[1]))]


def by_id(pk: int) -> RubricVersion:
    version = RubricVersion.objects.select_related("rubric", "author").filter(pk=pk).first()
    if version is None:
        raise NotFound("There is no such rubric version.")
    return version


def newest(key: str) -> RubricVersion | None:
    return RubricVersion.objects.select_related("rubric").filter(rubric__key=key).order_by("number").last()


def add_version(actor: Actor, spec: RubricSpec) -> tuple[RubricVersion, bool]:
    """The new version and True, or the newest and False where nothing in it has changed."""
    access.require(actor, Role.ENGINEER)
    with writing("rubrics"):
        rubric, _ = Rubric.objects.get_or_create(key=check_name(spec.key, "rubric"))
        last = newest(spec.key)
        if last and _text(RubricSpec.of(last)) == _text(spec):
            return last, False
        version = rubric.versions.create(number=last.number + 1 if last else 1, note=spec.note, author=actor.person)
        for criterion in unsaved_criteria(spec):
            if criterion.definition.pk is None:
                criterion.definition.rubric = rubric
                criterion.definition.save()
            criterion.version = version
            criterion.save()
        audit_trail.record(actor, "rubric.added", rubric=str(version))
    return version, True


def unsaved_criteria(spec: RubricSpec) -> list[Criterion]:
    """What `add_version` would store, each under the stored definition whose labels it would keep, if any."""
    stored = list(Definition.objects.filter(rubric__key=spec.key))
    return [
        Criterion(
            definition=next(filter(criterion.means, stored), None) or _new_definition(criterion),
            position=position,
            question=criterion.question,
            descriptions=list(criterion.levels.values()),
            pass_level=criterion.pass_level,
            use_reference=criterion.use_reference,
        )
        for position, criterion in enumerate(spec.criteria)
    ]


def _text(spec: RubricSpec) -> str:
    return spec.model_dump_json(exclude={"note"})


def _new_definition(criterion: CriterionSpec) -> Definition:
    levels = list(criterion.levels)
    return Definition(key=criterion.key, number=criterion.definition, scale=criterion.scale, levels=levels)
