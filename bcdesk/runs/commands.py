"""What each kind of run does with its tables."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from bcdesk.destinations.status import filled_parts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import UnitFinished
from bcdesk.model.source import Selection
from bcdesk.model.tracking import require_stamp
from bcdesk.replication.job import LARGE_AT_ONCE, Job
from bcdesk.replication.load import load
from bcdesk.replication.sync import catch_up, sync
from bcdesk.runs.planning import TablePlan
from bcdesk.runs.probing import probe
from bcdesk.runs.verifying import verify_tables
from bcdesk.runs.work import Work


def load_all(work: Work) -> None:
    sizes = _sizes(work, work.sound_plans)
    work.run(lambda job: work.copied(job.unit, load(job)), order=lambda plan: sizes.get(plan.output, 0))
    _warn_of_stale_rows(work)
    _prune_markers(work)


def sync_all(work: Work) -> None:
    stored = work.destination.live_bookmarks()
    bookmarks = {
        unit: bookmark
        for plan in work.sound_plans
        for unit, member in zip(work.units(plan), work.members_of(plan), strict=True)
        if (bookmark := stored.get(work.destination.key_of(plan.output, member.record)))
    }
    probes = probe(work, bookmarks)

    def quickly(job: Job) -> UnitFinished | None:
        require_stamp(job.layout.table, job.tracking, bookmarks[job.unit].stamp)
        outcome = catch_up(job, probes.get(job.unit))
        return work.copied(job.unit, outcome) if outcome else None

    unloaded = {unit for plan in work.sound_plans for unit in work.units(plan)} - bookmarks.keys()
    work.run(quickly, skip=unloaded)
    # Loads go last, so that no sync waits behind a long one.
    sizes = _sizes(work, [plan for plan in work.sound_plans if not work.finished.issuperset(work.units(plan))])
    work.run(lambda job: work.copied(job.unit, sync(job)), order=lambda plan: sizes.get(plan.output, 0))
    _warn_of_stale_rows(work)
    _prune_markers(work)


def verify_all(work: Work) -> None:
    verify_tables(work)
    _warn_of_stale_rows(work)


def _sizes(work: Work, plans: Sequence[TablePlan]) -> dict[str, int]:
    """Small tables go first, so that they can be used while the ledgers are still loading."""
    try:
        selections = [Selection(plan.table.ref) for plan in plans]
        counts = work.source.count(work.any_company, selections)[0] if len(plans) > LARGE_AT_ONCE else []
    except BcdeskError:
        return {}  # Each table then meets the fault itself, and reports it.
    return {plan.output: count for plan, count in zip(plans, counts, strict=False) if isinstance(count, int)}


def _warn_of_stale_rows(work: Work) -> None:
    """Reports read a table whole, so rows that no run keeps up must not pass for current ones."""
    destination = work.destination
    with suppress(BcdeskError):
        parts, bookmarks = filled_parts(destination), destination.live_bookmarks()
        for plan in work.sound_plans:
            kept_up = {
                destination.key_of(plan.output, each.record) for each in plan.members(work.members, work.any_company)
            }
            for key, (output, company) in parts.items():
                if output.casefold() != plan.output.casefold():
                    continue
                if key not in kept_up:
                    work.control.warn(
                        f'{output} holds rows of "{company}" that this project does not update. If no other does, '
                        "delete them, and their row in bcdesk_results."
                    )
                elif key not in bookmarks:
                    work.control.warn(
                        f'The rows of "{company}" in {output} are incomplete until they are loaded again.'
                    )


def _prune_markers(work: Work) -> None:
    """Once a day. It is only tidying, so a failure waits for another day."""
    destination, today = work.destination, (work.request.now or datetime.now(UTC)).date().isoformat()
    with suppress(BcdeskError):
        work.control.check()
        if destination.update_setting("pruned", today) not in (None, today) and (keep := destination.markers()):
            work.source.prune(work.any_company, work.owner, keep)


BY_NAME: dict[str, Callable[[Work], None]] = {"load": load_all, "sync": sync_all, "verify": verify_all}
