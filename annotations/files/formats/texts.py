"""Rows from the text formats: CSV and its kin, JSON Lines and JSON."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import IO, Any

import ijson

from annotations.core.errors import BadInput
from annotations.core.specs import MAX_DEPTH
from annotations.files.base import advice, cells, limits
from annotations.files.base.folders import zip_errors

Opener = Callable[[], IO[bytes]]

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
FENCE = re.compile(r"\s*(?:`{3,20}|~{3,20})[\w/ -]{0,40}\s*")  # a line that opens or closes a Markdown code block

csv.field_size_limit(limits.ROW_CHARACTERS)


@contextmanager
def decoded(opener: Opener, encoding: str, newline: str = "") -> Iterator[IO[str]]:
    with zip_errors(), opener() as file:
        start = file.read(2)
        file.seek(0)
        name = encoding or ("utf-16" if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8")
        try:
            name = "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
            text = io.TextIOWrapper(file, name, newline=newline)
        except LookupError as error:
            raise BadInput(f"there is no encoding {encoding!r}. Try one such as cp1252, gb18030 or utf-16.") from error
        try:
            yield text
        except UnicodeError as error:
            raise _wrong_encoding(encoding) from error


def _wrong_encoding(encoding: str = "") -> BadInput:
    return BadInput(
        f"this is not {encoding or 'UTF-8'} text. Save it as UTF-8 (in Excel, “CSV UTF-8”), or state its encoding, "
        f"such as cp1252 or gb18030 ({advice.option('encoding')})."
    )


def lines(text: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(limits.ROW_CHARACTERS), "")):
        if len(line) == limits.ROW_CHARACTERS:
            raise _row_too_long()
        if number == 0 and "\x00" in line[:4]:
            raise _wrong_encoding()
        yield line


def _row_too_long() -> BadInput:
    return BadInput(f"one row is limited to {limits.ROW_CHARACTERS:,} characters.")


def find_header(top: Sequence[Sequence[str]], known: Collection[str]) -> tuple[int, int]:
    """Which of a sheet's first rows holds the headings, and how many of those are `known`.

    A title or a remark fills fewer cells than the table below it, and names fewer fields.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    named = [len({cells.plain(cell) for cell in row if len(cell) < 200}.intersection(known)) for row in top]
    if max(named, default=0) > 1:
        at = named.index(max(named))
    else:
        at = next((at for at, count in enumerate(filled) if count >= 0.7 * max(filled) and count), 0)
        at = next((above for above in range(at) if named[above] and len(top[above]) == len(top[at]) > 2), at)
        at = named.index(1) if 1 in named[:at] and max(filled[named.index(1) :]) == 1 else at
    return at, named[at] if top else 0


def delimited(opener: Opener, encoding: str, known: Collection[str] = ()) -> Iterator[list[str]]:
    """Each row's cells. The separator is the one that gives known headings or, failing that, rows of one width."""
    with decoded(opener, encoding) as text:
        sample, size = [], 0
        for line in islice(lines(text), 10 * HEADER_WITHIN):
            sample.append(line)
            if (size := size + len(line)) > limits.MIB:
                break
        separator, header = max(((mark, _fit(sample, mark, known)) for mark in SEPARATORS), key=lambda one: one[1][:3])
        spaced = len(header[3]) > 1 and all(cell.startswith(" ") for cell in header[3][1:])
        text.seek(0)
        number = 0
        try:
            for row in csv.reader(lines(text), delimiter=separator, strict=True, skipinitialspace=spaced):
                number += 1
                yield row
        except csv.Error as error:
            cause = 'a cell that starts with a quote must end with one, and have each quote inside it doubled ("")'
            raise _row_too_long() if "limit" in str(error) else BadInput(f"row {number + 1}: {cause}.") from error


