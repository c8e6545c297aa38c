"""Simulated sealed splits, and judges that have passed on them."""

from annotations.models import SYSTEM, Gold, Item, Split
from calibration.gate import attempts, promotions
from judging.models import Verdict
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


def copy_gold(dataset, version):
    """Give the version the gold of every sealed item as its verdict."""
    known = [criterion.definition_id for criterion in version.rubric_version.criteria]
    rows = Gold.objects.filter(item__in=sealed(dataset), definition__in=known).exclude(level=None)
    Verdict.objects.bulk_create(
        [Verdict(version=version, item_id=g.item_id, definition_id=g.definition_id, level=g.level) for g in rows],
        ignore_conflicts=True,
    )


def passed(dataset, version, errors=0, **fields):
    """Take the version through the real gate on simulated verdicts, with no provider. Gives the attempt.

    An empty sealed split first gets 100 labelled items with `fields`. `errors` first-criterion verdicts are wrong.
    """
    if not sealed(dataset):
        factories.add_items(dataset, 100, kind=Split.Kind.SEALED, **fields)
        for criterion in dataset.rubric_version.criteria:
            label(dataset, sealed(dataset), criterion.key, criterion.definition.levels)
    copy_gold(dataset, version)
    first = version.rubric_version.criteria[0].definition
    for verdict in version.verdicts.filter(definition=first, item__in=sealed(dataset)[:errors]):
        verdict.level = verdict.level - 1 if verdict.level else 1
        verdict.save()
    outcome = attempts.request(SYSTEM, dataset, version)
    assert outcome.result == "passed", outcome
    return outcome.attempt


def make_live(dataset, version, lead, **options):
    """As `passed`, and then approved by the lead."""
    passed(dataset, version, **options)
    promotions.approve(lead, dataset, version, "It passed.")
    return promotions.live(dataset)
