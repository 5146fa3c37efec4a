"""How a database spells its tables. Needs no connection, so the DDL can be printed for a DBA."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.sql.elements import quoted_name

from bcdesk.destinations.constructs import Declared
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
    def type_sql(self, storage: SqlType) -> str: ...

    @abstractmethod
    def name_problem(self, name: str) -> str:
        """Why the name cannot be used, or an empty text."""

    def grants(self, user: str, shapes: Sequence[TableSchema]) -> list[str]:
        """The least that an account needs when it may not create anything."""
        return [
            f"GRANT SELECT, INSERT, UPDATE, DELETE ON {self.name_of(shape)} TO {self.quote(user)}" for shape in shapes
        ]

    def key_fits(self, slots: Sequence[SqlColumn]) -> bool:
        """Whether every possible value of these columns fits in an index."""
        return True

    def check(self, shape: TableSchema) -> None:
        """Raises if the database cannot hold every possible row of the table."""
        for name in (shape.schema, f"{shape.name}_view", *(slot.name for slot in shape.slots)):
            if problem := self.name_problem(name):
                raise InputError(
                    "sql.limit",
                    f'The name "{name}" cannot be used in {self.title}: {problem}.',
                    "Choose a shorter output in the project, or a shorter MappedName in the mapping.",
                )
        if len(shape.slots) > self.max_columns:
            raise self.too_wide(shape, f"{len(shape.slots):,} columns, and the limit is {self.max_columns:,}")

    def too_wide(self, shape: TableSchema, why: str) -> InputError:
        return InputError(
            "sql.limit",
            f"{shape.name} is too wide for {self.title}: it would have {why}.",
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

    def name_of(self, shape: TableSchema) -> str:
        return self.compiler.identifier_preparer.format_table(self.table(replace(shape, slots=())))

    def table(self, shape: TableSchema) -> sa.Table:
        """The table for SQLAlchemy. Columns are keyed by position, so no name ever becomes a parameter's name."""
        return sa.Table(
            quoted_name(self.stored_name(shape), True),
            sa.MetaData(),
            *(self._column(slot, f"c{position}") for position, slot in enumerate(shape.slots)),
            schema=quoted_name(shape.schema, True) if shape.schema and not shape.temporary else None,
            prefixes=self.temporary_prefix() if shape.temporary else None,
        )

    def stored_name(self, shape: TableSchema) -> str:
        return shape.name

    def temporary_prefix(self) -> list[str]:
        return ["TEMPORARY"]

    def _column(self, slot: SqlColumn, key: str) -> sa.Column[object]:
        return sa.Column(
            quoted_name(slot.name, True),
            Declared(slot.storage.declared or self.type_sql(slot.storage), slot.storage),
            key=key,
            nullable=slot.nullable,
            autoincrement=False,
            server_default=sa.false() if slot.default is False else None,
        )

    def primary_key(self, shape: TableSchema, table: sa.Table) -> sa.PrimaryKeyConstraint:
        columns = [table.c[shape.position(name)] for name in shape.primary_key]
        return sa.PrimaryKeyConstraint(*columns)

    def create(self, shape: TableSchema) -> list[str]:
        table = self.table(shape)
        if shape.primary_key:
            table.append_constraint(self.primary_key(shape, table))
        statement = str(sa.schema.CreateTable(table).compile(dialect=self.compiler)).strip().replace(" \n\t", "\n\t")
        return [statement, *(self.create_index(shape, index) for index in shape.indexes)]

    def create_index(self, shape: TableSchema, index: Index) -> str:
        name = self.quote(derived_name(index.role, shape.name))
        columns = ", ".join(map(self.quote, index.columns))
        return f"CREATE {'UNIQUE ' * index.unique}INDEX {name} ON {self.name_of(shape)} ({columns})"

    def add_primary_key(self, shape: TableSchema) -> list[str]:
        table = self.table(shape)
        table.append_constraint(key := self.primary_key(shape, table))
        return [str(sa.schema.AddConstraint(key).compile(dialect=self.compiler))]

    def add_keys(self, shape: TableSchema) -> list[str]:
        return [*self.add_primary_key(shape), *(self.create_index(shape, index) for index in shape.indexes)]

    def drop_keys(self, shape: TableSchema) -> list[str]:
        """Drops the primary key and bcdesk's own indexes."""
        indexes = [self.drop_index(shape, derived_name(role, shape.name)) for role in ("id", "key")]
        return [*indexes, self.drop_primary_key(shape)]

    def drop_primary_key(self, shape: TableSchema) -> str:
        return f"ALTER TABLE {self.name_of(shape)} DROP CONSTRAINT {self.quote(shape.primary_key_name)}"

    def drop_index(self, shape: TableSchema, name: str) -> str:
        return f"DROP INDEX IF EXISTS {self.name_of(TableSchema(shape.schema, name, ()))}"

    def drop(self, shape: TableSchema) -> list[str]:
        return [f"DROP TABLE {self.name_of(shape)}"]

    def create_schema(self, schema: str) -> list[str]:
        return [f"CREATE SCHEMA {self.quote(schema)}"]

    def add_column(self, shape: TableSchema, slot: SqlColumn) -> list[str]:
        column = self.table(replace(shape, slots=(slot,))).c[0]
        definition = sa.schema.CreateColumn(column).compile(dialect=self.compiler)
        default = f" DEFAULT {self.literal(slot.default)}" if isinstance(slot.default, str) else ""
        return [f"ALTER TABLE {self.name_of(shape)} ADD {definition}{default}"]

    def rename_column(self, shape: TableSchema, old: str, new: str) -> list[str]:
        return [f"ALTER TABLE {self.name_of(shape)} RENAME COLUMN {self.quote(old)} TO {self.quote(new)}"]

    @abstractmethod
    def widen(self, shape: TableSchema, slot: SqlColumn, wanted: SqlType) -> list[str]:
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

    def as_number(self, column: str, storage: SqlType) -> str:
        """A decimal column as a view shows it."""
        return column

    def as_ordinary_text(self, column: str) -> str:
        """A column of exact text as a view shows it, so that it can be compared with any other text."""
        return column

    def as_text(self, column: str) -> str:
        return f"CAST({column} AS text)"

    def analyze(self, shape: TableSchema) -> list[str]:
        """What the planner needs after a table has been filled."""
        return []


Ddl = Callable[[Dialect], list[str]]
