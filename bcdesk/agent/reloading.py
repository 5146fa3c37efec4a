"""Following the project's file as people change it."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bcdesk.agent.jobs import AgentContext, AgentJob
from bcdesk.health.notifications import open_monitored_project, send_recovery_alerts
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.model.remedies import Remedy
from bcdesk.project import FILE_NAME, Project


def refuse_classic_style(project: Project) -> None:
    if project.settings.bundle.style == "classic":
        what = "An agent cannot run a project of the classic style, whose scripts keep no bookmarks."
        raise InputError("agent.classic", what, Remedy.CHANGE_STYLE)


class ProjectReloader:
    def __init__(self, context: AgentContext, folder: Path) -> None:
        self.last_good: Project | None = None
        self.problem: Problem | None = None
        self.alert_job: AgentJob[None] | None = None
        self._context, self._folder = context, folder
        self._read_version = self._seen_version = self._file_version()
        self._checked_at = self._alert_at = context.clock.monotonic()
        self._open()

    @property
    def project(self) -> Project | None:
        """None while the file is broken. As with scripts, nothing starts by settings that someone has replaced."""
        return None if self.problem else self.last_good

    def tick(self) -> None:
        now = self._context.clock.monotonic()
        if now - self._checked_at >= self._context.limits.reload_delay:
            version = self._file_version()
            # The file must look the same twice, because half of one that is being saved can be valid and lack a filter.
            if version == self._seen_version and (version != self._read_version or self.problem):
                self._read_version = version
                self._open()
            self._seen_version, self._checked_at = version, now
        if now >= self._alert_at and (not self.alert_job or self.alert_job.is_over):
            self._alert_at = now + 60 if self.problem else math.inf
            self.alert_job = AgentJob(self._context, "An alert", self._send_alerts, 600)

    def _send_alerts(self, _stop: object) -> None:
        """Opening a broken project alerts about it. Opening a sound one is followed by the message of recovery."""
        send_recovery_alerts(open_monitored_project(self._folder))

    def _file_version(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = (self._folder / FILE_NAME).stat()
            return status.st_mtime_ns, status.st_size
        return None

    def _open(self) -> None:
        try:
            project = Project.open(self._folder)
            refuse_classic_style(project)
        except BcdeskError as error:
            if error.problem != self.problem:
                self._context.log("error", f"No run starts until the project is corrected. {error}")
                self.problem, self._alert_at = error.problem, 0
            return
        if self.problem or self.last_good:
            self._context.log("info", f"{FILE_NAME} has changed, and has been read again.")
        # With `tokens`, all runs share one sign-in until the project changes.
        self.last_good, self.problem, self._alert_at = replace(project, tokens={}), None, 0
