"""The first rows of an upload as an import would read them, with what each column would become."""

import base64
import io
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from itertools import islice
from typing import Any, Literal

from pydantic import BaseModel, Field

from annotations.core.errors import BadInput
from annotations.files import answer_files, item_files, media
from annotations.files.base import cells, columns
from annotations.files.base.options import Kind, Options
from annotations.files.base.problems import Problems
from annotations.files.formats.tables import Table
from annotations.files.meaning import looks, totals, values
from annotations.files.sources import Source
from annotations.images import image_store, thumbnails
from annotations.models import Dataset, Definition, conversations, item_fields
from calibrant.importing import engine, uploads
from calibrant.importing.checking import readers
from calibrant.importing.reading.account import Account
from calibrant.importing.staging.plan import PartUse

ROWS = 5
STUDIED = 2000
SHOWN_WORDS = 100
LONGEST_WORD = 300
SHOWN_IMAGES = 4
SHOWN_CHARACTERS = 200


class Column(BaseModel):
    name: str
    example: str = ""
    field: str = Field(default="ignore", description="A key of `map`.")
    who: str = Field(default="", description="The annotator or judge, where the column is one's own.")
    clash: bool = Field(default=False, description="Another column has the same field, which takes only one.")
    detail: str = Field(default="", description="Why it is read so, where its heading does not tell.")


class Word(BaseModel):
    word: str
    criterion: str
    level: str | None = Field(description="Null for a gap, and for a word that is unknown.")
    by: Literal["scale", "choice", "wording", "mark", "unknown"] = Field(description="`choice` is the option `value`.")
    levels: list[str]


class Rows(BaseModel):
    kind: str
    file: str
    rows: list[dict[str, Any]] = Field(default=[], description="Images are thumbnails, as data URLs.")


class Preview(BaseModel):
    kind: Kind
    state: str = Field(description="Send it as `shown` with the import, which is then refused under another rubric.")
    tool: str = Field(default="", description="Label Studio or Strands Evals, where one of them wrote the file.")
    files: list[str] = []
    sheets: list[str] = []
    criteria: list[str] = []
    columns: list[Column] = Field(default=[], description="Empty where several files are read at once.")
    parts: list[PartUse] = []
    values: list[Word] = Field(default=[], description="How each word among the values is read.")
    tables: list[Rows] = []
    problems: list[str] = []
    warnings: list[str] = Field(default=[], description="What would be left out, though the import can go ahead.")


def preview(dataset: Dataset, source: Source, options: Options, thorough: bool = False) -> Preview:
    """It goes by the first rows, unless it is `thorough`."""
    shown = Preview(kind=options.kind, state=uploads.state_of(dataset).token, files=source.files[:50])
    problems, rows = Problems(), None if thorough else STUDIED
    try:
        rubric = engine.rubric_for(dataset, source, options.kind, None)
        criteria = engine.criteria_of(rubric)
        shown.criteria = list(criteria)
        found = engine.readers_for(dataset, source, options, rubric, rows)
        for table in found.tables[:1]:
            shown.tool, shown.sheets = table.tool, table.sheets
        _find_totals(dataset, found, rows)
        shown.values = _words(found, criteria, rows)
        account = Account(found)
        if len({table.name for table in found.tables}) == 1:
            shown.columns = _columns(found, account)
        shown.warnings, shown.parts = account.warnings, account.parts
        found.check_mapping(rows)
        if found.items:
            shown.tables.append(_items(found, found.items, problems))
        shown.tables += [_answers(reader, criteria, problems) for reader in found.answers]
    except BadInput as error:
        shown.problems = [error.message, *error.problems]
    shown.problems += problems.lines()
    return shown


def _find_totals(dataset: Dataset, found: readers.Readers, rows: int | None) -> None:
    """A last row called `total` is an item's, if the dataset or the file has an item of that name."""
    keys = set()
    with suppress(BadInput):  # the first rows will say what is wrong
        for _, row, layout in found.item_rows(Problems(), _top(found.items, rows)) if found.items else ():
            if totals.is_heading(key := layout.get(row, "id")):
                keys.add(key)
    for reader in found.answers:
        reader.is_item = lambda key: key in keys or dataset.items.filter(key=key).exists()


