"""Names that engineers give to the ways in which judges go wrong."""

from collections import defaultdict

from django.db.models import Count

from annotations import access
from annotations.core.errors import BadInput
from annotations.core.locking import writing
from annotations.models import Actor, Dataset, Item, Role
from calibration.models.lab import FailureMode

MAX_LENGTH = 60


def _clean(name: str) -> str:
    """One spelling, so that `Small print` and `small  print` are the same mode."""
    cleaned = " ".join(name.split()).lower()
    if not (0 < len(cleaned) <= MAX_LENGTH and cleaned.isprintable()):
        raise BadInput(f"Name the failure mode in 1 to {MAX_LENGTH} characters, such as 'small print'.")
    return cleaned


def tag(actor: Actor, item: Item, name: str) -> None:
    """`item` comes from `access.get_item`."""
    access.check_change(actor, item.dataset, Role.ENGINEER)
    with writing():
        item.failure_modes.get_or_create(name=_clean(name), defaults={"created_by": actor.person})


def untag(actor: Actor, item: Item, name: str) -> None:
    access.check_change(actor, item.dataset, Role.ENGINEER)
    with writing():
        item.failure_modes.filter(name=_clean(name)).delete()


def of(item: Item) -> list[str]:
    return list(item.failure_modes.order_by("name").values_list("name", flat=True))


def in_use(dataset: Dataset) -> dict[str, int]:
    """Each mode with its number of items, the commonest first."""
    tags = FailureMode.objects.filter(item__in=access.development_items(dataset))
    return dict(tags.values_list("name").annotate(count=Count("pk")).order_by("-count", "name"))


def items_by_mode(dataset: Dataset) -> dict[str, list[int]]:
    found = defaultdict(list)
    for name, item in FailureMode.objects.filter(item__dataset=dataset).values_list("name", "item"):
        found[name].append(item)
    return found
