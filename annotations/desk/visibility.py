"""Who may see an item on the desks, and who has."""

from django.db.models import Q

from annotations import access
from annotations.datasets import splits
from annotations.models import Assignment, Exposure, Gold, Item, Split, User, item_fields
from annotations.models.corrections import CorrectedOutput


def image_names(person: User, pk: int) -> list[str]:
    """An item's images: for whoever was assigned it, adjudicators of its dispute, and engineers unless it is sealed."""
    item = Item.objects.filter(pk=pk, dataset__in=access.datasets_for(person))
    ways = Q(assignments__person=person)
    if person.is_adjudicator:
        ways |= Q(gold__state=Gold.State.DISPUTED) | Q(corrected_output__state=CorrectedOutput.State.DISPUTED)
        ways |= Q(exposures__person=person)
    if shown := item.filter(ways).only(*item_fields.IMAGES).first():
        return shown.all_images
    studied = access.get_item(person, pk)
    splits.record_study(person, studied.dataset, [pk])
    return studied.all_images


def sealed_items_seen(person: User | None, split: Split) -> int:
    """How many of the split's items were sent to the person's labelling or adjudication desk."""
    if person is None:
        return 0
    assigned = Assignment.objects.filter(person=person, item__split=split).values("item")
    return assigned.union(Exposure.objects.filter(person=person, item__split=split).values("item")).count()
