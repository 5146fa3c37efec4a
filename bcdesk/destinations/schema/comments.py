"""Comments on tables, views and columns.

Each comment that bcdesk writes ends in a digest of its own text. So one that a user has written, or has edited, can be
told from bcdesk's without any record, also after its column was renamed.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bcdesk.destinations.connection import LOCK_WAIT_SECONDS
from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.postgres.server import PostgresDialect
from bcdesk.destinations.session import Session
from bcdesk.destinations.sqlserver.dialect import BabelfishDialect, SqlServerDialect
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.model.layout import Row
from bcdesk.model.values import digest

MOST_CHARACTERS = 3700
"""An extended property holds 7,500 bytes. This counts UTF-16 units, and leaves room for the ending."""
REPORT_VIEWS = "rpt_*"
"""It stands for all the report views where `comments_setting` takes a table's key."""
_WAIT_MILLISECONDS = 2000
"""Reports queue up behind a statement that waits for a lock, and a comment is not worth that."""
_SIGNED = re.compile(r"(.*) \[bcdesk \w{6}\]")
_NO_LONGER_FILLED = "bcdesk no longer fills this column."
_TEXT = SqlType(TypeKind.TEXT)


@dataclass(frozen=True)
class Comments:
    """The comments of one table or view."""

    location: TableSchema
    is_view: bool
    texts: Mapping[str, str] = field(default_factory=dict)
    """They are by column, and the empty name is that of the table or view itself. An empty text is no comment."""


@dataclass(frozen=True)
class CommentChange:
    column: str
    text: str
    replaces: bool


def signed(text: str) -> str:
    """The text as it is stored. It is one line, and has no `$(`, which sqlcmd would replace in a script."""
    line = " ".join(re.sub(r"[\0-\x1f\ud800-\udfff]", " ", text).split()).replace("$(", "$ (")
    if len(units := line.encode("utf-16-le")) > 2 * MOST_CHARACTERS:
        line = units[: 2 * MOST_CHARACTERS].decode("utf-16-le", "ignore").rstrip() + " ..."
    return f"{line} [bcdesk {digest(line)[:6]}]"


def is_own(comment: str) -> bool:
    found = _SIGNED.fullmatch(comment)
    return found is not None and comment.endswith(f" {digest(found[1])[:6]}]")


def comment_changes(wanted: Comments, found: Comments) -> list[CommentChange]:
    """`found` has every column that the table has. What a user wrote stays, and so does a column that a user added."""
    texts = {name.casefold(): text for name, text in wanted.texts.items()}
    changes = []
    for name, old in found.texts.items():
        text = texts.get(name.casefold(), _NO_LONGER_FILLED if old else "")
        if text and (not old or is_own(old)) and signed(text) != old:
            changes.append(CommentChange(name, signed(text), replaces=bool(old)))
    return changes


