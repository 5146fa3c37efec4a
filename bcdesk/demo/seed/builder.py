"""Collects a company's seeded rows, which are written by field name."""

import random
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta

from bcdesk.demo.seed.companies import SeedCompany
from bcdesk.demo.seed.ledger import DAYS, FIRST_STAMPED_DAY
from bcdesk.demo.seed.system_ids import USER_ID, SystemIds
from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.schema import CREATED_AT, CREATED_BY, MODIFIED_AT, MODIFIED_BY, SYSTEM_ID, Row
from bcdesk.demo.tables.values import timestamp

NamedValues = Mapping[str, object]


class SeedBuilder:
    def __init__(self, firm: SeedCompany, seed: int) -> None:
        self.firm = firm
        self.chance = random.Random(f"rows {seed} {firm.name}")
        self.rows: dict[int, list[Row]] = defaultdict(list)
        self._ids = {table: SystemIds(f"{seed} {firm.lineage}", table) for table in catalog()}

    def next_entry(self, table: int) -> int:
        return len(self.rows[table]) + 1

    def add(self, table: int, values: NamedValues, shared: NamedValues | None = None, day: date | None = None) -> Row:
        """A row with all of `values`, and those of the `shared` facts for which the table has a field."""
        fields, row = catalog()[table].named, Row()
        fitting = {name: value for name, value in (shared or {}).items() if name in fields and fields[name].stored}
        for name, value in {**fitting, **values}.items():
            field = fields[name]
            if field.type == "Option" and isinstance(value, str):
                row[field.no] = next(ordinal for ordinal, member in field.members if member == value)
            else:
                row[field.no] = value.isoformat() if isinstance(value, date) else value
        return self.keep(table, row, day)

    def keep(self, table: int, row: Row, day: date | None = None) -> Row:
        row[SYSTEM_ID] = self._ids[table].id(self.next_entry(table))
        day = day or self.chance.choice(DAYS)
        if day.isoformat() >= FIRST_STAMPED_DAY:
            moment = datetime.combine(day, time(8), UTC) + timedelta(milliseconds=self.chance.randrange(32_400_000))
            row[CREATED_AT] = row[MODIFIED_AT] = timestamp(moment)
            row[CREATED_BY] = row[MODIFIED_BY] = USER_ID
        self.rows[table].append(row)
        return row
