"""Locks that last as long as a piece of work, on either database."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from annotations.core.errors import CalibrantError
from annotations.models import User
from calibrant import process_locks
from tests.servers import wait_for

HOLDER = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND pid != pg_backend_pid()"


def is_free(name):
    def ask():
        with process_locks.attempt(name) as free:
            return free

    with ThreadPoolExecutor(1) as other:
        return other.submit(ask).result()


def test_an_inner_lock_is_given_up_before_the_outer(db):
    with process_locks.held("outer"):
        with process_locks.held("inner"):
            assert (is_free("outer"), is_free("inner")) == (False, False)
        assert (is_free("outer"), is_free("inner")) == (False, True)
    assert is_free("outer")


def test_a_long_wait_is_remarked_on(db, monkeypatch):
    monkeypatch.setattr(process_locks, "SECONDS_BETWEEN_TRIES", 0)
    remarks = []

    def wait():
        with process_locks.held("schema", waiting=lambda: remarks.append("waiting")):
            remarks.append("held")

    with ThreadPoolExecutor(1) as other, process_locks.held("schema"):
        other.submit(wait)
        wait_for(lambda: remarks)
    assert remarks == ["waiting", "held"]


@pytest.mark.postgresql
def test_work_stops_once_its_lock_is_lost(db):
    with process_locks.held("import"), pytest.raises(CalibrantError, match="held this work's lock"):
        connection.cursor().execute(f"SELECT pg_terminate_backend(pid, 60000) FROM ({HOLDER}) AS holder")
        User.objects.count()
    assert is_free("import")


@pytest.mark.postgresql
def test_a_lock_outlasts_the_limit_on_idle_transactions_and_holds_up_no_vacuum(db, monkeypatch):
    connection.ensure_connection()
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "options", "-c idle_in_transaction_session_timeout=200")
    with process_locks.held("import"), connection.cursor() as cursor:
        time.sleep(0.4)
        cursor.execute(f"SELECT backend_xmin, backend_xid FROM pg_stat_activity WHERE pid IN ({HOLDER})")
        assert cursor.fetchall() == [(None, None)]


@pytest.mark.postgresql
def test_a_direct_connection_keeps_unread_rows_on_the_server(transactional_db, team):
    rows = User.objects.iterator(1)
    next(rows)
    assert connection.cursor().execute("SELECT COUNT(*) FROM pg_cursors").fetchone() == (1,)
    assert len(list(rows)) == 4
