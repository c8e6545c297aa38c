"""A kill or a full disk leaves no half import."""

import errno
import sqlite3
from contextlib import closing, suppress

import pytest
from django.db import connection

from annotations.images import image_store
from annotations.models import Import, Item, Label, Opening
from calibrant.importing.writing import publish
from tests import factories
from tests.calibrant.importing import making
from tests.servers import wait_for

MANY = making.jsonl({"id": f"i{n}", "output": f"Text {n}"} for n in range(40_000))


def test_a_killed_import_shows_nothing_and_a_repeat_adds_each_item_once(site, write, tmp_path):
    site.json("import", "items", write("first.csv", "id,output\nfirst,x"), "--dataset", "photos", "--sealed-share", 0)

    def stored():
        with (
            closing(sqlite3.connect(tmp_path / "home/calibrant.sqlite3")) as database,
            suppress(sqlite3.OperationalError),
        ):
            return database.execute("SELECT COUNT(*) FROM annotations_item").fetchone()[0] - 1

    with site.start("import", "items", write("many.jsonl", MANY), "--dataset", "photos"):
        wait_for(stored)
    shown = len(site.json("export", "items", "--dataset", "photos")) - 1
    assert shown in (0, 40_000)
    assert site.json("import", "items", tmp_path / "many.jsonl", "--dataset", "photos")["added"] == 40_000 - shown
    assert stored() == 40_000


class Killed(BaseException):
    pass


def _die(*_):
    raise Killed


def test_an_import_that_dies_after_it_was_published_is_finished_later(bring, monkeypatch):
    factories.dataset()
    sheet = "id,output,annotator,correct\n" + "".join(f"i{n},Text {n},ana,yes\n" for n in range(20))
    with monkeypatch.context() as patch:
        patch.setattr(publish, "ANSWERS_PER_PART", 2)
        patch.setattr(publish, "_finish", _die)
        with pytest.raises(Killed):
            bring("all", "a.csv", sheet)
    assert Label.objects.count() < 20
    publish.recover()
    assert (Label.objects.count(), Opening.objects.count(), Import.objects.filter(finished_at=None).count()) == (
        20,
        20,
        0,
    )


def test_a_full_disk_is_named_and_adds_nothing(bring, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(image_store, "save", full)
    said = bring("items", "a.jsonl", making.jsonl([{"output": "x", "images": making.data_url()}]), code=1)
    assert "disk is full" in said
    assert not Item.including_hidden.exists()


@pytest.mark.exhaustive
@pytest.mark.sqlite  # only SQLite's size can be capped from a test
def test_a_full_database_is_named_and_the_import_works_once_there_is_room(bring, transactional_db):
    factories.dataset()
    cursor = connection.cursor()
    cursor.execute(f"PRAGMA max_page_count = {cursor.execute('PRAGMA page_count').fetchone()[0] + 300}")
    try:
        assert "disk is full" in bring("items", "many.jsonl", MANY, code=1)
    finally:
        cursor.execute("PRAGMA max_page_count = 1000000000")
    assert not Item.objects.exists()
    assert bring("items", "many.jsonl", MANY)["added"] == 40_000
