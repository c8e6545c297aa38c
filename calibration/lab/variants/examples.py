"""Picks development items, and makes them the few-shot examples of a new judge version."""

from dataclasses import dataclass

from annotations import access, audit_trail
from annotations.core.errors import BadInput, Refused
from annotations.core.locking import writing
from annotations.core.shown_state import State
from annotations.labelling import blindness
from annotations.models import Actor, Adjudication, Dataset, Gold, Item, Label, Role, Split
from calibration.lab import new_versions
from calibration.lab.queries import WithExamples
from calibration.models.lab import ExamplePick
from judging.judge_spec import MAX_EXAMPLES
from judging.models import JudgeVersion
from judging.versions import judges


def pick(actor: Actor, item: Item) -> None:
    """`item` comes from `access.get_item`."""
    access.check_change(actor, item.dataset, Role.ENGINEER)
    if item.split.kind != Split.Kind.DEVELOPMENT:
        raise Refused("Only a development item can be an example.")
    golden = set(item.gold.exclude(level=None).values_list("definition", flat=True))
    if lacking := [one.key for one in item.dataset.rubric_version.criteria if one.definition_id not in golden]:
        raise Refused(f"An example needs gold on every criterion, and this item has none for {', '.join(lacking)}.")
    with writing(item.dataset.lock_name):
        if len(set(picked(item.dataset)) | {item.pk}) > MAX_EXAMPLES:
            raise Refused(f"A judge takes up to {MAX_EXAMPLES} examples, and that many are picked.")
        ExamplePick.objects.get_or_create(item=item, defaults={"created_by": actor.person})


def unpick(actor: Actor, item: Item) -> None:
    access.check_change(actor, item.dataset, Role.ENGINEER)
    with writing():
        ExamplePick.objects.filter(item=item).delete()


def picked(dataset: Dataset) -> list[int]:
    picks = ExamplePick.objects.filter(item__split=dataset.split(Split.Kind.DEVELOPMENT))
    return list(picks.order_by("pk").values_list("item", flat=True))


@dataclass
class Pick:
    item: Item
    gold: dict[str, int | str | None]
    notes: str  # from those who gave the gold value: a start for the example's explanation

    @property
    def values(self) -> list[tuple[str, int | str | None]]:
        return list(self.gold.items())


def shortlist(actor: Actor, dataset: Dataset) -> list[Pick]:
    """The picked items with their gold. Whoever sees them is no longer offered them."""
    access.check(actor, dataset, Role.ENGINEER)
    chosen = picked(dataset)
    blindness.record(actor, dataset, chosen)
    on_these = {"item__in": chosen, "definition__in": [one.definition_id for one in dataset.rubric_version.criteria]}
    gold = {(one.item_id, one.definition_id): one.level for one in Gold.objects.filter(**on_these)}
    said = [
        *Adjudication.objects.filter(**on_these).values_list("item", "definition", "level", "reason"),
        *Label.objects.filter(**on_these, status=Label.Status.VOTE).values_list("item", "definition", "level", "note"),
    ]
    right = [
        (item, text) for item, on, level, text in said if text and level is not None and level == gold.get((item, on))
    ]
    items = Item.objects.in_bulk(chosen)
    return [
        Pick(
            items[pk],
            {c.key: c.definition.value(gold.get((pk, c.definition_id))) for c in dataset.rubric_version.criteria},
            " ".join(dict.fromkeys(text for item, text in right if item == pk)),
        )
        for pk in chosen
    ]


def state(actor: Actor, dataset: Dataset) -> State:
    """The picked items with their gold, and the versions that they could be added to."""
    chosen, versions = picked(dataset), new_versions.with_models(actor, dataset)
    gold = Gold.objects.filter(item__in=chosen).order_by("item", "definition").values_list("item", "level")

    def news() -> str:
        latest = max(versions, key=lambda version: version.pk, default=None)
        made = f" The latest judge version is {latest}, made {audit_trail.by(latest.author)}." if latest else ""
        return f"Items picked now: {len(chosen)}.{made}"

    return State([chosen, list(gold), [version.pk for version in versions]], news)


def make_version(actor: Actor, dataset: Dataset, wanted: WithExamples) -> tuple[JudgeVersion, bool]:
    """The judge's next version, with the picked items added to its examples. It empties the shortlist.

    Gives False with the judge's newest version where that has just these examples already.
    """
    access.check_change(actor, dataset, Role.ENGINEER)
    with writing(dataset.lock_name), writing(new_versions.LOCK):
        state(actor, dataset).confirm(wanted.shown)
        base, chosen = new_versions.get_with_model(actor, wanted.judge, dataset), picked(dataset)
        if not chosen:
            raise Refused("No item is picked. Pick some in the disagreement browser.")
        keys = dict(Item.objects.filter(pk__in=chosen).values_list("pk", "key"))
        if strangers := set(wanted.explanations) - set(keys.values()):
            raise BadInput(f"explanations: {min(strangers)[:100]!r} is not one of the picked items.")
        examples = {(one["dataset"], one["item"]): one for one in base.settings["examples"]}
        for key in map(keys.__getitem__, chosen):
            explanation = wanted.explanations.get(key, "")
            examples[dataset.name, key] = {"dataset": dataset.name, "item": key, "explanation": explanation}
        spec = new_versions.changed(
            base, examples=list(examples.values()), note=f"{base} with examples from {dataset}."
        )
        ExamplePick.objects.filter(item__in=chosen).delete()
        return judges.add_version(actor, spec)
