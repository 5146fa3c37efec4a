"""The open project, with its unsaved edits and its health, which every page shares."""

import asyncio
import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.destinations.servers import server_of
from bcdesk.diagnostics.catalog import Catalog
from bcdesk.health.concerns import Health
from bcdesk.health.judgement import Backlog, judge
from bcdesk.health.status import gather_facts
from bcdesk.mapping import MappingFile
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.project import Project, Settings
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.first_load import never_loaded
from bcdesk.setup.mistakes import checked_settings
from bcdesk.setup.progress import Answers, SetupProgress, forget_setup, is_all_answers
from bcdesk.setup.saving import save_draft
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.field_labels import locating_mistakes, quoted_label
from bcdesk_ui.limits import WindowLimits
from bcdesk_ui.widgets.dialogs import ask


class HealthMonitor(QObject):
    """The project's health as last judged. All pages share one judgement, so that they cannot disagree."""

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


class Workspace(QObject):
    changed = Signal()
    message_wanted = Signal(str)
    """Carries a short message for the status bar."""
    run_wanted = Signal(object, str)
    """A `RunRequest` for the Run page to start, with any preview of what it will do."""
    run_ended = Signal()
    agent_ran = Signal(object)
    """Carries the commands of the agent's runs that have ended since the signal was last sent."""
    setup_wanted = Signal()
    """Asks for the guided set-up, to start it or to take it up again."""
    discarded = Signal()
    mapping_wanted = Signal(object)
    """The entry whose mapping is to be shown."""

    def __init__(
        self, folder: Path, project: Project | None, limits: WindowLimits, start: ProjectDraft | None = None
    ) -> None:
        """With no `project`, the first save creates one in `folder`, from the draft that it starts with."""
        super().__init__()
        self.folder = folder
        self.project = project
        self.limits = limits
        self.draft = self._saved = ProjectDraft.of(project.settings) if project else start or ProjectDraft()
        self.first_page = "" if project else "Settings"
        self.setup: SetupProgress | None = None if project else SetupProgress()
        """How far the guided set-up has come, while it is unfinished."""
        self._setup_lock = asyncio.Lock()
        self._catalog: tuple[object, Catalog] | None = None
        self.outside_change: Project | Problem | None = None
        """The project's file as something else has changed it, while it is invalid or conflicts with unsaved edits."""
        self.just_written: dict[str, MappingFile] = {}
        """The mappings of the last save, which the Data page shows until it has read their files again."""
        self._file_lock = asyncio.Lock()
        self.health = HealthMonitor(
            self, lambda: self.edited_project() if self.draft.tables or self.draft.exports else None
        )
        self.run_ended.connect(self.health.run_ended)
        self.agent_ran.connect(self.health.run_ended)

    @property
    def is_edited(self) -> bool:
        return self.draft != self._saved

    @property
    def name(self) -> str:
        return self.draft.name.strip() or self.folder.name

    @property
    def environment(self) -> str:
        return self.draft.address.name if self.draft.address else ""

    @property
    def database(self) -> str:
        try:
            return server_of(self.draft.connect, self.folder).label
        except BcdeskError:
            return ""

    @property
    def endpoints(self) -> list[str]:
        return [entry.endpoint for entry in self.draft.tables if entry.endpoint]

    def edited_project(self) -> Project:
        """Returns the project as it would be if it were saved, to try things with. Raises if it is incomplete."""
        return Project(self.folder, self._settings(self.draft), unsaved=self.draft.unsaved)

    def connection_project(self) -> Project:
        """Returns only the source and the destination, so that a mistake elsewhere does not block their use."""
        return Project(self.folder, self._settings(self.draft.connection_only))

    def _settings(self, draft: ProjectDraft) -> Settings:
        with locating_mistakes():
            return checked_settings(draft, self.project, quoted_label)

    async def save_warnings(self) -> list[str]:
        """The user must see these before saving, since the next scheduled run acts on the change unasked."""
        draft, saved = self.draft, self._saved if self.project else None
        if draft.save_warnings(saved) != draft.save_warnings(saved, unloaded=draft.tables):
            # The database is asked now, since a scheduled run may have loaded a table. No answer leaves the warning.
            with suppress(BcdeskError, asyncio.TimeoutError):
                asking = in_thread(partial(never_loaded, self.edited_project()))
                unloaded = await asyncio.wait_for(asking, self.limits.save_check_seconds)
                return self.draft.save_warnings(saved, unloaded if self.draft == draft else ())
        return self.draft.save_warnings(saved)

    def catalog(self) -> Catalog:
        """Returns Business Central's catalog for the draft's sign-in. The pages share it, and so share its cache."""
        key = self.draft.browsing_key
        if not self._catalog or self._catalog[0] != key:
            self.forget_catalog()
            self._catalog = key, Catalog(self.connection_project(), self.draft.secret or None)
        return self._catalog[1]

    def forget_catalog(self) -> None:
        if self._catalog:
            self._catalog[1].close()
        self._catalog = None

    def edit(self, **changes: Any) -> None:
        self.set_draft(replace(self.draft, **changes))

    def set_draft(self, draft: ProjectDraft) -> None:
        if draft != self.draft:
            self.draft = draft
            self.changed.emit()

    def tidy_address(self) -> None:
        self.set_draft(self.draft.with_address_tidied())

    def discard(self) -> None:
        self.discarded.emit()
        self.set_draft(self._saved)

    async def save(self) -> Project:
        async with self._file_lock:
            if self.project and not self.is_edited:
                return self.project
            self.tidy_address()
            project, draft = self.project, self.draft
            with locating_mistakes():
                saved = await in_thread(lambda _: save_draft(self.folder, project, draft, quoted_label))
            self.just_written = draft.unsaved
            self._adopt(saved.project, saved.with_later_edits(self.draft))
            if saved.keyring_error:
                raise saved.keyring_error
            self.message_wanted.emit("Saved.")
            self.health.refresh()
            return saved.project

    async def rewrite(self, write: Callable[[], Project]) -> None:
        """Lets the engine change the project's files. Edits that are not saved stay, on top of the result."""
        async with self._file_lock:
            project = await in_thread(lambda _: write())
            self.just_written = {}
            self._adopt(project, self.draft.rebased(self._saved, ProjectDraft.of(project.settings)))
        self.health.refresh()

    @property
    def would_lose_edits(self) -> bool:
        """Until the project has a file, the guided set-up keeps its answers itself."""
        return self.is_edited and not (self.setup and not self.project and is_all_answers(self.draft))

    async def keep_setup(self) -> None:
        """Writes down how far the guided set-up has come, or that there is none."""
        # A write that went on after its caller was cancelled could otherwise overtake the next one.
        await asyncio.shield(self._write_setup())

    async def _write_setup(self) -> None:
        async with self._setup_lock:
            if not self.setup:
                await in_thread(lambda _: forget_setup(self.folder))
                return
            self.setup.answers = None if self.project else Answers.of(self.draft, self.folder)
            kept = copy.deepcopy(self.setup)
            await in_thread(lambda _: kept.write(self.folder))

    async def check_file(self) -> None:
        """Reloads the project's file if something else has changed it, unless there are edits to ask about."""
        async with self._file_lock:
            if not (project := self.project):
                return
            change: Project | Problem | None
            try:
                change = await in_thread(lambda _: Project.open(project.folder) if project.changed_outside else None)
            except BcdeskError as error:
                change = error.problem
            if project is not self.project:
                return
            if isinstance(change, Project) and not self.is_edited:
                self._adopt(change, ProjectDraft.of(change.settings))
                self.message_wanted.emit("The project file was changed outside, and has been read again.")
            elif change != self.outside_change:
                self.outside_change = change
                self.changed.emit()

    def reload_file(self, *, keep_edits: bool) -> None:
        if isinstance(self.outside_change, Project):
            draft = ProjectDraft.of(self.outside_change.settings)
            if keep_edits:
                draft = self.draft.rebased(self._saved, draft)
            else:
                self.discarded.emit()
            self._adopt(self.outside_change, draft)

    def _adopt(self, project: Project, draft: ProjectDraft) -> None:
        self.project, self.outside_change = project, None
        self.draft, self._saved = draft, ProjectDraft.of(project.settings)
        self.changed.emit()


async def saved_project(parent: QWidget, workspace: Workspace, verb: str, reason: str) -> Project | None:
    """Asks to save first, for work that reads the project's files. Returns None if the user declines."""
    await workspace.check_file()
    warnings = await workspace.save_warnings()
    text = "\n\n".join([reason, *warnings])
    title, is_safe = f"Save the changes and {verb}?", not warnings
    if workspace.is_edited and not await ask(parent, title, text, f"Save and {verb}", is_safe=is_safe):
        return None
    return await workspace.save()


def describe_target(workspace: Workspace) -> str:
    return f"Environment: {workspace.environment} ({workspace.name})\nDatabase: {workspace.database}"
