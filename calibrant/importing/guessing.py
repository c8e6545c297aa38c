"""How the upload page reads a file until it is told otherwise. It never guesses a person or a judge into being."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from annotations.core.errors import BadInput
from annotations.core.specs import validate
from annotations.files import companions, item_files, media
from annotations.files.base import cells, columns
from annotations.files.base.options import Kind, Options
from annotations.files.formats.tables import SAMPLE, Row, Table
from annotations.files.meaning import values
from annotations.files.sources import Source
from annotations.models import Dataset, Definition, User
from calibrant.importing import engine, preview
from calibrant.importing.reading import earlier
from judging.models import Judge

PEOPLE, JUDGES = "people", "judges"

_PHOTO = re.compile(r"(photo|picture|pic|img|scan|screenshot)s?(url|path|file)?s?\d*")


@dataclass
class Proposal:
    """`raters` are names from the headings that the kind of file does not account for. `are` is empty until known."""

    options: Options
    shown: preview.Preview
    raters: list[str]
    are: str

    @property
    def must_ask(self) -> bool:
        return bool(self.raters) and not self.are

    @property
    def lacks_kind(self) -> bool:
        return self.must_ask and self.options.kind != "all"


def propose(
    dataset: Dataset, source: Source, given: dict[str, Any], raters_are: str = "", thorough: bool = False
) -> Proposal:
    """`given` holds those of the options that have been chosen."""
    options, raters = validate(given, Options), list[str]()
    criteria = engine.criteria_of(dataset.rubric_version)
    table = _table(source, options, criteria)
    if "kind" not in given:
        options.kind = "all" if source.is_set and not options.table else "items"
        with suppress(BadInput):
            if table:
                options.kind, raters = _kind(dataset, table, criteria)
    if table and options.kind in ("items", "all") and not options.map and (photos := _photos(dataset, table)):
        options.map = {"images": photos}
    if options.kind == "all" and not (options.annotator or options.judge):
        raters = _raters(dataset, source, options)
    elif len(raters) > 2:  # one of them may be worked out from the others
        raters = _raters(dataset, source, options) or raters
    are = raters_are if raters_are in (PEOPLE, JUDGES) else _known_as(dataset, raters)
    if raters and are == JUDGES and options.kind == "all":
        options.map = {"judge": []} | options.map  # verdicts, with no column of judges' names
    elif raters and are == JUDGES:
        options.kind = "verdicts"
    proposal = Proposal(options, preview.preview(dataset, source, options, thorough), raters, are)
    if table and options.kind == "items" and (kept := _kept_answers(proposal.shown, criteria)):
        proposal.shown.warnings.append(
            f"Kept as metadata, though headed like a rater's values: {', '.join(kept)}. If they are that, "
            "choose “Items with their labels or verdicts”."
        )
    return proposal


def _raters(dataset: Dataset, source: Source, options: Options) -> list[str]:
    named = (column.who for column in preview.preview(dataset, source, options).columns)
    return list(dict.fromkeys(filter(None, named)))


def _table(source: Source, options: Options, criteria: Mapping[str, Definition]) -> Table | None:
    with suppress(BadInput):  # the preview says what is wrong
        if options.table or not source.is_set:
            return source.table("items", options, criteria)
    return None


def _kind(dataset: Dataset, table: Table, criteria: Mapping[str, Definition]) -> tuple[Kind, list[str]]:
    """With the raters that head its columns, where it may hold either labels or verdicts."""
    labels = columns.for_answers("labels", table.columns, {}, list(criteria))
    judged = columns.for_answers("verdicts", table.columns, {}, list(criteria)).fields["judge"]
    stated = judged or labels.fields["annotator"]
    headed = any(answer.criterion for answer in labels.answers)
    raters = list(dict.fromkeys(answer.who for answer in labels.answers if answer.who))
    if table.tool:
        return "all", []
    if columns.for_items(table.columns, {}).fields["output"]:
        return "all" if stated or (headed and (not raters or _known_as(dataset, raters))) else "items", []
    if judged:
        return "verdicts", []
    if not labels.fields["item_id"] or not (stated or headed or dataset.items.exists()):
        return "items", []
    if stated or labels.answers:
        return "labels", raters
    rows, spare = _first_rows(table), companions.without(columns.spare(labels, table.columns))
    raters = [column for column in spare if any(_is_value(cell, criteria) for cell in _cells(rows, column))]
    return "labels" if raters else "items", raters


def _first_rows(table: Table) -> list[Row]:
    return [row for _, row in islice(table.rows(), SAMPLE) if isinstance(row, dict)]


def _cells(rows: list[Row], column: str) -> Iterator[Any]:
    return (row[column] for row in rows if not cells.is_blank(row.get(column)))


def _is_value(cell: Any, criteria: Mapping[str, Definition]) -> bool:
    with suppress(BadInput):
        words = values.Values(criteria, {}, {})
        return any(words.work_out(key, values.word_in(cell)).level is not None for key in criteria)
    return False


def _known_as(dataset: Dataset, names: list[str]) -> str:
    """What all of them already are, so that importing makes nobody."""
    people = {User.objects.named(name) is not None for name in names}
    judges = {Judge.objects.filter(dataset=dataset, key=name).exists() for name in names}
    if people == {True} and judges == {False}:
        return PEOPLE
    return JUDGES if judges == {True} and people == {False} else ""


def _photos(dataset: Dataset, table: Table) -> list[str]:
    """Columns that hold images under another heading, where none has the usual one. Metadata stays metadata."""
    with suppress(BadInput):
        found = item_files.layout(table, {}).fields
        if not found["images"] and not table.tool:
            rows = _first_rows(table)
            photos = (column for column in found["metadata"] if _holds_photos(table, rows, column))
            return [column for column in photos if not earlier.is_metadata(dataset, column)]
    return []


def _holds_photos(table: Table, rows: list[Row], column: str) -> bool:
    first = next((one for cell in _cells(rows, column) for one in cells.several(cell)), None)
    if not isinstance(first, str):
        return False
    if first.startswith("data:image/"):
        return True
    return media.is_image_name(first) and bool(_PHOTO.fullmatch(cells.plain(column)) or table.folder.find(first))


def _kept_answers(shown: preview.Preview, criteria: Mapping[str, Definition]) -> list[str]:
    kept = [column.name for column in shown.columns if column.field == "metadata"]
    return [one.column for one in columns.for_answers("labels", kept, {}, list(criteria)).answers if one.criterion]