class CommentStore(ABC):
    """Where one kind of database keeps comments. The methods that take a session run within its transaction."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    @abstractmethod
    def statements(self, target: Comments, changes: list[CommentChange]) -> list[str]: ...

    @abstractmethod
    def _rows(self, session: Session, locations: list[TableSchema]) -> list[Row]:
        """The name, whether it is a view, the column and the comment, for at least these tables of one schema."""

    def read(self, session: Session, locations: Iterable[TableSchema]) -> dict[TableSchema, Comments]:
        """The comments of those tables and views that exist. Names are spelled as the database has them."""
        by_schema: dict[str, list[TableSchema]] = {}
        for location in locations:
            by_schema.setdefault(location.schema_name, []).append(location)
        found = {}
        for schema_name, wanted in by_schema.items():
            texts: dict[tuple[str, bool], dict[str, str]] = {}
            for name, is_view, column, text in self._rows(session, wanted):
                texts.setdefault((name, bool(is_view)), {})[column] = text or ""
            exact = {name: Comments(TableSchema(schema_name, name), view, each) for (name, view), each in texts.items()}
            folded = {name.casefold(): comments for name, comments in exact.items()}
            for location in wanted:
                if comments := exact.get(location.name) or folded.get(location.name.casefold()):
                    found[location] = comments
        return found

    @abstractmethod
    def write(self, session: Session, statements: list[str]) -> None: ...


class _PostgresComments(CommentStore):
    _QUERY = """SELECT c.relname, c.relkind = 'v', coalesce(a.attname, ''), d.description
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (SELECT NULL::name AS attname, 0 AS attnum UNION ALL
SELECT attname, attnum FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
WHERE n.nspname = %s AND c.relkind IN ('r', 'p', 'v') ORDER BY a.attnum"""

    def _rows(self, session: Session, locations: list[TableSchema]) -> list[Row]:
        return session.connection.sql(self._QUERY, locations[0].schema_name)

    def statements(self, target: Comments, changes: list[CommentChange]) -> list[str]:
        name = self.dialect.name_of(target.location)

        def subject(column: str) -> str:
            if column:
                return f"COLUMN {name}.{self.dialect.quote(column)}"
            return f"{'VIEW' if target.is_view else 'TABLE'} {name}"

        return [f"COMMENT ON {subject(change.column)} IS {self.dialect.literal(change.text)}" for change in changes]

    def write(self, session: Session, statements: list[str]) -> None:
        session.connection.sql(";\n".join([f"SET LOCAL lock_timeout = {_WAIT_MILLISECONDS}", *statements]))


class _SqlServerComments(CommentStore):
    _QUERY = """SELECT o.name, CASE WHEN o.type = 'V' THEN 1 ELSE 0 END, c.name,
CAST(p.value AS nvarchar(4000)), p.major_id
FROM sys.objects o
JOIN (SELECT object_id, column_id, name FROM sys.columns
UNION ALL SELECT object_id, 0, CAST(N'' AS sysname) FROM sys.objects) c ON c.object_id = o.object_id
LEFT JOIN sys.extended_properties p
ON p.class = 1 AND p.major_id = o.object_id AND p.minor_id = c.column_id AND p.name = N'MS_Description'
WHERE o.schema_id = SCHEMA_ID(?) AND o.type IN ('U', 'V') ORDER BY c.column_id"""

    def _rows(self, session: Session, locations: list[TableSchema]) -> list[Row]:
        rows = session.connection.sql(self._QUERY, locations[0].schema_name)
        # An empty description cannot be added a second time, so it reads as a user's.
        return [(*names, text or (" " if exists else "")) for *names, text, exists in rows]

    def statements(self, target: Comments, changes: list[CommentChange]) -> list[str]:
        if target.is_view and isinstance(self.dialect, BabelfishDialect):
            changes = [change for change in changes if not change.column]  # It has no properties on a view's columns.
        text, location = self.dialect.literal, target.location
        kind = "VIEW" if target.is_view else "TABLE"
        owner = f"'SCHEMA', {text(location.schema_name)}, '{kind}', {text(location.name)}"
        return [
            f"EXEC sys.sp_{'update' if change.replaces else 'add'}extendedproperty N'MS_Description', "
            f"{text(change.text)}, {owner}" + (f", 'COLUMN', {text(change.column)}" if change.column else "")
            for change in changes
        ]

    def write(self, session: Session, statements: list[str]) -> None:
        try:
            session.connection.sql(";\n".join([f"SET LOCK_TIMEOUT {_WAIT_MILLISECONDS}", *statements]))
        finally:
            session.connection.sql(f"SET LOCK_TIMEOUT {LOCK_WAIT_SECONDS * 1000}")


class _SqliteComments(CommentStore):
    """SQLite has no comments, so they are the rows of a table."""

    _NAMES = ("table_name", "column_name")
    _TABLE = TableSchema(
        "",
        "bcdesk_comments",
        (*(SqlColumn(name, _TEXT, nullable=False) for name in _NAMES), SqlColumn("comment", _TEXT)),
        _NAMES,
    )

    def _rows(self, session: Session, locations: list[TableSchema]) -> list[Row]:
        sql = session.connection.sql
        stored = sql("SELECT * FROM bcdesk_comments") if session.exists(self._TABLE) else []
        texts = {(table, column): text for table, column, text in stored}
        wanted = {location.name.casefold() for location in locations}
        return [
            (name, kind == "view", column, texts.get((name, column)))
            for name, kind in sql("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')")
            if name.casefold() in wanted
            for (column,) in [("",), *sql("SELECT name FROM pragma_table_info(?)", name)]
        ]

    def statements(self, target: Comments, changes: list[CommentChange]) -> list[str]:
        if not changes:
            return []
        text = self.dialect.literal
        name = text(target.location.name)
        rows = ",\n".join(f"({name}, {text(change.column)}, {text(change.text)})" for change in changes)
        return [
            self.dialect.create_table(self._TABLE)[0].replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS", 1),
            # A row does not follow its column through a rename.
            f"DELETE FROM bcdesk_comments WHERE table_name = {name} AND comment LIKE '% [bcdesk ______]' "
            f"AND column_name NOT IN (SELECT name FROM pragma_table_info({name}) UNION SELECT '')",
            f"INSERT OR REPLACE INTO bcdesk_comments VALUES\n{rows}",
        ]

    def write(self, session: Session, statements: list[str]) -> None:
        for statement in statements:
            session.connection.sql(statement)


def comment_store(dialect: Dialect) -> CommentStore:
    if isinstance(dialect, PostgresDialect):
        return _PostgresComments(dialect)
    return _SqlServerComments(dialect) if isinstance(dialect, SqlServerDialect) else _SqliteComments(dialect)


def comments_setting(table_key: str) -> str:
    """The setting which says that a table's comments are up to date. Altering the table or its view deletes it."""
    return f"comments {digest(table_key)[:31]}"
