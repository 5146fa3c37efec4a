"""One call into AL: who calls, what they may do, what their reads see, and their transaction."""

import uuid
from contextlib import contextmanager

from bcdesk.demo.errors import BcError, StepError
from bcdesk.demo.storage.state import Transaction, store_id_of
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables.schema import CREATED_AT, MODIFIED_AT, SYSTEM_FIELDS, SYSTEM_ID, VERSION
from bcdesk.demo.tables.values import timestamp
from bcdesk.demo.writer import TransactionWriter
from bcdesk.demo.writing.base_application import BaseApplication
from tests.al.compiler import types
from tests.al.runtime import virtual
from tests.al.runtime.tables import TableType
from tests.al.runtime.values import AlError, UnknownBehaviour, WriteInTryError, to_units
from tests.al.runtime.variables import Instance

_ISOLATION = dict(types.SIMPLE["isolationlevel"].members)
_SECURITY = dict(types.SIMPLE["securityfilter"].members)
_MOST_LOOP_TURNS = 20_000_000


class Session:
    def __init__(self, program, state, company, clock, *, environment="", grants=None, cache=None):
        """`grants` comes from the caller's permission sets, and None allows everything.

        `cache` is the server's: the rows that earlier sessions read, which a later one gets too unless it asks for
        the latest.
        """
        self.program, self.state, self.company, self.clock = program, state, company, clock
        self.environment, self.grants = environment, grants
        self.cache = {} if cache is None else cache
        self.table_metadata = {}
        """What table Table Metadata says differently, by table number. The demo itself has only normal tables."""
        self.on_premises_only = set()
        """The numbers of the tables that an app for the cloud may not open."""
        self.on_read = None
        """Called with the record before each read of the database."""
        self.on_trigger = None
        """Called with the record after each trigger of one of the demo's tables, as an app's subscriber would be."""
        self.new_id = lambda: str(uuid.uuid4())
        """Gives the SystemId of a new row in one of the demo's tables."""
        self.commit_behaviors = []
        self.most_loop_turns = _MOST_LOOP_TURNS
        self.last_error, self.messages, self.opened_pages = "", [], []
        self.late_loads, self.locked, self.written = set(), set(), []
        self.writes, self.first_version = 0, None
        self._own = {each.id: each for each in program.symbols.tables.values() if each.object}
        for table in self._own.values():
            for each in state.companies:
                state.stores.setdefault(store_id_of(each, table.definition), RowStore())
        self._opened, self._virtual = {}, {}
        self._undo, self._tries = [], 0

    def call(self, procedure, *arguments, record=None):
        """Runs a procedure or trigger as one transaction, which an error rolls back."""
        try:
            variables = Instance(self, procedure.owner).enter()
            if record:
                variables[-1][0] = record
            result = self.program.functions[procedure.function](self, variables, *arguments)
        except BaseException:
            self.roll_back()
            raise
        self.commit()
        return result

    def step(self):
        self.most_loop_turns -= 1
        if self.most_loop_turns < 0:
            raise UnknownBehaviour("A loop does not end.")

    def catching(self, function, *arguments):
        """A try function. What it wrote before its error stays."""
        self._tries += 1
        try:
            function(*arguments)
        except WriteInTryError:
            raise
        except AlError as error:
            self.last_error = str(error)
            return False
        finally:
            self._tries -= 1
        return True

    def running(self, function, *arguments):
        """Codeunit.Run whose result is used. It is a transaction of its own."""
        if self._undo or self.locked:
            raise AlError("Codeunit.Run is allowed in write transactions only if the return value is not used.")
        try:
            function(*arguments)
        except AlError as error:
            self.last_error = str(error)
            self.roll_back()
            return False
        self.commit()
        return True

    @contextmanager
    def commits_as(self, behavior):
        self.commit_behaviors.append(behavior)
        try:
            yield
        finally:
            self.commit_behaviors.pop()

    def in_base_application(self, work):
        """Runs the demo's business logic as a part of this session's transaction."""
        transaction = Transaction()
        writer = TransactionWriter(self.state, self.company, transaction, timestamp(self.clock()), True, self.new_id)
        try:
            result = work(BaseApplication(writer))
        except (BcError, StepError) as error:
            raise AlError(to_units(str(error))) from None
        self.first_version = self.first_version or transaction.first_version
        for place, rows in transaction.writes.items():
            for key, row in rows.items():
                self._write_at(place, key, row)
        return result

    def write_demo_row(self, record, action, with_trigger):
        """Inserts, modifies or deletes in one of the demo's tables, and returns the row as it is then stored."""
        self.require_no_try()
        table, row = record.table.definition, record.row | record.changes
        stored = self.in_base_application(lambda application: action(application, table, row, with_trigger))
        if stored:
            record.show(stored)
        if with_trigger and self.on_trigger:
            self.on_trigger(record)
        return stored

    @contextmanager
    def expecting_error(self):
        try:
            yield
        except AlError as error:
            self.last_error = str(error)
            self.roll_back()
        else:
            raise AlError("An error was expected inside an ASSERTERROR statement.")

    def commit(self):
        self._undo, self.first_version = [], None
        self.locked.clear()

    def roll_back(self):
        for place, key, row in reversed(self._undo):
            self._apply(place, key, row)
        self.commit()

    def definitions(self):
        """The tables that the system tables list. Like the demo, they leave out those of our own apps."""
        return self.state.tables.values()

    def table_numbered(self, number):
        if number in self._own:
            return self._own[number]
        if number not in self.state.tables or self.state.tables[number].removed:
            raise AlError(f"The table with ID {number} does not exist.")
        if number in self.on_premises_only:
            raise AlError(f"You cannot open record {number} with a RecordRef when the target is Cloud.")
        if number not in self._opened:
            self._opened[number] = TableType(self.state.tables[number])
        return self._opened[number]

    def table_named(self, name):
        return self.table_numbered(self.program.symbols.table(name).id)

    def require(self, kind, name, right):
        if not self._allows(kind, name, right):
            raise AlError(f"Sorry, the current permissions prevented the action. ({kind} {name}: {right})")

    def may_read(self, record):
        """With a security filter, the whole table may not be read."""
        return self._access(record) in ("allow", "read_only")

    def store_for(self, record, span):
        """The rows that a read of this record sees, and a test for those that a security filter hides, if any."""
        if record.buffer is not None:
            return record.buffer, None
        access, table = self._access(record), record.table
        security = _SECURITY[record.security]
        if access == "deny" or (access == "security_filter" and security in ("Validated", "Disallowed")):
            raise AlError(f"Sorry, the current permissions prevented the action. (TableData {table.id} Read)")
        if table.object and table.name in virtual.SOURCES:
            if (table.id, span) not in self._virtual:
                self._virtual[table.id, span] = virtual.store_of(self, table, span)
            return self._virtual[table.id, span], None
        if self.on_read:
            self.on_read(record)
        place = store_id_of(record.company, table.definition)
        isolation = _ISOLATION[record.isolation]
        if isolation == "Default" and table.name in self.locked:
            isolation = "UpdLock"
        store = self.state.store(place)
        if isolation != "UpdLock":
            store = self.cache.setdefault(place, store)
        if isolation in ("Default", "ReadUncommitted"):
            store = self._with_uncommitted(place, store)
        is_filtered = access == "security_filter" and security == "Filtered"
        return store, (lambda row: int(row[VERSION]) % 2) if is_filtered else None

    def require_no_try(self):
        if self._tries:
            raise WriteInTryError("A server on premises allows no write or commit inside a try function.")

    def require_write(self, record, right):
        if not record.table.object:
            raise UnknownBehaviour(f"Writing to the demo's table {record.table.name}")
        self.require_no_try()
        if not self._is_granted_anyway(record):
            self.require("tabledata", record.table.name, right)
        self.written.append((record.table.name, frozenset(self.locked)))

    def insert(self, record):
        if record.buffer is not None:
            return self._write_buffer(
                record, record.row | record.changes | {VERSION: "0", SYSTEM_ID: str(uuid.uuid4())}
            )
        self.require_write(record, "I")
        place, counted = store_id_of(record.company, record.table.definition), record.table.counted
        if counted and not record.stored(record.table.columns[counted]):
            record.changes[counted] = self.state.counters[place] = self.state.counters.get(place, 0) + 1
        if self.state.store(place).get(record.primary_key()):
            return False
        self._save(record, {SYSTEM_ID: str(uuid.uuid4()), CREATED_AT: timestamp(self.clock())})
        return True

    def modify(self, record):
        self.require_write(record, "M")
        old = self._stored(record)
        if old and record.row.get(SYSTEM_ID) == old[SYSTEM_ID] and record.row[VERSION] != old[VERSION]:
            raise AlError(f"The changes to the {record.table.name} record cannot be saved: it is not up-to-date.")
        own = (each for each in record.table.columns.values() if each.no not in SYSTEM_FIELDS)
        # A row in which nothing has changed keeps its version.
        if old and any(record.stored(each) != old.get(each.no, each.blank) for each in own):
            self._save(record, {no: old[no] for no in (SYSTEM_ID, CREATED_AT)})
        return bool(old)

    def delete(self, record):
        if record.buffer is not None:
            return self._write_buffer(record, None)
        self.require_write(record, "D")
        old = self._stored(record)
        if old:
            self._write(record, None)
        return bool(old)

    def _write_buffer(self, record, row):
        """Adds a row that is not there, or takes away one that is."""
        is_possible = bool(record.buffer.get(record.primary_key())) != bool(row)
        if is_possible:
            record.buffer.apply({record.primary_key(): row})
            self.writes += 1
        return is_possible

    def _allows(self, kind, name, right):
        return self.grants is None or (kind, name.lower(), right) in self.grants

    def _is_granted_anyway(self, record):
        """Our permission sets say nothing of the Job Queue, and LOGIN lets everybody list the companies."""
        return record.table.name in ("Job Queue Entry", "Company")

    def _access(self, record):
        if not record.table.object or self._is_granted_anyway(record):
            return self.state.access(record.company, record.table.id)
        return "allow" if self._allows("tabledata", record.table.name, "R") else "deny"

    def _with_uncommitted(self, place, store):
        pending = [each.writes[place] for each in self.state.transactions.values() if place in each.writes]
        if pending:
            store = store.copy()
        for writes in pending:
            store.apply(writes)
        return store

    def _stored(self, record):
        return self.state.store(store_id_of(record.company, record.table.definition)).get(record.primary_key())

    def _save(self, record, identity):
        version = self.state.next_version()
        self.first_version = self.first_version or version
        stamps = {VERSION: str(version), MODIFIED_AT: timestamp(self.clock())}
        record.show(record.row | record.changes | identity | stamps)
        self._write(record, record.row)

    def _write(self, record, row):
        self._write_at(store_id_of(record.company, record.table.definition), record.primary_key(), row)

    def _write_at(self, place, key, row):
        self._undo.append((place, key, self.state.store(place).get(key)))
        self._apply(place, key, row)

    def _apply(self, place, key, row):
        self.state.commit(Transaction({place: {key: row}}))
        self.cache.pop(place, None)
        self.writes += 1
