"""The rows under the header of a CSV file or a workbook's sheet."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from annotations.core.errors import BadInput
from annotations.files.base import cells, columns, limits
from annotations.files.base.folders import Folder
from annotations.files.base.parts import Part
from annotations.files.base.reading import Reading, Rows, Wanted, holds_files
from annotations.files.formats import spreadsheets, texts
from annotations.files.formats.sheets import headings, workbooks
from annotations.files.formats.sheets.marks import PICTURE, Cell, Covered, Marked, Outline, letters

Numbered = Iterator[tuple[int, list[str]]]

_WHOLE_SOURCE = re.compile(r"\s*(https?://|data:)[^…]*(?<!\.\.\.)", re.IGNORECASE)


def of_text(opener: texts.Opener, wanted: Wanted) -> Reading:
    reading = Reading()

    def read() -> Rows:
        filled = _filled(texts.delimited(opener, wanted.encoding, wanted.known))
        yield from _Body(filled if wanted.released else _unfenced(filled, wanted, reading), wanted, reading).as_text()

    reading.read = read
    return reading


def of_workbook(converted: Callable[..., Iterator[Any]], folder: Folder, wanted: Wanted) -> Reading:
    """`converted` runs one of the readers in `workbooks` on the file."""
    found = dict(converted(workbooks.tops))
    tops = {name: top for name, top in found.items() if top}
    if not tops:
        raise BadInput("the workbook is empty.")
    asked = cells.plain(wanted.sheet)
    if wanted.sheet and asked not in map(cells.plain, tops):
        raise BadInput(f"there is no sheet {wanted.sheet!r}; it has {', '.join(tops)}.")
    sheets = sorted(tops, key=lambda one: (cells.plain(one) != asked, -texts.find_header(tops[one], wanted.known)[1]))
    reading = Reading(sheets=sheets, parts=[Part("sheet", one, one == sheets[0]) for one in sheets])
    reading.parts += [Part("sheet", one, False, "it is hidden") for one in found if one not in tops]

    def read() -> Rows:
        grid = converted(workbooks.values if wanted.released else workbooks.as_shown, sheets[0])
        outline = Outline({}, 0) if wanted.released else next(grid)
        yield from _Sheet(_Body(_filled(grid), wanted, reading), outline, folder, wanted, reading).rows()

    reading.read = read
    return reading


def _filled(grid: Iterable[list[str]]) -> Numbered:
    """Rows are numbered as a spreadsheet shows them."""
    return ((number, row) for number, row in enumerate(grid, 1) if any(cell.strip(" \t\xa0\x1a") for cell in row))


def _is_fence(row: list[str]) -> bool:
    return bool(texts.FENCE.fullmatch(row[0])) and not any(row[1:])


def _unfenced(filled: Numbered, wanted: Wanted, reading: Reading) -> Numbered:
    """Only what is inside a Markdown code fence, where the table is in one, as a chat model's is."""
    top = list(islice(filled, texts.HEADER_WITHIN))
    rows = [row for _, row in top]
    start = next((at for at, row in enumerate(rows) if _is_fence(row)), None)
    if start is None or (start and texts.find_header(rows, wanted.known)[0] < start):
        return chain(top, filled)

    def inside(rest: Numbered) -> Numbered:
        for number, row in rest:
            if _is_fence(row):
                break
            yield number, row
        for number, row in rest:
            if _is_fence(row):
                raise BadInput(f"row {number}: a second code block starts here. Save each table as a file of its own.")
            reading.note(Part("rows", "after the code block", False))

    return inside(chain(top[start + 1 :], filled))


class _Body:
    """The names of a grid's columns, and the rows under them."""

    def __init__(self, filled: Numbered, wanted: Wanted, reading: Reading) -> None:
        self._reading = reading
        top = list(islice(filled, texts.HEADER_WITHIN))
        grid = [row for _, row in top]
        find = headings.single if wanted.released else headings.find
        self.names, first, last = find(grid, wanted.known) if top else ([], 0, -1)
        self.ends_at = top[last][0] if top else 0
        self.header = grid[first : last + 1]
        self.rows = chain(top[last + 1 :], filled)
        while self.names and not self.names[-1]:
            self.names.pop()
        if twice := headings.twice(self.names):
            raise BadInput(f"row {self.ends_at}: two columns are headed {twice[0][:100]!r}.")
        if last > first:
            reading.note(Part("rows", f"{top[first][0]} to {self.ends_at}", True, "they are the headings"))
        width = max(map(len, self.header), default=0)
        self._unheaded = {at for at in range(width) if at >= len(self.names) or not self.names[at]}

    def as_text(self) -> Rows:
        names, header, width = self.names, self.header, max(map(len, self.header), default=0)
        guarded = spreadsheets.is_export(names)
        for number, row in self.rows:
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                cause = f"it has {len(row)} cells under {len(names)} headings."
                yield number, BadInput(f"{cause} Put quotes around a cell with a separator.")
            elif row not in header:  # files that were joined end to end repeat their header
                yield number, self.named(list(map(spreadsheets.unguard, row)) if guarded else row)

    def named(self, row: list[str]) -> dict[str, Any]:
        for at in self._unheaded and sorted(at for at in self._unheaded if at < len(row) and row[at].strip()):
            self._unheaded.remove(at)
            self._reading.note(Part("column", letters(at), False, "it has no heading"))
        values = chain(row, [None] * (len(self.names) - len(row)))
        return {name: value for name, value in zip(self.names, values, strict=False) if name}


