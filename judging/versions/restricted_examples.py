"""A judge is open to every engineer, but its examples only to those who may open their dataset."""

from copy import copy

from annotations import access
from annotations.core.errors import Forbidden
from annotations.models import Actor, Item
from judging import providers
from judging.models import JudgeVersion

LEFT_OUT = "Examples from a dataset that is not open to you are left out."


def _items(version: JudgeVersion) -> list[int]:
    return [frozen["item"] for frozen in version.example_gold]


def as_shown(actor: Actor, version: JudgeVersion) -> JudgeVersion:
    """The version for this person to read: itself, or a copy that must never be run or saved.

    The copy lacks the examples that are closed to them, and the note, which may name their dataset. Nobody knows any
    more who could open a deleted dataset, so only leads see its examples.
    """
    if not version.example_gold or actor.is_lead:
        return version
    readable = Item.objects.filter(pk__in=_items(version), dataset__in=access.datasets_for(actor))
    open_items = set(readable.values_list("pk", flat=True))
    kept = [at for at, item in enumerate(_items(version)) if item in open_items]
    if len(kept) == len(version.example_gold):
        return version
    shown = copy(version)
    shown.settings = version.settings | {"examples": [version.settings["examples"][at] for at in kept]}
    shown.example_gold = [version.example_gold[at] for at in kept]
    shown.note = LEFT_OUT
    return shown


def are_closed(actor: Actor, version: JudgeVersion) -> bool:
    """Whether its own prompt holds an item of a dataset that is restricted to other people."""
    return Item.objects.filter(pk__in=_items(version)).exclude(dataset__in=access.datasets_for(actor)).exists()


def check_open(actor: Actor, version: JudgeVersion) -> None:
    """Call it before paying for a version or making another from it. A model's reply can quote its examples."""
    members = [] if version.is_recorded else providers.of(version).members(version)
    for one in [version, *members]:
        if are_closed(actor, one):
            raise Forbidden(f"The prompt of {one} holds examples from a dataset that is restricted to its members.")
