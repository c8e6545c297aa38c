"""A PDF's pages as images and as text. `isolated.stream` runs the reader."""

import io
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from annotations.core.errors import BadInput
from annotations.files.base import limits
from annotations.files.formats import markdown

DOTS_PER_INCH = 200
LONGEST_SIDE = 4000
LEVEL_WITHIN = 10  # degrees, as in the text layer of a skewed scan

Mark = dict[str, Any]  # a character or other object, as pdfplumber gives it


class Page(NamedTuple):
    image: bytes
    text: str


def pages(file: IO[bytes]) -> Iterator[Page]:
    """Each page as an image, with the text that it shows, in which ruled tables are Markdown."""
    import pdfplumber
    import pypdfium2

    data = file.read()
    try:
        document, readable = pypdfium2.PdfDocument(data), pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        raise BadInput("the PDF has a password." if "password" in str(error) else "the PDF is damaged.") from error
    if len(document) > limits.PDF_PAGES:
        raise BadInput(f"a PDF is limited to {limits.PDF_PAGES} pages, and this one has {len(document):,}.")
    document.init_forms()
    readable.init_forms()
    changes = [(_turn_upright(page), _print_form(page)) for page in readable]
    copy = io.BytesIO(b"" if any(map(any, changes)) else data)
    if any(map(any, changes)):
        readable.save(copy)
    with pdfplumber.open(copy) as layout:
        for page, laid_out, (_, is_form) in zip(document, layout.pages, changes, strict=True):
            layer = page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
            tables = _tables(laid_out)
            text = _in_reading_order(laid_out, tables) if tables or is_form else layer
            laid_out.close()
            picture = page.render(scale=min(DOTS_PER_INCH / 72, LONGEST_SIDE / max(page.get_size())))
            image = io.BytesIO()
            # A page with no text layer is a scan. Items' hashes rest on these bytes.
            picture.to_pil().save(image, "PNG" if layer or (tables and not is_form) else "JPEG", quality=92)
            yield Page(image.getvalue(), text.replace("\x00", ""))


def _turn_upright(page: Any) -> bool:
    """So that most of its text runs from left to right. Gives whether it had to be turned."""
    from pypdfium2 import raw

    text = page.get_textpage()
    written = (at for at in range(text.count_chars()) if not raw.FPDFText_IsGenerated(text, at))
    angles = Counter(round(math.degrees(raw.FPDFText_GetCharAngle(text, at))) for at in written)
    quarters: Counter[int] = Counter()
    for angle, count in angles.items():
        if abs(angle - (nearest := 90 * round(angle / 90))) <= LEVEL_WITHIN:
            quarters[-nearest % 360] += count
    before = page.get_rotation()
    page.set_rotation(max([before, *quarters], key=quarters.__getitem__))
    return page.get_rotation() != before


def _print_form(page: Any) -> bool:
    """Makes what was typed into fields and text boxes part of the page. Gives whether it has any."""
    from pypdfium2 import raw

    kinds = set()
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, at)
        kinds.add(raw.FPDFAnnot_GetSubtype(note))
        raw.FPDFPage_CloseAnnot(note)
    is_form = bool(kinds & {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT})
    return is_form and raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) == raw.FLATTEN_SUCCESS


def _tables(page: Any) -> list[tuple[Any, str]]:
    """Each ruled table that holds text, with its Markdown."""
    sideways = [mark for mark in page.chars if _angle(mark) and not _angle(mark) % 90]
    level, found = page.filter(lambda mark: not _angle(mark)), []
    for table in level.find_tables():
        if len(table.rows) > 1 and len(table.columns) > 1:
            rows = (
                [
                    " ".join([text or "", *_turned([mark for mark in sideways if cell and _is_in(mark, cell)])])
                    for cell, text in zip(row.cells, texts, strict=True)
                ]
                for row, texts in zip(table.rows, table.extract(), strict=True)
            )
            if written := markdown.table(rows):
                found.append((table, written))
    return found


def _in_reading_order(page: Any, tables: list[tuple[Any, str]]) -> str:
    """From top to bottom with each table in its place, and then what runs another way, such as a margin note."""
    cells = [cell for table, _ in tables for cell in table.cells]
    rest = page.filter(lambda mark: _angle(mark) % 90 or not any(_is_in(mark, cell) for cell in cells))
    blocks = [(table.bbox[1], f"\n{written}\n") for table, written in tables]
    blocks += [(line["top"], line["text"]) for line in rest.filter(lambda mark: not _angle(mark)).extract_text_lines()]
    turned = _turned([mark for mark in rest.chars if _angle(mark)])
    return "\n".join([*(text for _, text in sorted(blocks)), *turned]).strip()


def _angle(mark: Mark) -> int:
    """The direction in which a character is written, in degrees, or 0 where it is about level."""
    angle = math.degrees(math.atan2(mark["matrix"][1], mark["matrix"][0])) if mark["object_type"] == "char" else 0
    return 0 if abs(angle) <= LEVEL_WITHIN else round(angle) % 360


def _is_in(mark: Mark, cell: tuple[float, ...]) -> bool:
    left, top, right, bottom = cell
    return left <= (mark["x0"] + mark["x1"]) / 2 < right and top <= (mark["top"] + mark["bottom"]) / 2 < bottom


def _turned(chars: list[Mark]) -> list[str]:
    """The text that runs in each direction, read as if the page were turned to it."""
    from pdfplumber.utils import extract_text

    directions = defaultdict(list)
    for char in chars:
        a, b, _, _, x, y = char["matrix"]
        scale = math.hypot(a, b) or 1
        along, down = (x * a + y * b) / scale, (x * b - y * a) / scale
        place = {"x0": along, "x1": along + char["adv"] * scale, "top": down, "doctop": down, "bottom": down + 1}
        directions[_angle(char)].append(char | place | {"upright": True})
    return [extract_text(directions[angle]) for angle in sorted(directions)]
