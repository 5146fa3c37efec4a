"""What each kind of run does with its tables."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.facts import is_company_kept, stored_facts
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import TableFinished
from bcdesk.model.source import Selection
from bcdesk.model.tracking import require_stamp
from bcdesk.planning.tables import TablePlan
from bcdesk.planning.unlisted_companies import (
    ABANDONED_AFTER,
    UnlistedRows,
    companies_with_current_schemas,
    find_unlisted_rows,
)
from bcdesk.replication.job import LARGE_AT_ONCE, TableJob
from bcdesk.replication.load import load
from bcdesk.replication.sync import catch_up, sync
from bcdesk.runs.probing import probe
from bcdesk.runs.verifying import verify_tables
from bcdesk.runs.workers import TableScheduler


def load_all(work: TableScheduler) -> None:
    sizes = _sizes(work, work.sound_plans)
    work.run(lambda job: work.copied(job.unit, load(job)), order=lambda plan: sizes.get(plan.output, 0))
    _warn_of_stale_rows(work)
    _prune_markers(work)


def sync_all(work: TableScheduler) -> None:
    stored = work.destination.live_bookmarks()
    bookmarks = {
        unit: bookmark
        for plan in work.sound_plans
        for unit, member in zip(work.units(plan), work.members_of(plan), strict=True)
        if (bookmark := stored.get(work.destination.key_of(plan.output, member.record)))
    }
    probes = probe(work, bookmarks)

    def quickly(job: TableJob) -> TableFinished | None:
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


def verify_all(work: TableScheduler) -> None:
    verify_tables(work)
    _warn_of_stale_rows(work)


def _sizes(work: TableScheduler, plans: Sequence[TablePlan]) -> dict[str, int]:
    """Small tables go first, so that they can be used while the ledgers are still loading."""
    try:
        selections = [Selection(plan.table.ref) for plan in plans]
        counts = work.source.count(work.any_company, selections)[0] if len(plans) > LARGE_AT_ONCE else []
    except BcdeskError:
        return {}  # Each table then meets the fault itself, and reports it.
    return {plan.output: count for plan, count in zip(plans, counts, strict=False) if isinstance(count, int)}


def _warn_of_stale_rows(work: TableScheduler) -> None:
    """Reports read a table whole, so rows that no run keeps up must not pass for current ones."""
    project, destination = work.project, work.destination
    with suppress(BcdeskError):
        stored, records = stored_facts(destination), companies_with_current_schemas(project, destination)
        for plan in work.sound_plans:
            own = [each for each in stored if each.output.casefold() == plan.output.casefold()]
            for part in find_unlisted_rows(project, destination, plan.settings, own, records):
                if warning := _unlisted_warning(destination, part):
                    work.control.warn(warning)
            ours = {each.record.id: each.record for each in plan.companies_among(work.members, work.any_company)}
            for facts in own:
                if not facts.rows or facts.key[1] not in ours:
                    continue
                if facts.key != destination.key_of(plan.output, ours[facts.key[1]]):
                    work.control.warn(
                        f'The table {facts.key[0]} holds rows of "{facts.company}", which this project now copies to '
                        "another schema. If no other project updates them, drop that table, and delete its rows in "
                        "bcdesk_results."
                    )
                elif not facts.as_of:
                    work.control.warn(
                        f'The rows of "{facts.company}" in {facts.output} are incomplete until they are loaded again.'
                    )


def _unlisted_warning(destination: SqlDestination, part: UnlistedRows) -> str:
    facts = part.facts
    what = f'{facts.output} holds rows of "{facts.company}" that this project does not update.'
    if part.is_ours:
        if is_company_kept(destination, facts.key):
            return ""
        return f"{what} Run `bcdesk leftovers` to keep or remove them."
    if facts.owner is None:
        return f"{what} If no other does for {ABANDONED_AFTER.days} days, `bcdesk leftovers` offers to remove them."
    if part.is_abandoned:
        return f"{what} They belong to the project {facts.owner}, which has not done so for over a week."
    return ""


def _prune_markers(work: TableScheduler) -> None:
    """Once a day. It is only tidying, so a failure waits for another day."""
    destination, today = work.destination, (work.request.now or datetime.now(UTC)).date().isoformat()
    with suppress(BcdeskError):
        work.control.check()
        if destination.update_setting("pruned", today) not in (None, today) and (keep := destination.markers()):
            work.source.prune(work.any_company, work.owner, keep)


BY_NAME: dict[str, Callable[[TableScheduler], None]] = {"load": load_all, "sync": sync_all, "verify": verify_all}
