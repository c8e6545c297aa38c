"""Readers of workbooks, Parquet files and PDFs. `isolated.stream` runs them."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any, NamedTuple

from annotations.core.errors import BadInput
from annotations.files.base import limits
from annotations.files.formats import markdown

SHEET_SAMPLE = 50
PAGE_DOTS_PER_INCH = 200
PAGE_LONGEST_SIDE = 4000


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


class Page(NamedTuple):
    image: bytes
    text: str


def pdf_pages(file: IO[bytes]) -> Iterator[Page]:
    """Each page as an image, with its text layer in which ruled tables are Markdown."""
    import pdfplumber
    import pypdfium2

    data = file.read()
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        raise BadInput("the PDF has a password." if "password" in str(error) else "the PDF is damaged.") from error
    if len(document) > limits.PDF_PAGES:
        raise BadInput(f"a PDF is limited to {limits.PDF_PAGES} pages, and this one has {len(document):,}.")
    document.init_forms()
    with pdfplumber.open(io.BytesIO(data)) as layout:
        for page, laid_out in zip(document, layout.pages, strict=True):
            text = _with_tables(laid_out) or page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
            laid_out.close()
            picture = page.render(scale=min(PAGE_DOTS_PER_INCH / 72, PAGE_LONGEST_SIDE / max(page.get_size())))
            image = io.BytesIO()
            picture.to_pil().save(image, "PNG" if text else "JPEG", quality=92)  # a page with no text is a scan
            yield Page(image.getvalue(), text.replace("\x00", ""))


def _with_tables(page: Any) -> str:
    """The page's text from top to bottom with each table in its place, or nothing where it has no table."""
    tables = [table for table in page.find_tables() if len(table.rows) > 1 and len(table.columns) > 1]
    blocks = [(table.bbox[1], markdown.table(table.extract())) for table in tables]
    blocks = [(top, f"\n{table}\n") for top, table in blocks if table]
    if not blocks:
        return ""
    cells = [cell for table in tables for cell in table.cells]

    def outside(mark: dict[str, Any]) -> bool:
        x, y = (mark["x0"] + mark["x1"]) / 2, (mark["top"] + mark["bottom"]) / 2
        return not any(left <= x < right and top <= y < bottom for left, top, right, bottom in cells)

    blocks += [(line["top"], line["text"]) for line in page.filter(outside).extract_text_lines()]
    return "\n".join(text for _, text in sorted(blocks)).strip()
