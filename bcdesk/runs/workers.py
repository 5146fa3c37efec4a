"""Going through a project's tables, several at a time, so that one that fails or is slow holds up no other."""

import queue
import random
import threading
import time
import traceback
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.model.control import RunControl
from bcdesk.model.coverage import coverage_of
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.errors import BcdeskError, Busy, Cancelled, HeldBack, unexpected_error, unwrap
from bcdesk.model.events import Message, TableCompany, TableFinished, TableStatus, Verified
from bcdesk.model.layout import Layout
from bcdesk.model.tables import Company
from bcdesk.model.verdict import Verdict
from bcdesk.planning.companies import ProjectCompany
from bcdesk.planning.connect import open_destination
from bcdesk.planning.tables import BrokenTable, TablePlan
from bcdesk.project import Project
from bcdesk.replication.job import CopyResult, TableJob, large_turns
from bcdesk.runs.ownership import require_ownership
from bcdesk.runs.request import RunRequest
from bcdesk.runs.results import Results

WORKERS = 5
_TICKS_TO_STOP = 20
"""A worker that has not stopped this long after a cancel is in a long or blocked statement."""

LOCK_PATIENCE = 30.0
"""Seconds that a verify waits for a table: unlike a sync, the run that holds it does not do the same job."""
_BRIEF_PATIENCE = 2.0
"""Enough for an agent's cycle to let go of a table."""

_FATAL = ("sign_in.", "secret.", "bc.unreachable", "sql.full", "sql.login", "sql.unreachable")
_STATUSES: dict[type, TableStatus] = {Cancelled: "cancelled", Busy: "busy", HeldBack: "held"}

Action = Callable[[TableJob], TableFinished | None]
"""None leaves the unit for a later round."""
_Task = tuple[TablePlan, list[tuple[TableCompany, ProjectCompany]]]


def is_fatal(error: BcdeskError) -> bool:
    """Once such an error has outlasted its retries, every other table would only wait as long to fail the same way."""
    return error.code.startswith(_FATAL)


