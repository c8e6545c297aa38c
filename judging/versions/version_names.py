"""The names under which judge versions leave in files, and the versions that those names mean when they return."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

from django.db.models import Exists, OuterRef, Q

from annotations.core.names import MAX_LENGTH, split_version
from annotations.models import Dataset
from judging.models import JudgeVersion, Verdict


def key_for(name: str) -> str:
    """The key of the recorded judge that a name becomes where it is new: `sonnet-v2` for `sonnet@2`."""
    key, number = split_version(name)
    return key if number is None else f"{key}-v{number}"


def usual(version: JudgeVersion) -> str:
    """What a recorded judge's file called it, or `sonnet@2`. Several versions can share it."""
    return version.settings.get("imported_as", version.judge.key) if version.is_recorded else str(version)


def exported(dataset: Dataset) -> dict[JudgeVersion, str]:
    """Each version with verdicts under the pinned definitions, with a name that stays its own in any dataset."""
    definitions = [criterion.definition_id for criterion in dataset.rubric_version.criteria]
    verdicts = Verdict.objects.filter(version=OuterRef("pk"), item__dataset=dataset, definition__in=definitions)
    found = JudgeVersion.objects.filter(Q(judge__dataset=dataset) | Q(judge__dataset=None), Exists(verdicts))
    versions = sorted(found.select_related("judge").order_by("pk"), key=lambda version: version.is_recorded)
    versions_of = Counter(version.judge_id for version in versions)
    names: dict[str, tuple[JudgeVersion, str]] = {}
    for version in versions:
        for name in _choices(version, alone=versions_of[version.judge_id] == 1):
            if key_for(name) not in names and len(key_for(name)) <= MAX_LENGTH:
                names[key_for(name)] = version, name
                break
    return dict(names.values())


def _choices(version: JudgeVersion, alone: bool) -> Iterator[str]:
    if alone:
        yield usual(version)
    yield str(version)
    yield from (f"{version.judge.key[: MAX_LENGTH - 20]}-{n}@{version.number}" for n in count(2))
