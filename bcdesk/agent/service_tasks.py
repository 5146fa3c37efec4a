"""Service tasks: asking Business Central for them, running them, keeping their leases, and reporting how they end."""

import math
import socket
import threading
import time
import uuid
from functools import partial

from bcdesk import __version__
from bcdesk.agent.jobs import AgentContext, AgentJob, Backoff
from bcdesk.bc import failures
from bcdesk.bc.connector import service_tasks as protocol
from bcdesk.bc.connector.service_tasks import OfferedRun, PollRequest, TaskLogLine, TaskReport
from bcdesk.journal import RunState, wording
from bcdesk.journal.agent import TaskState
from bcdesk.journal.outcome import summary
from bcdesk.model import events
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import InputError, Problem
from bcdesk.model.names import same_name
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.project import Project
from bcdesk.project.durations import Duration
from bcdesk.project.operations import MAX_AGENT_NAME
from bcdesk.runs.request import Command, RunRequest
from bcdesk.runs.runner import run
from bcdesk.secrets.scrubbing import Scrubber

_MAX_LOG_LINES = 200
_COMMANDS: dict[str, Command] = {"load": "load", "sync": "sync", "verify": "verify"}
_NO_ANSWER = Problem(failures.TIMEOUT, "Business Central did not answer in time.", "The agent asks again.", True)


def agent_name(project: Project) -> str:
    """The default holds the project's name, because two projects on one server are two agents."""
    return project.settings.agent.name or f"{socket.gethostname()} {project.name}"[:MAX_AGENT_NAME].strip()


