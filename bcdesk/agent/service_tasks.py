"""Asking Business Central for tasks, keeping their leases, and reporting how they end."""

import math
import socket
import threading
import time
import uuid
from functools import partial
from typing import Any

from bcdesk import __version__
from bcdesk.agent.jobs import Backoff, Job
from bcdesk.agent.log import Log
from bcdesk.bc import failures
from bcdesk.bc.connector import service_tasks
from bcdesk.bc.connector.service_tasks import (
    LONGEST_TABLE_NAME,
    LONGEST_TEXT,
    OfferedRun,
    PollRequest,
    Status,
    TaskLogLine,
    TaskReport,
)
from bcdesk.bc.failures import excerpt
from bcdesk.journal import RunState, wording
from bcdesk.journal.agent import TaskState
from bcdesk.model import events
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import InputError, Problem
from bcdesk.model.names import same_name
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.project import Project
from bcdesk.project.operations import MAX_AGENT_NAME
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


_SHORTEST_PATIENCE = 10.0
_NO_ANSWER = Problem(failures.TIMEOUT, "Business Central did not answer in time.", "The agent asks again.", True)


def agent_name(project: Project) -> str:
    """Two projects on one server are two agents."""
    return project.settings.agent.name or f"{socket.gethostname()} {project.name}"[:MAX_AGENT_NAME].strip()


class Poller:
    def __init__(self, log: Log, wake: threading.Event) -> None:
        self.polled = 0.0
        self.problem: Problem | None = None
        self._log, self._wake = log, wake
        self._instance = str(uuid.uuid4())
        self._held: dict[str, Task] = {}
        self._lost: list[Task] = []
        self._asking: tuple[PollRequest, Job[list[OfferedRun]]] | None = None
        self._project: Project | None = None
        self._company: tuple[Project, str] | None = None
        self._backoff = Backoff()
        self._due = 0.0
        self._is_stopping = False

    @property
    def task_jobs(self) -> list[Job[RunState]]:
        return [task.job for task in (*self._held.values(), *self._lost)]

    @property
    def jobs(self) -> list[Job[Any]]:
        return [*self.task_jobs, *([self._asking[1]] if self._asking else [])]

    def states(self) -> tuple[TaskState, ...]:
        return tuple(TaskState(run, each.action, each.table, each.report().message) for run, each in self._held.items())

    def tick(self, project: Project | None, may_start: bool) -> None:
        """`project` is the last that could be read, with which leases are kept even when nothing may start."""
        if project is not self._project:
            self._project, self._due = project, 0
            self._backoff.clear()
        self._lost = [task for task in self._lost if not task.job.is_over]
        if project and self._asking and self._asking[1].is_over:
            self._answered(project, *self._asking)
        if not project or not (project.settings.agent.take_tasks or self._held):
            self.problem = None
            return
        has_news = any(task.job.is_over for task in self._held.values())
        if not (self._asking or self._backoff.seconds_left or self._is_stopping) and (
            has_news or time.monotonic() >= self._due
        ):
            settings = project.settings.agent
            self._ask(project, settings.max_tasks * (may_start and settings.take_tasks))

    def stop(self) -> None:
        self._is_stopping = True
        for task in self._held.values():
            task.is_handed_back = not task.job.stop.is_set()
            task.job.stop.set()

    def sign_off(self) -> None:
        """The last poll, which hands back what is unfinished. If it fails, the leases run out instead."""
        if self._project and (self._project.settings.agent.take_tasks or self._held):
            self._ask(self._project, 0)

    def _ask(self, project: Project, capacity: int) -> None:
        settings = project.settings.agent
        labels = (entry.label for entry in project.settings.tables)
        request = PollRequest(
            agent=agent_name(project),
            instance=self._instance,
            host=socket.gethostname(),
            version=__version__,
            tables=[label for label in labels if len(label) <= service_tasks.LONGEST_TABLE_NAME],
            lease=settings.lease_seconds,
            capacity=capacity,
            stopping=self._is_stopping,
            reports=[task.report() for task in self._held.values()],
        )
        # A poll that hangs is given up in time for another.
        patience = max(_SHORTEST_PATIENCE, settings.lease_seconds / 3)
        self._asking = request, Job("A poll", partial(self._poll, project, request), patience, self._wake)
        self._due = time.monotonic() + settings.poll_seconds

    def _poll(self, project: Project, request: PollRequest, stop: threading.Event) -> list[OfferedRun]:
        with open_source(with_few_retries(project, 0), RunControl(stop=stop)) as source:
            known, self._company = self._company, None
            company = known[1] if known and known[0] is project else browsing_company(project, source.companies()).id
            offers = service_tasks.poll(source.http, company, request)
            self._company = project, company
            return offers

    def _answered(self, project: Project, request: PollRequest, job: Job[list[OfferedRun]]) -> None:
        self._asking = None
        if job.result is None:
            return self._failed(project, job.problem if job.problem and not job.was_cancelled else _NO_ANSWER)
        if self.problem or not self.polled:
            self._log("info", f'Business Central knows this agent as "{request.agent.upper()}".')
        self.problem, self.polled = None, time.time()
        self._backoff.clear()
        for report in request.reports:
            self._held[report.run].delivered(report)
            if report.status != "running":
                title = self._held.pop(report.run).title
                self._log("warning" if report.status == "failed" else "info", f"{title}: {report.message}")
        offers = {offer.run: offer for offer in job.result}
        for run in self._held.keys() - offers.keys():
            self._lost.append(task := self._held.pop(run))
            task.job.stop.set()
            if not self._is_stopping:
                self._log.warn(f"{task.title}: Business Central has taken it back, since its lease ran out.")
        for run, offer in offers.items():
            if run not in self._held and not self._is_stopping:
                self._held[run] = Task(offer, project, self._log, self._wake)
            if offer.cancel and run in self._held:
                self._held[run].job.stop.set()
        return None

    def _failed(self, project: Project, problem: Problem) -> None:
        if problem.code != (self.problem and self.problem.code):
            self._log("warning" if problem.retryable else "error", f"The agent gets no tasks. {problem}")
        self.problem = problem
        # What worked a moment ago is taken to work again, whatever the answer, for as long as a lease can be saved.
        lease = project.settings.agent.lease_seconds
        if time.time() - self.polled < lease:
            self._backoff.fail(True, lease / 6)
        else:
            self._backoff.fail(problem.retryable)
