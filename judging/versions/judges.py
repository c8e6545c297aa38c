"""Judge versions."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Q, QuerySet

from annotations import access, audit_trail
from annotations.core.errors import BadInput, NotFound
from annotations.core.locking import writing
from annotations.core.names import check_name
from annotations.core.specs import validate, write_yaml
from annotations.models import Actor, Dataset, Item, Role, RubricVersion
from annotations.rubrics import rubric_versions
from judging import providers
from judging.judge_spec import SYSTEM_PROMPT, JudgeSpec, ModelSpec
from judging.llm import examples
from judging.models import Judge, JudgeVersion
from judging.versions import revisions

_COLUMNS = {"key", "rubric", "provider", "model", "note"}


def read_spec(data: Any) -> JudgeSpec:
    """The fields of a file or a request, checked against their provider's settings."""
    if not isinstance(data, dict):
        raise BadInput("expected named fields, such as `key: sonnet`.")
    name = str(data.get("provider")).strip().lower()
    if name not in providers.registry():
        raise BadInput(f"provider: use one of {', '.join(providers.registry())}.")
    having = [one for one, provider in providers.registry().items() if "temperature" in provider.Spec.model_fields]
    if name not in having and data.get("temperature") is not None:
        raise BadInput(f"temperature: only provider {' or '.join(having)} has one. Current Claude models take none.")
    if secret := {"api_key", "base_url"} & set(data):
        raise BadInput(f"{min(secret)}: addresses and keys come only from the server's environment.")
    return validate(data | {"provider": name}, providers.registry()[name].Spec)


def spec_of(version: JudgeVersion) -> JudgeSpec:
    return providers.of(version).spec(version)


def settings_of(version: JudgeVersion) -> dict[str, Any]:
    """Its settings as they would be stored today, for comparing versions that different releases stored."""
    if version.provider not in providers.registry():
        return version.settings
    spec = spec_of(version)
    settings = spec.model_dump(mode="json", exclude=_COLUMNS)
    return settings | ({"revision": revisions.of(version)} if isinstance(spec, ModelSpec) else {})


def as_yaml(version: JudgeVersion) -> str:
    """A file that `judge add` reads as this same version."""
    return write_yaml(spec_of(version).model_dump(mode="json", exclude_defaults=True))


def describe(version: JudgeVersion) -> str:
    """What the version is, in a few words, such as `Anthropic, claude-sonnet-5-6`."""
    if version.is_recorded:
        return "Recorded verdicts"
    provider = providers.registry().get(version.provider)
    return ", ".join(filter(None, [provider.title if provider else version.provider, version.model]))


def versions(actor: Actor, dataset: Dataset | None = None) -> QuerySet[JudgeVersion]:
    """By key and newest first. With a dataset: those under its rubric, and no other dataset's recorded judges."""
    access.require(actor, Role.ENGINEER)
    found = JudgeVersion.objects.whole().filter(
        Q(judge__dataset=None) | Q(judge__dataset__in=access.datasets_for(actor))
    )
    if dataset:
        rubric = dataset.rubric_version.rubric_id
        found = found.filter(Q(judge__dataset=dataset) | Q(judge__dataset=None, rubric_version__rubric=rubric))
    return found.order_by("judge__key", "judge", "-number")


def get_by_pk(actor: Actor, pk: int) -> JudgeVersion:
    version = versions(actor).filter(pk=pk).first()
    if version is None:
        raise NotFound("There is no such judge version.")
    return version


def get_version(reference: str, dataset: Dataset | None = None) -> JudgeVersion:
    return JudgeVersion.objects.named(reference, dataset)


def draft(actor: Actor, spec: JudgeSpec) -> JudgeVersion:
    """The unsaved version that `add_version` would store, which is enough for an estimate."""
    access.require(actor, Role.ENGINEER)
    try:
        rubric = rubric_versions.get_or_store(spec.rubric)
    except NotFound as error:
        raise BadInput(error.message) from error
    spec = read_spec(spec.model_dump())
    providers.registry()[spec.provider].resolve(actor, spec, rubric)
    revisions.settle(spec)
    return unsaved(actor, spec, rubric)


