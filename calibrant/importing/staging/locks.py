"""How an import shares the database with other imports, and with labellers."""

import time

from django.db import connection

GAP_SECONDS = 0.03


def of_imports(dataset_name: str) -> str:
    return f"import:{dataset_name}"


def give_way(passed: float = 0) -> None:
    """SQLite has no queue between processes: a labeller's request polls for the write lock, and needs a gap.

    `passed` is the seconds since the last transaction ended, which count towards it.
    """
    if connection.vendor == "sqlite":
        time.sleep(max(0, GAP_SECONDS - passed))
