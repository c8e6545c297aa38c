"""Labels, verdicts and rulings from the rows of a table, long or wide."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from annotations.core.errors import BadInput, naming
from annotations.files import companions
from annotations.files.base import advice, cells, columns
from annotations.files.base.columns import WHO, Layout
from annotations.files.base.options import Options
from annotations.files.base.problems import Problems
from annotations.files.formats import label_studio
from annotations.files.formats.tables import Row, Table
from annotations.files.meaning import raters, totals, values
from annotations.files.meaning.worked_out import Finding
from annotations.labelling.labels import MAX_NOTE_LENGTH
from annotations.models import Definition, Scale

RULED = ("adjudicated", "excluded")
TEXT = {"labels": "note", "verdicts": "explanation", "gold": "reason"}

Said = int | tuple[float] | None


def said(level: int | None, raw_score: float | None) -> Said:
    """What two answers must share to be the same: the level, or else the raw score."""
    return (raw_score,) if level is None and raw_score is not None else level


class Record(NamedTuple):
    """`who` is an annotator, a judge or a ruling's state. `level` is None where there is no value."""

    item: str
    who: str
    criterion: str
    trial: str
    level: int | None
    text: str
    blind: bool = True
    error: str = ""
    raw_score: float | None = None
    shown_first: str = ""  # the side of a pair that the judge read first, where the row says

    @property
    def slot(self) -> tuple[str, ...]:
        """What it answers. Each order of a pair is a question of its own."""
        return (*self[:4], self.shown_first) if self.shown_first else self[:4]

    @property
    def said(self) -> Said:
        return said(self.level, self.raw_score)


def layout(table: Table, kind: str, options: Options, criteria: Mapping[str, Definition], shared: bool) -> Layout:
    """A table that is `shared` with items has other columns too, so none is taken for a rater's unless it says so."""
    with naming(table.name):
        found = columns.for_answers(kind, table.columns, options.map, list(criteria))
    if not found.answers:
        found.answers = [columns.Answer(column) for column in found.fields.get("raw_score", ())]
        found.fields |= {"raw_score": []} if found.answers else {}
    spare = columns.spare(found, table.columns)
    if table.tool == label_studio.TOOL:
        spare = [column for column in spare if column != "task"]
    if not found.answers and (found.fields["criterion"] or options.criterion or len(criteria) == 1):
        if found.fields[WHO[kind]] or _stated(kind, options):
            found.answers = [columns.Answer(column) for column in spare if len(spare) == 1]
        elif not shared:
            found.answers = [columns.Answer(column, who=column) for column in companions.without(spare)]
    companions.attach(found, kind, columns.spare(found, table.columns), options.map)
    return found


def check(table: Table, kind: str, options: Options, criteria: Mapping[str, Definition], found: Layout) -> Layout:
    """Refuse a table that does not say all that each value needs."""
    with naming(table.name):
        found.check()
    who, lacks = WHO[kind], ""
    if not found.fields["item_id"]:
        lacks = f"no column holds the item's id. Map one ({advice.mapping('item_id')})."
    elif not found.answers:
        lacks = f"no column is headed value, {', '.join(criteria)}. Map one ({advice.mapping('criterion.KEY')})."
    elif not (found.fields[who] or _stated(kind, options) or all(answer.who for answer in found.answers)):
        stating = f"Name one for the whole file ({advice.option(who)}), or map" if kind != "gold" else "Map"
        lacks = f"no column names the {who}. {stating} a column."
    elif len(criteria) > 1 and not (
        found.fields["criterion"] or options.criterion or all(answer.criterion for answer in found.answers)
    ):
        how = advice.option("criterion")
        lacks = f"no column names the criterion. Name one for the whole file ({how}): {', '.join(criteria)}."
    if lacks:
        raise BadInput(f"{table.name}: {lacks} {columns.listing(table.columns)}")
    return found


def _stated(kind: str, options: Options) -> str:
    return {"labels": options.annotator, "verdicts": options.judge}.get(kind, "")


def criterion_named(name: str, criteria: Mapping[str, Definition]) -> str:
    if name in criteria:
        return name
    for key in criteria:
        if cells.plain(key) == cells.plain(name[:300]):
            return key
    raise BadInput(f"the rubric has no criterion {name[:100]!r}; it has {', '.join(criteria)}.")


