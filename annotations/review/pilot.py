"""Where people disagreed on the pilot, so that the rubric can be mended before the rest is labelled."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations

from annotations import access
from annotations.labelling import blindness
from annotations.models import Actor, Assignment, Criterion, Dataset, Gold, Item, Label, Role
from annotations.review import browsing


@dataclass(frozen=True)
class Case:
    item: Item
    labels: list[Label]
    hard_marks: list[Assignment]


@dataclass(frozen=True)
class Review:
    criterion: Criterion
    compared: int  # fully labelled items with two labels or more
    disagreed: int
    cases: list[Case]  # without the items that the reader could still label

    @property
    def withheld(self) -> int:
        return self.disagreed - len(self.cases)

    @property
    def confusions(self) -> list[tuple[tuple[int | None, ...], int]]:
        """The pairs of levels that people were most often split between, each with its number of items."""
        levels = ({label.level for label in case.labels} for case in self.cases)
        ordered = (sorted(found, key=lambda level: (level is None, level)) for found in levels)
        return Counter[tuple[int | None, ...]](
            pair for found in ordered for pair in combinations(found, 2)
        ).most_common(3)


def review(actor: Actor, dataset: Dataset, *, reveal: bool = False) -> list[Review]:
    """With `reveal`, the reader also sees the items that they could still label, and leaves those to others."""
    access.check(actor, dataset, Role.ENGINEER)
    pilot = Item.objects.filter(dataset=dataset, pilot=True).select_related("split")
    items = {item.pk: item for item in pilot if item.split.kind == "development"}
    complete = set(Gold.objects.filter(item__in=items, complete=True).values_list("definition", "item"))
    votes, marks = defaultdict(list), defaultdict(list)
    for label in Label.objects.filter(item__in=items, status=Label.Status.VOTE).select_related("person").order_by("pk"):
        if (label.definition_id, label.item_id) in complete:
            votes[label.definition_id, label.item_id].append(label)
    for mark in Assignment.objects.filter(item__in=items).exclude(hard_reason="").select_related("person"):
        marks[mark.item_id].append(mark)
    offered = set() if reveal else browsing.still_offered(actor, dataset, items)
    reviews = []
    for criterion in dataset.rubric_version.criteria:
        compared = {pk: labels for pk in sorted(items) if len(labels := votes[criterion.definition_id, pk]) > 1}
        split = [pk for pk, labels in compared.items() if len({label.level for label in labels}) > 1]
        shown = [pk for pk in split if pk not in offered]
        cases = [Case(items[pk], compared[pk], marks[pk]) for pk in shown]
        reviews.append(Review(criterion, len(compared), len(split), sorted(cases, key=_most_telling)))
    blindness.record(actor, dataset, [case.item.pk for one in reviews for case in one.cases])
    return reviews


def _most_telling(case: Case) -> tuple[bool, int]:
    """Those with notes come first, and then the widest gaps."""
    levels = [label.level for label in case.labels if label.level is not None]
    return not any(label.note for label in case.labels), min(levels) - max(levels)
