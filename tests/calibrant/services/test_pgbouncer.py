"""The real program behind a real PgBouncer in transaction mode, with other clients on the pool."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest

from tests import servers
from tests.calibrant.importing import making
from tests.judging.runs import crashing, sites
from tests.servers import wait_for

pytestmark = pytest.mark.process

POOL = 8
LOCKS = """SELECT pid FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE locktype = 'advisory' AND datname = current_database()"""


@contextmanager
def other_clients(url):
    """Open every connection of the pool, then keep two of them busy."""
    stop = threading.Event()

    def keep_asking():
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as client:
            while not stop.is_set():
                client.execute("SELECT pg_sleep(0.02)")

    with ExitStack() as stack:
        for _ in range(POOL):
            stack.enter_context(psycopg.connect(url)).execute("SELECT 1")
    with ThreadPoolExecutor(2) as threads:
        clients = [threads.submit(keep_asking) for _ in range(2)]
        try:
            yield
        finally:
            stop.set()
    assert [client.exception() for client in clients] == [None, None]


@pytest.fixture
def pooled(postgres_port, tmp_path_factory):
    """Gives a site on a new database behind the pooler. Its `direct` is a connection that goes past the pooler."""
    with servers.pgbouncer(postgres_port, POOL) as port, ExitStack() as stack:

        def make(migrated=True):
            direct = servers.new_database(postgres_port, migrated)
            url = direct.replace(f":{postgres_port}/", f":{port}/")
            site = servers.Site(tmp_path_factory.mktemp("home"), DATABASE_URL=url)
            site.direct = stack.enter_context(psycopg.connect(direct, autocommit=True))
            site.direct.execute(f"ALTER DATABASE {site.direct.info.dbname} SET timezone = 'Asia/Tokyo'")
            stack.enter_context(other_clients(url))
            return site

        yield make


def one(site, query):
    return site.direct.execute(query).fetchone()


def test_commands_that_start_together_migrate_then_a_run_is_backed_up_and_restored(provider, pooled, tmp_path):
    provider.reply = lambda request: request.verdict(correct=crashing.truth(request.output.split()[1]))
    site = pooled(migrated=False)
    add = ("user", "add", "--role", "annotator")
    with site.start(*add, "ana") as first, site.start(*add, "ben") as second:
        assert (first.wait(120), second.wait(120)) == (0, 0)
    sites.prepare(site, tmp_path, 30)
    site.json("run", "sonnet", "--dataset", "photos", "--concurrency", 2 * POOL)
    assert provider.count == 30
    site.json("backup", tmp_path / "backup.zip")

    restored = pooled()
    restored.json("restore", tmp_path / "backup.zip")
    assert sorted(crashing.verdicts(restored)) == sorted((str(n), crashing.truth(n)) for n in range(30))
    began = "SELECT created_at FROM annotations_dataset"
    assert one(restored, began) == one(site, began)
    assert (one(site, LOCKS), one(restored, LOCKS)) == (None, None)


def test_an_import_is_left_alone_while_it_lives_and_discarded_once_it_is_killed(pooled, tmp_path):
    site, file = pooled(), tmp_path / "many.jsonl"
    file.write_bytes(making.jsonl({"id": f"i{n}", "output": f"Text {n}"} for n in range(3_000)))
    command, stored = ("import", "items", file, "--dataset", "photos"), "SELECT COUNT(*) FROM annotations_item"
    with psycopg.connect(site.direct.info.dsn) as blocker:
        blocker.execute("LOCK TABLE annotations_importpart")  # it is written to after the items
        with site.start(*command):
            wait_for(lambda: one(site, stored) == (3_000,))
            site.json("user", "add", "ana", "--role", "annotator")  # every command first looks for dead imports
            assert one(site, stored) == (3_000,)
    wait_for(lambda: not one(site, LOCKS))
    site.json("user", "add", "ben", "--role", "annotator")
    assert one(site, stored) == (0,)
    assert site.json(*command)["added"] == 3_000


def test_more_uploads_than_the_pool_has_connections_are_all_imported(pooled):
    site = pooled()
    token = site.json("user", "add", "eve", "--role", "engineer")["token"]
    with site.serve() as server, psycopg.connect(site.direct.info.dsn) as blocker:
        eve = sites.Api(server.url, token)
        eve("datasets", {"name": "photos", "rubric": "image-task"})
        blocker.execute("LOCK TABLE annotations_importpart")  # so that they pile up
        for n in range(POOL):
            file = {"file": ("a.csv", f"id,output\n{n},Text {n}")}
            assert eve.session.post(f"{eve.url}/datasets/photos/uploads", {"options": "{}"}, files=file).ok
        blocker.rollback()
        wait_for(lambda: one(site, "SELECT COUNT(*) FROM annotations_upload WHERE state = 'done'") == (POOL,))
    assert one(site, "SELECT COUNT(*) FROM annotations_item") == (POOL,)


def test_rows_that_are_read_in_chunks_outside_a_transaction_all_come(pooled):
    script = """from django.contrib.auth.models import Permission as P
print(len(list(P.objects.iterator(2))) == P.objects.count() > 10)"""
    done = pooled().run("shell", "--no-imports", "-c", script)
    assert done.stdout == "True\n", done.stderr
