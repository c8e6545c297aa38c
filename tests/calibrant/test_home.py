import pytest

from tests import servers

SCHEMA = """
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
look, cursor = connection.introspection, connection.cursor()
for table in [name for name in look.table_names() if not name.startswith("auth_")]:
    for column in look.get_table_description(cursor, table):
        print(table, column.name, column.type_code, column.null_ok, column.default, column.collation)
    for one in look.get_constraints(cursor, table).values():
        print(table, sorted(one.items()))
cursor.execute({"sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger'"}.get(
    connection.vendor, "SELECT tgname FROM pg_trigger WHERE NOT tgisinternal"))
print(*cursor.fetchall(), *MigrationRecorder(connection).applied_migrations(), sep="\\n")
"""


@pytest.mark.process
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_new_database_has_the_schema_that_the_migrations_give(database, tmp_path, request):
    def schema(migrated):
        url = servers.new_database(request.getfixturevalue("postgres_port"), migrated) if database != "sqlite" else ""
        site = servers.Site(tmp_path / str(migrated), migrated=migrated, DATABASE_URL=url)
        site.json("user", "add", "lee", "--role", "lead")
        return sorted(site.run("shell", "--no-imports", "-c", SCHEMA).stdout.splitlines())

    new = schema(migrated=False)
    assert len(new) > 500
    assert set(new) ^ set(schema(migrated=True)) == set()
