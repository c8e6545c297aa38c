"""The merged cells, hyperlinks, pictures and padded numbers of an .ods sheet, which calamine does not give."""

import re
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from annotations.files.base import limits
from annotations.files.formats.sheets.marks import Marks, Place

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value"
_HREF = "{http://www.w3.org/1999/xlink}href"
_LINK = re.compile(r'(?:of:)?=HYPERLINK\("([^"]*)"[;)]')


def marks(book: ZipFile, name: str) -> Marks:
    found, row, inside = Marks(), 0, False
    with book.open("content.xml") as file:
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            if element.tag == f"{_TABLE}table":
                inside = event == "start" and element.get(f"{_TABLE}name") == name
            elif event == "end" and element.tag == f"{_TABLE}shapes" and inside:  # anchored to the page
                found.unread += len(element.findall(".//{*}image"))
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                if inside:
                    _row(found, book, row, element)
                    row += _count(element, "rows-repeated")
                element.clear()
    return found


def _row(found: Marks, book: ZipFile, row: int, element: Element) -> None:
    column = 0
    for cell in element:
        width = _count(cell, "columns-repeated")
        if len(cell) or _count(cell, "rows-spanned") > 1:
            for down in range(_count(element, "rows-repeated")):
                for across in range(min(width, limits.COLUMNS)):
                    _cell(found, book, (row + down, column + across), cell)
        column += width


def _cell(found: Marks, book: ZipFile, place: Place, cell: Element) -> None:
    end = (place[0] + _count(cell, "rows-spanned") - 1, place[1] + _count(cell, "columns-spanned") - 1)
    if end != place:
        found.merges.append((place, end))
    if (link := cell.find("{*}p/{*}a")) is not None:
        found.links[place] = [_outside(link.get(_HREF, ""))]
    elif call := _LINK.match(cell.get(f"{_TABLE}formula", "")):
        found.links[place] = [call[1]]
    for frame in cell.iterfind(".//{*}frame"):
        for image in frame.findall("{*}image")[:1]:  # any other is a stand-in for the first
            path = image.get(_HREF, "")
            if not path.startswith("./Object"):  # a chart
                found.pictures.setdefault(place, []).append(path if path in book.NameToInfo else [_outside(path)])
    shown = cell.findtext("{*}p") or ""
    if shown.startswith("0") and shown.lstrip("0") == cell.get(_VALUE):
        found.texts[place] = shown


def _outside(address: str) -> str:
    """A path starts inside the file, as if that were a folder."""
    return address if ":" in address else unquote(address).removeprefix("../")


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
