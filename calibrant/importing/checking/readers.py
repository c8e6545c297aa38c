"""Decides which kinds of row an import takes from its source, and how each table's columns are read."""

from collections.abc import Mapping
from dataclasses import dataclass

from annotations.core.errors import BadInput
from annotations.files import answer_files, item_files
from annotations.files.base.columns import Layout
from annotations.files.base.options import Options
from annotations.files.formats.tables import Table
from annotations.files.meaning.values import Descriptions
from annotations.files.sources import Source
from annotations.models import Definition


@dataclass
class Readers:
    """`shared` says that one table holds both items and answers."""

    options: Options
    items: Table | None
    answers: list[answer_files.Reader]
    shared: bool
    criteria: list[str]

    def item_layout(self) -> Layout:
        assert self.items is not None
        taken = {c for reader in self.answers if self.shared and not reader.table.tool for c in reader.layout().used}
        return item_files.layout(self.items, self.options.map, taken)

    def checked_item_layout(self) -> Layout:
        assert self.items is not None
        return item_files.check(self.items, self.options.map, self.item_layout(), self.criteria)

    @property
    def tables(self) -> list[Table]:
        return [*filter(None, [self.items]), *(reader.table for reader in self.answers)]


def choose(
    source: Source, options: Options, criteria: Mapping[str, Definition], descriptions: Descriptions | None = None
) -> Readers:
    if options.criterion:
        options = options.model_copy(update={"criterion": answer_files.criterion_named(options.criterion, criteria)})
    everything = options.kind == "all"
    shared = everything and not (source.is_set and not options.table)
    kinds = ("items", "labels", "verdicts") if shared else ("items", "labels", "gold", "verdicts")
    readers = Readers(options, None, [], shared, list(criteria))
    for kind in kinds if everything else [options.kind]:
        table = source.table(kind, options, criteria)
        if table is None or (everything and kind != "items" and table.is_empty):
            continue
        if table.is_empty and not (source.is_export or (table.tool and kind != "items")):
            raise BadInput(f"{table.name}: it holds no rows.")
        if kind == "items":
            readers.items = table
            continue
        reader = answer_files.Reader(table, kind, options, criteria, shared, descriptions)
        if not shared or table.tool or _holds(reader, options):
            readers.answers.append(reader)
    return readers


def _holds(reader: answer_files.Reader, options: Options) -> bool:
    """A sheet of items holds verdicts where it names a judge, and otherwise labels where it has values."""
    judged = options.judge or any(target.startswith("judge") for target in options.map)
    judged = judged or "judge" in (column.strip().lower() for column in reader.table.columns)
    return bool(judged) == (reader.kind == "verdicts") and bool(reader.layout().answers)
