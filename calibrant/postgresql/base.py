"""Django's PostgreSQL backend, made to work behind a pooler in transaction mode with no setting."""

from typing import Any

from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus


class DatabaseWrapper(base.DatabaseWrapper):
    def chunked_cursor(self) -> Any:
        """A cursor on the server, unless its next rows might be asked of another session. Then they come at once."""
        return super().chunked_cursor() if self._keeps_its_session() else self.cursor()

    def _keeps_its_session(self) -> bool:
        with self.cursor() as cursor:
            known = self.connection.info
            if self.in_atomic_block or known.transaction_status != TransactionStatus.IDLE:
                return True
            # A pooler greets each client with a process id of its own making.
            cursor.execute("SELECT pg_backend_pid()")
            return cursor.fetchone()[0] == known.backend_pid
