"""The rows that a sheet adds up at its foot, which are about no item."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from annotations.files.base.cells import is_blank
from annotations.files.base.columns import Layout
from annotations.files.base.parts import Part
from annotations.files.formats.tables import Row, Table

MOST = 10

_WORD = re.compile(
    r"\W*((grand|sub|overall)\W?)?(totals?|sum|mean|average|avg|median|count|overall|agreement|accuracy|"
    r"gesamt(ergebnis|summe)?|summe|mittelwert|durchschnitt|moyenne|somme|promedio|suma|soma|média|totale|totaal|"
    r"razem|toplam|итого|всего|среднее|合计|总计|合計|總計|総計|平均值?|합계|총계|평균)"
    r"(\W+(yes|no|count|score|général|general|geral))?\W*",
    re.IGNORECASE,
)

LaidOut = tuple[int, Row, Layout]


def is_heading(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) < 40 and bool(_WORD.fullmatch(cell))


def names_one(row: Row, key: Any) -> bool:
    """Whether the row says that it is a total: in place of its id, or elsewhere if it has none."""
    return any(map(is_heading, row.values())) if is_blank(key) else is_heading(key)


def above(table: Table, rows: Iterator[LaidOut], is_total: Callable[[Row, Layout], bool]) -> Iterator[LaidOut]:
    """The rows but for totals that end the table, which join its parts. Anywhere else such a row is like any other."""
    held: list[LaidOut] = []
    read_one = False
    for one in rows:
        if read_one and len(held) < MOST and is_total(one[1], one[2]):
            held.append(one)
            continue
        if held:
            yield from held
            held = []
        read_one = True
        yield one
    for number, _, _ in held:
        part = Part("rows", str(number), False, "totals at the foot")
        if part not in table.parts:
            table.parts.append(part)
