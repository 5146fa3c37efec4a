"""How a database spells its tables. Needs no connection, so the DDL can be printed for a DBA."""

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
    pads_text = False
    """Whether texts that differ only in trailing spaces are equal."""
    views_round = False
    views_change_collation = False
    """Whether `as_ordinary_text` can make two different texts equal."""
    folds_case = False
    """Whether a name that is not quoted loses its capitals."""
    loose_types = False
    """Whether a column takes values of other types than its own."""
    has_sha256 = True
    max_columns: int
    utc_now: str
    """An expression for the present time, as a column of moments holds it."""
    separator = ";\n"
    """Ends a statement in a script."""
    compiler: sa.Dialect
    """With named parameters, so that a percent sign in a name is left alone."""

    @abstractmethod
    def type_sql(self, sql_type: SqlType) -> str: ...

    @abstractmethod
    def name_problem(self, name: str) -> str:
        """Why the name cannot be used, or an empty text."""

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
        for name in (schema.schema_name, f"{schema.name}_view", *(column.name for column in schema.columns)):
            if problem := self.name_problem(name):
                raise InputError(
                    "sql.limit",
                    f'The name "{name}" cannot be used in {self.title}: {problem}.',
                    "Choose a shorter output in the project, or a shorter MappedName in the mapping.",
                )
        if len(schema.columns) > self.max_columns:
            raise self.too_wide(schema, f"{len(schema.columns):,} columns, and the limit is {self.max_columns:,}")

    def too_wide(self, schema: TableSchema, why: str) -> InputError:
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
        """Only for DDL, which takes no parameters."""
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
            prefixes=self.temporary_prefix() if schema.temporary else None,
        )

    def stored_name(self, schema: TableSchema) -> str:
        return schema.name

    def temporary_prefix(self) -> list[str]:
        return ["TEMPORARY"]

    def _column(self, column: SqlColumn, key: str) -> sa.Column[object]:
        return sa.Column(
            quoted_name(column.name, True),
            DeclaredType(column.sql_type.declared or self.type_sql(column.sql_type), column.sql_type),
            key=key,
            nullable=column.nullable,
            autoincrement=False,
            server_default=sa.false() if column.default is False else None,
        )

    def primary_key(self, schema: TableSchema, table: sa.Table) -> sa.PrimaryKeyConstraint:
        columns = [table.c[schema.position(name)] for name in schema.primary_key]
        return sa.PrimaryKeyConstraint(*columns)

    def create_table(self, schema: TableSchema) -> list[str]:
        table = self.table(schema)
        if schema.primary_key:
            table.append_constraint(self.primary_key(schema, table))
        statement = str(sa.schema.CreateTable(table).compile(dialect=self.compiler)).strip().replace(" \n\t", "\n\t")
        return [statement, *(self.create_index(schema, index) for index in schema.indexes)]

    def create_index(self, schema: TableSchema, index: Index) -> str:
        name = self.quote(derived_name(index.role, schema.name))
        columns = ", ".join(map(self.quote, index.columns))
        return f"CREATE {'UNIQUE ' * index.unique}INDEX {name} ON {self.name_of(schema)} ({columns})"

    def add_primary_key(self, schema: TableSchema) -> list[str]:
        table = self.table(schema)
        table.append_constraint(key := self.primary_key(schema, table))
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
        return f"DROP INDEX IF EXISTS {self.name_of(TableSchema(schema.schema_name, name, ()))}"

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
        """What the view needs, so that `replace_view` can follow and keep its grants."""
        return []

    def before_widening(self, view: TableSchema) -> list[str]:
        return []

    def drop_view(self, view: TableSchema) -> list[str]:
        return [f"DROP VIEW IF EXISTS {self.name_of(view)}"]

    def replace_view(self, view: TableSchema, query: str) -> list[str]:
        return [*self.drop_view(view), f"CREATE VIEW {self.name_of(view)} AS\n{query}"]

    def promote(self, staging: TableSchema, live: TableSchema) -> list[str]:
        """Turns a staging table into the table itself, where no grant or constraint would keep its old name."""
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
        """What the planner needs after a table has been filled."""
        return []


Ddl = Callable[[Dialect], list[str]]