class Reader:
    """`doubts` has the columns that seem worked out from the raters'. `is_item` tells an item's id from a total's."""

    def __init__(
        self,
        table: Table,
        kind: str,
        options: Options,
        criteria: Mapping[str, Definition],
        shared: bool,
        descriptions: values.Descriptions | None = None,
    ):
        self.table, self.kind = table, kind
        self.values = values.Values(criteria, descriptions or {}, options.value)
        self.doubts: dict[str, Finding] = {}
        self.is_item: Callable[[str], bool] = lambda _: False
        self._studied: list[columns.Answer] = []
        self._options, self._criteria, self._shared = options, criteria, shared
        self._only_name = ""

    def layout(self) -> Layout:
        """A column that is surely worked out is left out, unless the mapping says whose it is."""
        found = layout(self.table, self.kind, self._options, self._criteria, self._shared)
        if not self._studied:
            self._study(found)
        named = (given for target, given in self._options.map.items() if target.startswith(f"{WHO[self.kind]}."))
        owned = {cells.plain(column) for given in named for column in given}
        left = [column for column, doubt in self.doubts.items() if doubt.sure and cells.plain(column) not in owned]
        found.answers = [answer for answer in found.answers if answer.column not in left]
        found.fields["ignore"] += left
        return found

    def _study(self, found: Layout) -> None:
        self._studied = [answer for answer in found.answers if answer.who]
        criterion_of = {}
        for answer in self._studied:
            with suppress(BadInput):  # the rows will say what is wrong
                criterion_of[answer.column] = self._criteria[self._key(answer, "")]
        if found.fields["criterion"] and len(self._criteria) > 1:  # each row names its own, so one stands for all
            criterion_of, wanted = self._first_criterion(found)
        else:
            wanted = None
        rows = (row for _, row in islice(self.table.rows(), raters.rows_needed(criterion_of)) if isinstance(row, dict))
        sample = [
            {column: columns.cell(row, column) for column in criterion_of}
            for row in rows
            if not totals.names_one(row, found.get(row, "item_id")) and wanted in (None, found.get(row, "criterion"))
        ]
        self.doubts = raters.doubts(sample, criterion_of, self.values) if sample else {}

    def _first_criterion(self, found: Layout) -> tuple[dict[str, Definition], Any]:
        if len(self._studied) >= raters.FEWEST and isinstance(row := next(self.table.rows(), (0, None))[1], dict):
            with suppress(BadInput):
                name = found.get(row, "criterion")
                keys = {one.column: self._key(one, cells.text(name, "criterion")) for one in self._studied}
                return {column: self._criteria[key] for column, key in keys.items()}, name
        return {}, None

    def checked_layout(self) -> Layout:
        return check(self.table, self.kind, self._options, self._criteria, self.layout())

    def records(self, problems: Problems, part: Table | None = None) -> Iterator[tuple[int, Record]]:
        """Of the whole table, or of a `part` of it."""
        table = part or self.table
        for number, row, found in totals.above(table, table.laid_out(self.checked_layout, problems), self._is_total):
            for answer in found.answers:
                try:
                    if record := self._record(row, found, answer):
                        yield number, record
                except BadInput as error:
                    place = f"column {answer.column[:100]!r}: " if len(found.answers) > 1 else ""
                    cause = error.message + self._no_rater(answer)
                    problems.add(self.table.name, self.table.unit, number, place + cause)

    def _no_rater(self, answer: columns.Answer) -> str:
        """In a wide sheet any column is taken for a rater's, though it may hold remarks."""
        first = map(values.word_in, self.table.examples.get(answer.column, ()))
        meanings = (self.values.work_out(key, word) for word in first for key in self._criteria)
        with suppress(BadInput):
            if answer.who == answer.column and not self._options.raw and all(one.by == "unknown" for one in meanings):
                return f" If the column is no rater's, leave it out ({advice.mapping('ignore', answer.column)})."
        return ""

    def _is_total(self, row: Row, found: Layout) -> bool:
        key = found.get(row, "item_id")
        return totals.names_one(row, key) and (cells.is_blank(key) or not self.is_item(key))

    def _key(self, answer: columns.Answer, in_row: str) -> str:
        name = answer.criterion or in_row.strip() or self._options.criterion
        if not name and len(self._criteria) > 1:
            raise BadInput("criterion is empty.")
        return criterion_named(name, self._criteria) if name else next(iter(self._criteria))

    def _record(self, row: Row, found: Layout, answer: columns.Answer) -> Record | None:
        def get(field: str) -> str:
            return cells.text(found.get(row, field), field)

        word = values.word_in(columns.cell(row, answer.column))
        error = (cells.text(columns.cell(row, answer.error), "error") if answer.error else get("error")).strip()
        error = "" if error and cells.is_missing(error) else error
        has_gaps = answer.who or answer.criterion or self.table.tool  # where a rater did not see an item
        if has_gaps and not (word or error):
            return None
        who = self._who(answer.who or get(WHO[self.kind]).strip())
        if self.kind == "gold" and who not in RULED:
            return None
        if not (item := get("item_id")).strip():
            raise BadInput("item_id is empty.")
        key = self._key(answer, get("criterion"))
        level = raw_score = None
        if self.kind == "verdicts" and (self._options.raw or self._is_raw(answer)):
            raw_score = self.values.score(key, word)
        elif word:
            level = self.values.level(key, word)
        if self.kind == "verdicts" and raw_score is None and len(found.answers) == 1:
            raw_score = self.values.score(key, get("raw_score").strip())
        if said(level, raw_score) is None and (word or columns.cell(row, answer.column) == []) and not error:
            declined = cells.flag(found.get(row, "cannot_judge"), "cannot_judge", False)
            if not declined and (has_gaps or self.kind == "labels"):
                self.table.remarks["Cells marked as having no value, which are gaps"] += 1
                return None
        record = Record(item, who, key, "", level, self._text(row, found, answer))
        if self.kind == "verdicts":
            if error and said(level, raw_score) is not None:
                raise BadInput("a verdict has a value or an error, not both.")
            trial = self._options.trial or get("trial").strip()
            error = error or ("no_value" if said(level, raw_score) is None else "")
            record = record._replace(trial=trial, error=error, raw_score=raw_score)
            return self._in_order(record, get("shown_first")) if found.fields["shown_first"] else record
        if self.kind == "gold":
            if (level is None) != (who == "excluded"):
                raise BadInput("an adjudicated row has a value, and an excluded one has none.")
            return record
        return self._label(record, found.get(row, "cannot_judge"), found.get(row, "blind"))

    def _in_order(self, record: Record, word: str) -> Record:
        """Only a preference has an order."""
        definition, word = self._criteria[record.criterion], word.strip()
        if definition.scale != Scale.PREFERENCE or not word or cells.is_missing(word):
            return record
        side = None
        with suppress(BadInput):
            side = definition.value(definition.level(word))
        if side not in ("a", "b"):
            raise BadInput(f"shown_first is {word[:100]!r}; use a or b, the side that the judge read first.")
        return record._replace(shown_first=side)

    def _is_raw(self, answer: columns.Answer) -> bool:
        """A column of raw scores that has no column of values beside it."""
        return cells.plain(answer.column) in map(cells.plain, self._options.map.get("raw_score", ["raw_score"]))

    def _text(self, row: Row, found: Layout, answer: columns.Answer) -> str:
        """A column that is nobody's own counts only on a row that one rater answered."""
        field = TEXT[self.kind]
        if answer.text:
            return cells.text(columns.cell(row, answer.text), field)
        text = cells.text(found.get(row, field), field)
        others = (one.column for one in found.answers if one.who != answer.who)
        if text and not all(cells.is_blank(columns.cell(row, column)) for column in others):
            self.table.remarks[f"Values kept without their row's {field}, which does not say whose it is"] += 1
            return ""
        return text

    def _label(self, record: Record, cannot_judge: Any, blind: Any) -> Record:
        if cells.flag(cannot_judge, "cannot_judge", False) != (record.level is None):
            raise BadInput("value is empty." if record.level is None else "a label that cannot be judged has no value.")
        if len(record.text) > MAX_NOTE_LENGTH:
            raise BadInput(f"note is limited to {MAX_NOTE_LENGTH:,} characters.")
        return record._replace(blind=cells.flag(blind, "blind", True))

    def _who(self, name: str) -> str:
        """A name given for the whole file replaces the file's own, unless that would merge two."""
        who, stated = WHO[self.kind], _stated(self.kind, self._options)
        if stated and name:
            self._only_name = self._only_name or name
            if name != self._only_name:
                how = advice.option(who)
                raise BadInput(f"the file names more than one {who}, so one name ({how}) cannot stand for all.")
        if not (stated or name):
            raise BadInput(f"{who} is empty.")
        return stated or name
