"""Collects a company's seeded rows, which are written by field name."""

import random
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

from bcdesk.demo.seed.companies import SeedCompany
from bcdesk.demo.seed.ledger import DAYS, FIRST_STAMPED_DAY
from bcdesk.demo.seed.system_ids import USER_ID, SystemIds
from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.schema import CREATED_AT, CREATED_BY, MODIFIED_AT, MODIFIED_BY, SYSTEM_ID, Row
from bcdesk.demo.tables.values import timestamp

NamedValues = Mapping[str, object]


@cache
def _stored_names(table: int) -> frozenset[str]:
    return frozenset(field.name for field in catalog()[table].fields.values() if field.stored)


class SeedBuilder:
    def __init__(self, company: SeedCompany, seed: int) -> None:
        self.company = company
        self.rng = random.Random(f"rows {seed} {company.name}")
        self.rows: dict[int, list[Row]] = defaultdict(list)
        self._ids = {table: SystemIds(f"{seed} {company.id_source}", table) for table in catalog()}

    def next_number(self, table: int) -> int:
        return len(self.rows[table]) + 1

    def add(self, table: int, values: NamedValues, shared: NamedValues | None = None, day: date | None = None) -> Row:
        """Adds a row with all of `values`, and with those of the `shared` values for which the table has a field."""
        fields, row = catalog()[table].by_name, Row()
        stored = _stored_names(table)
        applicable = {name: value for name, value in (shared or {}).items() if name in stored}
        for name, value in {**applicable, **values}.items():
            field = fields[name]
            if field.type == "Option" and isinstance(value, str):
                row[field.no] = next(ordinal for ordinal, member in field.members if member == value)
            else:
                row[field.no] = value.isoformat() if isinstance(value, date) else value
        return self.add_row(table, row, day)

    def add_row(self, table: int, row: Row, day: date | None = None) -> Row:
        """Adds a row that is given by field number, and gives it a SystemId and the audit fields of that day."""
        row[SYSTEM_ID] = self._ids[table].id(self.next_number(table))
        day = day or self.rng.choice(DAYS)
        if day.isoformat() >= FIRST_STAMPED_DAY:
            moment = datetime.combine(day, time(8), UTC) + timedelta(milliseconds=self.rng.randrange(32_400_000))
            row[CREATED_AT] = row[MODIFIED_AT] = timestamp(moment)
            row[CREATED_BY] = row[MODIFIED_BY] = USER_ID
        self.rows[table].append(row)
        return row
