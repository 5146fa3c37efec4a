"""The drift of many projects at once, each against its own sandbox. It writes nothing."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Semaphore
from typing import Literal, get_args

from bcdesk.diagnostics.drift import Drift, find_drift
from bcdesk.files.paths import reason
from bcdesk.journal.wording import counted
from bcdesk.model.control import RunControl, start_daemon
from bcdesk.model.errors import Cancelled, ExitCode, InputError, InvalidValue, Problem, as_bcdesk_error
from bcdesk.model.remedies import Remedy
from bcdesk.planning.connect import with_few_retries
from bcdesk.project import FILE_NAME, Project
from bcdesk.project.address import environment_name_or_address

SandboxState = Literal["failed", "stops", "changed", "unchanged"]
"""The worst comes first. A project has failed if it could not be compared."""
_KINDS_WORST_FIRST = (
    "reload",
    "restored",
    "removed",
    "retyped",
    "renamed",
    "resized",
    "members",
    "added",
    "unmapped",
    "alter",
    "filling",
    "unloaded",
)
"""A sync carries on through these. Any other kind stops a table, a company or the whole run."""
_EXIT_CODES_WORST_FIRST = (ExitCode.FAILED, ExitCode.BAD_INPUT, ExitCode.DIFFERENT, ExitCode.DONE)


@dataclass(frozen=True)
class ProjectDrift:
    name: str
    folder: Path
    against: str = ""
    drift: Sequence[Drift] = ()
    """The worst comes first."""
    problem: Problem | None = None
    exit_code: ExitCode = ExitCode.DONE

    @property
    def state(self) -> SandboxState:
        if self.problem:
            return "failed"
        if not self.drift:
            return "unchanged"
        return "stops" if stops_a_sync(self.drift[0].kind) else "changed"


@dataclass(frozen=True)
class SharedChange:
    table: int | str
    """The table's number or endpoint. It is empty for a change to a company or to the whole environment."""
    outputs: Sequence[str]
    kind: str
    what: str
    projects: Sequence[str]


@dataclass(frozen=True)
class SandboxComparison:
    projects: Sequence[ProjectDrift]
    changes: Sequence[SharedChange]

    @property
    def exit_code(self) -> ExitCode:
        codes = (project.exit_code for project in self.projects)
        return min(codes, key=_EXIT_CODES_WORST_FIRST.index, default=ExitCode.DONE)

    @property
    def summary(self) -> str:
        words = {"failed": "not compared", "stops": "would stop", "changed": "changed", "unchanged": "unchanged"}
        states = [project.state for project in self.projects]
        counts = ", ".join(f"{states.count(state)} {words[state]}" for state in dict.fromkeys(states))
        return f"{counted(len(states), 'project')}: {counts}."


def stops_a_sync(kind: str) -> bool:
    return kind not in _KINDS_WORST_FIRST


def compare_with_sandboxes(
    places: Iterable[Path],
    against: str = "",
    only: Sequence[str] = (),
    control: RunControl | None = None,
    on_progress: Callable[[int, int], object] | None = None,
) -> SandboxComparison:
    """A place is a project or a folder of projects. `against` overrides each project's setting `sandbox`.

    `on_progress` is told how many projects are done, and how many there are.
    """
    control = control or RunControl()
    folders, results = _project_folders(places)
    against = _checked_environment(against, len(folders))
    turns = Semaphore(control.limits.drift_projects)

    def compare_in_turn(folder: Path) -> ProjectDrift:
        with turns:
            control.check()
            return _compare(folder, against, only, control)

    # An executor's threads would keep the process alive for as long as one customer's server stays silent.
    started = [start_daemon(partial(compare_in_turn, folder), "bcdesk-drift") for folder in folders]
    for done, future in enumerate(as_completed(started), 1):
        results.append(future.result())
        if on_progress:
            on_progress(done, len(started))
    results = sorted(_with_distinct_names(results), key=_project_order)
    return SandboxComparison(results, _shared_changes(results))


