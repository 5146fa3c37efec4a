"""The project's health as last judged. All pages share one judgement, so that they cannot disagree."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from PySide6.QtCore import QObject, Signal

from bcdesk.health.concerns import Health
from bcdesk.health.judgement import Backlog, judge
from bcdesk.health.status import gather_facts
from bcdesk.model.errors import Problem
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, in_thread


class HealthMonitor(QObject):
    changed = Signal()

    def __init__(self, owner: QObject, project: Callable[[], Project | None]) -> None:
        """`project` gives None while there is nothing to judge."""
        super().__init__(owner)
        self.result: Health | None = None
        self.problem: Problem | None = None
        """Why there is no judgement, as when the edited settings are not valid."""
        self._project = project
        self._worker = BackgroundWorker(self, self._failed)
        self._backlog: tuple[object, Backlog | Problem | None] = (None, None)
        """BC's last answer, with the source and destination that it is about."""
        self.is_asking_bc = False

    def refresh(self) -> None:
        """Judges again with BC's last answer, since asking anew makes BC scan each table."""
        if not self.is_asking_bc:
            self._worker.start(self._judge(ask_bc=False))

    def ask_bc(self) -> None:
        self.is_asking_bc = True
        self._worker.start(self._judge(ask_bc=True))
        self.changed.emit()

    def run_ended(self) -> None:
        """Drops BC's last answer, because the run has copied the changes that were waiting."""
        self._backlog = (None, None)
        self._worker.start(self._judge(ask_bc=self.is_asking_bc))

    async def _judge(self, *, ask_bc: bool) -> None:
        self.problem, now = None, datetime.now(UTC)
        if project := self._project():
            facts = await in_thread(lambda control: gather_facts(project, now, ask_bc=ask_bc, control=control))
            connection = (project.settings.source, project.settings.destination)
            if ask_bc:
                self._backlog = (connection, facts.backlog)
            elif self._backlog[0] == connection:
                facts = replace(facts, backlog=self._backlog[1])
            self.result = await in_thread(lambda _: judge(project.name, project.settings, facts, now))
        else:
            self.result, self._backlog = None, (None, None)
        self.is_asking_bc = False
        self.changed.emit()

    def _failed(self, problem: Problem) -> None:
        self.result, self.problem, self.is_asking_bc = None, problem, False
        self.changed.emit()
