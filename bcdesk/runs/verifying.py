"""A verify run's work on its tables: each of them whole, or in portions until the time is up."""

import threading
from collections import Counter
from dataclasses import replace
from functools import partial

from bcdesk.destinations.metadata.company_state import CompanyState, all_verify_progress
from bcdesk.model.control import RunControl
from bcdesk.model.coverage import coverage_of
from bcdesk.model.destination import NO_VERIFY_PROGRESS
from bcdesk.model.errors import Cancelled
from bcdesk.model.events import TableCompany, TableFinished, TableStatus
from bcdesk.model.remedies import Wording
from bcdesk.model.source import Selection
from bcdesk.planning.tables import TablePlan
from bcdesk.replication.job import TableJob
from bcdesk.replication.verify import Verification
from bcdesk.runs.scheduler import TableScheduler, VerifyResult


def verify_tables(scheduler: TableScheduler) -> None:
    run = _VerifyRun(scheduler)
    try:
        if scheduler.request.time_is_up:
            _PortionRounds(run, scheduler.request.time_is_up).run_until_done()
        else:
            scheduler.run_round(run.verify_whole)
    finally:
        run.close()


class _VerifyRun:
    """What the run has found in each table and company, and the reporting of it."""

    def __init__(self, scheduler: TableScheduler) -> None:
        self.scheduler, request = scheduler, scheduler.request
        self.verifications = {
            copy.table_company: Verification(plan.tracker, quick=request.quick, repair=request.repair)
            for plan in scheduler.plans
            for copy in scheduler.unfinished_copies(plan)
        }
        self._reported: set[TableCompany] = set()

    def verify_whole(self, job: TableJob, plan: TablePlan) -> VerifyResult:
        self.verifications[job.table_company].verify_whole(job)
        return self.result_of(job, plan)

    def result_of(self, job: TableJob, plan: TablePlan) -> VerifyResult:
        verification, live = self.verifications[job.table_company], job.replica.live
        verdict = verification.final_verdict()
        verdict.differences = verdict.in_key_order
        verdict.coverage = coverage_of(job.layout, plan.settings.view)
        if not verdict.unfinished:
            verdict.unfiltered_rows = _count_without_filter(self.scheduler, job) if job.view.text else verdict.bc_rows
        rows = live.count() if live.is_usable and (verdict.repaired or verdict.unfinished) else verdict.sql_rows
        self._warn_of_repairs(job.table_company)
        self._reported.add(job.table_company)
        status: TableStatus = "done" if verdict.is_equal or verdict.repaired else "different"
        finished = TableFinished(job.table_company, status, rows, verification.row_counts, summary=str(verdict))
        return VerifyResult(verdict, finished)

    def close(self) -> None:
        """Differences stay stored until the status has them, so a run that is killed before this reports them twice."""
        scheduler, unfinished = self.scheduler, []
        session, metadata = scheduler.destination.session, scheduler.destination.metadata
        for copy in scheduler.copies:
            if not (verification := self.verifications.get(copy.table_company)):
                continue
            if copy.table_company not in self._reported:
                self._warn_of_repairs(copy.table_company)  # It has failed or was cancelled, and gets no verdict.
                continue
            if verification.verdict.findings:
                state = CompanyState(session, metadata, *scheduler.stored_key(copy))
                session.try_quietly(partial(state.change_verify_progress, verification.without_reported), write=True)
            if verification.verdict.unfinished:
                unfinished.append(str(copy.table_company))
        if unfinished:
            scheduler.control.info(f"The time is up, and the next run goes on with: {'; '.join(sorted(unfinished))}")

    def _warn_of_repairs(self, table_company: TableCompany) -> None:
        if repaired := self.verifications[table_company].repaired:
            self.scheduler.control.warn(f"Verify has repaired rows of {table_company}: {repaired}.")


