"""Locks that die with their process, so that whoever takes one knows that no earlier holder is still at work."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

GAP_SECONDS = 0.03


@contextmanager
def attempt(name: str) -> Iterator[bool]:
    """Gives whether the lock was free, and holds it if so."""
    if connection.vendor == "postgresql":
        free = _ask("pg_try_advisory_lock", name)
        try:
            yield free
        finally:
            if free:
                _ask("pg_advisory_unlock", name)
        return
    lock = FileLock(settings.HOME / "locks" / hashlib.sha256(name.encode()).hexdigest()[:32], blocking=False)
    with suppress(Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _ask(function: str, name: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtextextended(%s, 1))", [name])
        return cursor.fetchone()[0]


@contextmanager
def held(name: str) -> Iterator[None]:
    """Wait for the lock."""
    while True:
        with attempt(name) as free:
            if free:
                yield
                return
        time.sleep(0.2)


def of_imports(dataset_name: str) -> str:
    return f"import:{dataset_name}"


def give_way(passed: float = 0) -> None:
    """SQLite has no queue between processes: a labeller's request polls for the write lock, and needs a gap.

    `passed` is the seconds since the last transaction ended, which count towards it.
    """
    if connection.vendor == "sqlite":
        time.sleep(max(0, GAP_SECONDS - passed))
