"""Going through a project's tables, several at a time, so that one that fails, is slow or is busy holds up no other."""

import queue
import random
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.model.control import RunControl, start_daemon
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.errors import BcdeskError, Busy, Cancelled, HeldBack, unwrap
from bcdesk.model.events import TableCompany, TableFinished, TableStatus, Verified
from bcdesk.model.layout import Layout
from bcdesk.model.tables import Company
from bcdesk.model.verdict import Verdict
from bcdesk.planning.companies import ProjectCompany
from bcdesk.planning.connect import open_destination
from bcdesk.planning.owners import as_owner, is_owner, may_write, ownership_error
from bcdesk.planning.tables import BrokenTable, TablePlan
from bcdesk.project import Project
from bcdesk.replication.job import CopyResult, TableJob, new_large_read_limiter
from bcdesk.runs.journaling import journal_if_unexpected
from bcdesk.runs.masking import apply_masks
from bcdesk.runs.request import RunRequest
from bcdesk.runs.results import Results

_MOST_WORKERS = 5
_SECONDS_TO_STOP = 2
"""A worker that has not stopped this long after a cancel is in a long or blocked statement."""
_FATAL = ("sign_in.", "secret.", "bc.unreachable", "sql.full", "sql.login", "sql.unreachable")
_STATUSES: dict[type, TableStatus] = {Cancelled: "cancelled", Busy: "busy", HeldBack: "held"}


@dataclass(frozen=True)
class PlannedCopy:
    """One company's rows of one of the run's tables."""

    table_company: TableCompany
    plan: TablePlan
    company: ProjectCompany


@dataclass(frozen=True)
class VerifyResult:
    verdict: Verdict
    finished: TableFinished


