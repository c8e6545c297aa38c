"""Few-shot examples: development items with the gold that they had when the version was made."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from annotations import access
from annotations.core.errors import BadInput, Forbidden, NotFound
from annotations.labelling import blindness
from annotations.models import Actor, Dataset, Gold, Item, Role, RubricVersion
from judging.judge_spec import ExampleSpec
from judging.models import JudgeVersion
from judging.outcomes import ProviderFault


@dataclass
class Example:
    item: Item
    levels: dict[str, int]
    explanation: str


def freeze(actor: Actor, specs: Sequence[ExampleSpec], rubric: RubricVersion) -> list[dict[str, Any]]:
    """The value of `JudgeVersion.example_gold`."""
    frozen: list[dict[str, Any]] = []
    for number, spec in enumerate(specs, 1):
        try:
            item = _find(actor, spec)
            if any(earlier["item"] == item.pk for earlier in frozen):
                raise BadInput(f"{spec.item!r} is given twice.")
            lacks = [name for name in ("reference", "source_text") if not getattr(item, name)]
            frozen.append({"item": item.pk, "levels": _gold(item, rubric), "lacks": lacks})
        except (BadInput, NotFound) as error:
            raise BadInput(f"examples.{number}: {error.message}") from error
    return frozen


def _find(actor: Actor, spec: ExampleSpec) -> Item:
    dataset = access.get_dataset(actor, spec.dataset, Role.ENGINEER)
    item = access.development_items(dataset).filter(key=spec.item).first()
    if item is None:
        raise BadInput(f"the development split of {dataset} has no item {spec.item!r}.")
    return item


def _gold(item: Item, rubric: RubricVersion) -> dict[str, int]:
    """Its gold now. While that is in dispute, the gold that it was last frozen with."""
    gold = {one.definition_id: one for one in Gold.objects.filter(item=item)}
    levels = {}
    for criterion in rubric.criteria:
        now = gold.get(criterion.definition_id)
        level = now.level if now else None
        if now and now.state == Gold.State.DISPUTED:
            level = _last_frozen(item, criterion.definition_id)
        if level is None:
            raise BadInput(f"{item.key!r} has no gold for {criterion.key} yet. Label it, or settle its dispute.")
        levels[criterion.key] = level
    return levels


def _last_frozen(item: Item, definition: int) -> int | None:
    for version in JudgeVersion.objects.filter(studied_items=item).order_by("-pk"):
        keys = {one.definition_id: one.key for one in version.rubric_version.criteria}
        for frozen in version.example_gold:
            if frozen["item"] == item.pk and definition in keys:
                return frozen["levels"][keys[definition]]
    return None


def load(version: JudgeVersion) -> list[Example]:
    """The examples as they were then: a later supplement or ruling does not change the prompt."""
    if not version.example_gold:
        return []
    items = Item.objects.in_bulk([frozen["item"] for frozen in version.example_gold])
    if len(items) < len(version.example_gold):
        message = f"An example of {version} was deleted with its dataset, so this version can no longer judge."
        raise ProviderFault(f"{message} Make a new version without it.", "setup")
    examples = []
    for frozen, spec in zip(version.example_gold, version.settings["examples"], strict=True):
        for name in frozen["lacks"]:
            setattr(items[frozen["item"]], name, "")
        examples.append(Example(items[frozen["item"]], frozen["levels"], spec["explanation"]))
    return examples


def reveal(actor: Actor, version: JudgeVersion) -> None:
    """Call it before showing a prompt of this version, which holds its examples with their gold."""
    items = Item.objects.filter(pk__in=[frozen["item"] for frozen in version.example_gold]).select_related("dataset")
    by_dataset: dict[Dataset, list[int]] = defaultdict(list)
    for item in items:
        by_dataset[item.dataset].append(item.pk)
    if by_dataset and not set(by_dataset) <= set(access.datasets_for(actor)):
        raise Forbidden(f"The prompt of {version} holds examples from a dataset that is restricted to its members.")
    for dataset, pks in by_dataset.items():
        blindness.record(actor, dataset, pks)
