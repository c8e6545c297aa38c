"""The hyperlinks, pictures and padded numbers of an .xlsx sheet, which calamine does not give."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from annotations.files.base import limits
from annotations.files.formats.sheets.marks import Marks, Place

_WORKBOOK = "xl/workbook.xml"
_CELL = re.compile(r"(\$?)([A-Z]{1,3})(\$?)(\d+)")
_TERM = rf'\s*(?:"(?:[^"]|"")*"|{_CELL.pattern})\s*'
_CALL = re.compile(rf"=?(?:_xlfn\.)?(?P<name>HYPERLINK|IMAGE|DISPIMG)\((?:(?P<first>{_TERM}(?:&{_TERM})*)[,;)])?", re.I)
_CALLED = re.compile(rb"(?:hyperlink|image|dispimg)\(")
# A format of zeros and fixed text that pads a whole number or puts letters before it: 0000, 000-00, "INV-"0.
_FIXED = r'(?:"[^"]*"|\\.|[-/ ()])'
_PADDING = re.compile(rf'(?:{_FIXED}*0){{2,}}{_FIXED}*|(?:"[^\W\d][^"]*"|\\[^\W\d]){_FIXED}*0')
# Drawings are measured in these units.
_POINT, _CHARACTER = 12_700, 66_675


class _Target(NamedTuple):
    kind: str
    path: str
    outside: bool


def marks(book: ZipFile, position: int) -> Marks:
    """Of the sheet at that position among the workbook's."""
    # The standard lets a part's name differ in letter case from what refers to it.
    book.NameToInfo |= {one.filename.replace("\\", "/").lower(): one for one in book.infolist()}
    workbook = next((one.path for one in _targets(book, "").values() if one.kind == "officeDocument"), _WORKBOOK)
    parts = _targets(book, workbook)
    listed = _xml(book, workbook).findall("{*}sheets/{*}sheet")[position]
    sheet = _Sheet(book, parts[_attribute(listed, "id")].path, {one.kind.lower(): one.path for one in parts.values()})
    if sheet.has_marks():
        sheet.read()
    return sheet.marks


def padded(number: int, code: str) -> str:
    """A whole number as a format that `marks` found shows it."""
    pieces = re.findall(rf"0|{_FIXED}", code)
    digits, shown = str(number).zfill(pieces.count("0")), ""
    for at in reversed(range(len(pieces))):
        if pieces[at] == "0":
            digits, piece = (digits[:-1], digits[-1]) if "0" in pieces[:at] else ("", digits)
        else:
            piece = pieces[at].strip('"').removeprefix("\\")
        shown = piece + shown
    return shown


