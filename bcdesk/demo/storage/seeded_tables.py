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
_DRAFT_VERSIONS = 20_000
_HELD_VERSIONS = _DRAFT_VERSIONS + filler.TABLES * filler.MAX_ROWS
# A virtual table: BC computes its rows, and gives them all one version.
_INTEGER = 2_000_000_026


class SeededTables:
    def __init__(self, firm: SeedCompany, entries: int, seed: int, base_version: int) -> None:
        self.last_version = base_version + _HELD_VERSIONS + entries
        self._firm, self._entries, self._seed, self._base_version = firm, entries, seed, base_version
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
            return _store(catalog()[number], [{1: no, SYSTEM_ID: ids.id(no), VERSION: "1"} for no in range(1, 101)])
        if number in catalog():
            return _store(catalog()[number], self._rows.get(number, []))
        table = filler.filler_tables()[number]
        base = self._base_version + _DRAFT_VERSIONS + (number - filler.FIRST_TABLE) * filler.MAX_ROWS
        return _store(table, filler.rows(table, self._firm, self._seed, base))

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._firm, self._entries, self._seed, self._base_version + _HELD_VERSIONS)

    @cached_property
    def _rows(self) -> dict[int, list[Row]]:
        draft = SeedBuilder(self._firm, self._seed)
        masters.add_to(draft)
        edge_cases.add_to(draft)
        logged_changes.add_to(draft)
        postings.add_to(draft, self._ledger.documents)
        rows = [row for table in draft.rows.values() for row in table]
        # Rows were last changed in no particular order, so version order is not key order.
        draft.chance.shuffle(rows)
        for version, row in enumerate(rows, self._base_version + 1):
            row[VERSION] = str(version)
        return draft.rows


def _store(table: BcTable, rows: list[Row]) -> RowStore:
    return RowStore((key_of(table, row), row) for row in rows)
