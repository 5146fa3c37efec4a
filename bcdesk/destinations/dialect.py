"""The DDL and the limits of one kind of database. A dialect needs no connection, so DDL can be printed for a DBA."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.sql.elements import quoted_name

from bcdesk.destinations.constructs import DeclaredType
from bcdesk.destinations.tables import Index, SqlColumn, SqlType, TableSchema, TypeKind, derived_name
from bcdesk.model.errors import InputError


class Dialect(ABC):
    title: str
    default_schema = ""
    has_schemas = True
    can_change_primary_key = True
    pads_text = False
    """Whether texts that differ only in trailing spaces are equal."""
    views_round = False
    """Whether `as_number` drops decimal places."""
    views_change_collation = False
    """Whether `as_ordinary_text` can make two different texts equal."""
    folds_case = False
    """Whether a name that is not quoted loses its capitals."""
    loose_types = False
    """Whether a column takes values of other types than its own."""
    has_sha256 = True
    temporary_prefixes: Sequence[str] = ("TEMPORARY",)
    """The words between CREATE and TABLE for a temporary table."""
    max_columns: int
    column_type = DeclaredType
    utc_now: str
    """An expression for the present time, as a column of moments holds it."""
    separator = ";\n"
    """The text that ends a statement in a script."""
    compiler: sa.Dialect
    """SQLAlchemy's dialect. It must use named parameters, so that a percent sign in a name is left alone."""

    @abstractmethod
    def type_sql(self, sql_type: SqlType) -> str: ...

    def name_problem(self, name: str) -> str:
        """Why the name cannot be used, or an empty text."""
        return ""

    def grants(self, user: str, schemas: Sequence[TableSchema]) -> list[str]:
        """The least that an account needs when it may not create anything."""
        return [
            f"GRANT SELECT, INSERT, UPDATE, DELETE ON {self.name_of(schema)} TO {self.quote(user)}"
            for schema in schemas
        ]

    def key_fits(self, columns: Sequence[SqlColumn]) -> bool:
        """Whether every possible value of these columns fits in an index."""
        return True

    def check(self, schema: TableSchema) -> None:
        """Raises if the database cannot hold every possible row of the table."""
        for name in (schema.schema_name, f"{schema.name}_view", *schema.column_names):
            if problem := self.name_problem(name):
                raise InputError(
                    "sql.limit",
                    f'The name "{name}" cannot be used in {self.title}: {problem}.',
                    "Choose a shorter output in the project, or a shorter MappedName in the mapping.",
                )
        if len(schema.columns) > self.max_columns:
            raise self.too_wide_error(schema, f"{len(schema.columns):,} columns, and the limit is {self.max_columns:,}")

    def too_wide_error(self, schema: TableSchema, why: str) -> InputError:
        return InputError(
            "sql.limit",
            f"{schema.name} is too wide for {self.title}: it would have {why}.",
            "Map fewer fields, or list the table twice with two outputs and half of the fields in each mapping.",
        )

    def holds(self, existing: SqlType, wanted: SqlType) -> bool:
        """Whether an existing column is of the type that bcdesk would give it, or wider."""
        if (existing.kind, wanted.kind) == (TypeKind.BIG_INTEGER, TypeKind.INTEGER):
            return True
        if existing.kind != wanted.kind or existing.encoding or existing.padded or existing.scale < wanted.scale:
            return False
        whole, wanted_whole = existing.length - existing.scale, wanted.length - wanted.scale
        return not existing.length or (wanted.length > 0 and whole >= wanted_whole)

    def quote(self, name: str) -> str:
        return self.compiler.identifier_preparer.quote_identifier(name)

    def literal(self, text: str) -> str:
        """A quoted text. Use it only in DDL, which takes no parameters."""
        return "'" + re.sub(r"[\0-\x1f]", " ", text).replace("'", "''") + "'"

    def name_of(self, schema: TableSchema) -> str:
        return self.compiler.identifier_preparer.format_table(self.table(replace(schema, columns=())))

    def table(self, schema: TableSchema) -> sa.Table:
        """The table for SQLAlchemy. Columns are keyed by position, so no name ever becomes a parameter's name."""
        return sa.Table(
            quoted_name(self.stored_name(schema), True),
            sa.MetaData(),
            *(self._column(column, f"c{position}") for position, column in enumerate(schema.columns)),
            schema=quoted_name(schema.schema_name, True) if schema.schema_name and not schema.temporary else None,
            prefixes=self.temporary_prefixes if schema.temporary else None,
        )

    def stored_name(self, schema: TableSchema) -> str:
        return schema.name

    def _column(self, column: SqlColumn, key: str) -> sa.Column[object]:
        return sa.Column(
            quoted_name(column.name, True),
            self.column_type(column.sql_type.declared or self.type_sql(column.sql_type), column.sql_type),
            key=key,
            nullable=column.nullable,
            autoincrement=False,
            server_default=sa.false() if column.default is False else None,
        )

    def primary_key(self, schema: TableSchema, table: sa.Table) -> sa.PrimaryKeyConstraint:
        return sa.PrimaryKeyConstraint(*(table.c[schema.position(name)] for name in schema.primary_key))

    def create_table(self, schema: TableSchema) -> list[str]:
        table = self.table(schema)
        if schema.primary_key:
            table.append_constraint(self.primary_key(schema, table))
        statement = str(sa.schema.CreateTable(table).compile(dialect=self.compiler)).strip().replace(" \n\t", "\n\t")
        return [statement, *(self.create_index(schema, index) for index in schema.indexes)]

    def create_index(self, schema: TableSchema, index: Index) -> str:
        name = self.quote(derived_name(index.role, schema.name))
        columns = ", ".join(map(self.quote, index.columns))
        kind = "UNIQUE INDEX" if index.unique else "INDEX"
        return f"CREATE {kind} {name} ON {self.name_of(schema)} ({columns})"

    def add_primary_key(self, schema: TableSchema) -> list[str]:
        table = self.table(schema)
        key = self.primary_key(schema, table)
        table.append_constraint(key)
        return [str(sa.schema.AddConstraint(key).compile(dialect=self.compiler))]

    def add_keys(self, schema: TableSchema) -> list[str]:
        return [*self.add_primary_key(schema), *(self.create_index(schema, index) for index in schema.indexes)]

    def drop_keys(self, schema: TableSchema) -> list[str]:
        """Drops the primary key and bcdesk's own indexes."""
        indexes = [self.drop_index(schema, derived_name(role, schema.name)) for role in ("id", "key")]
        return [*indexes, self.drop_primary_key(schema)]

    def drop_primary_key(self, schema: TableSchema) -> str:
        return f"ALTER TABLE {self.name_of(schema)} DROP CONSTRAINT {self.quote(schema.primary_key_name)}"

    def drop_index(self, schema: TableSchema, name: str) -> str:
        return f"DROP INDEX IF EXISTS {self.name_of(TableSchema(schema.schema_name, name))}"

    def drop_table(self, schema: TableSchema) -> list[str]:
        return [f"DROP TABLE {self.name_of(schema)}"]

    def create_schema(self, schema_name: str) -> list[str]:
        return [f"CREATE SCHEMA {self.quote(schema_name)}"]

    def add_column(self, schema: TableSchema, sql_column: SqlColumn) -> list[str]:
        column = self.table(replace(schema, columns=(sql_column,))).c[0]
        definition = sa.schema.CreateColumn(column).compile(dialect=self.compiler)
        default = f" DEFAULT {self.literal(sql_column.default)}" if isinstance(sql_column.default, str) else ""
        return [f"ALTER TABLE {self.name_of(schema)} ADD {definition}{default}"]

    def rename_column(self, schema: TableSchema, old: str, new: str) -> list[str]:
        return [f"ALTER TABLE {self.name_of(schema)} RENAME COLUMN {self.quote(old)} TO {self.quote(new)}"]

    @abstractmethod
    def widen(self, schema: TableSchema, column: SqlColumn, wanted: SqlType) -> list[str]:
        """Gives an existing column a type that holds more, and keeps all else about it."""

    def before_renaming(self, view: TableSchema, old: str, new: str) -> list[str]:
        """The statements that prepare the view, so that `replace_view` can follow and keep its grants."""
        return []

    def before_widening(self, view: TableSchema) -> list[str]:
        return []

    def drop_view(self, view: TableSchema) -> list[str]:
        return [f"DROP VIEW IF EXISTS {self.name_of(view)}"]

    def replace_view(self, view: TableSchema, query: str) -> list[str]:
        return [*self.drop_view(view), f"CREATE VIEW {self.name_of(view)} AS\n{query}"]

    def promote(self, staging: TableSchema, live: TableSchema) -> list[str]:
        """Renames a staging table with all its indexes to the table itself. It is empty if that cannot be done."""
        return []

    def as_number(self, column: str, sql_type: SqlType) -> str:
        """A decimal column as a view shows it."""
        return column

    def as_ordinary_text(self, column: str) -> str:
        """A column of exact text as a view shows it, so that it can be compared with any other text."""
        return column

    def as_text(self, column: str) -> str:
        return f"CAST({column} AS text)"

    def analyze(self, schema: TableSchema) -> list[str]:
        """The statements that update the query planner's statistics after a table has been filled."""
        return []


Ddl = Callable[[Dialect], list[str]]
"""Statements as a function of the dialect, so that tests on any database can also have them parsed as T-SQL."""
