"""All that people and judges have said about one item."""

from dataclasses import dataclass, field

from annotations import access
from annotations.labelling import blindness, corrections
from annotations.models import Actor, Adjudication, Assignment, Definition, Gold, Item, Label, SideOrder, User
from annotations.review import browsing
from judging.models import Verdict


@dataclass
class Answers:
    """Under one definition of a criterion. Each list is in the order of time."""

    definition: Definition
    question: str
    pinned: bool
    gold: Gold | None = None
    labels: list[Label] = field(default_factory=list)
    rulings: list[Adjudication] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)


@dataclass
class Record:
    criteria: list[Answers]
    hard_marks: list[Assignment]
    corrected_output: str | None
    side_orders: list[SideOrder] = field(default_factory=list)  # of those who answered, since a note may say "left"


def would_unblind(person: User, item: Item) -> bool:
    """Whether the person could still label the item, and would lose that by seeing what is said about it."""
    answered = item.labels.exclude(person=person).exists() or item.verdicts.exists()
    return answered and bool(browsing.still_offered(person, item.dataset, [item.pk]))


def reveal(actor: Actor, pk: int) -> Record:
    """Whoever is shown another's answer here is no longer offered the item."""
    item = access.get_item(actor, pk)
    labels = list(item.labels.select_related("person", "definition").order_by("pk"))
    rulings = list(item.adjudications.select_related("person", "definition").order_by("pk"))
    verdicts = list(item.verdicts.select_related("version__judge", "definition").order_by("version", "pk"))
    if (
        verdicts
        or any(row.person != actor.person for row in labels)
        or any(row.person != actor.person for row in rulings)
    ):
        blindness.record(actor, item.dataset, [item.pk], verdicts=bool(verdicts))
    found = {c.definition_id: Answers(c.definition, c.question, True) for c in item.dataset.rubric_version.criteria}

    def under(definition: Definition) -> Answers:
        if definition.pk not in found:
            found[definition.pk] = Answers(definition, definition.criteria.latest("pk").question, False)
        return found[definition.pk]

    for label in labels:
        under(label.definition).labels.append(label)
    for ruling in rulings:
        under(ruling.definition).rulings.append(ruling)
    for verdict in verdicts:
        under(verdict.definition).verdicts.append(verdict)
    for gold in item.gold.filter(definition__in=found):
        found[gold.definition_id].gold = gold
    marks = list(item.assignments.exclude(hard_reason="").select_related("person"))
    answered = {row.person_id for rows in (labels, rulings) for row in rows}
    orders = list(item.side_orders.filter(person__in=answered).select_related("person")) if item.sides else []
    return Record(list(found.values()), marks, corrections.agreed_outputs(item.dataset, [pk]).get(pk), orders)
