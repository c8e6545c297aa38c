"""A table as a stream of bytes, in each format."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from annotations.files.base.cells import as_json
from annotations.files.formats.spreadsheets import guard
from annotations.models import item_fields
from calibrant.exports.tables import Row, Table

MEDIA_TYPES = {
    "jsonl": "application/jsonl; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}

# JSON allows these raw, but many programs that read line by line would break the row at them.
_LINE_BREAKS = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}
_BATCH_ROWS = 5_000
_BATCH_CHARACTERS = 4_000_000


class Pipe(io.RawIOBase):
    """A file for a library to write to, from which the bytes are taken as they come."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(self._parts[-1])

    def drain(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


def jsonl(table: Table) -> Iterator[bytes]:
    for batch in _batches(table):
        text = "".join(f"{as_json(dict(zip(table.columns, row, strict=True)))}\n" for row in batch)
        for character, escape in _LINE_BREAKS.items():
            text = text.replace(character, escape)
        yield text.encode()


def as_list(lines: Iterator[bytes]) -> Iterator[bytes]:
    """The stream from `jsonl` as one JSON document."""
    yield b"["
    for number, part in enumerate(lines):
        yield b"," * bool(number) + part.rstrip().replace(b"\n", b",\n")
    yield b"]\n"


def comma_separated(table: Table, *, excel: bool = False) -> Iterator[bytes]:
    """Excel reads a CSV file as UTF-8 only where it starts with a byte order mark."""
    yield f"{','.join(table.columns)}\r\n".encode("utf-8-sig" if excel else "utf-8")
    for batch in _batches(table):
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in batch)
        yield text.getvalue().encode()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return guard(value)
    return "" if value is None else as_json(value)


def parquet(table: Table) -> Iterator[bytes]:
    """A column has one type, so values are text and metadata is JSON text."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = dict.fromkeys(item_fields.IMAGES, pa.list_(pa.string())) | {"cannot_judge": pa.bool_(), "blind": pa.bool_()}
    types |= {"votes": pa.int32(), "definition": pa.int32()}
    schema = pa.schema([(name, types.get(name, pa.string())) for name in table.columns])
    pipe = Pipe()
    with ParquetWriter(pipe, schema) as writer:
        for batch in _batches(table):
            columns = [
                values if name in types else [v if v is None or isinstance(v, str) else as_json(v) for v in values]
                for name, values in zip(table.columns, zip(*batch, strict=True), strict=True)
            ]
            writer.write_table(pa.table(columns, schema=schema))
            yield pipe.drain()
    yield pipe.drain()


def _batches(table: Table) -> Iterator[list[Row]]:
    """Rows a few at a time: fewer where they are long, as they are with images in them."""
    batch: list[Row] = []
    size = 0
    for row in table.rows:
        batch.append(row)
        size += len(str(row))
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
