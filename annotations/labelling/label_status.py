"""What "labelled" and "disputed" mean. Counts, lists and cues are all made from these; `queue` defines "queued"."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.core.shown_state import State
from annotations.models import Adjudication, Dataset, Definition, Gold, Item
from annotations.models.corrections import CorrectedOutput


@dataclass(frozen=True)
class States:
    """Conditions on a dataset's items, for some of its pinned criteria."""

    dataset: Dataset
    definitions: list[int]
    with_fields: bool

    @property
    def gold(self) -> QuerySet[Gold]:
        return Gold.objects.filter(item=OuterRef("pk"), definition__in=self.definitions)

    @property
    def begun(self) -> Q:
        return Q(Exists(self.gold))

    @property
    def labelled(self) -> Q:
        """Each criterion has the full overlap or a ruling. The item may still be disputed."""
        complete = Gold.objects.filter(item=OuterRef("pk"), complete=True)
        return Q(*(Exists(complete.filter(definition=definition)) for definition in self.definitions))

    @property
    def disputed(self) -> Q:
        """A criterion or a field awaits an adjudicator. Both lists have an index, so a search starts from them."""
        items = criterion_disputes(self.dataset).filter(definition__in=self.definitions).values("item")
        return Q(pk__in=items.union(field_disputes(self.dataset).values("item")) if self.with_fields else items)


def of(dataset: Dataset, criterion: str = "") -> States:
    """For whole items, or for the one criterion."""
    version = dataset.rubric_version
    criteria = [version.criterion(criterion)] if criterion else version.criteria
    return States(dataset, [one.definition_id for one in criteria], with_fields=not criterion)


def criterion_disputes(dataset: Dataset) -> QuerySet[Gold]:
    """Unsettled gold under the pinned rubric, in every split."""
    definitions = [criterion.definition_id for criterion in dataset.rubric_version.criteria]
    return Gold.objects.filter(item__dataset=dataset, definition__in=definitions, state=Gold.State.DISPUTED)


def field_disputes(dataset: Dataset) -> QuerySet[CorrectedOutput]:
    """Items whose fields await an adjudicator, in every split. They do not hold up the gate."""
    return CorrectedOutput.objects.filter(item__dataset=dataset, state=CorrectedOutput.State.DISPUTED)


def disputes(dataset: Dataset) -> dict[int, set[int | None]]:
    """Each disputed item, oldest first, with the definitions in dispute. None stands for its fields."""
    found: dict[int, set[int | None]] = {}
    for item, definition in criterion_disputes(dataset).order_by("pk").values_list("item", "definition"):
        found.setdefault(item, set()).add(definition)
    for item in field_disputes(dataset).order_by("pk").values_list("item", flat=True):
        found.setdefault(item, set()).add(None)
    return found


def gold_state(item: Item, definition: Definition) -> State:
    """What someone who sends the gold back has seen of it."""
    gold = item.gold.filter(definition=definition).first()
    ruling = item.adjudications.filter(definition=definition).order_by("pk").last()

    def news() -> str:
        """It names no value, since whoever reads one may no longer label the item."""
        if ruling is None:
            return f"The labels of {definition.key} have changed."
        act = "sent back" if ruling.kind == Adjudication.Kind.REFERRAL else "ruled on"
        return f"The gold of {definition.key} was last {act} by {ruling.person or 'an import or a command'}."

    return State([definition.pk, gold and (gold.state, gold.level), ruling and ruling.pk], news)