class _Sheet:
    """Gives each row what the sheet shows in it: merged cells, the files that it links to, and its pictures."""

    def __init__(self, body: _Body, outline: Outline, folder: Folder, wanted: Wanted, reading: Reading) -> None:
        self._body, self._folder, self._wanted, self._reading = body, folder, wanted, reading
        below = {place: one for place, one in outline.pictures.items() if place[0] >= body.ends_at}
        over_text = {column for (_, column), (_, has_text) in below.items() if has_text}
        self._pictured = {at: self._column(at, at in over_text) for at in sorted({column for _, column in below})}
        if placed := sum(count for count, _ in below.values()):
            reading.note(Part("pictures", f"in the sheet {reading.sheets[0]}", True, f"{placed:,}, each with its row"))
        if left := outline.unread + sum(count for count, _ in outline.pictures.values()) - placed:
            how = "a picture is read where it lies in a filled row under the headings, in an .xlsx or .ods file"
            reading.note(Part("pictures", f"in the sheet {reading.sheets[0]}", False, f"{left:,}; {how}", True))
        unclaimed = (name for at, name in self._pictured.items() if not self._is_text_field(self._heading(at)))
        if images := [name for name in unclaimed if not holds_files(name)]:
            reading.implied["images"] = list(dict.fromkeys([*filter(columns.holds_images, body.names), *images]))

    def _heading(self, at: int) -> str:
        return self._body.names[at] if at < len(self._body.names) else ""

    @staticmethod
    def _is_text_field(heading: str) -> bool:
        """Pictures there may be part of the answer, so they are not taken for the item's images unasked."""
        return cells.plain(heading) in columns.HEADINGS - {"id", "itemid"} and not holds_files(heading)

    def _column(self, at: int, over_text: bool) -> str:
        """Pictures take their column's place unless it has text to keep."""
        heading = self._heading(at)
        shared = (over_text or self._is_text_field(heading)) and not holds_files(heading)
        return f"pictures in column {letters(at)}" if shared or not heading else heading

    def rows(self) -> Rows:
        empty = dict.fromkeys(self._pictured.values(), "")
        for number, row in self._body.rows:
            if row in self._body.header:
                continue
            if not isinstance(row, Marked):
                yield number, empty | self._body.named(row) if empty else self._body.named(row)
            elif self._is_band(row):
                self._reading.note(Part("rows", "merged across the whole table", False, "they are titles"))
            else:
                yield number, empty | self._marked(row)

    def _is_band(self, row: Marked) -> bool:
        first, *others = [at for at, name in enumerate(self._body.names) if name] or [0]
        covered = [row[at] for at in others if at < len(row)]
        return bool(covered) and all(isinstance(one, Covered) and one.column <= first for one in covered)

    def _marked(self, row: Marked) -> dict[str, Any]:
        shown, pictures = [], {}
        for at, given in enumerate(row[: limits.COLUMNS]):
            heading, cell = self._heading(at), given
            if isinstance(given, Covered) and (heading or given.column == at):
                cell = given.whole
                self._reading.note(Part("rows", "with merged cells", True, "each holds for every cell that it covers"))
            text = "" if cell == PICTURE else str(cell)
            if isinstance(cell, Cell) and cell.pictures and at in self._pictured:
                if self._pictured[at] != heading or not self._names_file(text):
                    pictures[self._pictured[at]] = list(cell.pictures)
            elif isinstance(cell, Cell) and cell.link and self._wanted.means_link(heading, cell.link):
                text = text if self._names_file(text) else cell.link
            shown.append(text)
        return self._body.named(shown) | pictures

    def _names_file(self, text: str) -> bool:
        """Text that leads to a file wins, because editing a cell leaves its old link in place."""
        return any(
            _WHOLE_SOURCE.fullmatch(one) or self._folder.find(one)
            for one in cells.several(text)
            if isinstance(one, str)
        )
