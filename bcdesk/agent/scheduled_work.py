"""One turn of a schedule: what its task's command would do."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from bcdesk.agent.log import Log
from bcdesk.diagnostics import purge, support
from bcdesk.health import notifications
from bcdesk.health.log_check import check_logs
from bcdesk.journal import RunFiles, RunState, wording
from bcdesk.model.control import RunControl
from bcdesk.model.errors import Problem
from bcdesk.project import Project, ScheduleSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run

NOTED_EVERY_SECONDS = 300.0
_NOTABLE_ROWS = 1000


@dataclass(frozen=True)
class Ending:
    status: str
    """A run's."""
    problems: tuple[Problem, ...] = ()


class ScheduledWork:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._noted: tuple[object, float] = (None, 0)
        self._spare: RunFiles | None = None
        """The journal that goes when a later one says as much."""

    def do(self, project: Project, schedule: ScheduleSettings, stop: threading.Event) -> Ending:
        if schedule.command not in ("load", "sync", "verify"):
            return self._chore(project, schedule, RunControl(stop=stop))
        # A cycle leaves a busy table to the next without any wait.
        patience = 0 if schedule.cycle_seconds else None
        request = RunRequest(schedule.command, schedule=schedule.id, patience=patience)
        is_notable = True

        def should_report(state: RunState) -> bool:
            nonlocal is_notable
            is_notable = not schedule.cycle_seconds or self._is_notable(state)
            if is_notable:
                self._log("warning" if state.problems else "info", in_a_line(schedule.name, state))
            return is_notable

        state = run(project, request, stop=stop, warn=self._log.warn, should_report=should_report)
        if self._spare:
            with suppress(OSError):
                self._spare.journal.unlink()
        self._spare = None if is_notable else RunFiles(project.logs, state.run)
        return Ending(state.status, tuple(state.problems))

    def _is_notable(self, state: RunState) -> bool:
        """A cycle of seconds would otherwise leave thousands of journals, events and heartbeats a day."""
        figures, now = state.row_counts, time.monotonic()
        gist = (state.status, {problem.code for problem in state.problems}, set(state.warnings))
        gist_of_tables = {unit: each.status for unit, each in state.tables.items()}
        is_large = figures.inserted + figures.updated + figures.deleted >= _NOTABLE_ROWS
        if not is_large and (gist, gist_of_tables) == self._noted[0] and now - self._noted[1] < NOTED_EVERY_SECONDS:
            return False
        self._noted = (gist, gist_of_tables), now
        return True

    def _chore(self, project: Project, schedule: ScheduleSettings, control: RunControl) -> Ending:
        problems: list[Problem] = []
        match schedule.command:
            case "status":
                health = notifications.check_and_notify(project, control=control)
                said = f"Needs attention: {', '.join(each.code for each in health.concerns)}."
                said = "Healthy." if health.is_healthy else said
            case "logcheck":
                said = f"{wording.counted(len(check_logs(project, notify=True)), 'new line')}."
            case "purge":
                done = purge.purge(project, control=control)
                said, problems = f"Removed {wording.counted(len(done.purged), 'item')}.", done.problems
            case "push":
                notifications.push_now(project)
                said = "Pushed."
            case _:
                support.write_support(project.folder, path := support.default_path(project.folder))
                said = f"Wrote {path}."
        self._log("info", f"{schedule.name}: {said}")
        for problem in problems:
            self._log("error", f"{schedule.name}: {problem}")
        return Ending("partial" if problems else "done", tuple(problems))


def in_a_line(title: str, state: RunState) -> str:
    return " ".join([f"{title}: {wording.summary(state)}", *map(str, state.problems[:1])])
