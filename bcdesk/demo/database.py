"""The demo's database: its present state, its backups and its clock, behind one lock."""

import random
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TypeVar

import msgspec

from bcdesk.demo import administration, connector, steps
from bcdesk.demo.errors import BcError, StepError
from bcdesk.demo.reading.scans import Meter
from bcdesk.demo.reading.selection import Selection
from bcdesk.demo.service_tasks import TaskApp, code
from bcdesk.demo.storage.endpoints import Page
from bcdesk.demo.storage.state import Company, State, Transaction
from bcdesk.demo.storage.task_records import Task
from bcdesk.demo.tables.schema import Table, Value
from bcdesk.demo.tables.values import timestamp
from bcdesk.demo.writer import Writer, edit

T = TypeVar("T")
POLL = "Poll"


@dataclass
class _World:
    state: State
    backups: dict[str, State]
    clock_offset: timedelta

    def now(self) -> datetime:
        return datetime.now(UTC) + self.clock_offset

    def task_app(self) -> TaskApp:
        return TaskApp(self.state.service_tasks, self.now())


class Database:
    def __init__(self, state: State, environment: str, seed: int) -> None:
        self.environment = environment
        self._world = _World(state, {}, timedelta())
        self._lock = threading.Lock()
        # Outside the state, so that a restore does not hand out the same ids again.
        self._random = random.Random(f"ids {seed}")

    def companies(self) -> list[Company]:
        with self._lock:
            return self._world.state.companies.copy()

    def pages(self) -> dict[str, Page]:
        return self.reading(lambda state: state.pages.copy())

    def now(self) -> datetime:
        return self._world.now()

    def service_tasks(self) -> dict[str, list[connector.Json]]:
        """What the app's pages would show."""
        records = self.reading(lambda state: state.service_tasks.copy())
        return {name: msgspec.to_builtins(list(each.values())) for name, each in vars(records).items()}

    def reading(self, work: Callable[[State], T]) -> T:
        with self._lock:
            return work(self._world.state)

    def answer(self, operation: str, company: str, text: str, meter: Meter) -> connector.Json:
        with self._lock:
            state = self._world.state
            found = state.company(company)
            if found is None:
                raise BcError(404, "Internal_CompanyNotFound", f"The company '{company}' does not exist.")
            request = connector.members_of(text)
            if operation == POLL:
                return self._world.task_app().poll(request)
            return connector.answer(
                operation, connector.Call(state, found, self.environment, self._world.now(), request, meter)
            )

    def rows(self, table: int, fields: Sequence[int], company: str | None) -> list[list[Value]]:
        with self._lock:
            state = self._world.state
            selection = Selection(state, _company(state, company), _table(state, table))
            return list(map(selection.projection(fields), selection.rows()))

    def run(self, body: bytes) -> int:
        """Applies a JSON list of steps, all or none, and returns their number."""
        listed = steps.decode_list(body)
        with self._lock:
            draft = replace(self._world, state=self._world.state.fork(), backups=self._world.backups.copy())
            for number, members in enumerate(listed, 1):
                try:
                    self._apply(draft, steps.parse_step(members))
                except (ValueError, BcError) as error:
                    raise StepError(f"Step {number} ({members.get('do')}): {error}") from None
            self._world = draft
        return len(listed)

    def _new_id(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    def _apply(self, world: _World, step: steps.Step) -> None:
        state = world.state
        company = _company(state, step.company)
        match step:
            case steps.RowStep():
                transaction = Transaction() if step.transaction is None else _transaction(state, step.transaction)
                writer = Writer(state, company, transaction, timestamp(world.now()), step.logged, self._new_id)
                edit(writer, _table(state, step.table), step)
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
                world.backups[step.name] = replace(state.fork(), transactions={})
            case steps.Restore():
                if step.name not in world.backups:
                    raise StepError("There is no such backup.")
                world.state = world.backups[step.name].fork()
            case steps.Clock():
                world.clock_offset = timedelta(seconds=step.offset)
            case steps.Truncate():
                administration.truncate(state, company, _unlocked(state, step.table))
            case steps.Permission():
                _table(state, step.table)
                administration.set_permission(state, company, step)
            case steps.RenameCompany():
                administration.rename_company(state, company, step.to)
            case steps.DisplayName():
                administration.set_display_name(state, company, step.to)
            case steps.CopyCompany():
                administration.copy_company(state, company, Company(self._new_id(), step.to, step.to))
            case steps.Publish():
                state.pages[step.endpoint] = Page(
                    _table(state, step.table).id, step.fields, tuple(step.key), step.query
                )
            case steps.Unpublish():
                if not state.pages.pop(step.endpoint, None):
                    raise StepError(f"There is no endpoint {step.endpoint}.")
            case steps.InstallApp():
                administration.install_app(state, step)
            case steps.AddTable():
                administration.add_table(state, step)
            case steps.AddField():
                administration.add_field(state, _unlocked(state, step.table), step)
            case steps.AlterField():
                administration.alter_field(state, _unlocked(state, step.table), step)
            case steps.RemoveField():
                administration.remove_field(state, _unlocked(state, step.table), step)
            case steps.AddVersionKey():
                administration.add_version_key(state, _unlocked(state, step.table))
            case steps.RemoveTable():
                administration.remove_table(state, _unlocked(state, step.table), step)
            case steps.ServiceTask():
                task = Task(
                    code(step.code), step.action, code(step.table), code(step.agent), step.automation, step.enabled
                )
                state.service_tasks.tasks[task.code] = task
            case steps.RunTask():
                world.task_app().run_now(step.code)
            case steps.CancelTask():
                world.task_app().cancel(step.code)
            case steps.JobQueue():
                _claim_job_queue(state, company)
                world.task_app().job_queue()


def _company(state: State, name: str | None) -> Company:
    company = state.companies[0] if name is None else state.company(name)
    if company is None:
        raise StepError(f"There is no company {name!r}.")
    return company


def _claim_job_queue(state: State, company: Company) -> None:
    """The first company in which the Job Queue runs keeps it, for as long as a company has that name."""
    owner = state.job_queue_company
    if owner != company.name and state.company(owner):
        raise StepError(f"The company {owner} has the Job Queue entry that queues the bcdesk Automations.")
    state.job_queue_company = company.name


def _table(state: State, number: int) -> Table:
    if number not in state.tables or state.tables[number].removed:
        raise StepError(f"There is no table {number}.")
    return state.tables[number]


def _unlocked(state: State, number: int) -> Table:
    for name, transaction in state.transactions.items():
        if any(table == number for _, table in transaction.writes):
            raise StepError(f"Table {number} is locked by the transaction {name!r}.")
    return _table(state, number)


def _transaction(state: State, name: str) -> Transaction:
    if name not in state.transactions:
        raise StepError(f"The transaction {name!r} is not open.")
    return state.transactions[name]