class TaskPoller:
    """One poll reports on the agent's tasks, renews their leases, and brings back the tasks that it is to run."""

    def __init__(self, context: AgentContext) -> None:
        self.polled_at = 0.0
        """When Business Central last answered, in seconds since 1970."""
        self.problem: Problem | None = None
        self.poll_job: AgentJob[tuple[PollRequest, list[OfferedRun]]] | None = None
        self._context = context
        self._instance = str(uuid.uuid4())
        self._leased: dict[str, _RunningTask] = {}
        self._revoked: list[_RunningTask] = []
        """Tasks that Business Central has taken back, until they have stopped."""
        self._project: Project | None = None
        self._cached_company: tuple[Project, str] | None = None
        self._backoff = Backoff(context)
        self._next_poll_at = self._lease_renewed_at = -math.inf
        self._is_stopping = False

    @property
    def task_jobs(self) -> list[AgentJob[RunState]]:
        return [task.job for task in (*self._leased.values(), *self._revoked)]

    def states(self) -> tuple[TaskState, ...]:
        return tuple(
            TaskState(key, task.action, task.table, task.report().message) for key, task in self._leased.items()
        )

    def tick(self, project: Project | None, may_start: bool) -> None:
        """`project` is the last that could be read. It keeps the leases even when no new task may start."""
        if project is not self._project:
            self._project, self._next_poll_at = project, -math.inf
            self._backoff.clear()
        self._revoked = [task for task in self._revoked if not task.job.is_over]
        if project and self.poll_job and self.poll_job.is_over:
            job, self.poll_job = self.poll_job, None
            if job.result:
                self._handle_answer(project, *job.result)
            else:
                self._handle_failure(project, job.problem if job.problem and not job.was_cancelled else _NO_ANSWER)
        if not project or not (project.settings.agent.take_tasks or self._leased):
            self.problem = None
            return
        has_ended_task = any(task.job.is_over for task in self._leased.values())
        is_due = has_ended_task or self._context.clock.monotonic() >= self._next_poll_at
        if is_due and not (self.poll_job or self._backoff.seconds_left or self._is_stopping):
            settings = project.settings.agent
            self._start_poll(project, capacity=settings.max_tasks if may_start and settings.take_tasks else 0)

    def stop(self) -> None:
        self._is_stopping = True
        for task in self._leased.values():
            task.is_released = not task.job.stop.is_set()
            task.job.stop.set()

    def send_last_poll(self) -> None:
        """Hands back the unfinished tasks. If this poll fails, their leases run out instead."""
        if self._project and (self._project.settings.agent.take_tasks or self._leased):
            self._start_poll(self._project, capacity=0)

    def _start_poll(self, project: Project, capacity: int) -> None:
        settings = project.settings.agent
        request = PollRequest(
            agent=agent_name(project),
            instance=self._instance,
            host=socket.gethostname(),
            version=__version__,
            tables=[
                table.label for table in project.settings.tables if len(table.label) <= protocol.LONGEST_TABLE_NAME
            ],
            lease=settings.lease_seconds,
            capacity=capacity,
            stopping=self._is_stopping,
            reports=[task.report() for task in self._leased.values()],
        )
        # A poll that hangs is given up in time for another to renew the leases.
        timeout = max(10, settings.lease_seconds / 3)
        self.poll_job = AgentJob(self._context, "A poll", partial(self._poll, project, request), timeout)
        self._next_poll_at = self._context.clock.monotonic() + settings.poll_seconds

    def _poll(
        self, project: Project, request: PollRequest, stop: threading.Event
    ) -> tuple[PollRequest, list[OfferedRun]]:
        with open_source(with_few_retries(project, 0), RunControl(stop=stop)) as source:
            # The company is looked up again after a failed poll, since it may have been deleted or replaced.
            cached, self._cached_company = self._cached_company, None
            company = cached[1] if cached and cached[0] is project else browsing_company(project, source.companies()).id
            offers = protocol.poll(source.http, company, request)
            self._cached_company = project, company
            return request, offers

    def _handle_answer(self, project: Project, request: PollRequest, offers: list[OfferedRun]) -> None:
        log = self._context.log
        if self.problem or not self.polled_at:
            log("info", f'Business Central knows this agent as "{request.agent.upper()}".')
        self.problem, self.polled_at, self._lease_renewed_at = None, time.time(), self._context.clock.monotonic()
        self._backoff.clear()
        for report in request.reports:
            self._leased[report.run].delivered_lines += len(report.logs)
            if report.status != "running":
                title = self._leased.pop(report.run).title
                log("warning" if report.status == "failed" else "info", f"{title}: {report.message}")
        for key in self._leased.keys() - {offer.run for offer in offers}:
            task = self._leased.pop(key)
            self._revoked.append(task)
            task.job.stop.set()
            if not self._is_stopping:
                log.warn(f"{task.title}: Business Central has taken it back, since its lease ran out.")
        for offer in offers:
            if offer.run not in self._leased and not self._is_stopping:
                self._leased[offer.run] = _RunningTask(self._context, project, offer)
            if offer.cancel and offer.run in self._leased:
                self._leased[offer.run].job.stop.set()

    def _handle_failure(self, project: Project, problem: Problem) -> None:
        if not self.problem or problem.code != self.problem.code:
            self._context.log("warning" if problem.retryable else "error", f"The agent gets no tasks. {problem}")
        self.problem = problem
        # While a lease can still be saved, the agent asks again soon whatever the failure, since polls just worked.
        lease = project.settings.agent.lease_seconds
        if self._context.clock.monotonic() - self._lease_renewed_at < lease:
            self._backoff.record_failure(is_retryable=True, longest=lease / 6)
        else:
            self._backoff.record_failure(problem.retryable)


def _table_label(project: Project, offer: OfferedRun) -> str:
    return next((table.label for table in project.settings.tables if same_name(table.label, offer.table)), "")


def request_for(project: Project, offer: OfferedRun) -> RunRequest:
    """No text from Business Central gets into the request. No task can confirm what was held back, or repair."""
    if not (table := _table_label(project, offer)):
        name = failures.excerpt(offer.table, protocol.LONGEST_TABLE_NAME)
        what = f"The project {project.name} has no table called {name}"
        raise InputError("table.unknown", what, "Choose one of this agent's tables for the task.")
    if offer.action not in _COMMANDS:
        what = f"This agent cannot do {failures.excerpt(offer.action, 50)}"
        raise InputError("agent.action", what, "Upgrade bcdesk.")
    return RunRequest(_COMMANDS[offer.action], (table,), lock_timeout=math.inf)


