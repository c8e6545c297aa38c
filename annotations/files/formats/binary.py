"""Readers of workbooks and Parquet files. `isolated.stream` runs them."""

from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from annotations.core.errors import BadInput
from annotations.files.base import limits
from annotations.files.formats import markdown

SHEET_SAMPLE = 50


def sheet_tops(file: IO[bytes]) -> Iterator[tuple[str, list[list[str]]]]:
    """The name and first rows of each sheet that is shown and not empty."""
    for name, rows in _sheets(file):
        if top := list(islice((row for row in rows if any(row)), SHEET_SAMPLE)):
            yield name, top


def sheet_rows(file: IO[bytes], name: str) -> Iterator[list[str]]:
    yield from next(rows for found, rows in _sheets(file) if found == name)


def sheets_as_markdown(file: IO[bytes]) -> Iterator[tuple[str, str]]:
    for name, rows in _sheets(file):
        if table := markdown.table(rows):
            yield name, table


def _sheets(file: IO[bytes]) -> Iterator[tuple[str, Iterator[list[str]]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    def rows(name: str) -> Iterator[list[str]]:
        sheet = book.get_sheet_by_name(name)
        for row in sheet.iter_rows() if sheet.start else ():
            yield [_shown(cell) for cell in row]

    book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
            yield sheet.name, rows(sheet.name)


def _shown(cell: Any) -> str:
    """A workbook keeps 7 as 7.0, and holds numbers to 15 digits."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.15g}"
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def parquet_rows(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    from pyarrow import parquet

    table = parquet.ParquetFile(file, buffer_size=limits.MIB, pre_buffer=False)
    size = 0
    for batch in table.iter_batches(256, use_threads=False):
        size += batch.nbytes
        if size > limits.UNPACKED_BYTES:
            raise BadInput(f"a Parquet file is limited to {limits.UNPACKED_BYTES // limits.MIB:,} MiB when unpacked.")
        for row in batch.to_pylist(maps_as_pydicts="lossy"):
            yield {name: _unpadded(value) for name, value in row.items()}


def _unpadded(value: Any) -> Any:
    """pandas writes a gap as NaN, and turns a column of whole numbers that has a gap into floats."""
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    return value
