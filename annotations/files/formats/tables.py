"""A file of any format as numbered rows of named cells."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any

from annotations.core.errors import BadInput, naming
from annotations.files.base import cells, limits
from annotations.files.base.columns import Layout
from annotations.files.base.folders import Folder, zip_errors
from annotations.files.base.parts import Part
from annotations.files.base.problems import Problems
from annotations.files.formats import binary, isolated, spreadsheets, texts

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (*DELIMITED, *WORKBOOKS, ".json", ".jsonl", ".ndjson", ".parquet")
SAMPLE = 100

Row = dict[str, Any]
Rows = Iterator[tuple[int, Row | BadInput]]


@dataclass
class Table:
    """`read` gives each row's number with its cells, or with what is wrong with it. It can be called again.

    `implied` is the mapping that the file's format prescribes, for the fields that the user does not map.
    """

    name: str
    folder: Folder
    read: Callable[[], Rows]
    unit: str = "row"
    tool: str = ""
    sheets: list[str] = field(default_factory=list)
    remarks: Counter[str] = field(default_factory=Counter)
    parts: list[Part] = field(default_factory=list)
    implied: dict[str, list[str]] = field(default_factory=dict)
    columns: list[str] = field(init=False)

    def __post_init__(self) -> None:
        with closing(self.rows()) as rows:  # type: ignore[type-var]
            names = (name for _, row in islice(rows, SAMPLE) if isinstance(row, dict) for name in row)
            self.columns = list(dict.fromkeys(names))

    def rows(self) -> Rows:
        self.remarks.clear()
        with naming(self.name), zip_errors():
            for number, row in self.read():
                if number > limits.ROWS:
                    raise BadInput(f"a file is limited to {limits.ROWS:,} rows.")
                if isinstance(row, dict):
                    if len(row) > limits.COLUMNS:
                        raise BadInput(f"a file is limited to {limits.COLUMNS:,} columns.")
                elif not isinstance(row, BadInput):
                    row = BadInput('expected an object with named fields, such as {"id": "a1"}.')
                yield number, row

    def laid_out(self, lay_out: Callable[[], Layout], problems: Problems) -> Iterator[tuple[int, Row, Layout]]:
        """Each readable row with its layout, which is made again whenever a row of JSON brings a new key."""
        known, layout = set(self.columns), lay_out() if self.columns else None
        for number, row in self.rows():
            if isinstance(row, BadInput):
                problems.add(self.name, self.unit, number, row.message)
                continue
            if layout is None or not known.issuperset(row):
                self.columns += [name for name in row if name not in known]
                if len(self.columns) > limits.COLUMNS:
                    raise BadInput(f"{self.name}: a file is limited to {limits.COLUMNS:,} columns.")
                known, layout = set(self.columns), lay_out()
            yield number, row, layout

    @property
    def is_empty(self) -> bool:
        return not self.columns and next(self.rows(), None) is None


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def open_table(folder: Folder, name: str, known: Collection[str], encoding: str = "", sheet: str = "") -> Table:
    """`known` holds the plain names of headings that are expected, by which the header is told from a title."""
    opener = partial(folder.open, name)
    if suffix(name) in DELIMITED:
        return Table(name, folder, lambda: _under_header(texts.delimited(opener, encoding, known), known, True))
    if suffix(name) in WORKBOOKS:
        with naming(name):
            sheets = _sheets(opener, known, sheet)
        read = partial(_converted, binary.sheet_rows, opener, sheets[0])
        parts = [Part("sheet", one, one == sheets[0]) for one in sheets]
        return Table(name, folder, lambda: _under_header(read(), known, False), sheets=sheets, parts=parts)
    if suffix(name) == ".parquet":
        return Table(name, folder, lambda: enumerate(_converted(binary.parquet_rows, opener), 1))
    if suffix(name) == ".json":
        with naming(name):
            prefix = texts.json_rows_at(opener, encoding, {"id", "itemid", "output", "annotations"})
        return Table(name, folder, lambda: enumerate(texts.json_values(opener, encoding, prefix), 1))
    if suffix(name) in SUFFIXES:
        return Table(name, folder, partial(texts.json_lines, opener, encoding), unit="line")
    raise BadInput(f"{name}: the name must end in .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .zip.")


def _converted(reader: Callable[..., Iterator[Any]], opener: texts.Opener, *arguments: str) -> Iterator[Any]:
    with zip_errors(), opener() as file:
        yield from isolated.stream(reader, file, *arguments)


def _sheets(opener: texts.Opener, known: Collection[str], wanted: str) -> list[str]:
    """A workbook's sheets, with the one to read first: the one asked for, or that with the most known headings."""
    tops = dict(_converted(binary.sheet_tops, opener))
    if not tops:
        raise BadInput("the workbook is empty.")
    if wanted and cells.plain(wanted) not in map(cells.plain, tops):
        raise BadInput(f"there is no sheet {wanted!r}; it has {', '.join(tops)}.")
    return sorted(
        tops, key=lambda name: (cells.plain(name) != cells.plain(wanted), -texts.find_header(tops[name], known)[1])
    )


def _under_header(grid: Iterable[list[str]], known: Collection[str], is_text: bool) -> Rows:
    """Rows are numbered as a spreadsheet shows them."""
    filled = ((number, row) for number, row in enumerate(grid, 1) if any(cell.strip(" \t\xa0\x1a") for cell in row))
    top = list(islice(filled, texts.HEADER_WITHIN))
    if not top:
        return
    at, _ = texts.find_header([row for _, row in top], known)
    number, headings = top[at]
    names = [heading.strip().lstrip("\ufeff") for heading in headings]
    while not names[-1]:
        names.pop()
    if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise BadInput(f"row {number}: two columns are headed {twice[0][:100]!r}.")
    guarded = is_text and spreadsheets.is_export(names)
    for number, row in chain(top[at + 1 :], filled):
        if is_text and any(cell.strip() for cell in row[len(headings) :]):
            cause = f"it has {len(row)} cells under {len(names)} headings. Put quotes around a cell with a separator."
            yield number, BadInput(cause)
        elif row != headings:  # files that were joined end to end repeat their header
            values = chain(map(spreadsheets.unguard, row) if guarded else row, [None] * (len(names) - len(row)))
            yield number, {name: value for name, value in zip(names, values, strict=False) if name}
