"""The app for service tasks: an agent's poll, and what people and the Job Queue do."""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from bcdesk.demo.connector import Json, parse_message
from bcdesk.demo.errors import ConnectorError, StepError
from bcdesk.demo.messages import Guid
from bcdesk.demo.steps import ServiceTask
from bcdesk.demo.storage.task_records import AgentRow, RunLogRow, RunRow, TaskRecords, TaskRow
from bcdesk.demo.tables.values import to_upper

PROTOCOL = 1
_MAX_LAPSES = 3
_MAX_TEXT = 2048
_Count = Annotated[int, Meta(ge=0)] | None


class _Version(Struct):
    protocol: int


class _Line(Struct):
    no: Annotated[int, Meta(ge=1)]
    level: Literal["info", "warning", "error"]
    text: str


class _Report(Struct):
    run: Guid
    status: Literal["running", "done", "different", "failed", "cancelled", "released"]
    inserted: _Count = None
    updated: _Count = None
    deleted: _Count = None
    skipped: _Count = None
    message: str | None = None
    logs: list[_Line] | None = None


class _Poll(Struct):
    agent: Annotated[str, Meta(pattern=r"\S", max_length=50)]
    instance: Guid
    host: str
    version: str
    tables: list[Annotated[str, Meta(pattern=r"\S", max_length=250)]]
    lease: Annotated[int, Meta(ge=3, le=3600)]
    capacity: Annotated[int, Meta(ge=0, le=100)]
    stopping: bool | None = None
    reports: list[_Report] | None = None


def _as_code(text: str) -> str:
    """Returns the text as a Code field would hold it."""
    return to_upper(text.strip())


