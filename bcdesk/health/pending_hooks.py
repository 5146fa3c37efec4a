"""Remembering what [after] has not followed yet, from one run to the next: changes, and turns that were put off."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from bcdesk.files.versioned import VersionedFile, editing_state_file, read_state_file
from bcdesk.files.writing import write_text
from bcdesk.journal import RunFiles, RunState
from bcdesk.model.events import AFTER_RAN, Event, Message, TableCompany
from bcdesk.project import Project

FORMAT_VERSION = 1
_OWED = "after-owed.json"
_UNDER_WAY = ".after-owed"
_PUT_OFF = "after-put-off.json"


class _PutOff(VersionedFile):
    awaited: set[TableCompany] = msgspec.field(default_factory=set)


def postpone(logs: Path, units: Collection[TableCompany]) -> None:
    """Notes that [after] is owed as soon as a run has copied these."""
    with editing_state_file(logs / _PUT_OFF, _PutOff) as note:
        note.awaited.update(units)


def awaited_tables(logs: Path) -> set[TableCompany]:
    return read_state_file(logs / _PUT_OFF, _PutOff).awaited


def stop_awaiting(logs: Path, units: set[TableCompany]) -> None:
    if units:
        with editing_state_file(logs / _PUT_OFF, _PutOff) as note:
            note.awaited -= units


@contextmanager
def recording_changes(files: RunFiles, state: RunState) -> Iterator[None]:
    """The note is written first and taken back if nothing changed, so that a run that is killed leaves it."""
    note = files.journal.with_name(f"{files.run}{_UNDER_WAY}")
    write_text(note, json.dumps({"version": FORMAT_VERSION, "run": files.run}))
    try:
        yield
    finally:
        with suppress(OSError):  # A note that stays counts as owed.
            if _may_have_changed(state):
                note.replace(note.with_name(_OWED))
            else:
                note.unlink()


def _may_have_changed(state: RunState) -> bool:
    """A table that stopped half way may have committed pages that it has no figures for."""
    figures = state.row_counts
    stopped = (unit for unit in state.tables.values() if unit.status != "done" and state.command != "verify")
    return bool(figures.inserted or figures.updated or figures.deleted) or any(unit.rows for unit in stopped)


def notes(logs: Path) -> dict[Path, bytes]:
    """Empty if nothing is owed. A run that is still going on answers for its own changes."""
    killed = (path for path in logs.glob(f"*{_UNDER_WAY}") if not RunFiles(logs, path.stem).is_running)
    found = {}
    for path in (logs / _OWED, *killed):
        with suppress(OSError):
            found[path] = path.read_bytes()
    return found


@contextmanager
def clearing_pending_changes(logs: Path) -> Iterator[None]:
    """If the block ends well, what was owed at its start no longer is. What another run adds meanwhile stays."""
    owed = notes(logs)
    yield
    for path, text in owed.items():
        with suppress(OSError):
            if path.read_bytes() == text:
                path.unlink()


def is_postponed(project: Project) -> bool:
    """Whether [after] was due, and still waits for tables that another run held."""
    after = project.settings.after
    return bool((after.sql or after.command) and awaited_tables(project.logs) and has_changes_to_follow(project))


def has_changes_to_follow(project: Project) -> bool:
    return not project.settings.after.only_if_changed or bool(notes(project.logs))


def is_hook_success(event: Event) -> bool:
    """Whether this line of a journal says that a step of [after] has succeeded."""
    return isinstance(event, Message) and event.code == AFTER_RAN
