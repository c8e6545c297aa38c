"""Items from the rows of a table."""

from collections import namedtuple
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, cast

from annotations.core.errors import BadInput, naming
from annotations.datasets import items
from annotations.files import sources
from annotations.files.base import advice, cells, columns, limits
from annotations.files.base.columns import Layout
from annotations.files.base.options import Options
from annotations.files.base.problems import Problems
from annotations.files.formats import label_studio
from annotations.files.formats.tables import Row, Table
from annotations.files.meaning import looks, totals
from annotations.files.media import Media
from annotations.models import Item
from annotations.models.item_fields import TEXTS

AHEAD = 32

_Fields: Any = cast(Any, namedtuple("Fields", ("key", "images", *TEXTS, "metadata")))


class Record(_Fields):
    """An item's fields, which are cheaper to make by the million than an `Item`."""

    __slots__ = ()

    def build(self) -> Item:
        return items.build(**self._asdict())


def layout(table: Table, mapping: columns.Map, spoken_for: Collection[str] = (), kept: Collection[str] = ()) -> Layout:
    """The columns that are `kept` stay metadata, though their headings or the file's format would give them a field."""
    if table.tool == label_studio.TOOL:
        spoken_for = table.columns  # its flat exports mix answers with data, so none becomes metadata unasked
    with naming(table.name):
        implied = {field: [one for one in some if one not in kept] for field, some in _implied(table).items()}
        return columns.for_items(table.columns, {**columns.unmapped(implied, mapping), **mapping}, spoken_for, kept)


def _implied(table: Table) -> columns.Map:
    """The only column that holds images' bytes is the images, unless one that is headed so leads to any."""
    embedded = [name for name, some in table.examples.items() if looks.embeds_images(some)]
    headed = (name for name in table.examples if columns.holds_images(name))
    if len(embedded) != 1 or any(looks.leads_to_images(name, table.examples[name], table.folder) for name in headed):
        return table.implied
    return {"images": embedded} | table.implied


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
        value = columns.cell(row, column)
        named += [] if cells.is_missing(value) else cells.several(value)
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
    texts = {name: cells.text(found.get(row, name), name) if found.fields[name] else "" for name in TEXTS}
    names: list[str] = []
    read_by = ""
    if media:
        names, texts["source_text"], read_by = media.gather(
            sources_in(row, found, "images"), sources_in(row, found, "attachments"), texts["source_text"]
        )
    texts["source_text_origin"] = (read_by or texts["source_text_origin"])[:100]
    return Record._make((key if key.strip() else "", names, *texts.values(), _metadata(row, found)))


def _metadata(row: Row, found: Layout) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for column in found.fields["metadata"]:
        value = columns.cell(row, column)
        if cells.plain(column) == "metadata":
            metadata |= cells.mapping(value, "metadata")
        elif not cells.is_blank(value) and not isinstance(value, BadInput):
            try:
                metadata |= cells.mapping({column.removeprefix("metadata."): value}, column[:100])
            except BadInput as error:
                raise (_bytes_in(column[:100], value) if looks.is_binary(value) else error) from None
    return metadata


def _bytes_in(column: str, value: Any) -> BadInput:
    how = advice.mapping("ignore", column)
    if looks.embeds_images([value]):
        return BadInput(
            f"{column!r} holds images. Map it ({advice.mapping('images', column)}), or leave it out ({how})."
        )
    return BadInput(f"{column!r} holds binary data, which cannot be kept. Leave it out ({how}).")


def item_rows(table: Table, lay_out: Callable[[], Layout], problems: Problems) -> Iterator[totals.LaidOut]:
    """Those that are items, which a total at the foot is not."""
    return totals.above(table, table.laid_out(lay_out, problems), _is_total)


def _is_total(row: Row, found: Layout) -> bool:
    if not (found.fields["output"] and cells.is_blank(found.get(row, "output"))):
        return False
    given = (columns.cell(row, one) for field in ("instruction", *columns.MEDIA) for one in found.fields[field])
    return totals.names_one(row, found.get(row, "id")) and all(
        cells.is_blank(one) or totals.is_heading(one) for one in given
    )


def records(
    table: Table,
    lay_out: Callable[[], Layout],
    media: Media | None,
    problems: Problems,
    rows: Iterator[totals.LaidOut] | None = None,
) -> Iterator[tuple[int, Record]]:
    """Each good row, with its number: of the table's items, or of these `rows`."""
    rows = rows or item_rows(table, lay_out, problems)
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
