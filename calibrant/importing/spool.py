"""Holds checked rows and their images on disk until they are written, so that memory stays flat."""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from typing import Any

from annotations import images

ITEM_COLUMNS = (
    "key",
    "picture",
    "content_hash",
    "position",
    "images",
    "instruction",
    "output",
    "context",
    "reference",
    "source_text",
    "source_text_origin",
    "environment_state",
    "metadata",
)

_SCHEMA = f"""
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE items (row, new, {", ".join(ITEM_COLUMNS)}, UNIQUE (key));
CREATE TABLE supplements (item, field, text, origin);
CREATE TABLE answers (
    kind, row, item, who, criterion, trial, level, text, blind, error, UNIQUE (kind, item, who, criterion, trial)
);
CREATE TABLE images (name PRIMARY KEY, data);
CREATE TABLE homes (picture PRIMARY KEY, kind) WITHOUT ROWID;
CREATE TABLE contents (content_hash PRIMARY KEY) WITHOUT ROWID;
"""


class Spool:
    """A temporary SQLite database, which the system removes even if the process is killed."""

    def __init__(self) -> None:
        self.db = sqlite3.connect("", check_same_thread=False)
        self.db.executescript(_SCHEMA)
        self._fetchers = threading.Lock()

    def close(self) -> None:
        self.db.close()

    def keep_image(self, data: bytes) -> str:
        name = images.name_of(data)
        with self._fetchers:
            self.db.execute("INSERT OR IGNORE INTO images VALUES (?, ?)", (name, data))
        return name

    def insert(self, table: str, rows: list[Any]) -> None:
        if rows:
            self.db.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def among(self, query: str, values: Collection[str], *before: str) -> list[Any]:
        """The rows of a query that ends in `IN`."""
        return self.db.execute(f"{query} ({', '.join('?' * len(values))})", (*before, *values)).fetchall()

    def count(self, query: str) -> int:
        return self.db.execute(query).fetchone()[0] or 0

    def batches(self, query: str, size: int, *values: str) -> Iterator[list[Any]]:
        cursor = self.db.execute(query, values)
        while rows := cursor.fetchmany(size):
            yield rows
