"""BC's tables as subqueries with fixed names and types, whatever the user has called the tables and their columns."""

from collections.abc import Mapping
from textwrap import indent

from bcdesk.destinations.metadata.records import StoredField
from bcdesk.destinations.tables import INTEGER_KINDS, SqlColumn, TableSchema, TypeKind
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import InputError
from bcdesk.model.layout import CLOSING_COLUMN, COMPANY_COLUMN, DELETED_COLUMN
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.model.tables import FieldType
from bcdesk.model.values import digest
from bcdesk.reporting.catalog import Kind
from bcdesk.reporting.needs import NEEDS
from bcdesk.reporting.views.copies import Copies, Copy
from bcdesk.reporting.views.expressions import Expressions

_ABSENT = {"posting_group": "''", "is_excluded": "0"}
"""What stands in for a field that this BC lacks."""


class Unavailable(InputError):
    """A view cannot be right with the tables as they are."""

    def __init__(self, what: str, step: Wording) -> None:
        super().__init__("reports.incomplete", what, step)


def nested(query: str) -> str:
    return f"(\n{indent(query, '  ')}\n)"


def union(*queries: str) -> str:
    return "\nUNION ALL\n".join(queries)


def company_key(company: CompanyRecord) -> str:
    return digest(company.id)[:10].upper()


class Sources:
    def __init__(self, sql: Expressions, copies: Copies, schemas: Mapping[TableSchema, TableSchema | None]) -> None:
        """`schemas` has each copy's table as the database has it, by its location."""
        self.sql, self._copies, self._schemas = sql, copies, schemas

    def table(self, table: int, names: str) -> str:
        """The company and the named fields of the rows that count.

        An option gives its ordinal, or its name where `:name` follows. A Boolean gives 0 or 1. A date that Power BI
        cannot hold is replaced. With `:stored`, a date or the closing flag stays as it is.
        """
        if gap := self._copies.gaps.get(table):
            raise Unavailable(gap.what, gap.step)
        copies = self._copies.tables[table]
        return nested(union(*(self._select(table, copy, names.split()) for copy in copies)))

    def companies(self) -> str:
        sql = self.sql

        def row(company: CompanyRecord) -> str:
            texts = {
                "company": company.stored_name,
                "company_key": company_key(company),
                "company_name": company.display_name or company.present_name,
                "unnamed_currency": f"LCY ({company.stored_name})",
            }
            cells = (f"{sql.exact(sql.cast(sql.literal(text), Kind.TEXT))} AS {name}" for name, text in texts.items())
            return f"SELECT {', '.join(cells)}"

        return nested(f"""SELECT k.company, k.company_key, k.company_name,
  COALESCE((SELECT MAX(NULLIF(s.lcy_code, '')) FROM {self.table(98, "lcy_code")} AS s WHERE s.company = k.company),
    k.unnamed_currency) AS currency
FROM {nested(union(*map(row, self._copies.companies)))} AS k""")

    def fields(self, table: int, name: str) -> list[StoredField]:
        no = NEEDS[table].fields[name]
        return [field for copy in self._copies.tables[table] if (field := _stored_field(copy, no))]

    def _select(self, table: int, copy: Copy, names: list[str]) -> str:
        sql, schema = self.sql, self._schemas[copy.location]
        if schema is None:
            raise Unavailable(f"{copy.location} is missing.", Remedy.SYNC)
        company = self._quoted(schema, COMPANY_COLUMN)
        items = [f"{company} AS company", *(self._item(table, copy, schema, name) for name in names)]
        conditions = [f"{sql.unselective(company)} IN ({', '.join(map(sql.literal, copy.companies))})"]
        if schema.find(DELETED_COLUMN):
            conditions.append(f"NOT ({sql.is_true(self._quoted(schema, DELETED_COLUMN))})")
        return (
            "SELECT "
            + ",\n  ".join(items)
            + f"\nFROM {sql.dialect.name_of(schema)} AS t\nWHERE {' AND '.join(conditions)}"
        )

    def _quoted(self, schema: TableSchema, name: str) -> str:
        """The table's name comes first, since SQLite takes a bare quoted name that no column has for a text."""
        return f"t.{self.sql.dialect.quote(_column(schema, name).name)}"

    def _item(self, table: int, copy: Copy, schema: TableSchema, wanted: str) -> str:
        sql = self.sql
        name, _, form = wanted.partition(":")
        if name == "is_closing":
            flag = self._quoted(schema, CLOSING_COLUMN)
            return f"{flag if form == 'stored' else f'CASE WHEN {sql.is_true(flag)} THEN 1 ELSE 0 END'} AS {name}"
        field = _stored_field(copy, NEEDS[table].fields[name])
        if field is None:
            return f"{_ABSENT[name]} AS {name}"
        column, kind = self._quoted(schema, field.name), _column(schema, field.name).sql_type.kind
        if field.type == FieldType.DECIMAL:
            if kind is not (TypeKind.TEXT if sql.dialect.loose_types else TypeKind.DECIMAL):
                raise Unavailable(
                    f"{schema}.{field.name} does not hold exact decimals.", f"Copy {NEEDS[table]} to a new output."
                )
            return sql.stored_amount(column, name)
        if field.spellings:
            cases = " ".join(f"WHEN {sql.literal(text)} THEN {int(ordinal)}" for ordinal, text in field.spellings)
            column, kind = f"CASE {column} {cases} END", TypeKind.INTEGER
        if field.type == FieldType.DATE:
            day = sql.day_of(column) if field.kept or field.no in copy.record.key else column
            blank = "" if name == "due_date" else f" ELSE {sql.first_day}"
            value = day if form == "stored" else f"CASE WHEN {day} >= {sql.first_day} THEN {day}{blank} END"
        elif field.type == FieldType.BOOLEAN:
            value = f"CASE WHEN {f'{column} <> 0' if kind in INTEGER_KINDS else sql.is_true(column)} THEN 1 ELSE 0 END"
        elif form == "name":
            cases = " ".join(f"WHEN {int(ordinal)} THEN {sql.literal(text.strip())}" for ordinal, text in field.members)
            value = sql.exact(f"CASE {column} {cases} ELSE {sql.digits(column)} END")
        elif field.type in (FieldType.TEXT, FieldType.CODE):
            is_exact = field.type == FieldType.CODE and not field.kept
            value = column if is_exact else sql.exact(sql.cast(column, Kind.TEXT))
        else:
            value = column
        return f"{value} AS {name}{'_name' if form == 'name' else ''}"


def _stored_field(copy: Copy, no: int) -> StoredField | None:
    return next((field for field in copy.record.fields if field.no == no and not field.retired), None)


def _column(schema: TableSchema, name: str) -> SqlColumn:
    if column := schema.find(name):
        return column
    raise Unavailable(f"{schema} has no column {name}.", Remedy.SYNC)