@dataclass
class TableScheduler:
    project: Project
    request: RunRequest
    source: BusinessCentral
    destination: SqlDestination
    control: RunControl
    members: Sequence[ProjectCompany]
    any_company: Company
    """Reads the tables that all companies share."""
    plans: Sequence[TablePlan | BrokenTable]
    owner: str
    apps: str
    """Changes when BC is updated, or an app is installed, updated or removed. Empty without the connector."""
    results: Results
    planned_at: str
    errors: list[BcdeskError] = field(default_factory=list)
    finished: set[TableCompany] = field(default_factory=set)
    _verdicts: dict[TableCompany, Verdict] = field(default_factory=dict)
    _outcomes: dict[TableCompany, CopyResult] = field(default_factory=dict)
    busy: dict[str, Busy] = field(default_factory=dict)
    """By output, why each table that was put off could not be locked."""
    _turns: threading.Semaphore = field(default_factory=large_turns)
    _fatal: BcdeskError | None = None
    _connections: list[SqlDestination] = field(default_factory=list)

    @property
    def sound_plans(self) -> list[TablePlan]:
        return [plan for plan in self.plans if isinstance(plan, TablePlan) and self.members_of(plan)]

    def members_of(self, plan: TablePlan | BrokenTable) -> Sequence[ProjectCompany]:
        """Those that this run is for."""
        if isinstance(plan, BrokenTable) or not plan.table.per_company:
            return [ProjectCompany(ALL_COMPANIES, self.any_company)]
        chosen = self.request.companies
        members = plan.companies_among(self.members, self.any_company)
        return [member for member in members if not chosen or any(map(member.is_called, chosen))]

    def units(self, plan: TablePlan | BrokenTable) -> list[TableCompany]:
        return [TableCompany(plan.output, member.record.stored_name) for member in self.members_of(plan)]

    def run(
        self, action: Action, order: Callable[[TablePlan], float] = lambda _: 0, skip: Collection[TableCompany] = ()
    ) -> None:
        """One round over the units that no earlier round has finished."""
        for plan in self.plans:
            if isinstance(plan, BrokenTable) and self.units(plan)[0] not in self.finished:
                self.results.could_not_plan(self.destination, plan.settings, plan.error.problem)
                self._finish(self._failure(self.units(plan)[0], plan.error))
        waiting = queue.SimpleQueue[_Task]()
        for plan in sorted(self.sound_plans, key=order):
            pairs = zip(self.units(plan), self.members_of(plan), strict=True)
            if left := [(unit, member) for unit, member in pairs if unit not in self.finished and unit not in skip]:
                waiting.put((plan, left))
        self._connections.clear()
        connections = [self.destination, *[None] * (WORKERS - 1)]
        workers = [
            threading.Thread(target=self._work, args=(waiting, action, each), name="bcdesk-table", daemon=True)
            for each in connections[: min(waiting.qsize(), self.project.settings.source.max_requests)]
        ]
        for worker in workers:
            worker.start()
        ticks_since_cancel = 0
        for worker in workers:
            # With a timeout, so that the main thread can take a Ctrl+C on Windows too.
            while worker.is_alive():
                worker.join(0.1)
                ticks_since_cancel += self.control.cancelled
                if ticks_since_cancel == _TICKS_TO_STOP:
                    for each in (self.destination, *self._connections):
                        each.session.interrupt()

    def report_verdict(self, unit: TableCompany, verdict: Verdict) -> None:
        """Call this before the action returns the unit's result."""
        self._verdicts[unit] = verdict
        self.control.report(Verified(unit, verdict))

    def copied(self, unit: TableCompany, outcome: CopyResult) -> TableFinished:
        """The result for an action to return after a load or sync."""
        self._outcomes[unit] = outcome
        return TableFinished(unit, "done", outcome.rows, outcome.figures)

    def skip_as_busy(self, plan: TablePlan) -> None:
        """Gives up on a table that was put off."""
        for unit in self.units(plan):
            if unit not in self.finished:
                self._finish(self._failure(unit, self.busy[plan.output]))

    def _work(self, waiting: "queue.SimpleQueue[_Task]", action: Action, destination: SqlDestination | None) -> None:
        with ExitStack() as stack:
            while True:
                try:
                    plan, left = waiting.get_nowait()
                except queue.Empty:
                    return
                try:
                    self._check()
                    if destination is None:
                        destination = stack.enter_context(open_destination(self.project, self.control, patient=True))
                        self._connections.append(destination)
                    with self._lock(destination, plan.output):
                        layout = self._layout(plan, destination)
                        while left:
                            unit, member = left[0]
                            if result := self._attempt(action, unit, member, plan, layout, destination):
                                self._finish(result)
                            del left[0]
                except Exception as caught:
                    if isinstance(caught, Busy) and self.request.waits_its_turn:
                        self.busy[plan.output] = caught
                        continue
                    error = translated(caught, self.control)
                    for unit, member in left:
                        self._finish(self._recorded_failure(destination, plan, member, unit, error))

    def _lock(self, destination: SqlDestination, output: str) -> ExitStack:
        usual = LOCK_PATIENCE if self.request.command == "verify" else _BRIEF_PATIENCE
        # A run that waits its turn does so after its other tables, so that a busy table holds up none of them.
        patience = usual if self.request.patience is None else min(_BRIEF_PATIENCE, self.request.patience)
        held, deadline = ExitStack(), time.monotonic() + patience
        while True:
            try:
                held.enter_context(destination.lock(output))
                return held
            except Busy:
                if time.monotonic() >= deadline:
                    raise
                # Uneven, so that it cannot keep step with a cycle.
                self.control.wait(f"another run is writing {output}", min(3, patience / 10) * random.uniform(0.5, 1))

    def _layout(self, plan: TablePlan, destination: SqlDestination) -> Layout:
        layout, warnings = plan.layout(
            destination, plan.companies_among(self.members, self.any_company), self.request.confirm
        )
        for warning in warnings:
            self.control.warn(warning)
        return layout

    def _attempt(
        self,
        action: Action,
        unit: TableCompany,
        member: ProjectCompany,
        plan: TablePlan,
        layout: Layout,
        destination: SqlDestination,
    ) -> TableFinished | None:
        try:
            self._check()
            company, replica = unwrap(member.company), destination.replica(layout, member.record)
            job = TableJob(
                *(unit, self.source, company, layout, plan.view, replica, self.owner, self.control),
                confirmed=self.request.confirm,
                readers=self.project.settings.source.max_requests,
                tracking=plan.tracking,
                turns=self._turns,
                apps=self.apps,
                view_resolved_at=self.planned_at,
                is_scheduled=bool(self.request.schedule),
            )
            require_ownership(job, self.project, plan.settings, self.request)
            if self.request.command != "verify" or self.request.repair:
                self.results.mark_unfinished(
                    destination, plan, member.record, columns_change=not replica.live.is_usable
                )
            result = action(job)
            if outcome := self._outcomes.pop(unit, None):
                self.results.copied(destination, plan, member.record, outcome, coverage_of(layout, plan.settings.view))
            elif verdict := self._verdicts.pop(unit, None):
                self.results.verified(destination, plan, member.record, verdict, result)
            return result
        except Exception as caught:
            return self._recorded_failure(destination, plan, member, unit, translated(caught, self.control))

    def _check(self) -> None:
        self.control.check()
        if self._fatal:
            raise self._fatal

    def _failure(self, unit: TableCompany, error: BcdeskError) -> TableFinished:
        self.errors.append(error)
        if is_fatal(error):
            self._fatal = error
        status = _STATUSES.get(type(error), "failed")
        return TableFinished(unit, status, problem=None if status == "cancelled" else error.problem)

    def _recorded_failure(
        self,
        destination: SqlDestination | None,
        plan: TablePlan,
        member: ProjectCompany,
        unit: TableCompany,
        error: BcdeskError,
    ) -> TableFinished:
        result = self._failure(unit, error)
        if destination:
            self.results.failed(destination, plan, member.record, result)
        return result

    def _finish(self, result: TableFinished) -> None:
        self.finished.add(result.unit)
        self.control.report(result)


def translated(error: Exception, control: RunControl) -> BcdeskError:
    """An error that no edge has translated leaves its traceback in the journal, and nowhere else."""
    if isinstance(error, BcdeskError):
        return error
    detail = "".join(traceback.format_exception(error))
    control.report(Message("info", "The details of an unexpected error follow.", detail))
    return unexpected_error(error)
