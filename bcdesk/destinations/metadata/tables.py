"""bcdesk's own tables in a destination, whose format has a version."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from bcdesk.destinations.cells import reader_of
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import COMPANY, MOMENT, SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.files.versioned import decode_versioned

FORMAT_VERSION = 1

T = TypeVar("T")

_NAME = SqlType(TypeKind.TEXT, 260, exact=True)
_WORD = SqlType(TypeKind.TEXT, 40, exact=True)
_TEXT = SqlType(TypeKind.TEXT)
_NUMBER = SqlType(TypeKind.BIG_INTEGER)


class MetadataTable:
    """One of bcdesk's own tables. Its methods run within the caller's transaction.

    In `where`, each column has a value, or a list of values of which any will do.
    """

    def __init__(self, schema_name: str, name: str, key: dict[str, SqlType], rest: dict[str, SqlType]) -> None:
        columns = [SqlColumn(column, sql_type, nullable=False) for column, sql_type in key.items()]
        columns += [SqlColumn(column, sql_type) for column, sql_type in rest.items()]
        self.full_schema = self.schema = TableSchema(schema_name, f"bcdesk_{name}", tuple(columns), tuple(key))
        self._readers = [(column.name, read) for column in columns if (read := reader_of(column.sql_type))]

    def fit_to(self, existing: TableSchema) -> None:
        """From now on, uses only the columns that the table has. An earlier bcdesk may have made it with fewer."""
        columns = tuple(column for column in self.full_schema.columns if existing.find(column.name))
        self.schema = replace(self.schema, columns=columns)

    @property
    def missing_columns(self) -> list[SqlColumn]:
        return [column for column in self.full_schema.columns if not self.schema.find(column.name)]

    def add_missing(self, dialect: Dialect) -> list[str]:
        return [statement for column in self.missing_columns for statement in dialect.add_column(self.schema, column)]

    def rows(self, session: Session, **where: Any) -> list[dict[str, Any]]:
        names = self.schema.column_names
        select = f"SELECT {', '.join(map(session.dialect.quote, names))} FROM {session.name_of(self.schema)}"
        rows = [dict(zip(names, row, strict=True)) for row in session.sql_where(select, where)]
        for name, read in self._readers:
            for row in rows:
                if row.get(name) is not None:
                    row[name] = read(row[name])
        return rows

    def get(self, session: Session, **where: Any) -> dict[str, Any] | None:
        return next(iter(self.rows(session, **where)), None)

    def put(self, session: Session, **values: Any) -> None:
        """Inserts the row, in place of any that has its key."""
        self.delete(session, **{name: values[name] for name in self.schema.primary_key})
        session.connection.insert(self.schema, [tuple(map(values.get, self.schema.column_names))])

    def put_all(self, session: Session, varying: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Like `put`, for one or more rows whose keys differ only in the column `varying`."""
        key = {name: rows[0][name] for name in self.schema.primary_key}
        self.delete(session, **key | {varying: [row[varying] for row in rows]})
        session.connection.insert(self.schema, [tuple(map(row.get, self.schema.column_names)) for row in rows])

    def delete(self, session: Session, **where: Any) -> None:
        session.sql_where(f"DELETE FROM {session.name_of(self.schema)}", where)

    def conditions(self, session: Session, where: dict[str, Any]) -> list[sa.ColumnElement[bool]]:
        return [session.column(self.schema, name) == value for name, value in where.items()]


class MetadataTables:
    def __init__(self, schema_name: str) -> None:
        self.schema_name = schema_name
        self.status = TableSchema(schema_name, "bcdesk_status")
        self.settings = MetadataTable(schema_name, "settings", {"name": _WORD}, {"value": _TEXT})
        self.companies = MetadataTable(
            schema_name,
            "companies",
            {"id": _WORD},
            {"stored_name": COMPANY, "present_name": COMPANY, "schema_name": _NAME},
        )
        self.tables = MetadataTable(
            schema_name,
            "tables",
            {"table_key": _NAME},
            {"output_key": _NAME, "table_no": _NUMBER, "key_fields": _TEXT, "fields": _TEXT, "view_digest": _WORD},
        )
        self.bookmarks = MetadataTable(
            schema_name,
            "bookmarks",
            {"table_key": _NAME, "company_id": _WORD, "kind": _WORD},
            {"row_version": _NUMBER, "as_of": MOMENT, "state": _TEXT},
        )
        self.locks = MetadataTable(
            schema_name, "locks", {"output_key": _NAME}, {"token": _WORD, "holder": _TEXT, "since": MOMENT}
        )
        self.results = MetadataTable(
            schema_name,
            "results",
            {"table_key": _NAME, "company_id": _WORD},
            {"output_key": _NAME, "table_name": _NAME, "company": COMPANY, "row_count": _NUMBER}
            | {"last_run_at": MOMENT, "last_result": _WORD, "last_error": _TEXT}
            | {"last_verified_at": MOMENT, "verify_result": _TEXT}
            | {"evidence": _TEXT, "judged_state": _WORD, "behind_after": MOMENT, "values_verified_at": MOMENT}
            | {"row_filter": _TEXT, "fields_left_out": _TEXT},
        )

    def status_view(self, dialect: Dialect) -> list[str]:
        """Shows the judgement that was stored last, except that the clock can since have made a table fall behind.

        A table with no bookmark is pending: it waits for a load, and its columns may be incomplete.
        """
        query = f"""SELECT {dialect.as_ordinary_text("r.table_name")} AS table_name,
\t{dialect.as_ordinary_text("r.company")} AS company, b.as_of AS current_as_of,
\tCASE WHEN r.last_result IN ('failed', 'held') THEN {dialect.as_ordinary_text("r.last_result")}
\t\tWHEN r.judged_state = 'failed' THEN 'failed'
\t\tWHEN r.judged_state = 'different' THEN 'different'
\t\tWHEN b.as_of IS NULL THEN 'pending'
\t\tWHEN r.judged_state = 'behind' OR r.behind_after < {dialect.utc_now} THEN 'behind'
\t\tWHEN r.judged_state = 'changed' THEN 'pending'
\t\tWHEN r.judged_state = 'unproved' THEN 'unproved'
\t\tELSE 'ok' END AS state,
\tr.row_count, r.last_run_at, r.last_error, r.last_verified_at, r.verify_result,
\tr.values_verified_at, r.row_filter, r.fields_left_out
FROM {dialect.name_of(self.results.schema)} r
LEFT JOIN {dialect.name_of(self.bookmarks.schema)} b
\tON b.table_key = r.table_key AND b.company_id = r.company_id AND b.kind = 'live'"""
        return dialect.replace_view(self.status, query)

    @property
    def schemas(self) -> Sequence[TableSchema]:
        return [table.full_schema for table in vars(self).values() if isinstance(table, MetadataTable)]

    def setting(self, session: Session, name: str) -> str | None:
        row = self.settings.get(session, name=name)
        return row["value"] if row else None

    def some_settings(self, session: Session, names: list[str]) -> dict[str, str]:
        return {row["name"]: row["value"] for row in self.settings.rows(session, name=names)}

    def all_settings(self, session: Session) -> dict[str, str]:
        return {row["name"]: row["value"] for row in self.settings.rows(session)}


def table_key(schema: TableSchema) -> str:
    """The name under which bcdesk's own tables know a table."""
    return str(schema).casefold()


def encode_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def decode_json(text: str | None, kind: type[T]) -> T | None:
    """Returns None for a value that is missing or damaged."""
    return decode_versioned(text or "", kind)
