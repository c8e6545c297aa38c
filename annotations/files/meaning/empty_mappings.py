"""A mapping that finds nothing in any row is a mistake, which would otherwise import empty fields in silence."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from annotations.core.errors import BadInput
from annotations.files.base import cells, columns
from annotations.files.formats.tables import Table
from annotations.files.meaning import looks


def check(table: Table, mapped: Mapping[str, str], rows: int | None = None) -> None:
    """`mapped` has the field of each column or path. A table with more than `rows` may have a value further on."""
    examples = [{name: one} for name, some in table.examples.items() for one in some]
    empty = [column for column in mapped if not any(_finds(row, column) for row in examples)]
    for count, (_, row) in enumerate(table.rows() if empty else (), 1):
        empty = [column for column in empty if not (isinstance(row, dict) and _finds(row, column))]
        if not empty or count == rows:
            return
    for column in empty:
        raise BadInput(
            f"{table.name}: {column[:100]!r} is mapped to {mapped[column]}, but finds nothing in any row."
            + _what_is_there(table, column)
        )


def _finds(row: Mapping[str, Any], column: str) -> bool:
    return not cells.is_blank(columns.cell(row, column))


def _what_is_there(table: Table, path: str) -> str:
    name = path.partition(".")[0]
    found = dict.fromkeys(one for example in table.examples.get(name, ()) for one, _ in looks.leaves(name, example))
    return f" There is {', '.join(repr(one[:100]) for one in islice(found, 12))}." if found else ""
