"""Decides which kinds of row an import takes from its source, and how each table's columns are read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from annotations.core.errors import BadInput
from annotations.files import answer_files, item_files
from annotations.files.base import cells, columns
from annotations.files.base.columns import Layout
from annotations.files.base.options import Options
from annotations.files.base.problems import Problems
from annotations.files.formats.tables import Table
from annotations.files.meaning import empty_mappings, looks
from annotations.files.meaning.totals import LaidOut
from annotations.files.meaning.values import Descriptions
from annotations.files.sources import Source
from annotations.models import Definition


@dataclass
class Readers:
    """`shared` says that one table holds both items and answers. `keeps` says which columns must stay metadata."""

    source: Source
    options: Options
    items: Table | None
    answers: list[answer_files.Reader]
    shared: bool
    criteria: Mapping[str, Definition]
    keeps: Callable[[str], bool] = lambda _: False

    def item_layout(self) -> Layout:
        return self._item_layout(self.options.map, self.kept())

    def kept(self) -> list[str]:
        """The columns that stay metadata in this dataset, and would fill a field in another."""
        kept: list[str] = []
        while True:  # a field that loses its column may take another
            fields = self._item_layout(self.options.map, kept).fields
            new = (
                one
                for field, some in fields.items()
                for one in some
                if columns.is_newly_read(field, one, self.options.map)
            )
            if not (more := [column for column in new if column not in kept and self.keeps(column)]):
                return kept
            kept += more

    def _item_layout(self, mapping: columns.Map, kept: list[str]) -> Layout:
        assert self.items is not None
        taken = {c for reader in self.answers if self.shared and not reader.table.tool for c in reader.layout().used}
        found = item_files.layout(self.items, mapping, taken, kept)
        if found.fields["images"]:  # metadata cannot hold further images, such as a copy of those or their masks
            more = [one for one in found.fields["metadata"] if looks.embeds_images(self.items.examples.get(one, []))]
            found.fields["metadata"] = [one for one in found.fields["metadata"] if one not in more]
            found.fields["ignore"] += more
        return found

    def checked_item_layout(self) -> Layout:
        assert self.items is not None
        return item_files.check(self.items, self.options.map, self.item_layout(), self.criteria)

    def item_rows(self, problems: Problems, part: Table | None = None) -> Iterator[LaidOut]:
        table = part or self.items
        assert table is not None
        if self.source.released:
            return table.laid_out(self.checked_item_layout, problems)
        return item_files.item_rows(table, self.checked_item_layout, problems)

    def check_mapping(self, rows: int | None = None) -> None:
        """Refuse a mapping that finds nothing. An empty column is no fault where its heading would give it that use."""
        if not self.options.map or self.source.released:
            return
        if self.items:
            usual = self._item_layout({}, []).fields
            usual |= {"metadata": self.items.columns, "ignore": self.items.columns}
            fields = self.item_layout().fields
            mapped = {one: field for field, some in fields.items() for one in some if one not in usual[field]}
            empty_mappings.check(self.items, mapped, rows)
        for reader in self.answers:
            found, bare = reader.layout(), self.options.model_copy(update={"map": {}})
            plain = answer_files.layout(reader.table, reader.kind, bare, self.criteria, self.shared)
            unasked = plain.used | {one for answer in plain.answers for one in (answer.text, answer.error)}
            mapped = {one: field for field, some in found.fields.items() for one in some if field != "ignore"}
            mapped |= {answer.column: answer.criterion or "value" for answer in found.answers}
            mapped |= {one: "a rater's text" for answer in found.answers for one in (answer.text, answer.error) if one}
            named = {cells.plain(one) for given in self.options.map.values() for one in given}
            mapped = {one: field for one, field in mapped.items() if one not in unasked and cells.plain(one) in named}
            empty_mappings.check(reader.table, mapped, rows)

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
    readers = Readers(source, options, None, [], shared, criteria)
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
