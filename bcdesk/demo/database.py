"""The demo's database: its present state, its backups and its clock, behind one lock."""

import copy
import random
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import msgspec

from bcdesk.demo import administration, connector, steps
from bcdesk.demo.errors import BcError, StepError, T
from bcdesk.demo.reading.selection import RowSelection, ScanCounter
from bcdesk.demo.service_tasks import TaskApp
from bcdesk.demo.storage.endpoints import EndpointDefinition
from bcdesk.demo.storage.state import BcCompany, DatabaseState, Transaction
from bcdesk.demo.tables.schema import BcTable, Value
from bcdesk.demo.tables.values import timestamp
from bcdesk.demo.writer import TransactionWriter, apply_row_step
from bcdesk.demo.writing.operations import WRITER_OPERATIONS, WriterApp

POLL = "Poll"


@dataclass
class _SqlServer:
    """Holds what a restore leaves alone, around the state that it replaces."""

    state: DatabaseState
    backups: dict[str, DatabaseState]
    clock_offset: timedelta

    def now(self) -> datetime:
        return datetime.now(UTC) + self.clock_offset

    def task_app(self) -> TaskApp:
        return TaskApp(self.state.service_tasks, self.now())


class DemoDatabase:
    def __init__(self, state: DatabaseState, environment: str, seed: int) -> None:
        self.environment = environment
        self._sql_server = _SqlServer(state, {}, timedelta())
        self._lock = threading.Lock()
        # The generator is outside the state, so that a restore does not hand out the same ids again.
        self._random = random.Random(f"ids {seed}")

    def companies(self) -> list[BcCompany]:
        return self.read(lambda state: state.companies.copy())

    def now(self) -> datetime:
        return self._sql_server.now()

    def service_tasks(self) -> dict[str, list[connector.Json]]:
        """Returns what the app's pages would show."""
        records = self.read(lambda state: copy.copy(state.service_tasks))
        return {name: msgspec.to_builtins(list(rows.values())) for name, rows in vars(records).items()}

    def read(self, work: Callable[[DatabaseState], T]) -> T:
        with self._lock:
            return work(self._sql_server.state)

    def answer(self, operation: str, company: str, text: str, scanned: ScanCounter) -> connector.Json:
        with self._lock:
            state = self._sql_server.state
            found = require_company(state, company)
            request = connector.decode_request(text)
            if operation == POLL:
                return self._sql_server.task_app().poll(request)
            if operation in WRITER_OPERATIONS:
                return WriterApp(state, found, self.now(), self._new_id).answer(operation, request)
            call = connector.ConnectorCall(state, found, self.environment, self.now(), request, scanned)
            return connector.answer(operation, call)

    def rows(self, table: int, fields: Sequence[int], company: str | None) -> list[list[Value]]:
        with self._lock:
            state = self._sql_server.state
            selection = RowSelection(state, _company(state, company), _table(state, table), [])
            return list(map(selection.projection(fields), selection.rows()))

    def run_steps(self, body: bytes) -> None:
        """Applies a JSON list of steps to a copy, which is kept only if all of them succeed."""
        listed = steps.decode_list(body)
        with self._lock:
            current = self._sql_server
            draft = replace(current, state=current.state.fork(), backups=current.backups.copy())
            for number, members in enumerate(listed, 1):
                try:
                    self._apply(draft, steps.parse_step(members))
                except (ValueError, BcError) as error:
                    raise StepError(f"Step {number} ({members.get('do')}): {error}") from None
            self._sql_server = draft

    def _new_id(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    def _apply(self, sql_server: _SqlServer, step: steps.DemoStep) -> None:
        state = sql_server.state
        company = _company(state, step.company)
        match step:
            case steps.RowStep():
                transaction = Transaction() if step.transaction is None else _transaction(state, step.transaction)
                now = timestamp(sql_server.now())
                writer = TransactionWriter(state, company, transaction, now, step.logged, self._new_id)
                apply_row_step(writer, _table(state, step.table), step)
                if step.transaction is None:
                    state.commit(transaction)
            case steps.Begin():
                if step.transaction in state.transactions:
                    raise StepError(f"The transaction {step.transaction!r} is already open.")
                state.transactions[step.transaction] = Transaction()
            case steps.Commit() | steps.Rollback():
                transaction = _transaction(state, step.transaction)
                del state.transactions[step.transaction]
                if isinstance(step, steps.Commit):
                    state.commit(transaction)
            case steps.Backup():
                sql_server.backups[step.name] = replace(state.fork(), transactions={})
            case steps.Restore():
                if step.name not in sql_server.backups:
                    raise StepError("There is no such backup.")
                sql_server.state = sql_server.backups[step.name].fork()
            case steps.SetClock():
                sql_server.clock_offset = timedelta(seconds=step.offset)
            case steps.Truncate():
                administration.truncate(state, company, _unlocked_table(state, step.table))
            case steps.Permission():
                _table(state, step.table)
                administration.set_permission(state, company, step)
            case steps.RenameCompany():
                administration.rename_company(state, company, step.to)
            case steps.DisplayName():
                administration.set_display_name(state, company, step.to)
            case steps.CopyCompany():
                administration.copy_company(state, company, BcCompany(self._new_id(), step.to, step.to))
            case steps.Publish():
                table = _table(state, step.table)
                state.endpoints[step.endpoint] = EndpointDefinition(table.id, step.fields, tuple(step.key), step.query)
            case steps.Unpublish():
                if not state.endpoints.pop(step.endpoint, None):
                    raise StepError(f"There is no endpoint {step.endpoint}.")
            case steps.InstallApp():
                administration.install_app(state, step)
            case steps.UninstallApp():
                administration.uninstall_app(state, step)
            case steps.AddTable():
                administration.add_table(state, step)
            case steps.AddField():
                administration.add_field(state, _unlocked_table(state, step.table), step)
            case steps.AlterField():
                administration.alter_field(state, _unlocked_table(state, step.table), step)
            case steps.RemoveField():
                administration.remove_field(state, _unlocked_table(state, step.table), step)
            case steps.AddVersionKey() | steps.DropVersionKey():
                has_key = isinstance(step, steps.AddVersionKey)
                state.tables[step.table] = replace(_unlocked_table(state, step.table), version_key=has_key)
            case steps.RemoveTable():
                administration.remove_table(state, _unlocked_table(state, step.table), step)
            case steps.ServiceTask():
                sql_server.task_app().save_task(step)
            case steps.RunTask():
                sql_server.task_app().run_now(step.code)
            case steps.CancelTask():
                sql_server.task_app().cancel(step.code)
            case steps.JobQueue():
                _claim_job_queue(state, company)
                sql_server.task_app().run_job_queue()


def require_company(state: DatabaseState, name_or_id: str) -> BcCompany:
    if company := state.company(name_or_id):
        return company
    raise BcError(404, "Internal_CompanyNotFound", f"The company '{name_or_id}' does not exist.")


def _company(state: DatabaseState, name: str | None) -> BcCompany:
    company = state.companies[0] if name is None else state.company(name)
    if company is None:
        raise StepError(f"There is no company {name!r}.")
    return company


def _claim_job_queue(state: DatabaseState, company: BcCompany) -> None:
    """The first company in which the Job Queue runs keeps it, for as long as a company has that name."""
    owner = state.job_queue_company
    if owner != company.name and state.company(owner):
        raise StepError(f"The company {owner} has the Job Queue entry that queues the bcdesk Automations.")
    state.job_queue_company = company.name


def _table(state: DatabaseState, number: int) -> BcTable:
    if number not in state.tables or state.tables[number].removed:
        raise StepError(f"There is no table {number}.")
    return state.tables[number]


def _unlocked_table(state: DatabaseState, number: int) -> BcTable:
    for name, transaction in state.transactions.items():
        if any(table == number for _, table in transaction.writes):
            raise StepError(f"Table {number} is locked by the transaction {name!r}.")
    return _table(state, number)


def _transaction(state: DatabaseState, name: str) -> Transaction:
    if name not in state.transactions:
        raise StepError(f"The transaction {name!r} is not open.")
    return state.transactions[name]