class _PortionRounds:
    """In each round every unfinished table gets its lock for one portion, so a large one holds up no other."""

    def __init__(self, run: _VerifyRun, time_is_up: threading.Event) -> None:
        self._run, self._scheduler, self._time_is_up = run, run.scheduler, time_is_up
        self._portions_done = Counter[TableCompany]()
        self._rows_in_round = Counter[str]()
        """These are counted by output, because a table's companies share its lock."""

    def run_until_done(self) -> None:
        ranks = self._longest_unverified_first()
        while True:
            self._rows_in_round.clear()
            self._scheduler.run_round(self._verify_portion, order=lambda plan: ranks[plan.output])
            if not (unfinished := self._unfinished()):
                return
            self._pause(unfinished)

    def _longest_unverified_first(self) -> dict[str, int]:
        scheduler, destination = self._scheduler, self._scheduler.destination
        stored = destination.session.read(lambda: all_verify_progress(destination.session, destination.metadata))

        def last_pass(plan: TablePlan) -> str:
            keys = map(scheduler.stored_key, scheduler.copies_of(plan))
            return min(stored.get(key, NO_VERIFY_PROGRESS).last_pass_began for key in keys)

        return {plan.output: rank for rank, plan in enumerate(sorted(scheduler.plans, key=last_pass))}

    def _unfinished(self) -> list[TableCompany]:
        return [name for name in self._run.verifications if name not in self._scheduler.finished]

    def _pause(self, unfinished: list[TableCompany]) -> None:
        """The pause is long enough for an agent's cycle to come round, since a cycle does not wait for a table."""
        scheduler, limits = self._scheduler, self._scheduler.control.limits
        schedules = scheduler.project.settings.timetable
        longest_cycle = max((schedule.cycle_seconds for schedule in schedules if schedule.enabled), default=0)
        busy = [name for name in unfinished if name.output in scheduler.busy]
        try:
            if len(busy) == len(unfinished):
                scheduler.wait_for_other_run(dict.fromkeys(name.output for name in busy), limits.lock_poll_seconds)
            elif not self._time_is_up.is_set():
                scheduler.control.wait("letting other runs write", limits.portion_pause_seconds + longest_cycle)
        except Cancelled:
            # This round only marks the tables as cancelled. `run_command` reports the busy ones as busy.
            scheduler.run_round(self._verify_portion, skip=busy)
            raise

    def _verify_portion(self, job: TableJob, plan: TablePlan) -> VerifyResult | None:
        name, time_is_up = job.table_company, self._time_is_up
        verification = self._run.verifications[name]
        self._scheduler.busy.pop(name.output, None)
        if not time_is_up.is_set():
            if not self._is_next(name):
                return None
            self._portions_done[name] += 1
            try:
                limited = replace(job, control=_UntilTimeIsUp(job.control, time_is_up))
                self._rows_in_round[name.output] += verification.verify_next_portion(limited, time_is_up.is_set)
            except Cancelled:
                if not time_is_up.is_set():
                    raise
        if verification.verdict.unfinished and not time_is_up.is_set():
            return None
        return self._run.result_of(job, plan)

    def _is_next(self, name: TableCompany) -> bool:
        """The companies of a table take turns, and together get about one portion in a round."""
        fewest = min(self._portions_done[other] for other in self._unfinished() if other.output == name.output)
        has_room = self._rows_in_round[name.output] < self._scheduler.control.limits.portion_rows
        return has_room and self._portions_done[name] == fewest


class _UntilTimeIsUp(RunControl):
    """Stops the work on one table as a cancel would, and leaves the run free to report it."""

    def __init__(self, run: RunControl, time_is_up: threading.Event) -> None:
        super().__init__(run.report, time_is_up, run.limits)
        self._run = run

    @property
    def cancelled(self) -> bool:
        return super().cancelled or self._run.cancelled

    def warn(self, text: Wording) -> None:
        self._run.warn(text)


def _count_without_filter(scheduler: TableScheduler, job: TableJob) -> int | None:
    (rows,), _ = scheduler.source.count(job.company, [Selection(job.layout.table.ref)])
    return rows if isinstance(rows, int) else None
