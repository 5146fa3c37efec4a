"""A verify run's work on its tables."""

from collections.abc import Callable

from bcdesk.model.coverage import coverage_of
from bcdesk.model.events import UnitFinished, UnitStatus
from bcdesk.model.source import Selection
from bcdesk.model.values import now_text
from bcdesk.replication.job import Job
from bcdesk.replication.verify import verify
from bcdesk.runs.work import Action, Work


def verify_tables(work: Work, if_owned: Callable[[Action], Action]) -> None:
    views = {plan.output: plan.settings.view for plan in work.sound_plans}

    def action(job: Job) -> UnitFinished:
        began = now_text()
        verdict, figures = verify(job, work.request.quick, work.request.repair)
        verdict.began = began
        verdict.coverage = coverage_of(job.layout, views[job.unit.output])
        verdict.unfiltered_rows = _unfiltered_rows(work, job) if job.view.text else verdict.bc_rows
        work.report_verdict(job.unit, verdict)
        rows = job.replica.live.count() if verdict.repaired else verdict.sql_rows
        status: UnitStatus = "done" if verdict.is_equal or verdict.repaired else "different"
        return UnitFinished(job.unit, status, rows, figures, summary=str(verdict))

    work.run(if_owned(action))


def _unfiltered_rows(work: Work, job: Job) -> int | None:
    (rows,), _ = work.source.count(job.company, [Selection(job.layout.table.ref)])
    return rows if isinstance(rows, int) else None
