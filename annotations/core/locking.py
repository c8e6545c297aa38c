"""Transactions. Every write goes through `writing`."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import connection, transaction


class _Turnstile:
    """A lock that serves threads in the order of their arrival, so that a long import cannot starve a labeller."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._line: deque[threading.Event] = deque()

    def __enter__(self) -> None:
        turn = threading.Event()
        with self._guard:
            self._line.append(turn)
            if len(self._line) == 1:
                return
        try:
            turn.wait()
        except BaseException:  # such as Ctrl-C; a place that was never given up would stop everyone behind it
            self._leave(turn)
            raise

    def __exit__(self, *_: object) -> None:
        self._leave(self._line[0])

    def _leave(self, turn: threading.Event) -> None:
        with self._guard:
            self._line.remove(turn)
            if self._line:
                self._line[0].set()


_sqlite_writer = _Turnstile()


@contextmanager
def pragma(name: str, value: str | int, usual: str | None = None) -> Iterator[None]:
    """Change one of SQLite's settings for this connection, until the block ends. PostgreSQL is left as it is."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        if usual is None:
            (usual,) = cursor.execute(f"PRAGMA {name}").fetchone()
        cursor.execute(f"PRAGMA {name} = {value}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA {name} = {usual}")


@contextmanager
def writing(scope: str | None = None, *, durable: bool = True) -> Iterator[None]:
    """A transaction that excludes every other with the same `scope`, such as `dataset.lock_name`.

    SQLite has one writer at a time and its busy wait starves threads, so they queue here instead.
    Keep the block short, and never call a provider inside it.
    Unless it is `durable`, SQLite does not wait for the disk: a power cut can lose it, though a crash cannot.
    """
    sqlite = connection.vendor == "sqlite"
    with ExitStack() as turn:
        if queues := sqlite and not connection.in_atomic_block:
            turn.enter_context(_sqlite_writer)
            if not durable:
                turn.enter_context(pragma("synchronous", "NORMAL", usual="FULL"))
        with transaction.atomic():
            if queues:
                transaction.on_commit(turn.close)  # ahead of other hooks, which may wait for a broker or write again
            if scope:
                lock(scope)
            yield


def lock(scope: str) -> None:
    """Inside `writing`, exclude a further scope until the transaction ends. SQLite's one writer has them all."""
    if connection.vendor != "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [scope])


def share(scope: str) -> None:
    """Inside `writing`: exclude those that name this scope, but not others that only share it."""
    if connection.vendor != "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock_shared(hashtextextended(%s, 0))", [scope])


@contextmanager
def snapshot() -> Iterator[None]:
    """Read the database as it stood at one moment, without holding up anyone who writes."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
