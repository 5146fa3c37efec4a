"""Everything that a backup of the database holds, and the transactions that are open on it."""

import copy
import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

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
# Row versions start above 32 bits, as in a database that has been busy for years.
_FIRST_VERSION = 4_300_000_000

# Seeded tables are never written to, so the servers of one process share them.
_seeded_tables = lru_cache(maxsize=32)(SeededTables)


class BcCompany(NamedTuple):
    id: str
    name: str
    display_name: str


class MarkerRecord(NamedTuple):
    owner: str
    written: datetime


class BatchRecord(NamedTuple):
    digest: str
    written: datetime
    reply: dict[str, Any]


@dataclass
class Transaction:
    """Writes that no reader sees yet. A deleted row is None."""

    writes: dict[StoreId, dict[Key, Row | None]] = field(default_factory=dict)
    first_version: int | None = None


def store_id_of(company: BcCompany, table: BcTable) -> StoreId:
    return company.id if table.per_company else SHARED, table.id


@dataclass
class DatabaseState:
    tables: dict[int, BcTable]
    companies: list[BcCompany]
    seeded_tables: dict[str, SeededTables]
    version: int
    permissions: dict[StoreId, str]
    stores: dict[StoreId, RowStore] = field(default_factory=dict)
    counters: dict[StoreId, int] = field(default_factory=dict)
    markers: dict[str, MarkerRecord] = field(default_factory=dict)
    batches: dict[str, BatchRecord] = field(default_factory=dict)
    transactions: dict[str, Transaction] = field(default_factory=dict)
    endpoints: dict[str, EndpointDefinition] = field(default_factory=ENDPOINTS.copy)
    service_tasks: TaskRecords = field(default_factory=TaskRecords)
    job_queue_company: str = ""
    apps: dict[str, BcApp] = field(default_factory=initial_apps)
    _unshared: set[StoreId] = field(default_factory=set)
    """These stores were copied since the last fork, so this state may change them in place."""

    def fork(self) -> "DatabaseState":
        """Makes an independent state. That is cheap, because the two share each store until one writes to it."""
        self._unshared.clear()
        forked = DatabaseState(**{name: copy.copy(value) for name, value in vars(self).items()})
        for name, transaction in self.transactions.items():
            writes = {store_id: rows.copy() for store_id, rows in transaction.writes.items()}
            forked.transactions[name] = replace(transaction, writes=writes)
        return forked

    @property
    def high_watermark(self) -> int:
        """This is `MinimumActiveRowVersion()`. An open transaction holds it at the first version that it took."""
        taken = (transaction.first_version for transaction in self.transactions.values())
        return min((version for version in taken if version is not None), default=self.version + 1)

    def next_version(self) -> int:
        self.version += 1
        return self.version

    def company(self, name_or_id: str) -> BcCompany | None:
        guid = name_or_id.lower()
        return next((company for company in self.companies if company.name == name_or_id or company.id == guid), None)

    def access(self, company: BcCompany, table: int) -> str:
        return self.permissions.get((company.id, table)) or self.permissions.get((SHARED, table), "allow")

    def store(self, store_id: StoreId) -> RowStore:
        """The caller must not change the store, because other states may share it."""
        if store_id in self.stores:
            return self.stores[store_id]
        owner, table = store_id
        return self.seeded_tables[owner].store(table) if owner in self.seeded_tables else RowStore()

    def commit(self, transaction: Transaction) -> None:
        for store_id, changes in transaction.writes.items():
            if store_id not in self._unshared:
                self.stores[store_id] = self.store(store_id).copy()
                self._unshared.add(store_id)
            self.stores[store_id].apply(changes)


def initial_state(profile: str, rows: int, seed: int) -> DatabaseState:
    """Builds the database as it is when the demo starts. The first company gets `rows` G/L entries."""
    if profile not in PROFILES:
        raise ValueError(f"The profile must be one of {', '.join(PROFILES)}, not {profile!r}.")
    if not 0 <= rows <= MAX_ENTRIES:
        raise ValueError(f"The number of G/L entries must lie between 0 and {MAX_ENTRIES:,}.")
    tables = {**catalog(), **(filler_tables() if profile == "large" else {})}
    state = DatabaseState(tables, [], {}, _FIRST_VERSION, {(SHARED, _EMPLOYEE): "deny"})
    for index, company in enumerate(COMPANIES[: PROFILES[profile]]):
        guid = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{seed} {company.name}"))
        seeded = _seeded_tables(company, rows if index == 0 else min(rows, company.entries), seed, state.version)
        state.companies.append(BcCompany(guid, company.name, company.name))
        state.seeded_tables[guid] = seeded
        state.version = seeded.last_version
    state.seeded_tables[SHARED] = state.seeded_tables[state.companies[0].id]
    return state
