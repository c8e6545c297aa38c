"""The first rows of an upload as an import would read them, with what each column would become."""

import base64
import io
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from pydantic import BaseModel, Field

from annotations.core.errors import BadInput
from annotations.files import answer_files, item_files, media
from annotations.files.base import advice, cells, columns
from annotations.files.base.columns import Layout
from annotations.files.base.options import Kind, Options
from annotations.files.base.problems import Problems
from annotations.files.formats.tables import Table
from annotations.files.sources import Source
from annotations.images import image_store, thumbnails
from annotations.models import Dataset, Definition, item_fields
from calibrant.importing import engine, uploads
from calibrant.importing.checking import readers

ROWS = 5
SHOWN_IMAGES = 4
SHOWN_CHARACTERS = 200


class Column(BaseModel):
    name: str
    example: str = ""
    field: str = Field(default="ignore", description="A key of `map`.")
    who: str = Field(default="", description="The annotator or judge, where the column is one's own.")
    clash: bool = Field(default=False, description="Another column has the same field, which takes only one.")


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
    tables: list[Rows] = []
    problems: list[str] = []
    warnings: list[str] = Field(default=[], description="What would be left out, though the import can go ahead.")


def preview(dataset: Dataset, source: Source, options: Options) -> Preview:
    shown = Preview(kind=options.kind, state=uploads.state_of(dataset).token, files=source.files[:50])
    problems = Problems()
    try:
        rubric = engine.rubric_for(dataset, source, options.kind, None)
        criteria = engine.criteria_of(rubric)
        shown.criteria = list(criteria)
        found = readers.choose(source, options, criteria, engine.descriptions_of(rubric))
        for table in found.tables[:1]:
            shown.tool, shown.sheets = table.tool, table.sheets
        if len({table.name for table in found.tables}) == 1:
            shown.columns = _columns(found)
        shown.warnings = list(_warnings(source, found))
        if found.items:
            shown.tables.append(_items(found, found.items, problems))
        shown.tables += [_answers(reader, criteria, problems) for reader in found.answers]
    except BadInput as error:
        shown.problems = [error.message, *error.problems]
    shown.problems += problems.lines()
    return shown


def _warnings(source: Source, found: readers.Readers) -> Iterator[str]:
    if found.items and not (fields := found.item_layout().fields)["images"] and not fields["attachments"]:
        unused = sum(map(media.is_image_name, source.folder.names()))
        if unused:
            yield (
                f"No column is read as images, so the upload's {unused:,} image file{'s are' if unused > 1 else ' is'} "
                f"unused and the items would be text only. Map the column that names them ({advice.mapping('images')})."
            )
    for reader in found.answers:
        layout = reader.layout()
        if len({answer.who for answer in layout.answers}) > 1:
            for column in layout.fields[answer_files.TEXT[reader.kind]]:
                who = columns.WHO[reader.kind]
                yield (
                    f"{column!r} does not say whose it is, so it is kept only on rows that one {who} answered. "
                    f"If it is one {who}'s, name them ({advice.mapping(f'{who}.NAME')})."
                )


def _columns(found: readers.Readers) -> list[Column]:
    listed: dict[str, Column] = {}
    layouts: list[tuple[str, Layout]] = [("items", found.item_layout())] if found.items else []
    layouts += [(reader.kind, reader.layout()) for reader in found.answers]
    for table, (kind, layout) in zip(found.tables, layouts, strict=True):
        first = [row for _, row in islice(table.rows(), ROWS) if isinstance(row, dict)]
        for name in table.columns:
            example = next((row[name] for row in first if not cells.is_blank(row.get(name))), "")
            listed.setdefault(name, Column(name=name, example=_example(example)))
        for field, names in layout.fields.items():
            for column in (listed[name] for name in names if name in listed and listed[name].field == "ignore"):
                column.field, column.clash = field, field in layout.clashes
        for answer in (answer for answer in layout.answers if answer.column in listed):
            listed[answer.column].field = f"criterion.{answer.criterion}" if answer.criterion else "value"
            listed[answer.column].who = answer.who
            for role, field in columns.COMPANIONS[kind].items():
                if companion := listed.get(getattr(answer, role)):
                    companion.field, companion.who = field, answer.who
    return list(listed.values())


def _example(value: Any) -> str:
    try:
        return "" if isinstance(value, BadInput) else _short(cells.text(value, ""))
    except BadInput:
        return "…"


def _short(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"


def _thumbnail(data: bytes) -> str:
    image_store.name_of(data)
    picture, file = image_store.legible(data), io.BytesIO()
    picture.thumbnail((thumbnails.LONGEST_SIDE["thumb"],) * 2)
    picture.save(file, "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _top(table: Table) -> Table:
    return Table(table.name, table.folder, lambda: islice(table.read(), ROWS), table.unit, table.tool)


def _items(found: readers.Readers, table: Table, problems: Problems) -> Rows:
    thumbnails = media.Media(table.folder, _thumbnail, found.options.encoding, pages=SHOWN_IMAGES)
    rows = [
        {"id": record.key, "images": record.images[:SHOWN_IMAGES], "metadata": _example(record.metadata or "")}
        | {name: _short(getattr(record, name)) for name in item_fields.TEXTS}
        for _, record in item_files.records(_top(table), found.checked_item_layout, thumbnails, problems)
    ]
    return Rows(kind="items", file=table.name, rows=[row for at, row in enumerate(rows) if row not in rows[:at]])


def _answers(reader: answer_files.Reader, criteria: Mapping[str, Definition], problems: Problems) -> Rows:
    rows = [
        {"item_id": one.item, "who": one.who, "criterion": one.criterion, "text": _short(one.text), "error": one.error}
        | {"value": criteria[one.criterion].value(one.level)}
        for _, one in islice(reader.records(problems, _top(reader.table)), 2 * ROWS)
    ]
    return Rows(kind=reader.kind, file=reader.table.name, rows=rows)
