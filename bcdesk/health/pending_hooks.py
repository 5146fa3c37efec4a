"""Remembering from one run to the next that the work in [after] is still to be done.

A marker file in logs/ says that rows have changed since that work last succeeded. A second file lists the tables that
it waits for, because another run held them when it was due.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from bcdesk.files.versioned import FORMAT_VERSION, VersionedFile, editing_state_file, read_state_file
from bcdesk.files.writing import write_text
from bcdesk.journal import RunFiles, RunState
from bcdesk.model.events import TableCompany
from bcdesk.project import Project

_PENDING = "after-owed.json"
_RUN_SUFFIX = ".after-owed"
_POSTPONED = "after-put-off.json"


class _Postponement(VersionedFile):
    awaited: set[TableCompany] = msgspec.field(default_factory=set)


def postpone(logs: Path, tables: Collection[TableCompany]) -> None:
    """Notes that [after] is due as soon as a run has copied these tables."""
    with editing_state_file(logs / _POSTPONED, _Postponement) as postponement:
        postponement.awaited.update(tables)


def awaited_tables(logs: Path) -> set[TableCompany]:
    return read_state_file(logs / _POSTPONED, _Postponement).awaited


def stop_awaiting(logs: Path, tables: set[TableCompany]) -> None:
    if tables:
        with editing_state_file(logs / _POSTPONED, _Postponement) as postponement:
            postponement.awaited -= tables


@contextmanager
def recording_changes(files: RunFiles, state: RunState) -> Iterator[None]:
    """The marker is written first and taken back if nothing changed, so that a run that is killed leaves it."""
    marker = files.journal.with_name(f"{files.run}{_RUN_SUFFIX}")
    write_text(marker, json.dumps({"version": FORMAT_VERSION, "run": files.run}))
    try:
        yield
    finally:
        with suppress(OSError):  # A marker that stays counts as a change.
            if _may_have_changed(state):
                marker.replace(marker.with_name(_PENDING))
            else:
                marker.unlink()


def _may_have_changed(state: RunState) -> bool:
    """A table that stopped half way may have committed pages that it has no row counts for."""
    counts = state.row_counts
    stopped = (table for table in state.tables.values() if table.status != "done" and state.command != "verify")
    return bool(counts.inserted or counts.updated or counts.deleted) or any(table.rows for table in stopped)


def _change_markers(logs: Path) -> dict[Path, bytes]:
    """The markers with their contents. Those of runs that are still going on are left to those runs."""
    killed = (path for path in logs.glob(f"*{_RUN_SUFFIX}") if not RunFiles(logs, path.stem).is_running)
    found = {}
    for path in (logs / _PENDING, *killed):
        with suppress(OSError):
            found[path] = path.read_bytes()
    return found


@contextmanager
def clearing_pending_changes(logs: Path) -> Iterator[None]:
    """If the block ends well, the markers from its start are removed. One that a run writes meanwhile stays."""
    markers = _change_markers(logs)
    yield
    for path, text in markers.items():
        with suppress(OSError):
            if path.read_bytes() == text:
                path.unlink()


def is_postponed(project: Project) -> bool:
    """Whether [after] was due, and still waits for tables that another run held."""
    after = project.settings.after
    return bool((after.sql or after.command) and awaited_tables(project.logs) and has_changes_to_follow(project))


def has_changes_to_follow(project: Project) -> bool:
    return not project.settings.after.only_if_changed or bool(_change_markers(project.logs))
