"""One development item before a run: the exact prompt, and a first verdict."""

import time
from dataclasses import dataclass
from typing import Any

from annotations import access, datasets, upkeep
from annotations.errors import NotFound, Refused
from annotations.locking import writing
from annotations.models import Actor, Dataset, Item, Role
from judging import examples, harness, judges, limits
from judging.calling import as_recorded
from judging.conversation import Prompt
from judging.models import MAIN_TRIAL, JudgeVersion, Verdict
from judging.outcomes import ProviderFault
from judging.providers.model import ModelProvider

PATIENCE = 120  # seconds; a person is waiting


@dataclass
class Opening:
    """The first request of one call."""

    criteria: list[str]
    prompt: Prompt
    request: dict[str, Any]


def find_item(actor: Actor, dataset: Dataset, key: str = "") -> Item:
    """The development item with that id, or the first. A sealed id is answered as an unknown one is."""
    access.check(actor, dataset, Role.ENGINEER)
    items = access.development_items(dataset).order_by("pk")
    item = (items.filter(key=key) if key else items).first()
    if item is None:
        raise NotFound(f"The development split of {dataset} has no item{f' {key[:100]!r}' if key else 's'}.")
    return item


def openings(actor: Actor, version: JudgeVersion, item: Item) -> list[Opening]:
    """What the item's judging would send. A routed judge gives its first member's, and one with no model nothing."""
    access.check(actor, item.dataset, Role.ENGINEER)
    version = judges.provider_of(version).first_asked(version, item)
    provider = judges.provider_of(version)
    if not isinstance(provider, ModelProvider):
        return []
    examples.reveal(actor, version)
    spec = provider.spec(version)
    return [
        Opening([criterion.key for criterion in criteria], prompt, as_recorded(provider.body(spec, prompt)))
        for criteria, prompt in provider.prompts(version, spec, item)
    ]


def _standing(version: JudgeVersion, item: Item) -> list[Verdict]:
    verdicts = list(Verdict.objects.filter(version=version, item=item, trial=MAIN_TRIAL).order_by("pk"))
    return [] if any(verdict.stale or verdict.failure for verdict in verdicts) else verdicts


def try_item(actor: Actor, version: JudgeVersion, item: Item) -> Verdict:
    """Judge the item now, and give its first verdict. It is kept, so neither a second try nor a run pays again."""
    dataset = item.dataset
    access.check_change(actor, dataset, Role.ENGINEER)
    if version.rubric_version.rubric_id != dataset.rubric_version.rubric_id:
        raise Refused(f"{version} judges under {version.rubric_version}, and {dataset} uses another rubric.")
    if verdicts := _standing(version, item):
        return verdicts[0]
    datasets.settle(dataset)
    try:
        judgement = harness.judge(version, item, seconds=PATIENCE, before_call=_wait_for_turn)
    except ProviderFault as fault:
        with writing():
            harness.save_calls(fault.calls, dataset)
        raise
    with upkeep.changing(dataset):
        if verdicts := _standing(version, item):  # a run got there first
            harness.save_calls(judgement.calls, dataset)
        else:
            verdicts = harness.save(judgement, version, item)
    return verdicts[0]


def _wait_for_turn(endpoint: str) -> None:
    seconds = limits.turn_with(endpoint, patience=PATIENCE / 2)
    if seconds > PATIENCE / 2:
        raise ProviderFault("Runs are using all of this provider's rate limit. Try again later.", "busy")
    time.sleep(seconds)
