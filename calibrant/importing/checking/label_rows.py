"""The rules for imported labels and rulings."""

import re
from collections import Counter
from collections.abc import Collection

from annotations.core.names import fold
from annotations.files.answer_files import Reader, Record
from annotations.files.base import advice
from annotations.files.formats import label_studio
from annotations.labelling import derived_state, item_state
from annotations.models import Adjudication, Import, Item, Label, User
from annotations.people import accounts
from calibrant.importing.checking.answer_rows import Slot
from calibrant.importing.staging.plan import Plan

_FROZEN = "the item's labels were frozen for the gate."


def _spellings(name: str) -> list[str]:
    """pandas writes annotator 7 as `7.0` wherever the column has a gap."""
    return [found[1], f"{found[1]}.0"] if (found := re.fullmatch(r"([0-9]+)(?:\.0)?", name)) else [name]


class _People:
    """What labels and rulings share: neither is taken on an item that the gate has frozen."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.keys = {definition.pk: key for key, definition in plan.criteria.items()}
        self._frozen: dict[int, item_state.ItemState] = {}

    def repeated(self, reader: Reader) -> Collection[str]:
        return ()

    def load_frozen(self, items: Collection[int]) -> None:
        frozen = list(Item.objects.filter(pk__in=items).exclude(split__frozen_at=None).values_list("pk", flat=True))
        self._frozen = item_state.load(self.plan.dataset, frozen) if self.plan.dataset and frozen else {}

    def bar(self, item: int | None, record: Record) -> str:
        closed = item in self._frozen and self._frozen[item].is_closed(self.plan.criteria[record.criterion].pk)
        return _FROZEN if closed else ""


class Labels(_People):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._names: dict[str, str] = {}
        self._new: dict[str, str] = {}  # by folded name, the first spelling of each person who is to be made
        self._counts: Counter[str] = Counter()

    def changed(self) -> str:
        return (
            f"An import never changes a label; if this is another person's, name them ({advice.option('annotator')})."
        )

    def normalise(self, record: Record) -> Record:
        name = accounts.check_username(record.who)
        if name not in self._names:
            same = _spellings(name)
            user = next(filter(None, map(User.objects.named, dict.fromkeys([name, *same]))), None)
            self._names[name] = (user.linked_to or user).username if user else self._new.setdefault(fold(same[0]), name)
        name = self._names[name]
        self._counts[name] += 1
        self.plan.remarks["Labels that began as a prediction, and so are not blind"] += not record.blind
        return record._replace(who=name)

    def stored(self, items: dict[int, str], records: Collection[Record]) -> dict[Slot, int | None]:
        self.load_frozen(items)
        labels = Label.objects.filter(item__in=items, status__in=Label.STANDING)
        rows = labels.values_list("item", "person__username", "definition", "level")
        found: dict[Slot, int | None] = {
            (items[item], who, self.keys[d], ""): level for item, who, d, level in rows if d in self.keys
        }
        # The first release stored Label Studio's annotator 1 as `1.0` at times. They must not vote twice.
        floats = (slot for slot in found if slot[1].endswith(".0"))
        return {(slot[0], label_studio.person(slot[1]), *slot[2:]): found[slot] for slot in floats} | found

    def sum_up(self) -> None:
        self.plan.note("Annotators", (f"{name} ({count:,})" for name, count in self._counts.most_common()))

    @staticmethod
    def write(batch: Import, items: dict[str, int], records: list[Record]) -> None:
        """Imported labels fill slots, and may exceed the overlap."""
        dataset = batch.dataset
        persons = {name: accounts.annotator_named(name).pk for name in dict.fromkeys(record.who for record in records)}
        aside = set(dataset.set_aside.values_list("person", flat=True))
        states = item_state.load(dataset, items.values())
        labels = []
        for record in records:
            state, person, definition = states[items[record.item]], persons[record.who], int(record.criterion)
            status, slot = Label.Status.VOTE, None
            if state.answer(person, definition) or state.is_closed(definition):
                status = Label.Status.KEPT
            elif person in aside:
                status = Label.Status.ASIDE
            else:
                slot = state.free_slot(definition)
            if status != Label.Status.KEPT:
                state.answers.append(item_state.Answer(0, definition, person, None, record.level, "", status, slot))
            said = {"level": record.level, "note": record.text, "blind": bool(record.blind), "batch": batch}
            labels.append(
                Label(item_id=state.item, definition_id=definition, person_id=person, status=status, slot=slot, **said)
            )
        Label.objects.bulk_create(labels)
        derived_state.save(states.values())


class Rulings(_People):
    def changed(self) -> str:
        return "Send it back for adjudication instead."

    def normalise(self, record: Record) -> Record:
        return record._replace(who="")

    def stored(self, items: dict[int, str], records: Collection[Record]) -> dict[Slot, int | None]:
        self.load_frozen(items)
        rulings = Adjudication.objects.filter(item__in=items).exclude(kind=Adjudication.Kind.REFERRAL).order_by("pk")
        rows = rulings.values_list("item", "definition", "level")
        return {(items[item], "", self.keys[d], ""): level for item, d, level in rows if d in self.keys}

    def sum_up(self) -> None:
        if not self.plan.count("gold").added + self.plan.count("gold").unchanged:
            del self.plan.summary.kinds["gold"]

    @staticmethod
    def write(batch: Import, items: dict[str, int], records: list[Record]) -> None:
        Adjudication.objects.bulk_create(
            Adjudication(
                item_id=items[record.item],
                definition_id=int(record.criterion),
                kind=Adjudication.Kind.EXCLUSION if record.level is None else Adjudication.Kind.VALUE,
                level=record.level,
                reason=record.text,
                batch=batch,
            )
            for record in records
        )
        derived_state.refresh(batch.dataset, items.values())
