"""On PostgreSQL each scope has a lock of its own, so two services must take theirs in one order."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from annotations.models import Gold, Label
from annotations.people import accounts, linking
from calibrant.importing.checking.label_rows import Labels
from tests import factories
from tests.servers import wait_for

pytestmark = pytest.mark.postgresql  # SQLite has one writer at a time


def someone_waits():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
        return cursor.fetchone()


@pytest.mark.parametrize("name_is_known_there", [True, False])
def test_linking_a_name_waits_for_an_import_of_its_labels(
    transactional_db, team, cli, tmp_path, monkeypatch, name_is_known_there
):
    photos, other = factories.dataset(2), factories.dataset(1, name="other")
    factories.add_labels(other, "rater", {other.items.get(): "yes"})
    if name_is_known_there:
        factories.add_labels(photos, "rater", {photos.items.get(key="i0"): "yes"})
    factories.add_labels(photos, "ana", {photos.items.get(key="i1"): "no"})
    file = tmp_path / "labels.csv"
    file.write_text("item_id,annotator,criterion,value\ni1,rater,correct,yes\n")
    write, links = Labels.write, []

    def link():
        try:
            return linking.link(team.lee, accounts.named("rater"), team.ana)
        finally:
            connection.close()

    def link_meanwhile():
        links.append(pool.submit(link))
        wait_for(someone_waits)

    def write_beside_a_link(*arguments):
        """The link starts when the import holds the dataset, or both the dataset and the people."""
        if name_is_known_there:
            link_meanwhile()
        write(*arguments)
        if not name_is_known_there:
            link_meanwhile()

    monkeypatch.setattr(Labels, "write", staticmethod(write_beside_a_link))
    with ThreadPoolExecutor(1) as pool:
        assert cli("import", "labels", file, "--dataset", "photos").code == 0
        assert links[0].result() == 1
    assert set(Label.objects.values_list("person", flat=True)) == {team.ana.pk}
    assert Gold.objects.get(item__key="i1").votes == 1
