"""What is asked before a run starts: its tables and companies, whether it may replace data, and a first load's plan."""

from contextlib import suppress
from functools import partial

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.diagnostics.loaded_tables import loaded_tables
from bcdesk.journal.wording import counted
from bcdesk.model.errors import BcdeskError
from bcdesk.model.names import join_first
from bcdesk.runs.launch import LaunchedRun
from bcdesk.runs.request import RunRequest
from bcdesk.setup.draft import ProjectDraft
from bcdesk_ui.background import in_thread
from bcdesk_ui.run.load_plan import confirm_first_load
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.scope_picker import ScopePicker
from bcdesk_ui.workspace import Workspace, describe_target, saved_project


def describe_scope(scope: RunRequest) -> str:
    parts = [counted(len(scope.tables), "table")] if scope.tables else []
    if scope.companies:
        parts.append("1 company" if len(scope.companies) == 1 else f"{len(scope.companies)} companies")
    return ", ".join(parts) or "All tables"


class ScopeDialog(QDialog):
    def __init__(self, parent: QWidget, draft: ProjectDraft, scope: RunRequest) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("What to run")
        self._tables = ScopePicker("Tables", [entry.label for entry in draft.tables], scope.tables)
        self._companies = ScopePicker("Companies", draft.companies, scope.companies)
        accept = Button("OK", self.accept, "primary")
        buttons = row(Button("Everything", self._clear), STRETCH, accept, Button("Cancel", self.reject))
        self.setLayout(column((row(self._tables, self._companies), 1), buttons, gap=12, margins=(20, 18, 20, 16)))
        accept.setDefault(True)
        self.resize(660, 420)

    @property
    def scope(self) -> RunRequest:
        return RunRequest(tables=tuple(self._tables.ticked), companies=tuple(self._companies.ticked))

    def _clear(self) -> None:
        self._tables.ticked, self._companies.ticked = [], []
        self.accept()


async def start_run(
    parent: QWidget, workspace: Workspace, request: RunRequest, preview: str, is_resumed: bool = False
) -> LaunchedRun | None:
    """`preview` says what a repair, or going ahead with what was held back, will do."""
    project = await saved_project(parent, workspace, "run", "A run works from the saved project.")
    if not project:
        return None
    title, verb = "Repair the copy?", "Repair"
    if request.confirm:
        title, verb = "Go ahead with what was held back?", "Go ahead"
    has_first_load = False
    if request.command == "sync" and not preview:
        # A sync replaces nothing, so it starts even if the database does not answer, and then reports that itself.
        with suppress(BcdeskError):
            has_first_load = (await in_thread(partial(loaded_tables, project, request))).has_first_load
    if request.command == "load" and not preview:
        found = await in_thread(partial(loaded_tables, project, request))
        has_first_load = found.has_first_load
        if chosen := found.loaded:
            title, verb = "Replace the data that was loaded earlier?", "Replace"
            preview = (
                f"{counted(len(chosen), 'table')} loaded earlier will be made equal to Business Central: "
                f"{join_first([entry.title for entry in chosen], ', ')}. "
                "Until a table is complete, readers see its earlier rows."
            )
    if preview and not await ask(parent, title, f"{describe_target(workspace)}\n\n{preview}", verb):
        return None
    if has_first_load and not is_resumed and not await confirm_first_load(parent, workspace, project, request):
        return None
    return await in_thread(lambda _: LaunchedRun(project, request))