class _Sheet:
    def __init__(self, book: ZipFile, path: str, parts: dict[str, str]) -> None:
        self._book, self._path, self._parts = book, path, parts
        self._targets = _targets(book, path)
        self._formats = _padding_styles(_xml(book, parts.get("styles")))
        self._in_cells = list(_rich_pictures(book, parts))
        self._named = dict(_named_pictures(book, parts.get("cellimage")))
        self._shared: dict[str, tuple[str, Place]] = {}
        self._sizes: dict[str, dict[int, float]] = {"row": {-1: 15 * _POINT}, "col": {-1: 9.14 * _CHARACTER}}
        self.marks = Marks()

    def has_marks(self) -> bool:
        """Searching a sheet is many times as fast as parsing it."""
        kinds = {one.kind for one in self._targets.values()}
        if self._formats or self._in_cells or kinds & {"hyperlink", "drawing"}:
            return True
        with self._book.open(self._path) as file:
            piece = b""
            while more := file.read(limits.MIB):
                piece = piece[-10:] + more.lower()
                if b"<f" in piece.replace(b":f", b"<f") and _CALLED.search(piece):
                    return True
        return False

    def read(self) -> None:
        row = -1
        with self._book.open(self._path) as file:
            for _, element in ElementTree.iterparse(file):
                tag = element.tag.rpartition("}")[2]
                if tag == "row":
                    row = int(element.get("r", row + 2)) - 1
                    self._row(row, element)
                    element.clear()
                elif tag == "col" and element.get("width"):
                    columns = range(int(element.attrib["min"]) - 1, min(int(element.attrib["max"]), limits.COLUMNS))
                    self._sizes["col"] |= dict.fromkeys(columns, float(element.attrib["width"]) * _CHARACTER)
                elif tag == "sheetFormatPr":
                    self._sizes["row"][-1] = float(element.get("defaultRowHeight", 15)) * _POINT
                elif tag == "hyperlink" and (target := self._targets.get(_attribute(element, "id"))):
                    self._link(element.attrib["ref"], target, row)
        for target in self._targets.values():
            if target.kind == "drawing":
                self._drawing(target.path)

    def _link(self, cells: str, target: _Target, last_row: int) -> None:
        start, end = _place(cells), _place(cells.rpartition(":")[2])
        for row in range(start[0], min(end[0], last_row) + 1) if target.outside else ():
            for column in range(start[1], min(end[1] + 1, limits.COLUMNS)):
                self.marks.links[row, column] = [target.path]

    def _row(self, row: int, element: Element) -> None:
        if height := element.get("ht"):
            self._sizes["row"][row] = float(height) * _POINT
        for at, cell in enumerate(element):
            code, rich = self._formats.get(cell.get("s", "0")), cell.get("vm")
            formula = cell[0] if len(cell) and cell[0].tag.endswith("}f") else None
            if code or rich or formula is not None:
                place = _place(cell.attrib["r"]) if "r" in cell.attrib else (row, at)
                if code:
                    self.marks.formats[place] = code
                if rich and (picture := next(iter(self._in_cells[int(rich) - 1 : int(rich)]), None)):
                    self._put(place, picture)
                elif formula is not None:
                    self._formula(place, formula)
                elif rich and cell.get("t") == "e":
                    self.marks.unread += 1

    def _formula(self, place: Place, formula: Element) -> None:
        """A formula that was filled down is written once, in its first cell."""
        text, origin = formula.text or "", place
        if shared := formula.get("si"):
            text, origin = self._shared.setdefault(shared, (text, place))
        if not (call := _CALL.match(text)):
            return
        name, terms = call["name"].upper(), list(_terms(call["first"] or "", origin, place))
        if name == "HYPERLINK":
            self.marks.links[place] = terms
        elif name == "IMAGE" and terms:
            self._put(place, terms)
        elif terms and terms[0] in self._named:  # WPS Office's picture in a cell
            self._put(place, self._named[str(terms[0])])
        else:
            self.marks.unread += 1

    def _put(self, place: Place, picture: str | list[str | Place]) -> None:
        self.marks.pictures.setdefault(place, []).append(picture)
        self.marks.texts[place] = ""

    def _drawing(self, path: str) -> None:
        targets, found = _targets(self._book, path), []
        for anchor in _xml(self._book, path):
            blips = anchor.iterfind(".//{*}pic//{*}blip")
            ids = dict.fromkeys(_attribute(blip, "embed") or _attribute(blip, "link") for blip in blips)
            start = anchor.find(".//{*}from")
            for target in map(targets.get, ids):
                if start is None or target is None:
                    self.marks.unread += 1
                else:
                    place = (self._lies_in(anchor, start, "row", "cy"), self._lies_in(anchor, start, "col", "cx"))
                    found.append((place, [_number(start, tag) for tag in ("col", "colOff", "row", "rowOff")], target))
        for place, _, target in sorted(found, key=lambda one: one[1]):
            self.marks.pictures.setdefault(place, []).append([target.path] if target.outside else target.path)

    def _lies_in(self, anchor: Element, start: Element, axis: str, extent: str) -> int:
        """The row or column of a picture's corner, or the next where the picture only juts out of that one."""
        at, offset = _number(start, axis), _number(start, f"{axis}Off")
        size = self._sizes[axis].get(at, self._sizes[axis][-1])
        end, stated = anchor.find(".//{*}to"), anchor.find(f".//{{*}}ext[@{extent}]")
        if end is None:
            beyond = offset + float(0 if stated is None else stated.attrib[extent]) - size
        else:
            further = _number(end, axis) - at
            beyond = size if further > 1 else further * _number(end, f"{axis}Off")
        return at + (offset > size / 2 and beyond > max(size - offset, 0))


