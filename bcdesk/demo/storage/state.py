"""Everything that a backup of the database holds, and the transactions that are open on it."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from bcdesk.demo.seed.companies import FIRMS
from bcdesk.demo.seed.filler import filler_tables
from bcdesk.demo.storage.apps import App, initial_apps
from bcdesk.demo.storage.endpoints import PAGES, Page
from bcdesk.demo.storage.seeded_tables import Books
from bcdesk.demo.storage.store import Store
from bcdesk.demo.storage.task_records import TaskRecords
from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.schema import Key, Row, Table

SHARED = ""
"""Stands in for the company's id where all companies share something."""

Place = tuple[str, int]
"""A company's id and a table's number."""

PROFILES = {"standard": 3, "large": 8}
"""Each profile's number of companies."""

MAX_ENTRIES = 1_000_000_000
_EMPLOYEE = 5200
# Above 32 bits, as in a database that has been busy for years.
_FIRST_VERSION = 4_300_000_000

# Seeded books are never written to, so the servers of one process share them.
_books = lru_cache(maxsize=32)(Books)


class Company(NamedTuple):
    id: str
    name: str
    display_name: str


class Marker(NamedTuple):
    owner: str
    written: datetime


@dataclass
class Transaction:
    """Writes that no reader sees yet. A deleted row is None."""

    writes: dict[Place, dict[Key, Row | None]] = field(default_factory=dict)
    first_version: int | None = None

    def copy(self) -> "Transaction":
        return replace(self, writes={place: rows.copy() for place, rows in self.writes.items()})


def place_of(company: Company, table: Table) -> Place:
    return company.id if table.per_company else SHARED, table.id


@dataclass
class State:
    tables: dict[int, Table]
    companies: list[Company]
    seeds: dict[str, Books]
    version: int
    permissions: dict[Place, str]
    stores: dict[Place, Store] = field(default_factory=dict)
    counters: dict[Place, int] = field(default_factory=dict)
    markers: dict[str, Marker] = field(default_factory=dict)
    transactions: dict[str, Transaction] = field(default_factory=dict)
    pages: dict[str, Page] = field(default_factory=PAGES.copy)
    service_tasks: TaskRecords = field(default_factory=TaskRecords)
    job_queue_company: str = ""
    apps: dict[str, App] = field(default_factory=initial_apps)
    _private: set[Place] = field(default_factory=set)

    def fork(self) -> "State":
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
    def bound(self) -> int:
        """`MinimumActiveRowVersion()`. As in SQL Server, a transaction holds it from the first version it takes."""
        held = (transaction.first_version for transaction in self.transactions.values())
        return min((version for version in held if version is not None), default=self.version + 1)

    def next_version(self) -> int:
        self.version += 1
        return self.version

    def company(self, name_or_id: str) -> Company | None:
        return next((each for each in self.companies if name_or_id == each.name or name_or_id.lower() == each.id), None)

    def access(self, company: Company, table: int) -> str:
        return self.permissions.get((company.id, table)) or self.permissions.get((SHARED, table), "allow")

    def store(self, place: Place) -> Store:
        """For reading only: other states may share it."""
        if place in self.stores:
            return self.stores[place]
        owner, table = place
        return self.seeds[owner].store(table) if owner in self.seeds else Store()

    def commit(self, transaction: Transaction) -> None:
        for place, changes in transaction.writes.items():
            if place not in self._private:
                self.stores[place] = self.store(place).copy()
                self._private.add(place)
            self.stores[place].apply(changes)


def initial_state(profile: str, rows: int, seed: int) -> State:
    if profile not in PROFILES:
        raise ValueError(f"The profile must be one of {', '.join(PROFILES)}, not {profile!r}.")
    if not 0 <= rows <= MAX_ENTRIES:
        raise ValueError(f"The number of G/L entries must lie between 0 and {MAX_ENTRIES:,}.")
    tables = {**catalog(), **(filler_tables() if profile == "large" else {})}
    state = State(tables, [], {}, _FIRST_VERSION, {(SHARED, _EMPLOYEE): "deny"})
    for index, firm in enumerate(FIRMS[: PROFILES[profile]]):
        guid = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{seed} {firm.name}"))
        books = _books(firm, rows if index == 0 else min(rows, firm.entries), seed, state.version)
        state.companies.append(Company(guid, firm.name, firm.name))
        state.seeds[guid] = books
        state.version = books.last_version
    state.seeds[SHARED] = state.seeds[state.companies[0].id]
    return state