@dataclass(frozen=True)
class TaskApp:
    records: TaskRecords
    now: datetime

    def poll(self, members: Json) -> Json:
        if (protocol := parse_message(members, _Version).protocol) != PROTOCOL:
            raise ConnectorError("protocol", f"This app speaks protocol {PROTOCOL}, not {protocol}.")
        request = parse_message(members, _Poll)
        name, instance = _as_code(request.agent), request.instance.lower()
        until = self.now + timedelta(seconds=0 if request.stopping else request.lease)
        tables = tuple(dict.fromkeys(map(_as_code, request.tables)))
        agent = AgentRow(name, request.host[:100], request.version[:20], tables, self.now, until)
        self.records.agents[name] = agent
        for report in request.reports or ():
            if (run := self.records.runs.get(report.run.lower())) and run in self._running(instance):
                self._apply_report(run, report)
        for run in self._running(instance):
            if request.stopping:
                self._release(run)
            else:
                self._change(run, lease_ends=until)
        self._expire_leases()
        capacity = 0 if request.stopping else request.capacity
        for run in list(self.records.runs.values()):
            if len(self._running(instance)) < capacity and self._may_claim(run, agent):
                self._claim(run, agent, instance)
        claimed = self._running(instance)
        return {"runs": [{"run": r.id, "action": r.action, "table": r.table, "cancel": r.cancel} for r in claimed]}

    def save_task(self, step: ServiceTask) -> None:
        code, table, agent = map(_as_code, (step.code, step.table, step.agent))
        self.records.tasks[code] = TaskRow(code, step.action, table, agent, step.automation, step.enabled)

    def run_now(self, task_code: str) -> None:
        task = self._task(task_code)
        if self._open_run(task):
            raise StepError(f"Task {task.code} already has a run that is queued or running.")
        self._queue(task)

    def cancel(self, task_code: str) -> None:
        if not (run := self._open_run(self._task(task_code))):
            raise StepError(f"The task {_as_code(task_code)} is neither queued nor running.")
        if not run.cancel:
            run = self._log(self._change(run, cancel=True), "info", "Cancelled by DEMO.")
        if run.status == "queued":
            self._change(run, status="cancelled", ended=self.now)

    def run_job_queue(self) -> None:
        self._expire_leases()
        for run in list(self.records.runs.values()):
            if run.status == "queued" and self.now - (run.queued_again or run.queued) > timedelta(days=1):
                self._fail(run, "No agent took the run within a day.")
            elif run.ended and self.now - run.ended > timedelta(days=30):
                del self.records.runs[run.id]
        for _, task in sorted(self.records.tasks.items()):
            if task.automation and task.enabled and not self._open_run(task):
                self._queue(task)

    def _task(self, task_code: str) -> TaskRow:
        if _as_code(task_code) not in self.records.tasks:
            raise StepError(f"There is no task {_as_code(task_code)}.")
        return self.records.tasks[_as_code(task_code)]

    def _open_run(self, task: TaskRow) -> RunRow | None:
        return next((run for run in self.records.runs.values() if run.task == task.code and run.is_open), None)

    def _queue(self, task: TaskRow) -> None:
        self._change(RunRow(str(uuid.uuid4()), task.code, task.action, task.table, task.agent, self.now))

    def _running(self, instance: str = "") -> list[RunRow]:
        """Returns the runs that one instance of an agent holds, or without an instance those of all agents."""
        return [run for run in self.records.runs.values() if run.status == "running" and instance in ("", run.instance)]

    def _may_claim(self, run: RunRow, agent: AgentRow) -> bool:
        is_able = run.for_agent == agent.name if run.for_agent else run.table in agent.tables
        return run.status == "queued" and is_able and all(other.table != run.table for other in self._running())

    def _claim(self, run: RunRow, agent: AgentRow, instance: str) -> None:
        """Starts a new attempt, which keeps the log of earlier ones and forgets their results."""
        run = self._change(run, inserted=0, updated=0, deleted=0, skipped=0, message="", last_line=0)
        run = self._change(run, status="running", agent=agent.name, instance=instance, lease_ends=agent.available_until)
        run = self._change(run, attempts=run.attempts + 1, started=run.started or self.now)
        self._log(run, "info", f"Agent {agent.name} took the run, as attempt {run.attempts}.")

    def _apply_report(self, run: RunRow, report: _Report) -> None:
        for line in report.logs or ():
            if line.no > run.last_line:
                run = self._log(self._change(run, last_line=line.no), line.level, line.text)
        results = {key: getattr(report, key) for key in ("inserted", "updated", "deleted", "skipped")}
        results["message"] = report.message and report.message[:_MAX_TEXT]
        run = self._change(run, **{key: value for key, value in results.items() if value is not None})
        if report.status == "released":
            self._release(run)
        elif report.status != "running":
            self._change(run, status=report.status, ended=self.now)

    def _release(self, run: RunRow) -> None:
        self._requeue(self._log(run, "info", f"Agent {run.agent} handed the run back."))

    def _expire_leases(self) -> None:
        for run in self._running():
            if run.lease_ends and run.lease_ends < self.now:
                text = f"Agent {run.agent} stopped answering, and its lease lapsed."
                lapsed = self._log(self._change(run, lapses=run.lapses + 1), "warning", text)
                if lapsed.lapses < _MAX_LAPSES or lapsed.cancel:
                    self._requeue(lapsed)
                else:
                    self._fail(lapsed, "The lease lapsed three times.")

    def _fail(self, run: RunRow, reason: str) -> None:
        self._change(self._log(run, "error", reason), status="failed", ended=self.now, message=reason)

    def _requeue(self, run: RunRow) -> None:
        if run.cancel:
            self._change(run, status="cancelled", ended=self.now)
        else:
            self._change(run, status="queued", queued_again=self.now)

    def _log(self, run: RunRow, level: str, text: str) -> RunRow:
        return self._change(run, logs=(*run.logs, RunLogRow(self.now, level, text[:_MAX_TEXT])))

    def _change(self, run: RunRow, /, **changes: Any) -> RunRow:
        self.records.runs[run.id] = changed = structs.replace(run, **changes)
        return changed
