"""Inserts rows by the thousand, into the spool or the database."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

ROWS_PER_STATEMENT = 450


def insert(executemany: Callable[[str, list[Any]], object], head: str, marks: str, rows: Sequence[Any]) -> None:
    """`marks` are one row's placeholders.

    A statement for each row is slower, and waits for Python's interpreter lock each time. The rows left over do go
    singly, since SQLite would keep a compiled statement for every other length.
    """
    size = ROWS_PER_STATEMENT
    whole = len(rows) - len(rows) % size
    if whole:
        groups = [list(chain.from_iterable(rows[at : at + size])) for at in range(0, whole, size)]
        executemany(f"{head} VALUES {', '.join([f'({marks})'] * size)}", groups)
    if whole < len(rows):
        executemany(f"{head} VALUES ({marks})", list(rows[whole:]))
