"""A verify run's work on its tables: each of them whole, or in portions until the time is up."""

import random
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
from bcdesk.replication import portions
from bcdesk.replication.job import TableJob
from bcdesk.replication.passes import Verification
from bcdesk.runs import busy_tables
from bcdesk.runs.workers import TableScheduler

PAUSE_SECONDS = 5.0
"""Between two portions. A waiting run looks every three seconds at most, and then asks BC before it takes the lock."""


def verify_tables(work: TableScheduler) -> None:
    findings = _Findings(work)

    def whole(job: TableJob) -> TableFinished:
        findings.verifications[job.unit].compare_whole(job)
        return findings.report(job)

    try:
        if work.request.time_is_up:
            _Rounds(work, findings, work.request.time_is_up).run()
        else:
            work.run(whole)
    finally:
        findings.close()


class _Findings:
    """What the run has found in each unit, and the reporting of it."""

    def __init__(self, work: TableScheduler) -> None:
        self._work, request = work, work.request
        self.verifications = {
            unit: Verification(work.apps, quick=request.quick, repair=request.repair)
            for plan in work.sound_plans
            for unit in work.units(plan)
            if unit not in work.finished
        }
        self._results: dict[TableCompany, TableFinished] = {}

    def report(self, job: TableJob) -> TableFinished:
        work, verification, live = self._work, self.verifications[job.unit], job.replica.live
        verdict = verification.final_verdict()
        view = next(plan.settings.view for plan in work.sound_plans if job.unit in work.units(plan))
        verdict.coverage = coverage_of(job.layout, view)
        if not verdict.unfinished:
            verdict.unfiltered_rows = _unfiltered_rows(work, job) if job.view.text else verdict.bc_rows
        rows = live.count() if live.is_usable and (verdict.repaired or verdict.unfinished) else verdict.sql_rows
        self._warn_of_repairs(job.unit)
        work.report_verdict(job.unit, verdict)
        status: TableStatus = "done" if verdict.is_equal or verdict.repaired else "different"
        self._results[job.unit] = TableFinished(job.unit, status, rows, verification.figures, summary=str(verdict))
        return self._results[job.unit]

    def close(self) -> None:
        """Findings stay stored until the status has them, so a run that is killed before this reports them twice."""
        work, destination = self._work, self._work.destination
        for plan in work.sound_plans:
            for unit, member in zip(work.units(plan), work.members_of(plan), strict=True):
                verification = self.verifications.get(unit)
                if verification and unit in self._results and verification.verdict.findings:
                    key = destination.key_of(plan.output, member.record)
                    state = CompanyState(destination.session, destination.metadata, *key)
                    forget = partial(state.change_verify_progress, verification.as_reported)
                    destination.session.try_quietly(forget, write=True)
        for unit in self.verifications.keys() - self._results.keys():
            self._warn_of_repairs(unit)  # It has failed or was cancelled, and gets no verdict.
        if going_on := [str(unit) for unit in self._results if self.verifications[unit].verdict.unfinished]:
            work.control.info(f"The time is up, and the next run goes on with: {'; '.join(sorted(going_on))}")

    def _warn_of_repairs(self, unit: TableCompany) -> None:
        if repaired := self.verifications[unit].repaired:
            self._work.control.warn(f"Verify has repaired rows of {unit}: {repaired}.")


class _Rounds:
    """In each round every unfinished table gets its lock for one portion, so a large one holds up no other."""

    def __init__(self, work: TableScheduler, findings: _Findings, time_is_up: threading.Event) -> None:
        self._work, self._findings, self._time_is_up = work, findings, time_is_up
        self._turns = Counter[TableCompany]()
        self._rows_in_round = Counter[str]()
        """By output. A table's companies share its lock."""

    def run(self) -> None:
        ranks = self._oldest_first()
        while True:
            self._rows_in_round.clear()
            self._work.run(self._take_turn, order=lambda plan: ranks[plan.output])
            if not (left := self._left()):
                return
            self._pause(left)

    def _oldest_first(self) -> dict[str, int]:
        work, destination = self._work, self._work.destination
        places = destination.session.read(lambda: all_verify_progress(destination.session, destination.metadata))

        def last_pass(plan: TablePlan) -> str:
            keys = (destination.key_of(plan.output, member.record) for member in work.members_of(plan))
            return min(places.get(key, NO_VERIFY_PROGRESS).last_pass_began for key in keys)

        return {plan.output: rank for rank, plan in enumerate(sorted(work.sound_plans, key=last_pass))}

    def _left(self) -> list[TableCompany]:
        return [unit for unit in self._findings.verifications if unit not in self._work.finished]

    def _pause(self, left: list[TableCompany]) -> None:
        """Long enough for an agent's cycle to come round, which does not wait for a table."""
        work = self._work
        cycle = max((each.cycle_seconds for each in work.project.settings.timetable if each.enabled), default=0)
        busy = [unit for unit in left if unit.output in work.busy]
        try:
            if len(busy) == len(left):
                outputs = ", ".join(dict.fromkeys(unit.output for unit in busy))
                work.control.wait(
                    f"another run is writing {outputs}", busy_tables.POLL_SECONDS * random.uniform(0.5, 1)
                )
            elif not self._time_is_up.is_set():
                work.control.wait("letting other runs write", PAUSE_SECONDS + cycle)
        except Cancelled:
            # That round only marks them as cancelled. The busy ones are reported as such by `do_in_turn`.
            work.run(self._take_turn, skip=busy)
            raise

    def _take_turn(self, job: TableJob) -> TableFinished | None:
        work, unit, verification = self._work, job.unit, self._findings.verifications[job.unit]
        work.busy.pop(unit.output, None)
        if not self._time_is_up.is_set():
            if not self._is_next(unit):
                return None
            self._turns[unit] += 1
            try:
                limited = replace(job, control=_UntilTimeIsUp(work.control, self._time_is_up))
                self._rows_in_round[unit.output] += verification.go_on(limited, self._time_is_up.is_set)
            except Cancelled:
                if not self._time_is_up.is_set():
                    raise
        if verification.verdict.unfinished and not self._time_is_up.is_set():
            return None
        return self._findings.report(job)

    def _is_next(self, unit: TableCompany) -> bool:
        """The companies of a table take turns, and together get about one portion in a round."""
        fewest = min(self._turns[each] for each in self._left() if each.output == unit.output)
        return self._turns[unit] == fewest and self._rows_in_round[unit.output] < portions.PORTION_ROWS


class _UntilTimeIsUp(RunControl):
    """Stops the work on one table as a cancel would, and leaves the run free to report it."""

    def __init__(self, run: RunControl, time_is_up: threading.Event) -> None:
        super().__init__(run.report, time_is_up)
        self._run = run

    @property
    def cancelled(self) -> bool:
        return super().cancelled or self._run.cancelled

    def warn(self, text: Wording) -> None:
        self._run.warn(text)


def _unfiltered_rows(work: TableScheduler, job: TableJob) -> int | None:
    (rows,), _ = work.source.count(job.company, [Selection(job.layout.table.ref)])
    return rows if isinstance(rows, int) else None