class _RunningTask:
    """One run that Business Central has handed to this agent."""

    def __init__(self, context: AgentContext, project: Project, offer: OfferedRun) -> None:
        self.action = offer.action[:50]
        self.table = _table_label(project, offer) or offer.table[: protocol.LONGEST_TABLE_NAME]
        self.title = f"Task from BC to {self.action} {self.table}"
        self.is_released = False
        """The agent's own stop has cancelled it, so Business Central is to offer it again."""
        self.delivered_lines = 0
        self._context, self._project, self._offer = context, project, offer
        self._limit = project.settings.agent.task_limit or Duration("1d")  # The file may set it to an empty text.
        self._scrub = Scrubber(None)
        self._progress = "Starting."
        self._counts = RowCounts()
        self._log_lines: dict[str, TaskLogLine] = {}
        self.job = AgentJob(context, self.title, self._run, self._limit.length.total_seconds())

    def report(self) -> TaskReport:
        status, message = self._outcome() if self.job.is_over else ("running", self._progress)
        lines, counts = list(self._log_lines.values())[self.delivered_lines :], self._counts
        numbers = (counts.inserted, counts.updated, counts.deleted, counts.unchanged)
        return TaskReport(self._offer.run, status, self._text_for_bc(message), lines, *numbers)

    def _run(self, stop: threading.Event) -> RunState:
        request = request_for(self._project, self._offer)
        self._scrub = Scrubber(self._project)
        while True:
            state = run(self._project, request, listener=self._record, stop=stop, warn=self._context.log.warn)
            # The run waits for a busy table. It can still end busy if another took the table while it reconnected.
            if stop.is_set() or not _has_busy_table(state):
                return state

    def _record(self, event: events.Event) -> None:
        if isinstance(event, events.Progress):
            of_total = f" of {event.total:,}" if event.total else ""
            rows = f", {event.rows:,}{of_total} rows" if event.rows else ""
            self._progress = f"{event.phase.capitalize()}{rows} ({event.table_company.company or 'all companies'})."
        elif isinstance(event, events.Waiting):
            self._progress = f"Waiting: {event.reason}."
        elif isinstance(event, events.TableFinished):
            self._counts += event.row_counts
        count = len(self._log_lines)
        if (line := wording.log_line(event)) and count <= _MAX_LOG_LINES:
            level, text = line if count < _MAX_LOG_LINES else ("info", "The rest is in the agent's journal.")
            self._log_lines.setdefault(text, TaskLogLine(count + 1, level, self._text_for_bc(text)))

    def _outcome(self) -> tuple[protocol.Status, str]:
        state = self.job.result
        if self.job.was_cancelled or (state and state.status == "cancelled"):
            if self.job.timed_out:
                limit = self._limit.in_words
                return "failed", f"It reached its time limit of {limit}. Run it again, or raise task_limit in [agent]."
            return ("released", "The agent was stopped.") if self.is_released else ("cancelled", "Cancelled.")
        if not state:
            return "failed", str(self.job.problem)
        different = (table for table in state.tables.values() if table.status == "different")
        verdicts = (f"{table.table_company}: {table.summary}." for table in different)
        message = " ".join([summary(state), *map(str, state.problems), *verdicts])
        if state.status in ("done", "different") and not _has_busy_table(state):
            return state.status, message
        return "failed", message

    def _text_for_bc(self, text: str) -> str:
        """Removes secrets, and whatever the protocol cannot carry."""
        return self._scrub(text).encode(errors="replace").decode()[: protocol.LONGEST_TEXT]


def _has_busy_table(state: RunState) -> bool:
    return any(table.status == "busy" for table in state.tables.values())
