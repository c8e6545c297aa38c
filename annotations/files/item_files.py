"""Items from the rows of a table."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from annotations.core.errors import BadInput, naming
from annotations.datasets import items
from annotations.files import sources
from annotations.files.base import advice, cells, columns, limits
from annotations.files.base.columns import Layout
from annotations.files.base.options import Options
from annotations.files.base.problems import Problems
from annotations.files.formats import label_studio
from annotations.files.formats.tables import Row, Table
from annotations.files.media import Media
from annotations.models import Item

TEXTS = ("instruction", "output", "context", "reference", "source_text", "source_text_origin", "environment_state")
AHEAD = 32


class Record(NamedTuple):
    """An item's fields, which are cheaper to make by the million than an `Item`."""

    key: str
    images: list[str]
    instruction: str
    output: str
    context: str
    reference: str
    source_text: str
    source_text_origin: str
    environment_state: str
    metadata: dict[str, Any]

    def build(self) -> Item:
        return items.build(**self._asdict())


def layout(table: Table, mapping: columns.Map, spoken_for: Collection[str] = ()) -> Layout:
    if table.tool == label_studio.TOOL:
        spoken_for = table.columns  # its flat exports mix answers with data, so none becomes metadata unasked
    with naming(table.name):
        return columns.for_items(table.columns, mapping, spoken_for)


def check(table: Table, mapping: columns.Map, found: Layout, answers: Collection[str] = ()) -> Layout:
    """An item needs an output, unless the mapping leaves it out or a Label Studio task is an image and no more.

    `answers` names the criteria, which a flat export has among its columns.
    """
    with naming(table.name):
        found.check()
    texts = [name for name in table.columns if name not in ("id", "task") and not columns.holds_images(name)]
    only_images = table.tool == label_studio.TOOL and found.used >= set(texts) - set(answers)
    if not (found.fields["output"] or "output" in mapping or only_images):
        without = advice.leaving_out("output", "tick “These items have no output”")
        lacks = f"no column holds the output. Map one ({advice.mapping('output')}), or do without ({without})."
        raise BadInput(f"{table.name}: {lacks} {columns.listing(table.columns)}")
    return found


def sources_in(row: Row, found: Layout, field: str) -> list[Any]:
    named = []
    for column in found.fields[field]:
        named += cells.several(columns.cell(row, column))
    return named


def record(row: Row, found: Layout, media: Media | None) -> Record:
    """Without `media`, images and attachments are not read."""
    output = found.get(row, "output")
    if isinstance(output, BadInput):
        raise output
    if output is None and found.fields["output"]:
        raise BadInput("output is missing.")
    key = cells.text(found.get(row, "id"), "id")
    if len(key) > limits.ID_CHARACTERS:
        raise BadInput(f"id is limited to {limits.ID_CHARACTERS} characters.")
    instruction, output, context, reference, text, origin, state = [
        cells.text(found.get(row, name), name) if found.fields[name] else "" for name in TEXTS
    ]
    names: list[str] = []
    if media:
        names, text, read_by = media.gather(
            sources_in(row, found, "images"), sources_in(row, found, "attachments"), text
        )
        origin = read_by or origin
    key = key if key.strip() else ""
    return Record(key, names, instruction, output, context, reference, text, origin[:100], state, _metadata(row, found))


def _metadata(row: Row, found: Layout) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for column in found.fields["metadata"]:
        value = columns.cell(row, column)
        if cells.plain(column) == "metadata":
            metadata |= cells.mapping(value, "metadata")
        elif not cells.is_blank(value) and not isinstance(value, BadInput):
            metadata |= cells.mapping({column.removeprefix("metadata."): value}, column[:100])
    return metadata


def records(
    table: Table, lay_out: Callable[[], Layout], media: Media | None, problems: Problems
) -> Iterator[tuple[int, Record]]:
    """Each good row, with its number."""
    rows = table.laid_out(lay_out, problems)
    while ahead := list(islice(rows, AHEAD if media else 1)):
        if media:
            media.prefetch(one for _, row, found in ahead for one in sources_in(row, found, "images"))
        for number, row, found in ahead:
            try:
                yield number, record(row, found, media)
            except BadInput as error:
                problems.add(table.name, table.unit, number, error.message)


def read(
    path: str | Path, *, keep: Callable[[bytes], str] | None = None, options: Options | None = None
) -> Iterator[Record]:
    """A file's items, one at a time. With `keep`, which takes each image, their images and PDFs are read.

    All bad rows are raised together, after the last good one.
    """
    options, problems = options or Options(), Problems()
    with sources.on_disk(path) as source:
        table = source.table("items", options, {})
        if table is None or table.is_empty:
            raise BadInput(f"{path}: it holds no rows.")
        reader = Media(table.folder, keep, options.encoding) if keep else None
        for _, found in records(table, lambda: check(table, options.map, layout(table, options.map)), reader, problems):
            yield found
    problems.check()
