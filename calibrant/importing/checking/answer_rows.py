"""Checks labels, rulings and verdicts against the dataset and each other."""

from collections.abc import Collection
from typing import Any, Protocol

from annotations.core.errors import BadInput
from annotations.files.answer_files import Reader, Record
from annotations.labelling import derived_state
from annotations.models import Import, Item
from calibrant.importing.staging.plan import Plan

Slot = tuple[str, str, str, str]  # item, who, criterion, trial


class Kind(Protocol):
    """The rules of one kind of answer."""

    def __init__(self, plan: Plan) -> None: ...

    def changed(self) -> str:
        """What to do about a value that differs from the stored one."""

    def repeated(self, reader: Reader) -> Collection[str]:
        """Those whose every row the dataset holds, though `stored` may not show it."""

    def normalise(self, record: Record) -> Record:
        """The record with its names as the dataset spells them. Raises BadInput."""

    def stored(self, items: dict[int, str], records: Collection[Record]) -> dict[Slot, int | None]:
        """The levels that these items already have."""

    def bar(self, item: int | None, record: Record) -> str:
        """Why this new answer cannot be added, if so. `item` is None for one that this import adds."""

    def sum_up(self) -> None: ...

    @staticmethod
    def write(batch: Import, items: dict[str, int], records: list[Record]) -> None: ...


def check(plan: Plan, reader: Reader, rules: Kind) -> None:
    table, kind, done = reader.table, reader.kind, 0
    count, repeated = plan.count(kind), rules.repeated(reader)

    def refuse(number: int, cause: str) -> None:
        plan.problems.add(table.name, table.unit, number, cause)

    for chunk in derived_state.chunks(reader.records(plan.problems), derived_state.CHUNK // 2):
        items = _items(plan, {form for _, record in chunk for form in (record.item, record.item.strip())})
        records = []
        for number, record in chunk:
            key = record.item if record.item in items else record.item.strip()
            try:
                if key not in items:
                    hint = "Import the items first." if plan.options.kind != "all" else ""
                    raise BadInput(f"the dataset has no item {key[:255]!r}. {hint}".strip())
                records.append((number, rules.normalise(record._replace(item=key))))
            except BadInput as error:
                refuse(number, error.message)
        stored = rules.stored({pk: key for key, pk in items.items() if pk}, [record for _, record in records])
        query = "SELECT item, who, criterion, trial, level, row FROM answers WHERE kind = ? AND item IN"
        earlier = {row[:4]: row[4:] for row in plan.spool.among(query, items, kind)}
        rows = []
        for number, record in records:
            slot = record[:4]
            if record.who in repeated:
                count.unchanged += 1
            elif slot in earlier and earlier[slot][0] != record.level:
                refuse(number, f"{table.unit} {earlier[slot][1]} has another value for {_about(record)}.")
            elif slot in stored and stored[slot] != record.level:
                refuse(number, f"the dataset has another value for {_about(record)}. {rules.changed()}")
            elif slot in earlier or slot in stored:
                count.unchanged += 1
            elif cause := rules.bar(items[record.item], record):
                refuse(number, cause)
            else:
                earlier[slot] = (record.level, number)
                rows.append((kind, number, *record))
        plan.spool.insert("answers", rows)
        count.added += len(rows)
        plan.progress(f"Checking {kind}", done := done + len(chunk), None)
    rules.sum_up()


def _about(record: Record) -> str:
    return f"{record.criterion} of {record.item!r}" + (f" from {record.who}" if record.who else "")


def _items(plan: Plan, keys: set[str]) -> dict[str, Any]:
    """Each known id, with its item's primary key unless this import adds it."""
    found = {key: None for (key,) in plan.spool.among("SELECT key FROM items WHERE key IN", keys)}
    if plan.dataset is None:
        return found
    return found | dict(Item.objects.filter(dataset=plan.dataset, key__in=keys).values_list("key", "pk"))