def unsaved(actor: Actor, spec: JudgeSpec, rubric: RubricVersion) -> JudgeVersion:
    """The version of settings that are known to fit the rubric."""
    return JudgeVersion(
        judge=Judge(key=check_name(spec.key, "judge")),
        number=0,
        rubric_version=rubric,
        provider=spec.provider,
        model=getattr(spec, "model", ""),
        settings=spec.model_dump(mode="json", exclude=_COLUMNS),
        example_gold=examples.freeze(actor, getattr(spec, "examples", []), rubric),
        note=spec.note,
        author=actor.person,
    )


def add_version(
    actor: Actor, spec: JudgeSpec, studied: Iterable[Item] = (), tuned: Iterable[int] = ()
) -> tuple[JudgeVersion, bool]:
    """The new version and True, or the newest and False where nothing in it has changed.

    A newer revision alone is a change only where the spec names it.
    `studied` are items that were read to draft it. They leave its figures, as do its examples and its members'.
    So do the `tuned` items, on which its guidance was tuned.
    """
    ignored = ("revision",) if isinstance(spec, ModelSpec) and not spec.revision else ()
    return store(actor, draft(actor, spec), studied, tuned, ignored)


def store(
    actor: Actor,
    version: JudgeVersion,
    studied: Iterable[Item] = (),
    tuned: Iterable[int] = (),
    ignored: Collection[str] = (),
) -> tuple[JudgeVersion, bool]:
    """As `add_version`, for one that is unsaved. A change in the `ignored` settings alone is no change."""
    with writing("judges"):
        version.judge, _ = Judge.objects.get_or_create(key=version.judge.key, dataset=version.judge.dataset)
        newest = version.judge.versions.order_by("number").last()
        if newest and substance(newest, *ignored) == substance(version, *ignored):
            _add_tuned(newest, set(tuned))
            return newest, False
        version.number = newest.number + 1 if newest else 1
        version.save()
        version.studied_items.set({*(item.pk for item in studied), *_inherited(version)})
        _add_tuned(version, {*tuned, *_tuned_before(version)})
        audit_trail.record(actor, "judge.added", version.fitted_on, judge=str(version))
    return version, True


def substance(version: JudgeVersion, *ignored: str) -> tuple[Any, ...]:
    """All that can affect a score, less the `ignored` settings."""
    settings = {name: value for name, value in settings_of(version).items() if name not in ignored}
    return (
        version.rubric_version_id,
        version.provider,
        version.model,
        settings,
        version.example_gold,
        version.fitted_on_id,
    )


def _inherited(version: JudgeVersion) -> set[int]:
    """A reworded rubric still bears what was read to draft it, whichever judge uses it next."""
    studied = {frozen["item"] for frozen in version.example_gold}
    for member in providers.of(version).members(version):
        studied |= set(member.studied_items.values_list("pk", flat=True))
    kin = Q(judge=version.judge) | Q(rubric_version=version.rubric_version)
    single = JudgeVersion.objects.exclude(provider__in=providers.with_members())
    for earlier in single.filter(kin).exclude(studied_items=None):
        shown = {frozen["item"] for frozen in earlier.example_gold}
        studied |= set(earlier.studied_items.values_list("pk", flat=True)) - shown - _tuned(earlier)
    return studied


def _tuned(version: JudgeVersion) -> set[int]:
    return set(version.tuned_items.values_list("pk", flat=True))


def _add_tuned(version: JudgeVersion, items: set[int]) -> None:
    shown = {frozen["item"] for frozen in version.example_gold}
    borne = set(version.studied_items.values_list("pk", flat=True)) - shown
    version.tuned_items.add(*(items - borne))
    version.studied_items.add(*items)


def _tuned_before(version: JudgeVersion) -> set[int]:
    """Tuned guidance bears its items into the judge's later versions, and into any judge that copies part of it."""
    tuned = list(JudgeVersion.objects.exclude(tuned_items=None))
    if not tuned:
        return set()
    untuned = JudgeVersion.objects.filter(tuned_items=None).exclude(pk=version.pk)
    own = _sentences(version).difference(_split(SYSTEM_PROMPT), *map(_sentences, untuned))
    return {item for one in tuned if one.judge_id == version.judge_id or own & _sentences(one) for item in _tuned(one)}


def _sentences(version: JudgeVersion) -> set[str]:
    return _split(version.settings.get("system_prompt", ""))


def _split(guidance: str) -> set[str]:
    """The whole, and each sentence that is too long for two prompts to share by chance."""
    whole, *parts = (" ".join(text.casefold().split()) for text in [guidance, *re.split(r"[.!?。\n]", guidance)])
    return {whole, *(part for part in parts if len(part) >= 16)} - {""}
