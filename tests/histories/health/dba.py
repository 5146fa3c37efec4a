"""What a database's administrator may do between two runs."""

import sqlite3
import uuid
from contextlib import closing, suppress

import psycopg

from tests.histories.health.business_central import APP_FIELDS, DAY, KEY, KEYS

KINDS = {"edit": 5, "edit all": 5, "delete": 3, "insert": 2, "exchange": 2, "put back": 5, "truncate": 1, "drop": 2}
_EDITABLE = tuple(f"F{no}" for no in (DAY, *APP_FIELDS))


class Dba:
    def __init__(self, database):
        self._database = database
        self._rows_aside = {}
        self._backup = None

    def copy_aside(self, table):
        self._rows_aside[table.output] = self._rows(table)

    def alter_rows(self, random, table, kind):
        sql, name, key = self._database.sql, f'"{table.output}"', table.column(KEY)
        rows = self._rows(table)
        if kind == "drop" and table.output in self._database.tables():
            sql(self._database.pick(postgres=f"DROP TABLE {name} CASCADE", other=f"DROP TABLE {name}"))
        if not rows:
            return
        row = random.choice(rows)
        this_row = (f'WHERE "_company" = ? AND "{key}" = ?', row["_company"], row[key])
        if kind in ("delete", "exchange"):
            sql(f"DELETE FROM {name} {this_row[0]}", *this_row[1:])
        if kind in ("insert", "exchange"):
            new = row | {key: random.choice(KEYS), table.id_column: str(uuid.UUID(int=random.getrandbits(128)))}
            if "_id" in new:
                new["_id"] = new[table.id_column]
            if not table.endpoint:
                new[table.version_column] = random.choice([1, 10**12, row[table.version_column]])
            self._insert(name, [new])
        elif kind in ("edit", "edit all"):
            columns = [column for column, value in row.items() if column.startswith(_EDITABLE) and value is not None]
            if columns:
                value = f"1999-01-{random.randint(10, 28)}"
                update = f'UPDATE {name} SET "{random.choice(columns)}" = ?'
                if kind == "edit":
                    sql(f"{update} {this_row[0]}", value, *this_row[1:])
                else:
                    sql(update, value)
        elif kind == "put back" and self._rows_aside.get(table.output):
            sql(f"DELETE FROM {name}")
            old_rows = self._rows_aside[table.output]
            self._insert(name, [{column: old[column] for column in row if column in old} for old in old_rows])
        elif kind == "truncate":
            sql(f"DELETE FROM {name}")

    @property
    def can_back_up(self):
        """PostgreSQL would take longer for a backup than for the whole history."""
        return self._database.kind == "sqlite"

    def back_up(self):
        """The whole database, with bcdesk's own tables."""
        with closing(self._database.open()) as connection:
            self._backup = self._backup or sqlite3.connect(":memory:")
            connection.backup(self._backup)

    def restore(self):
        with closing(self._database.open()) as connection:
            self._backup.backup(connection)

    def close(self):
        if self._backup:
            self._backup.close()

    def _rows(self, table):
        if table.output not in self._database.tables():
            return []
        return self._database.records(f'SELECT * FROM "{table.output}" ORDER BY "_company", "{table.column(KEY)}"')

    def _insert(self, name, rows):
        """A row that the table's keys refuse is left out."""
        for row in rows:
            columns, marks = ", ".join(f'"{column}"' for column in row), ", ".join("?" for _ in row)
            with suppress(sqlite3.IntegrityError, psycopg.IntegrityError):
                self._database.sql(f"INSERT INTO {name} ({columns}) VALUES ({marks})", *row.values())
