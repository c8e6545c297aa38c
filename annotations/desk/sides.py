"""Which of a pair's sides a person has on their left. Only `places` turns an item's own sides into left and right.

Nothing turns them back: each choice on a desk carries the value that is stored for it.
"""

import secrets

from pydantic import BaseModel

from annotations.core.locking import writing
from annotations.models import Criterion, Item, SideOrder
from annotations.models.rubrics import PREFERENCE_LEVELS


class SideChoice(BaseModel):
    value: str
    title: str
    description: str


def shown_first(item: Item, person: int) -> str | None:
    """Drawn on the first call, and the same ever after. None unless the item is a pair."""
    if not item.sides:
        return None
    order = item.side_orders.filter(person=person).first()
    if order is None:
        with writing():
            drawn = {"shown_first": secrets.choice("ab")}
            order, _ = SideOrder.objects.get_or_create(item=item, person_id=person, defaults=drawn)
    return order.shown_first


def places(first: str) -> dict[str, str]:
    """Each value of a preference with the word for it, from left to right."""
    values = PREFERENCE_LEVELS if first == "a" else PREFERENCE_LEVELS[::-1]
    return dict(zip(values, ("Left", "Tie", "Right"), strict=True))


def titles(first: str) -> dict[str, str]:
    return {value: title for value, title in places(first).items() if value != "tie"}


def choices(preference: Criterion, first: str) -> list[SideChoice]:
    """The descriptions do not move with the sides: as for a judge, the rubric's `a` means the one that comes first."""
    described = zip(places(first).items(), preference.descriptions, strict=True)
    return [SideChoice(value=value, title=title, description=description) for (value, title), description in described]