Action = Callable[[TableJob, TablePlan], CopyResult | VerifyResult | None]
"""It is called with the table's lock held. A result of None leaves these rows for a later round."""
BulkAction = Callable[[SqlDestination, Layout, Sequence[PlannedCopy]], Sequence[TableFinished]]
"""It is given the companies of one SQL table before the `Action` is, and finishes those that it can do all at once."""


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
    companies: Sequence[ProjectCompany]
    any_company: Company
    """The tables that all companies share are read in this one."""
    all_plans: Sequence[TablePlan | BrokenTable]
    marker_owner: str
    results: Results
    listed_plans: Sequence[TablePlan | BrokenTable] = ()
    """All the project's tables, also those that this run leaves out."""
    errors: list[BcdeskError] = field(default_factory=list)
    finished: set[TableCompany] = field(default_factory=set)
    busy: dict[str, Busy] = field(default_factory=dict)
    """For the output of each table that was put off, why it could not be locked."""
    _large_read_limiter: threading.Semaphore = field(default_factory=new_large_read_limiter)
    _copies: dict[str, Sequence[PlannedCopy]] = field(default_factory=dict)
    _fatal_error: BcdeskError | None = None

    @property
    def plans(self) -> list[TablePlan]:
        """The tables that can be copied, and that are for at least one of the run's companies."""
        return [plan for plan in self.all_plans if isinstance(plan, TablePlan) and self.copies_of(plan)]

    @property
    def copies(self) -> list[PlannedCopy]:
        return [copy for plan in self.plans for copy in self.copies_of(plan)]

    def copies_of(self, plan: TablePlan) -> Sequence[PlannedCopy]:
        if plan.output not in self._copies:
            self._copies[plan.output] = self._plan_copies(plan)
        return self._copies[plan.output]

    def _plan_copies(self, plan: TablePlan) -> list[PlannedCopy]:
        companies, chosen = plan.companies_among(self.companies, self.any_company), self.request.companies
        if chosen and plan.table.per_company:
            companies = [company for company in companies if any(map(company.is_called, chosen))]
        return [
            PlannedCopy(TableCompany(plan.output, company.record.stored_name), plan, company) for company in companies
        ]

    def unfinished_copies(self, plan: TablePlan) -> list[PlannedCopy]:
        return [copy for copy in self.copies_of(plan) if copy.table_company not in self.finished]

    def table_companies(self, plan: TablePlan | BrokenTable) -> list[TableCompany]:
        if isinstance(plan, BrokenTable):
            return [TableCompany(plan.output, ALL_COMPANIES.stored_name)]
        return [copy.table_company for copy in self.copies_of(plan)]

    def stored_key(self, copy: PlannedCopy) -> tuple[str, str]:
        return self.destination.key_of(copy.plan.output, copy.company.record)

    def run_command(self, command: Callable[["TableScheduler"], None]) -> None:
        """Runs the command, and again for each table that it had to put off, as soon as that table is free.

        Each time starts afresh from the table's bookmark, which the other run has probably moved.
        """
        plans, clock = self.plans, self.request.clock

        def put_off() -> list[TablePlan]:
            return [plan for plan in plans if plan.output in self.busy and self.unfinished_copies(plan)]

        try:
            command(self)
            deadline = clock.monotonic() + (self.request.lock_timeout or 0)
            while (waiting := put_off()) and clock.monotonic() < deadline:
                self.wait_for_other_run((plan.output for plan in waiting), self.control.limits.lock_poll_seconds)
                if free := [plan for plan in waiting if self._is_free(plan)]:
                    self.all_plans = free
                    command(self)
        finally:
            for plan in put_off():
                for copy in self.unfinished_copies(plan):
                    self._finish(self._failure(copy.table_company, self.busy[plan.output]))

    def run_round(
        self,
        action: Action,
        order: Callable[[TablePlan], float] = lambda _: 0,
        skip: Collection[TableCompany] = (),
        bulk_action: BulkAction | None = None,
        quick: Collection[TableCompany] = (),
    ) -> None:
        """Applies the action to every table and company that no earlier round has finished.

        `quick` are those that are expected to need only a few short transactions.
        """
        for broken in self.all_plans:
            if isinstance(broken, BrokenTable) and (name := self.table_companies(broken)[0]) not in self.finished:
                self.results.could_not_plan(self.destination, broken.settings, broken.error.problem)
                self._finish(self._failure(name, broken.error))
        waiting = queue.SimpleQueue[list[PlannedCopy]]()
        for plan in sorted(self.plans, key=order):
            if copies := [copy for copy in self.unfinished_copies(plan) if copy.table_company not in skip]:
                waiting.put(copies)

        def work() -> None:
            with suppress(queue.Empty):
                while True:
                    copies = waiting.get_nowait()
                    is_quick = all(copy.table_company in quick for copy in copies)
                    self._work_on_table(action, bulk_action, copies, partial(connections.use, is_quick))

        threads = min(_MOST_WORKERS, self.project.settings.source.max_requests, waiting.qsize())
        with _Connections(self) as connections:
            workers = [start_daemon(work, "bcdesk-table") for _ in range(threads)]
            try:
                self._wait_for(workers, connections)
            except KeyboardInterrupt:
                # A Python program that calls `run` may have no handler that turns Ctrl+C into a cancel.
                self.control.cancel()
                self._wait_for(workers, connections)
                raise
            for worker in workers:
                worker.result()

    def wait_for_other_run(self, outputs: Iterable[str], seconds: float) -> None:
        # The pause varies, so that it cannot keep step with an agent's cycle.
        self.control.wait(f"another run is writing {', '.join(outputs)}", seconds * random.uniform(0.5, 1))

    def _wait_for(self, workers: Sequence[Future[None]], connections: "_Connections") -> None:
        # The wait has a timeout, so that the main thread can take a Ctrl+C on Windows too.
        while wait(workers, timeout=0.1).not_done:
            if self.control.cancelled and wait(workers, timeout=_SECONDS_TO_STOP).not_done:
                connections.interrupt()

    def _work_on_table(
        self,
        action: Action,
        bulk_action: BulkAction | None,
        copies: list[PlannedCopy],
        connect: Callable[[], AbstractContextManager[SqlDestination]],
    ) -> None:
        plan, destination, held = copies[0].plan, None, ExitStack()
        try:
            self._check_still_running()
            destination = held.enter_context(connect())
            with self._lock(destination, plan.output):
                companies = plan.companies_among(self.companies, self.any_company)
                layout, warnings = plan.layout(destination, companies, self.request.confirm)
                for warning in warnings:
                    self.control.warn(warning)
                self._apply_masks(destination, plan)
                if bulk_action:
                    self._work_in_bulk(bulk_action, copies, layout, destination)
                    copies = [copy for copy in copies if copy.table_company not in self.finished]
                while copies:
                    if finished := self._work_on_company(action, copies[0], layout, destination):
                        self._finish(finished)
                    del copies[0]
        except Exception as caught:
            if isinstance(caught, Busy) and self.request.waits_for_busy_tables:
                self.busy[plan.output] = caught
                return
            error = journal_if_unexpected(caught, self.control)
            for copy in copies:
                if copy.table_company not in self.finished:
                    self._finish(self._stored_failure(destination, copy, error))
        finally:
            held.close()

    def _apply_masks(self, destination: SqlDestination, plan: TablePlan) -> None:
        request = self.request
        if request.command == "verify" and not request.repair:
            plan.require_same_key(destination)
            return
        takes_over = request.confirm and request.command != "verify"
        taken_over = [copy.company.record.id for copy in self.copies_of(plan)] if takes_over else []
        apply_masks(self.project, destination, plan, [each.output for each in self.listed_plans], taken_over)

    def _work_in_bulk(
        self, bulk_action: BulkAction, copies: Sequence[PlannedCopy], layout: Layout, destination: SqlDestination
    ) -> None:
        for schema in dict.fromkeys(copy.company.record.schema for copy in copies):
            of_table = [copy for copy in copies if copy.company.record.schema == schema]
            try:
                for finished in bulk_action(destination, layout, of_table):
                    self._finish(finished)
            except BcdeskError as error:
                # Each company then meets any other fault itself, so that it fails only those that it concerns.
                if isinstance(error, Cancelled | Busy) or is_fatal(error):
                    raise

    def job_for(self, copy: PlannedCopy, layout: Layout, destination: SqlDestination) -> TableJob:
        return TableJob(
            table_company=copy.table_company,
            source=self.source,
            company=unwrap(copy.company.company),
            layout=layout,
            view=copy.plan.view,
            sink=destination.replica(layout, copy.company.record),
            marker_owner=self.marker_owner,
            control=self.control,
            confirmed=self.request.confirm,
            parallel_reads=self.project.settings.source.max_requests,
            large_read_limiter=self._large_read_limiter,
            apps=self.results.apps,
            view_resolved_at=self.results.began,
            is_scheduled=bool(self.request.schedule),
        )

    def _work_on_company(
        self, action: Action, copy: PlannedCopy, layout: Layout, destination: SqlDestination
    ) -> TableFinished | None:
        plan, record = copy.plan, copy.company.record
        try:
            self._check_still_running()
            job = self.job_for(copy, layout, destination)
            self._require_ownership(job, plan)
            if self.request.command != "verify" or self.request.repair:
                self.results.mark_unfinished(destination, plan, record, columns_change=not job.replica.live.is_usable)
            location = destination.location(plan.output, record)
            adopts = plan.masks and layout.adoption and not destination.table_record(location)
            result = action(job, plan)
            if adopts and isinstance(result, CopyResult):
                # Only now is it known which column holds which field, and rows that were kept still have clear values.
                self._apply_masks(destination, plan)
                result = action(self.job_for(copy, layout, destination), plan)
            if isinstance(result, CopyResult):
                self.results.copied(destination, plan, record, result, layout)
                return TableFinished(copy.table_company, "done", result.rows, result.row_counts)
            if isinstance(result, VerifyResult):
                self.control.report(Verified(copy.table_company, result.verdict))
                self.results.verified(destination, plan, record, result.verdict, result.finished)
                return result.finished
            return None
        except Exception as caught:
            return self._stored_failure(destination, copy, journal_if_unexpected(caught, self.control))

    def _require_ownership(self, job: TableJob, plan: TablePlan) -> None:
        """A load or sync takes a table that has no owner, and a verify takes none. Another project's is held back."""
        project, request = self.project, self.request
        ours, owner, is_verify = as_owner(project, plan.settings), job.replica.owner(), request.command == "verify"
        if owner and not is_owner(project, owner):
            # A verify's verdict goes into the owner's status, so it must be about the same rows.
            only_reads = is_verify and not request.repair and ours.definition == owner.definition
            if is_verify or not request.confirm:
                if only_reads or may_write(
                    project, plan.settings, owner, is_shared_table=not job.table_company.company
                ):
                    return
                raise ownership_error(owner, str(job))
            job.control.warn(f"This project takes over {job} from the project {owner}.")
        if owner != ours and not is_verify:
            job.replica.set_owner(ours)

    def _lock(self, destination: SqlDestination, output: str) -> ExitStack:
        limits, request = self.control.limits, self.request
        if request.lock_timeout is not None:
            # Such a run does its waiting after its other tables, so that a busy table holds up none of them.
            timeout = min(limits.brief_lock_seconds, request.lock_timeout)
        else:
            timeout = limits.verify_lock_seconds if request.command == "verify" else limits.brief_lock_seconds
        held, deadline = ExitStack(), time.monotonic() + timeout
        while True:
            try:
                held.enter_context(destination.lock(output))
                return held
            except Busy:
                if time.monotonic() >= deadline:
                    raise
                self.wait_for_other_run([output], min(limits.lock_poll_seconds, timeout / 10))

    def _is_free(self, plan: TablePlan) -> bool:
        try:
            with self.destination.lock(plan.output):
                return True
        except Busy as error:
            self.busy[plan.output] = error
            return False

    def _check_still_running(self) -> None:
        self.control.check()
        if self._fatal_error:
            raise self._fatal_error

    def _failure(self, table_company: TableCompany, error: BcdeskError) -> TableFinished:
        self.errors.append(error)
        if is_fatal(error):
            self._fatal_error = error
        status = _STATUSES.get(type(error), "failed")
        return TableFinished(table_company, status, problem=None if status == "cancelled" else error.problem)

    def _stored_failure(
        self, destination: SqlDestination | None, copy: PlannedCopy, error: BcdeskError
    ) -> TableFinished:
        finished = self._failure(copy.table_company, error)
        if destination:
            self.results.failed(destination, copy.plan, copy.company.record, finished)
        return finished

    def _finish(self, finished: TableFinished) -> None:
        self.finished.add(finished.table_company)
        self.control.report(finished)


class _Connections(ExitStack):
    """The workers' connections to the database. Another is opened only while all are in use."""

    def __init__(self, scheduler: TableScheduler) -> None:
        super().__init__()
        self._scheduler = scheduler
        self._all, self._idle = [scheduler.destination], [scheduler.destination]
        self._shared: SqlDestination | None = None
        self._mutex = threading.Lock()

    @contextmanager
    def use(self, is_quick: bool) -> Iterator[SqlDestination]:
        """Quick tables share one connection to SQLite.

        It admits one writer anyway, and after each new table every other connection would read the whole schema again.
        """
        if is_quick and self._scheduler.destination.is_file:
            with self._mutex:
                self._shared = self._shared or self._take()
            yield self._shared.for_another_thread()
            return
        destination = self._take()
        try:
            yield destination
        finally:
            self._idle.append(destination)

    def _take(self) -> SqlDestination:
        try:
            return self._idle.pop()
        except IndexError:
            opened = self.enter_context(
                open_destination(self._scheduler.project, self._scheduler.control, wait_for_server=True)
            )
            self._all.append(opened)
            return opened

    def interrupt(self) -> None:
        for destination in self._all:
            destination.session.interrupt()
