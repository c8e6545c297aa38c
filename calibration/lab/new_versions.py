"""New judge versions made from old ones."""

from collections.abc import Callable
from itertools import count
from typing import Any

from django.db.models import Q

from annotations.core.errors import BadInput
from annotations.core.names import MAX_LENGTH
from annotations.models import Actor, Dataset
from judging import providers
from judging.judge_spec import JudgeSpec
from judging.models import JudgeVersion
from judging.providers import fitted
from judging.versions import judges, restricted_examples

LOCK = "judges"  # the one that `judges.add_version` takes


def runnable(actor: Actor, dataset: Dataset) -> list[JudgeVersion]:
    """Those that can be run with other settings."""
    return [one for one in judges.versions(actor, dataset) if not one.is_recorded and one.provider != fitted.NAME]


def with_models(actor: Actor, dataset: Dataset) -> list[JudgeVersion]:
    return [version for version in runnable(actor, dataset) if providers.with_prompt(version.provider)]


def get_base(actor: Actor, reference: str, dataset: Dataset) -> JudgeVersion:
    """A version to make another from."""
    version = judges.get_version(reference, dataset)
    restricted_examples.check_open(actor, version)
    return version


def get_with_model(actor: Actor, reference: str, dataset: Dataset) -> JudgeVersion:
    version = get_base(actor, reference, dataset)
    if not providers.with_prompt(version.provider):
        raise BadInput(f"{version} asks no model of its own. Choose a judge that does.")
    return version


def changed(version: JudgeVersion, **changes: Any) -> JudgeSpec:
    """It keeps the version's revision, so that comparing the two measures these changes alone."""
    return judges.read_spec(judges.spec_of(version).model_dump() | judges.settings_of(version) | changes)


def newest(key: str) -> JudgeVersion | None:
    """What the bare name means, among the judges that can be given a new version."""
    return JudgeVersion.objects.filter(judge__key=key, judge__dataset=None).order_by("number").last()


def next_name(key: str, ahead: int = 0) -> str:
    """The name of the judge's next version, once `ahead` others have been made."""
    last = newest(key)
    return f"{key}@{(last.number if last else 0) + ahead + 1}"


def named(dataset: Dataset, key: str) -> list[JudgeVersion]:
    """The versions that the name could mean on this dataset, its recorded judges included. The oldest comes first."""
    here = Q(judge__dataset=None) | Q(judge__dataset=dataset)
    return list(JudgeVersion.objects.filter(here, judge__key=key).order_by("pk"))


def free_name(dataset: Dataset, wanted: str, is_own: Callable[[JudgeVersion], bool] = lambda _: False) -> str:
    """`wanted`, or else with `-2`, `-3` and so on: the first name that has no version, or only those of one's own."""
    endings = (f"-{number}" * (number > 1) for number in count(1))
    names = (wanted[: MAX_LENGTH - len(ending)].rstrip("-.") + ending for ending in endings)
    return next(name for name in names if all(map(is_own, named(dataset, name))))
