"""Following the project's file as people change it."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bcdesk.agent.jobs import Job
from bcdesk.agent.log import Log
from bcdesk.health.notifications import open_monitored_project, send_recovery_alerts
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.model.remedies import Remedy
from bcdesk.project import FILE_NAME, Project

SETTLING_SECONDS = 1.0
_ALERT_SECONDS = 60.0


def require_suitable(project: Project) -> None:
    if project.settings.bundle.style == "classic":
        raise InputError(
            "agent.classic",
            "An agent cannot run a project of the classic style, whose scripts keep no bookmarks.",
            Remedy.CHANGE_STYLE,
        )


class ProjectFile:
    def __init__(self, folder: Path, log: Log, wake: threading.Event) -> None:
        self.last_good: Project | None = None
        self.problem: Problem | None = None
        self.job: Job[None] | None = None
        self._folder, self._log, self._wake = folder, log, wake
        self._read = self._seen = self._stamp()
        self._looked = self._alert_at = time.monotonic()
        self._open()

    @property
    def project(self) -> Project | None:
        """None while the file is broken: as with scripts, nothing starts by settings that someone has replaced."""
        return None if self.problem else self.last_good

    def tick(self) -> None:
        now = time.monotonic()
        if now - self._looked >= SETTLING_SECONDS:
            earlier, self._seen, self._looked = self._seen, self._stamp(), now
            # Half of a file that is being saved can be valid, and lack a filter.
            if self._seen == earlier and (self._seen != self._read or self.problem):
                self._read = self._seen
                self._open()
        if now >= self._alert_at and (not self.job or self.job.is_over):
            self._alert_at = now + (_ALERT_SECONDS if self.problem else float("inf"))
            self.job = Job(
                "An alert", lambda _: send_recovery_alerts(open_monitored_project(self._folder)), 600, self._wake
            )

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            about = (self._folder / FILE_NAME).stat()
            return about.st_mtime_ns, about.st_size
        return None

    def _open(self) -> None:
        try:
            require_suitable(opened := Project.open(self._folder))
        except BcdeskError as error:
            if error.problem != self.problem:
                self._log("error", f"No run starts until the project is mended. {error}")
                self.problem, self._alert_at = error.problem, 0
            return
        if self.problem or self.last_good:
            self._log("info", f"{FILE_NAME} has changed, and has been read again.")
        self.last_good, self.problem, self._alert_at = replace(opened, tokens={}), None, 0
