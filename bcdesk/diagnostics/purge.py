"""Removing what is old. It takes only what bcdesk wrote, and never a bookmark."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from bcdesk.destinations import purging
from bcdesk.destinations.facts import stored_facts
from bcdesk.health.runs import record_ended_runs
from bcdesk.health.tables import facts_of_entry, output_of_entry
from bcdesk.journal import RunFiles, history, list_runs
from bcdesk.journal.files import script_logs
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, Problem
from bcdesk.model.values import moment_text
from bcdesk.planning.connect import open_destination
from bcdesk.planning.owners import write_permission_check
from bcdesk.project import Project
from bcdesk.project.operations import PurgeSettings

_SUPPORT_BUNDLE = re.compile(r"bcdesk-support-[0-9]{8}-[0-9]{6}\.zip")


@dataclass(frozen=True)
class PurgedItem:
    kind: Literal["journal", "log", "history", "staging", "deleted rows", "versions"]
    name: str
    size: int
    """The size is in bytes for a file, and otherwise in rows."""


@dataclass
class PurgeResult:
    dry_run: bool
    purged: list[PurgedItem] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def purge(
    project: Project,
    dry_run: bool = False,
    ages: PurgeSettings | None = None,
    now: datetime | None = None,
    control: RunControl | None = None,
) -> PurgeResult:
    ages, now, result = ages or project.settings.purge, now or datetime.now(UTC), PurgeResult(dry_run)
    oldest_log, oldest_summary = ((now - timedelta(days)).timestamp() for days in (ages.log_days, ages.history_days))
    if not dry_run:
        record_ended_runs(project)
    runs = [files for files in _purgeable_runs(project) if _is_old(files.journal, oldest_log)]
    if forgotten := history.count_summaries_before(project.logs, oldest_summary):
        result.purged.append(PurgedItem("history", "runs", forgotten))
    if (runs or forgotten) and not dry_run:
        history.keep_summaries(project.logs, runs, oldest_summary)
    bundles = (path for path in project.logs.glob("*.zip") if _SUPPORT_BUNDLE.fullmatch(path.name))
    logs = [path for path in (*script_logs(project.logs), *bundles) if _is_old(path, oldest_log)]
    run_files = [path for run in runs for path in (run.output, run.cancel, run.incomplete, run.lock, run.journal)]
    for path in run_files + logs:
        _remove(path, result)
    try:
        result.purged += _purge_database(project, ages, now, dry_run, control)
    except Cancelled:
        raise
    except BcdeskError as error:
        result.problems.append(error.problem)
    return result


def _purgeable_runs(project: Project) -> Iterator[RunFiles]:
    """The newest run of each command is kept, and so is one that the status has yet to count."""
    commands = set()
    for files in list_runs(project.logs):
        if files.command in commands and not files.open_marker.exists() and not files.is_running:
            yield files
        commands.add(files.command)


def _is_old(path: Path, oldest: float) -> bool:
    with suppress(OSError):
        return not path.is_symlink() and path.stat().st_mtime < oldest
    return False


def _remove(path: Path, result: PurgeResult) -> None:
    try:
        size = path.stat().st_size
        if not result.dry_run:
            path.unlink()
    except FileNotFoundError:
        return
    except OSError as error:
        step = "Close any program that has it open."
        result.problems.append(Problem("file.unwritable", f"{path} cannot be deleted: {error.strerror}.", step))
    else:
        result.purged.append(PurgedItem("journal" if path.suffix == ".jsonl" else "log", path.name, size))


def _purge_database(
    project: Project, ages: PurgeSettings, now: datetime, dry_run: bool, control: RunControl | None
) -> Iterator[PurgedItem]:
    with open_destination(project, control, create=False) as destination:
        if not destination.is_set_up():
            return
        settings, stored = project.settings, stored_facts(destination)
        outputs = [output_of_entry(settings, entry, stored) for entry in settings.tables]
        before = moment_text(now - timedelta(ages.staging_days))
        for name, rows in purging.drop_staging(destination, outputs, before, dry_run):
            yield PurgedItem("staging", name, rows)
        if ages.deleted_days is not None:
            before = moment_text(now - timedelta(ages.deleted_days))
            for name, rows in purging.delete_flagged(destination, outputs, before, dry_run):
                yield PurgedItem("deleted rows", name, rows)
        if ages.version_days is not None:
            # Another project that shares a table decides for itself how long its companies' history is kept.
            copies = [
                (facts.output, facts.key[1])
                for entry in settings.tables
                for facts in facts_of_entry(settings, entry, stored)
                if not facts.owner or write_permission_check(project, entry)(facts.owner, facts.key[1])
            ]
            before = moment_text(now - timedelta(ages.version_days))
            for name, rows in purging.thin_history(destination, copies, before, dry_run):
                yield PurgedItem("versions", name, rows)
