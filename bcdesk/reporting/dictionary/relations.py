"""The table that a field refers to, worded as the join that a report needs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bcdesk.destinations.dialect import Dialect
from bcdesk.destinations.schema.target import location_of
from bcdesk.destinations.tables import TableSchema
from bcdesk.model.layout import COMPANY_COLUMN, DELETED_AT_COLUMN, Column, Layout
from bcdesk.model.tables import Company, Field, FieldType, Table
from bcdesk.planning.companies import ProjectCompany
from bcdesk.planning.tables import TablePlan

_DIMENSION_VALUE = 349
_VALUE_CODE, _GLOBAL_DIMENSION_NO = 2, 9
_GLOBAL_DIMENSION = re.compile(r"(?:Global|Shortcut) Dim(?:ension|\.) ([12])(?: Code)?$")
_TEXTS = (FieldType.CODE, FieldType.TEXT)


@dataclass(frozen=True)
class CopiedTable:
    plan: TablePlan
    layout: Layout

    def column_of(self, no: int) -> str:
        """The field's column, or an empty text if it is not copied."""
        return self.layout.columns[self.layout.positions[no]].name if no in self.layout.positions else ""


def company_schemas(plan: TablePlan, companies: Sequence[ProjectCompany]) -> list[str]:
    """The companies' schemas that hold the table. The empty name stands for the project's own schema."""
    own = plan.companies_among(companies, Company("", ""))
    return list(dict.fromkeys(company.record.schema for company in own))


@dataclass(frozen=True)
class Relation:
    table: int
    table_name: str
    """It is empty where Business Central was not asked for it."""
    output: str = ""
    """It is empty if the project does not copy that table."""
    join: str = ""
    notes: Sequence[str] = ()

    @property
    def subject(self) -> str:
        return f"table {self.table} ({self.table_name})" if self.table_name else f"table {self.table}"

    def __str__(self) -> str:
        return " ".join([f"Refers to {self.subject}{f': {self.join}' if self.join else ''}.", *self.notes])


@dataclass(frozen=True)
class Catalogue:
    """The tables that a join can reach, and where they are."""

    dialect: Dialect
    schema_name: str
    copied: Sequence[CopiedTable]
    broken: Collection[int | str]
    """These are in the project, but could not be described."""
    table_names: dict[int, str]

    def location(self, table: CopiedTable, company_schema: str) -> TableSchema:
        own_schema = company_schema if table.layout.table.per_company else ""
        return location_of(self.dialect, self.schema_name, own_schema, table.layout.output)

    def relations(self, table: CopiedTable, column: Column, company_schema: str) -> list[Relation]:
        """There is one for each copy of the related table."""
        number = column.field.related_table
        if not number or column.field.dimension:
            return []
        copies = [other for other in self.copied if other.layout.table.id == number]
        if not copies:
            why = "That table cannot be copied at present." if number in self.broken else "That table is not copied."
            return [Relation(number, self.table_names.get(number, ""), notes=[why])]
        if table.layout.table.id == number and _related_field(column.field, table.layout.table) == column.field.no:
            return []
        return [self._relation(table, column, other, company_schema) for other in copies]

    def _relation(self, table: CopiedTable, column: Column, other: CopiedTable, company_schema: str) -> Relation:
        own, related, quote = table.layout.table, other.layout.table, self.dialect.quote
        key = [other.column_of(no) for no in related.key]
        target, narrowing = _related_field(column.field, related), ""
        dimension = _GLOBAL_DIMENSION.search(column.field.name) if related.id == _DIMENSION_VALUE else None
        if dimension and (number_column := other.column_of(_GLOBAL_DIMENSION_NO)):
            target, narrowing = _VALUE_CODE, f"{quote(number_column)} = {dimension[1]}"
        if target is None or not other.column_of(target):
            note = f"It is copied as {other.layout.output}, with the key {', '.join(key)}. No join is known."
            return Relation(related.id, related.name, other.layout.output, notes=[note])

        here, there = self.location(table, company_schema), self.location(other, company_schema)
        alias = quote("related" if here.name == there.name else there.name)
        pairs = [(COMPANY_COLUMN, COMPANY_COLUMN)] if own.per_company and related.per_company else []
        pairs.append((other.column_of(target), column.name))
        conditions = [f"{alias}.{quote(right)} = {quote(here.name)}.{quote(left)}" for right, left in pairs]
        if narrowing:
            conditions.append(f"{alias}.{narrowing}")
        if other.layout.keep_deleted:
            conditions.append(f"{alias}.{quote(DELETED_AT_COLUMN)} IS NULL")
        joined = self.dialect.name_of(there) + (f" AS {alias}" if here.name == there.name else "")

        notes = []
        if related.per_company and not own.per_company:
            notes.append(f"Add a condition on {COMPANY_COLUMN}, or each row repeats for every company.")
        if target in related.key and len(key) > 1 and not narrowing:
            rest = ", ".join(name for name in key if name != other.column_of(target))
            notes.append(f"Add a condition on {rest}, or rows repeat and sums are too large.")
        if deciding := _deciding_field(column.field, own):
            name = table.column_of(deciding.no) or f'the field "{deciding.name}", which is not copied'
            notes.append(f"This may hold for only some values of {name}, so add a condition on that.")
        if other.plan.settings.view.strip():
            notes.append(f"{other.layout.output} is filtered, so a row may find no match.")
        join = f"LEFT JOIN {joined} ON {' AND '.join(conditions)}"
        return Relation(related.id, related.name, other.layout.output, join, notes)


def _related_field(field: Field, related: Table) -> int | None:
    """The field of the related table that holds the same values, if that is certain."""
    named = field.related_field or related.key[0]
    if named not in related.by_number:
        return None
    other = related.by_number[named]
    return named if field.type == other.type or (field.type in _TEXTS and other.type in _TEXTS) else None


def _deciding_field(field: Field, table: Table) -> Field | None:
    """BC names only one table where an option chooses among several, as Source Type does for Source No."""
    if not field.name.endswith("No."):
        return None
    name = field.name.removesuffix("No.") + "Type"
    return next((other for other in table.fields if other.name == name and other.type == FieldType.OPTION), None)
