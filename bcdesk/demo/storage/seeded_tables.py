"""One company's seeded tables, made when they are first read."""

from functools import cached_property

from bcdesk.demo.seed import edge_cases, filler, logged_changes, masters, postings
from bcdesk.demo.seed.builder import SeedBuilder
from bcdesk.demo.seed.companies import SeedCompany
from bcdesk.demo.seed.ledger import Ledger
from bcdesk.demo.seed.system_ids import SystemIds
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_ID, VERSION, BcTable, Row

# Row versions are set aside in advance, so they do not depend on the order in which tables are read.
_BUILDER_VERSIONS = 20_000
_WRITTEN_VERSIONS = _BUILDER_VERSIONS + filler.TABLES * filler.MAX_ROWS
# Integer is a virtual table: BC computes its rows, and gives them all one version.
_INTEGER = 2_000_000_026


class SeededTables:
    def __init__(self, company: SeedCompany, entries: int, seed: int, base_version: int) -> None:
        self.last_version = base_version + _WRITTEN_VERSIONS + entries
        self._company, self._entries, self._seed, self._base_version = company, entries, seed, base_version
        self._stores: dict[int, RowStore] = {}

    def store(self, table: int) -> RowStore:
        if table not in self._stores:
            self._stores[table] = self._build(table)
        return self._stores[table]

    def _build(self, number: int) -> RowStore:
        if number == 17:
            return RowStore(ledger=self._ledger)
        if number == _INTEGER:
            ids = SystemIds(str(self._seed), number)
            return _store_of(catalog()[number], [{1: no, SYSTEM_ID: ids.id(no), VERSION: "1"} for no in range(1, 101)])
        if number in catalog():
            return _store_of(catalog()[number], self._rows.get(number, []))
        table = filler.filler_tables()[number]
        base = self._base_version + _BUILDER_VERSIONS + (number - filler.FIRST_TABLE) * filler.MAX_ROWS
        return _store_of(table, filler.rows(table, self._company, self._seed, base))

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._company, self._entries, self._seed, self._base_version + _WRITTEN_VERSIONS)

    @cached_property
    def _rows(self) -> dict[int, list[Row]]:
        builder = SeedBuilder(self._company, self._seed)
        masters.add_to(builder)
        edge_cases.add_to(builder)
        logged_changes.add_to(builder)
        postings.add_to(builder, self._ledger)
        rows = [row for table in builder.rows.values() for row in table]
        # Rows were last changed in no particular order, so version order is not key order.
        builder.rng.shuffle(rows)
        for version, row in enumerate(rows, self._base_version + 1):
            row[VERSION] = str(version)
        return builder.rows


def _store_of(table: BcTable, rows: list[Row]) -> RowStore:
    return RowStore((key_of(table, row), row) for row in rows)
