"""One person has one name, in any letter case and on either database."""

import json
import zipfile

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client
from django.utils import timezone

from annotations.core.errors import BadInput
from annotations.models import Gold, User
from annotations.people import accounts
from calibrant.backups import layout
from tests import factories

FIRST_SCHEMA = [(app, "0001_initial") for app in layout.APPS]
NAMESAKES = ["émile", "Émile"]


def import_label(cli, tmp_path, name):
    file = tmp_path / "labels.csv"
    file.write_text(f"item_id,annotator,criterion,value\ni0,{name},correct,yes\n", encoding="utf-8")
    assert cli("import", "labels", file, "--dataset", "photos").code == 0


def test_two_files_that_spell_a_name_differently_give_one_vote(cli, tmp_path):
    factories.dataset(1)
    for name in NAMESAKES:
        import_label(cli, tmp_path, name)
    assert (User.objects.count(), Gold.objects.get().state) == (1, "provisional")


@pytest.mark.parametrize(("name", "other"), [("Åsa", "åsa"), ("Οδός", "ΟΔΌΣ"), ("Zoë", "ZOE\u0308"), ("Işık", "IŞIK")])
def test_an_account_is_the_same_in_any_spelling(team, api, name, other):
    person = factories.user(name, "lead")
    with pytest.raises(BadInput, match="taken"):
        factories.user(other)
    assert Client().post("/sign-in", {"username": other, "password": factories.PASSWORD}).status_code == 302
    accounts.change(person, team.ana, role="engineer")
    assert len(api(team.lee).get("audit", {"person": other}).json()["events"]) == 1


def check_namesakes_stay_apart(cli, tmp_path):
    found = [accounts.named(name).username for name in (*NAMESAKES, "ÉMILE", "éMILE")]
    assert found == ["émile", "Émile", "Émile", "émile"]
    factories.dataset(1)
    for name in NAMESAKES:
        import_label(cli, tmp_path, name)
    assert (User.objects.count(), Gold.objects.get().votes) == (2, 2)


@pytest.mark.exhaustive
@pytest.mark.sqlite  # only SQLite let them in
def test_stored_namesakes_stay_two_people(transactional_db, cli, tmp_path):
    try:
        executor = MigrationExecutor(connection)
        executor.migrate(FIRST_SCHEMA[:1])
        earlier = executor.loader.project_state(FIRST_SCHEMA[0]).apps.get_model("annotations", "User")
        earlier.objects.bulk_create(earlier(username=name, imported=True, is_active=False) for name in NAMESAKES)
    finally:
        call_command("migrate", verbosity=0)
    check_namesakes_stay_apart(cli, tmp_path)


@pytest.mark.exhaustive
def test_a_backup_with_namesakes_restores_both(transactional_db, cli, tmp_path):
    models = layout.models_of(MigrationExecutor(connection).loader.project_state(FIRST_SCHEMA).apps)
    now, path = timezone.now().isoformat(), tmp_path / "backup.zip"
    person = {"password": "!", "role": "annotator", "is_active": False, "may_adjudicate": False, "imported": True}
    users = [person | {"id": pk, "username": name, "created_at": now} for pk, name in enumerate(NAMESAKES, 1)]
    tables = {model._meta.db_table: [] for model in models} | {"annotations_user": users}
    entries = {table: {"columns": list(rows[0]) if rows else [], "rows": len(rows)} for table, rows in tables.items()}
    manifest = {"format": 1, "created_at": now, "migrations": FIRST_SCHEMA, "tables": entries, "missing_images": []}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(layout.MANIFEST, json.dumps(manifest))
        for table, rows in tables.items():
            archive.writestr(layout.table_member(table), "".join(f"{json.dumps([*row.values()])}\n" for row in rows))
    restored = cli("restore", path)
    assert restored.code == 0, restored.err
    check_namesakes_stay_apart(cli, tmp_path)
