"""Database triggers that keep records append-only.

They are installed after every migration, because SQLite drops a table's triggers when it rebuilds the table.
"""

from django.db import connection, models


def forbid(model: type[models.Model], *statements: str) -> None:
    table = model._meta.db_table
    if table not in connection.introspection.table_names():
        return
    with connection.cursor() as cursor:
        for statement in statements:
            trigger = f"{table}_no_{statement.lower()} BEFORE {statement} ON {table} FOR EACH ROW"
            if connection.vendor == "sqlite":
                cursor.execute(f"CREATE TRIGGER IF NOT EXISTS {trigger} BEGIN SELECT RAISE(ABORT, 'append-only'); END")
            else:
                cursor.execute(
                    "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
                    "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'append-only'; END $$"
                )
                cursor.execute(f"CREATE OR REPLACE TRIGGER {trigger} EXECUTE FUNCTION refuse_change()")