def _fit(sample: list[str], separator: str, known: Collection[str]) -> tuple[int, float, int, list[str]]:
    top: list[list[str]] = []
    with suppress(csv.Error):
        top.extend(islice(filter(any, csv.reader(sample, delimiter=separator)), HEADER_WITHIN))
    if not top:
        return 0, 0, 0, []
    at, named = find_header(top, known)
    width = len(top[at])
    even = sum(len(row) == width for row in top[at:]) / len(top) if width > 1 else 0
    return named, even, width, top[at]


def json_lines(opener: Opener, encoding: str) -> Iterator[tuple[int, Any]]:
    """Each line's value, or its error."""
    with decoded(opener, encoding, "\n") as text:
        for number, line in enumerate(lines(text), 1):
            if line := line.strip("\ufeff \t\r\n\x1a"):
                try:
                    yield number, cells.parse(line)
                except ValueError as error:
                    if FENCE.fullmatch(line):
                        continue
                    cause = f"{error.msg} at character {error.pos + 1}" if hasattr(error, "pos") else error  # type: ignore[attr-defined]
                    yield number, BadInput(f"this is not valid JSON ({cause}).")


class _Metered:
    """Feeds the JSON parser, and stops it where one value is too long."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self.taken = 0
        self._fenced = bool(FENCE.fullmatch(text.readline(100)))
        if not self._fenced:
            text.seek(0)

    def read(self, size: int) -> bytes:
        # The parser reads an unfinished string again with each piece, so pieces grow with it.
        piece = self._text.read(size and max(size, min(self.taken, limits.MIB)))
        self.taken += len(piece)
        if self._fenced:  # no line of JSON starts with these marks, so they are those of the fence
            piece = re.sub(r"(?m)^[`~]{3,20}\r?$", " ", piece + self._text.readline(limits.ROW_CHARACTERS * bool(size)))
        if self.taken > limits.ROW_CHARACTERS:
            raise _row_too_long()
        return piece.encode()


def _shallow(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    depth, first = 0, ""
    for event in events:
        if event[0] in ("start_map", "start_array"):
            if not depth and event[0] != (first := first or event[0]):
                raise BadInput("it has both lists and objects at its top. Put all of its rows in one list.")
            if (depth := depth + 1) > MAX_DEPTH:
                raise BadInput(f"nesting is limited to {MAX_DEPTH} levels.")
        elif event[0] in ("end_map", "end_array"):
            depth -= 1
        yield event


@contextmanager
def json_events(opener: Opener, encoding: str) -> Iterator[tuple[_Metered, Iterator[tuple[str, Any]]]]:
    with decoded(opener, encoding) as text:
        feed = _Metered(text)
        try:
            yield feed, _shallow(ijson.basic_parse(feed, multiple_values=True))
        except (ijson.JSONError, ArithmeticError) as error:
            cause = " ".join(" ".join(str(error).splitlines()[:2]).split())
            raise BadInput(f"this is not valid JSON ({cause[:200]}).") from error


def json_values(opener: Opener, encoding: str, prefix: str) -> Iterator[Any]:
    """The values at an ijson prefix, such as `cases.item`, one at a time."""
    with json_events(opener, encoding) as (feed, events):
        for value in ijson.items(ijson.parse(events), prefix):
            feed.taken = 0
            yield value


def json_members(opener: Opener, encoding: str) -> Iterator[tuple[str, Any]]:
    """The keys and values of the file's object, one at a time."""
    with json_events(opener, encoding) as (feed, events):
        for member in ijson.kvitems(ijson.parse(events), ""):
            feed.taken = 0
            yield member


def json_rows_at(opener: Opener, encoding: str, known: Collection[str]) -> str:
    """The prefix of a JSON file's rows: in a list, in an object's first list of objects, or one after another."""
    with json_events(opener, encoding) as (_, events):
        for prefix, event, value in ijson.parse(events):
            if (prefix, event) == ("", "start_array"):
                return "item"
            if (prefix, event) == ("", "end_map") or (
                not prefix and event == "map_key" and cells.plain(value) in known
            ):
                break
            if event == "start_map" and prefix.count(".") == 1 and prefix.endswith(".item"):
                return prefix
    return ""