def _checked_environment(against: str, projects: int) -> str:
    if "://" in against and projects > 1:
        step = "Give an environment's name, or give each project its own sandbox."
        raise InputError("argument.invalid", "One address cannot be the sandbox of several projects.", step)
    try:
        return environment_name_or_address(against)
    except InvalidValue as error:
        raise InputError("argument.invalid", *error.about("The environment to compare with")) from None


def _project_folders(places: Iterable[Path]) -> tuple[list[Path], list[ProjectDrift]]:
    """Returns each project's folder once, and a failure for each place that has no project."""
    folders: dict[str, Path] = {}
    failures = []
    for place in dict.fromkeys(map(Project.folder_of, places)):
        try:
            for folder in _projects_in(place):
                folders.setdefault(os.path.realpath(folder), folder)
        except InputError as error:
            failures.append(ProjectDrift(place.name, place, problem=error.problem, exit_code=ExitCode.BAD_INPUT))
    return list(folders.values()), failures


def _projects_in(place: Path) -> list[Path]:
    step = "Name a project's folder, or the folder that holds the projects' folders."
    try:
        found = [place] if _may_be_project(place) else sorted(filter(_may_be_project, place.iterdir()))
    except OSError as error:
        raise InputError("project.missing", f"{place} cannot be read: {reason(error)}.", step) from None
    if not found:
        raise InputError("project.missing", f"There is no {FILE_NAME} in {place}, or in a folder just below it.", step)
    return found


def _may_be_project(folder: Path) -> bool:
    """A folder that cannot be looked into counts, so that it is reported and no customer is passed over unseen."""
    try:
        (folder / FILE_NAME).lstat()
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _compare(folder: Path, against: str, only: Sequence[str], control: RunControl) -> ProjectDrift:
    result = ProjectDrift(folder.name, folder, against)
    try:
        project = Project.open(folder)
        result = ProjectDrift(project.name, folder, against or project.settings.monitor.sandbox)
        if not result.against:
            # Its own environment would show no change, which would read as an upgrade that does no harm.
            raise InputError("drift.no_sandbox", "The project names no sandbox.", Remedy.NAME_SANDBOX)
        found = find_drift(with_few_retries(project, control.limits.drift_retries), result.against, only, control)
    except Cancelled:
        raise
    except Exception as error:
        code = ExitCode.BAD_INPUT if isinstance(error, InputError) else ExitCode.FAILED
        return replace(result, problem=as_bcdesk_error(error).problem, exit_code=code)
    found.sort(key=lambda drift: _rank(drift.kind))
    return replace(result, drift=found, exit_code=ExitCode.DIFFERENT if found else ExitCode.DONE)


def _with_distinct_names(results: Sequence[ProjectDrift]) -> list[ProjectDrift]:
    names = [result.name for result in results]
    return [replace(one, name=f"{one.name} ({one.folder})") if names.count(one.name) > 1 else one for one in results]


def _rank(kind: str) -> int:
    return -1 if stops_a_sync(kind) else _KINDS_WORST_FIRST.index(kind)


def _project_order(project: ProjectDrift) -> tuple[int, int, int, str]:
    worst = _rank(project.drift[0].kind) if project.drift else 0
    return get_args(SandboxState).index(project.state), worst, -len(project.drift), project.name.casefold()


def _shared_changes(projects: Sequence[ProjectDrift]) -> list[SharedChange]:
    """The worst come first, and among equals those that the most projects have."""
    groups: dict[tuple[int | str, str, str], list[tuple[str, str]]] = defaultdict(list)
    for project in projects:
        for drift in project.drift:
            groups[drift.table, drift.kind, drift.change].append((project.name, drift.output))
    changes = []
    for (table, kind, what), members in groups.items():
        outputs = sorted({output for _, output in members if output}, key=str.casefold)
        changes.append(
            SharedChange(table, outputs, kind, what, sorted({name for name, _ in members}, key=str.casefold))
        )
    return sorted(changes, key=lambda change: (_rank(change.kind), -len(change.projects), change.outputs, change.what))
