"""Everything that a backup of the database holds, and the transactions that are open on it."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from bcdesk.demo.seed.companies import COMPANIES
from bcdesk.demo.seed.filler import filler_tables
from bcdesk.demo.storage.apps import BcApp, initial_apps
from bcdesk.demo.storage.endpoints import ENDPOINTS, EndpointDefinition
from bcdesk.demo.storage.seeded_tables import SeededTables
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.storage.task_records import TaskRecords
from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.schema import BcTable, Key, Row

SHARED = ""
"""Stands in for the company's id where all companies share something."""

StoreId = tuple[str, int]
"""A company's id and a table's number."""

PROFILES = {"standard": 3, "large": 8}
"""Each profile's number of companies."""

MAX_ENTRIES = 1_000_000_000
_EMPLOYEE = 5200
# Above 32 bits, as in a database that has been busy for years.
_FIRST_VERSION = 4_300_000_000

# Seeded books are never written to, so the servers of one process share them.
_books = lru_cache(maxsize=32)(SeededTables)


class BcCompany(NamedTuple):
    id: str
    name: str
    display_name: str


class MarkerRecord(NamedTuple):
    owner: str
    written: datetime


@dataclass
class Transaction:
    """Writes that no reader sees yet. A deleted row is None."""

    writes: dict[StoreId, dict[Key, Row | None]] = field(default_factory=dict)
    first_version: int | None = None

    def copy(self) -> "Transaction":
        return replace(self, writes={place: rows.copy() for place, rows in self.writes.items()})


def store_id_of(company: BcCompany, table: BcTable) -> StoreId:
    return company.id if table.per_company else SHARED, table.id


@dataclass
class DatabaseState:
    tables: dict[int, BcTable]
    companies: list[BcCompany]
    seeds: dict[str, SeededTables]
    version: int
    permissions: dict[StoreId, str]
    stores: dict[StoreId, RowStore] = field(default_factory=dict)
    counters: dict[StoreId, int] = field(default_factory=dict)
    markers: dict[str, MarkerRecord] = field(default_factory=dict)
    transactions: dict[str, Transaction] = field(default_factory=dict)
    pages: dict[str, EndpointDefinition] = field(default_factory=ENDPOINTS.copy)
    service_tasks: TaskRecords = field(default_factory=TaskRecords)
    job_queue_company: str = ""
    apps: dict[str, BcApp] = field(default_factory=initial_apps)
    _private: set[StoreId] = field(default_factory=set)

    def fork(self) -> "DatabaseState":
        """An independent state. It is cheap, because the two share each store until one of them writes to it."""
        self._private.clear()
        return replace(
            self,
            tables=self.tables.copy(),
            companies=self.companies.copy(),
            permissions=self.permissions.copy(),
            stores=self.stores.copy(),
            counters=self.counters.copy(),
            pages=self.pages.copy(),
            markers=self.markers.copy(),
            service_tasks=self.service_tasks.copy(),
            apps=self.apps.copy(),
            transactions={name: transaction.copy() for name, transaction in self.transactions.items()},
            _private=set(),
        )

    @property
    def high_watermark(self) -> int:
        """`MinimumActiveRowVersion()`. As in SQL Server, a transaction holds it from the first version it takes."""
        held = (transaction.first_version for transaction in self.transactions.values())
        return min((version for version in held if version is not None), default=self.version + 1)

    def next_version(self) -> int:
        self.version += 1
        return self.version

    def company(self, name_or_id: str) -> BcCompany | None:
        return next((each for each in self.companies if name_or_id == each.name or name_or_id.lower() == each.id), None)

    def access(self, company: BcCompany, table: int) -> str:
        return self.permissions.get((company.id, table)) or self.permissions.get((SHARED, table), "allow")

    def store(self, place: StoreId) -> RowStore:
        """For reading only: other states may share it."""
        if place in self.stores:
            return self.stores[place]
        owner, table = place
        return self.seeds[owner].store(table) if owner in self.seeds else RowStore()

    def commit(self, transaction: Transaction) -> None:
        for place, changes in transaction.writes.items():
            if place not in self._private:
                self.stores[place] = self.store(place).copy()
                self._private.add(place)
            self.stores[place].apply(changes)


def initial_state(profile: str, rows: int, seed: int) -> DatabaseState:
    if profile not in PROFILES:
        raise ValueError(f"The profile must be one of {', '.join(PROFILES)}, not {profile!r}.")
    if not 0 <= rows <= MAX_ENTRIES:
        raise ValueError(f"The number of G/L entries must lie between 0 and {MAX_ENTRIES:,}.")
    tables = {**catalog(), **(filler_tables() if profile == "large" else {})}
    state = DatabaseState(tables, [], {}, _FIRST_VERSION, {(SHARED, _EMPLOYEE): "deny"})
    for index, firm in enumerate(COMPANIES[: PROFILES[profile]]):
        guid = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{seed} {firm.name}"))
        books = _books(firm, rows if index == 0 else min(rows, firm.entries), seed, state.version)
        state.companies.append(BcCompany(guid, firm.name, firm.name))
        state.seeds[guid] = books
        state.version = books.last_version
    state.seeds[SHARED] = state.seeds[state.companies[0].id]
    return state
