"""Simulated sealed splits, and judges that have passed on them."""

from annotations.models import Item, Split
from tests import factories


def label(dataset, items, criterion="correct", values=("no", "yes"), people=("one", "two")):
    """People who agree on every item, going through `values` in turn. Gives the gold."""
    gold = {item: values[at % len(values)] for at, item in enumerate(items)}
    for person in people:
        factories.add_labels(dataset, person, gold, criterion)
    return gold


def sealed(dataset):
    return list(Item.objects.filter(split=dataset.split(Split.Kind.SEALED)).order_by("pk"))


def ready(count=100, **options):
    """A dataset whose sealed split is labelled on `correct`, and its gold."""
    dataset = factories.dataset(count, sealed_share=1.0, **options)
    return dataset, label(dataset, sealed(dataset))


def flipped(gold, count):
    """The gold, wrong on its first items."""
    other = {"yes": "no", "no": "yes"}
    return {item: other[value] if at < count else value for at, (item, value) in enumerate(gold.items())}
