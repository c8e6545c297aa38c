"""Checks labels, rulings and verdicts against the dataset and each other."""

from collections.abc import Collection, Mapping
from typing import Protocol

from annotations.core.errors import BadInput
from annotations.files.answer_files import Reader, Record, Said, said
from annotations.labelling import derived_state
from annotations.models import Import, Scale
from calibrant.importing.checking.item_keys import Keys
from calibrant.importing.staging.plan import Plan

Slot = tuple[str, ...]  # item, who, criterion, trial, and the side shown first where that is stated

_READ = "SELECT item, who, criterion, trial, shown_first, level, raw_score, row FROM answers WHERE kind = ? AND item IN"


class Kind(Protocol):
    """The rules of one kind of answer."""

    def __init__(self, plan: Plan) -> None: ...

    def changed(self) -> str:
        """What to do about a value that differs from the stored one."""

    def repeated(self, reader: Reader) -> Collection[str]:
        """Those whose every row the dataset holds, though `stored` may not show it."""

    def normalise(self, record: Record) -> Record:
        """The record with its names as the dataset spells them. Raises BadInput."""

    def stored(self, items: dict[int, str], records: Collection[Record]) -> Mapping[Slot, Said]:
        """The levels that these items already have."""

    def bar(self, item: int | None, record: Record) -> str:
        """Why this new answer cannot be added, if so. `item` is None for one that this import adds."""

    def sum_up(self) -> None: ...

    @staticmethod
    def write(batch: Import, items: dict[str, int], records: list[Record]) -> None: ...


def check(plan: Plan, reader: Reader, rules: Kind) -> None:
    table, kind, done = reader.table, reader.kind, 0
    reader.is_item = lambda key: bool(Keys(plan, [key]).items)
    count, repeated = plan.count(kind), rules.repeated(reader)
    preferences = {key for key, definition in plan.criteria.items() if definition.scale == Scale.PREFERENCE}

    def refuse(number: int, cause: str) -> None:
        plan.problems.add(table.name, table.unit, number, cause)

    for chunk in derived_state.chunks(reader.records(plan.problems), derived_state.CHUNK // 2):
        keys, records = Keys(plan, {record.item for _, record in chunk}), []
        items = keys.items
        for number, record in chunk:
            try:
                if (key := keys.meant(record.item)) not in (record.item, record.item.strip()):
                    plan.remarks["Values whose id was matched as a number, as 101.0 is to 101"] += 1
                records.append((number, rules.normalise(record._replace(item=key))))
            except BadInput as error:
                refuse(number, error.message)
        stored = rules.stored({pk: key for key, pk in items.items() if pk}, [record for _, record in records])
        earlier = {row[: 5 if row[4] else 4]: (said(*row[5:7]), row[7]) for row in plan.spool.among(_READ, items, kind)}
        rows = []
        for number, record in records:
            slot = record.slot
            if record.who in repeated:
                count.unchanged += 1
            elif slot in earlier and earlier[slot][0] != record.said:
                refuse(number, f"{table.unit} {earlier[slot][1]} has another value for {_about(record)}.")
            elif slot in stored and stored[slot] != record.said:
                refuse(number, f"the dataset has another value for {_about(record)}. {rules.changed()}")
            elif record.criterion in preferences and (_mixes(record, earlier) or _mixes(record, stored)):
                how = "Give shown_first in both, or import one as another trial."
                refuse(number, f"{_about(record)} comes both with and without its order. {how}")
            elif slot in earlier or slot in stored:
                count.unchanged += 1
            elif cause := rules.bar(items[record.item], record):
                refuse(number, cause)
            else:
                earlier[slot] = (record.said, number)
                rows.append((kind, number, *record))
        plan.spool.insert("answers", rows)
        count.added += len(rows)
        plan.progress(f"Checking {kind}", done := done + len(chunk), None)
    rules.sum_up()


def _mixes(record: Record, known: Collection[Slot]) -> bool:
    """A row that states no order may be either order, or the two combined, so it cannot be joined to another."""
    ordered = any((*record[:4], side) in known for side in "ab")
    return record.slot not in known and (record[:4] in known and not ordered if record.shown_first else ordered)


def _about(record: Record) -> str:
    order = f" with {record.shown_first} shown first" if record.shown_first else ""
    return f"{record.criterion} of {record.item!r}" + (f" from {record.who}" if record.who else "") + order
