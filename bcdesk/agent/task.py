"""One run that Business Central has handed to this agent."""

import math
import threading

from bcdesk.agent.jobs import Job
from bcdesk.agent.log import Log
from bcdesk.bc.connector.service_tasks import (
    LONGEST_TABLE_NAME,
    LONGEST_TEXT,
    OfferedRun,
    Status,
    TaskLogLine,
    TaskReport,
)
from bcdesk.bc.failures import excerpt
from bcdesk.journal import RunState, wording
from bcdesk.model import events
from bcdesk.model.destination import RowCounts
from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import InputError
from bcdesk.model.names import same_name
from bcdesk.project import Project
from bcdesk.runs.request import Command, RunRequest
from bcdesk.runs.runner import run
from bcdesk.secrets.scrubbing import Scrubber

SECONDS_IN_A_MINUTE = 60.0
MOST_LINES = 200
_COMMANDS: dict[str, Command] = {"load": "load", "sync": "sync", "verify": "verify"}


def _table_of(project: Project, offer: OfferedRun) -> str:
    return next((each.label for each in project.settings.tables if same_name(each.label, offer.table)), "")


def request_for(project: Project, offer: OfferedRun) -> RunRequest:
    """Made of the project's own words. No task can release a brake, or repair."""
    if not (table := _table_of(project, offer)):
        what = f"The project {project.name} has no table called {excerpt(offer.table, LONGEST_TABLE_NAME)}"
        raise InputError("table.unknown", what, "Choose one of this agent's tables for the task.")
    if offer.action not in _COMMANDS:
        raise InputError("agent.action", f"This agent cannot do {excerpt(offer.action, 50)}", "Upgrade bcdesk.")
    return RunRequest(_COMMANDS[offer.action], (table,), patience=math.inf)


class Task:
    def __init__(self, offer: OfferedRun, project: Project, log: Log, wake: threading.Event) -> None:
        self.offer = offer
        self.action, self.table = offer.action[:50], _table_of(project, offer) or offer.table[:LONGEST_TABLE_NAME]
        self.title = f"Task from BC to {self.action} {self.table}"
        self.is_handed_back = False
        self._project, self._log = project, log
        self._minutes = project.settings.agent.task_limit.minutes or 24 * 60
        self._scrub = Scrubber(None)
        self._progress = "Starting."
        self._figures = RowCounts()
        self._lines: dict[str, TaskLogLine] = {}
        self._delivered = 0
        self.job = Job(self.title, self._work, self._minutes * SECONDS_IN_A_MINUTE, wake)

    def report(self) -> TaskReport:
        status, message = self._ending() if self.job.is_over else ("running", self._progress)
        lines, figures = list(self._lines.values())[self._delivered :], self._figures
        counts = (figures.inserted, figures.updated, figures.deleted, figures.unchanged)
        return TaskReport(self.offer.run, status, self._fit(message), lines, *counts)

    def delivered(self, report: TaskReport) -> None:
        self._delivered += len(report.logs)

    def _work(self, stop: threading.Event) -> RunState:
        project = self._project
        request, self._scrub = request_for(project, self.offer), Scrubber(project)
        while True:
            state = run(project, request, listener=self._note, stop=stop, warn=self._log.warn)
            # Another run took the table while the connection was down.
            if stop.is_set() or not any(each.status == "busy" for each in state.tables.values()):
                return state

    def _note(self, event: events.Event) -> None:
        if isinstance(event, events.Progress):
            of_total = f" of {event.total:,}" if event.total else ""
            rows = f", {event.rows:,}{of_total} rows" * bool(event.rows)
            self._progress = f"{event.phase.capitalize()}{rows} ({event.unit.company or 'all companies'})."
        elif isinstance(event, events.Waiting):
            self._progress = f"Waiting: {event.reason}."
        elif isinstance(event, events.TableFinished):
            self._figures += event.figures
        if (line := wording.log_line(event)) and len(self._lines) <= MOST_LINES:
            level, text = line if len(self._lines) < MOST_LINES else ("info", "The rest is in the agent's journal.")
            self._lines.setdefault(text, TaskLogLine(len(self._lines) + 1, level, self._fit(text)))

    def _ending(self) -> tuple[Status, str]:
        state = self.job.result
        if self.job.was_cancelled or (state and state.status == "cancelled"):
            if self.job.is_late:
                limit = minutes_in_words(self._minutes)
                return "failed", f"It reached its time limit of {limit}. Run it again, or raise task_limit in [agent]."
            return ("released", "The agent was stopped.") if self.is_handed_back else ("cancelled", "Cancelled.")
        if not state:
            return "failed", str(self.job.problem)
        verdicts = (
            f"{each.table_company}: {each.summary}." for each in state.tables.values() if each.status == "different"
        )
        message = " ".join([wording.summary(state), *map(str, state.problems), *verdicts])
        is_whole = all(each.status != "busy" for each in state.tables.values())
        return state.status if is_whole and state.status in ("done", "different") else "failed", message

    def _fit(self, text: str) -> str:
        return self._scrub(text).encode(errors="replace").decode()[:LONGEST_TEXT]