def _words(found: readers.Readers, criteria: Mapping[str, Definition], rows: int | None) -> list[Word]:
    """Those that need a choice come first, and those that are written as on the scale come last."""
    words: dict[tuple[str, str], Word] = {}
    for reader in found.answers:
        with suppress(BadInput):  # the first rows, or else the import, will say what is wrong
            deque(reader.records(Problems(), _top(reader.table, rows)), maxlen=0)
        for (key, word), (level, by) in reader.values.met.items():
            if len(word) <= LONGEST_WORD:
                levels = criteria[key].levels
                read = Word(
                    word=word, criterion=key, level=None if level is None else levels[level], by=by, levels=levels
                )
                words.setdefault((key, values.spelling(word)), read)
    return sorted(words.values(), key=lambda one: (one.by == "scale", one.by in ("wording", "mark")))[:SHOWN_WORDS]


def _columns(found: readers.Readers, account: Account) -> list[Column]:
    """With the paths within them that are mapped, or that a warning suggests."""
    clashes = {field for _, _, layout in account.layouts for field in layout.clashes}
    listed = {
        one.name: Column(
            name=one.name, field=one.field or "ignore", who=one.who, detail=one.detail, clash=one.field in clashes
        )
        for one in account.columns
    }
    listed |= {path: Column(name=path) for _, _, path in account.suggested if path not in listed}
    for name, column in listed.items():
        examples = (
            {head: one}
            for table in found.tables
            for head in (name, name.partition(".")[0])
            for one in table.examples.get(head, ())
        )
        column.example = next(filter(None, (_example(columns.cell(row, name)) for row in examples)), "")
    return list(listed.values())


def _example(value: Any) -> str:
    try:
        return "" if isinstance(value, BadInput) else _short(cells.text(value, ""))
    except BadInput:
        return "An image" if looks.embeds_images([value]) else "…"


def _short(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"


def _thumbnail(data: bytes) -> str:
    image_store.name_of(data)
    picture, file = image_store.legible(data), io.BytesIO()
    picture.thumbnail((thumbnails.LONGEST_SIDE["thumb"],) * 2)
    picture.save(file, "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _top(table: Table, rows: int | None = ROWS) -> Table:
    top = copy(table)
    top.read = lambda: islice(table.read(), rows)
    return top


def _items(found: readers.Readers, table: Table, problems: Problems) -> Rows:
    thumbnails = media.Media(table.folder, _thumbnail, found.options.encoding, pages=SHOWN_IMAGES)
    first = found.item_rows(problems, _top(table))
    rows = [
        {"id": record.key, "metadata": _example(record.metadata or "")}
        | {name: getattr(record, name)[:SHOWN_IMAGES] for name in item_fields.IMAGES}
        | {
            "turns": len(record.messages),
            "last_asked": _short(conversations.last_asked(record.messages, record.output)),
        }
        | {name: _short(getattr(record, name)) for name in item_fields.TEXTS}
        for _, record in item_files.records(table, found.checked_item_layout, thumbnails, problems, first)
    ]
    return Rows(kind="items", file=table.name, rows=[row for at, row in enumerate(rows) if row not in rows[:at]])


def _answers(reader: answer_files.Reader, criteria: Mapping[str, Definition], problems: Problems) -> Rows:
    rows = [
        {"item_id": one.item, "who": one.who, "criterion": one.criterion, "text": _short(one.text), "error": one.error}
        | {"value": criteria[one.criterion].value(one.level)}
        | ({} if one.raw_score is None else {"raw_score": one.raw_score})
        | ({"shown_first": one.shown_first} if one.shown_first else {})
        for _, one in islice(reader.records(problems, _top(reader.table)), 2 * ROWS)
    ]
    return Rows(kind=reader.kind, file=reader.table.name, rows=rows)