def _terms(text: str, origin: Place, place: Place) -> Iterator[str | Place]:
    for term in re.finditer(_TERM, text):
        if term[2]:
            row, column = _place(term[0].strip())
            yield row + (place[0] - origin[0]) * (not term[3]), column + (place[1] - origin[1]) * (not term[1])
        else:
            yield term[0].strip()[1:-1].replace('""', '"')


def _padding_styles(styles: Element) -> dict[str, str]:
    formats = styles.iterfind("{*}numFmts/*")
    codes = {one.get("numFmtId"): one.get("formatCode", "").partition(";")[0] for one in formats}
    used = (codes.get(one.get("numFmtId"), "") for one in styles.iterfind("{*}cellXfs/*"))
    return {str(at): code for at, code in enumerate(used) if len(code) < 100 and _PADDING.fullmatch(code)}


def _rich_pictures(book: ZipFile, parts: dict[str, str]) -> Iterator[str | None]:
    """For each value of a cell's `vm`, the picture that was placed in the cell, if that is what it stands for."""
    targets = _targets(book, parts["richvaluerel"]) if "richvaluerel" in parts else {}
    files = [targets[_attribute(one, "id")].path for one in _xml(book, parts.get("richvaluerel"))]
    keys = [[key.get("n") for key in one] for one in _xml(book, parts.get("rdrichvaluestructure"))]
    values = [
        dict(zip(keys[int(one.attrib["s"])], (value.text for value in one.iterfind("{*}v")), strict=False))
        for one in _xml(book, parts.get("rdrichvalue"))
    ]
    metadata = _xml(book, parts.get("sheetmetadata"))
    blocks = metadata.findall("{*}futureMetadata[@name='XLRICHVALUE']//{*}rvb")
    for record in metadata.iterfind("{*}valueMetadata/*/{*}rc"):
        value = values[int(blocks[int(record.attrib["v"])].attrib["i"])] if values and blocks else {}
        file = value.get("_rvRel:LocalImageIdentifier")
        yield files[int(file)] if file and files else None


def _named_pictures(book: ZipFile, path: str | None) -> Iterator[tuple[str, str]]:
    targets = _targets(book, path) if path else {}
    for picture in _xml(book, path).iterfind(".//{*}pic"):
        for about, blip in zip(picture.iterfind(".//{*}cNvPr"), picture.iterfind(".//{*}blip"), strict=False):
            if target := targets.get(_attribute(blip, "embed")):
                yield about.get("name", ""), target.path


def _targets(book: ZipFile, part: str) -> dict[str, _Target]:
    """What a part of the file refers to, by the ids that it uses."""
    folder, name = posixpath.split(part)
    found = {}
    for one in _xml(book, posixpath.join(folder, "_rels", f"{name}.rels")):
        path, outside = one.get("Target", ""), one.get("TargetMode") == "External"
        if not outside:
            path = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/"))).lstrip("/").lower()
        elif ":" not in path:
            path = unquote(path)
        found[one.get("Id", "")] = _Target(one.get("Type", "").rpartition("/")[2], path, outside)
    return found


def _xml(book: ZipFile, path: str | None) -> Element:
    return ElementTree.fromstring(book.read(path)) if path in book.NameToInfo and path else Element("absent")


def _attribute(element: Element, name: str) -> str:
    """One of another namespace, which differs between the standard's editions."""
    return next((value for key, value in element.attrib.items() if key.endswith(f"}}{name}")), "")


def _number(element: Element, tag: str) -> int:
    return int(float(element.findtext(f"{{*}}{tag}") or 0))


def _place(reference: str) -> Place:
    if not (found := _CELL.match(reference)):
        raise ValueError(f"there is no cell {reference}")
    return int(found[4]) - 1, sum((ord(one) - 64) * 26**at for at, one in enumerate(reversed(found[2]))) - 1
