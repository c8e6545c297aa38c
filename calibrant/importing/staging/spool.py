"""Holds checked rows and their images on disk until they are written, so that memory stays flat."""

import marshal
import sqlite3
import threading
from collections.abc import Collection, Iterator
from typing import Any

from annotations.images import image_store
from calibrant.importing.staging import inserting

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -8000;
CREATE TABLE items (place INTEGER PRIMARY KEY, key UNIQUE, new, picture, content_hash, reference, source_text, row);
CREATE TABLE bundles (rows);
CREATE TABLE supplements (item, field, text, origin);
CREATE TABLE late_images (item PRIMARY KEY, images, picture, kind, row);
CREATE TABLE answers (
    kind, row, item, who, criterion, trial, level, text, blind, error, raw_score, shown_first,
    UNIQUE (kind, item, who, criterion, trial, shown_first)
);
CREATE TABLE images (name PRIMARY KEY, data);
CREATE TABLE homes (picture PRIMARY KEY, kind) WITHOUT ROWID;
CREATE TABLE returned (picture PRIMARY KEY, kind) WITHOUT ROWID;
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
        name = image_store.name_of(data)
        with self._fetchers:
            self.db.execute("INSERT OR IGNORE INTO images VALUES (?, ?)", (name, data))
        return name

    def insert(self, table: str, rows: list[Any]) -> int:
        """Gives how many were new."""
        before = self.db.total_changes
        if rows:
            inserting.insert(self.db.executemany, f"INSERT OR IGNORE INTO {table}", ", ".join("?" * len(rows[0])), rows)
        return self.db.total_changes - before

    def bundle(self, rows: list[tuple[Any, ...]]) -> None:
        """Keep rows that no query looks into. As one value they pass through SQLite several times faster."""
        if rows:
            self.db.execute("INSERT INTO bundles VALUES (?)", [marshal.dumps(rows)])

    def bundles(self, most: int, most_bytes: int) -> Iterator[Iterator[list[tuple[Any, ...]]]]:
        """The bundles in order, as many at a time as both limits allow, and at least one."""
        largest = self.count("SELECT MAX(LENGTH(rows)) FROM bundles")
        for some in self.batches("SELECT rows FROM bundles", max(1, min(most, most_bytes // (largest + 1)))):
            yield (marshal.loads(rows) for (rows,) in some)

    def among(self, query: str, values: Collection[str], *before: str) -> list[Any]:
        """The rows of a query that ends in `IN`."""
        return self.db.execute(f"{query} ({', '.join('?' * len(values))})", (*before, *values)).fetchall()

    def count(self, query: str) -> int:
        return self.db.execute(query).fetchone()[0] or 0

    def batches(self, query: str, size: int, *values: str) -> Iterator[list[Any]]:
        cursor = self.db.execute(query, values)
        while rows := cursor.fetchmany(size):
            yield rows
