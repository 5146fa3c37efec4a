"""What is asked before a run starts: its tables and companies, and whether it may replace data."""

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.journal.wording import counted
from bcdesk.model.control import RunControl
from bcdesk.model.names import join_first
from bcdesk.planning.connect import open_destination
from bcdesk.project import Project, TableSettings
from bcdesk.project.timetable import is_table_named
from bcdesk.runs.launch import LaunchedRun
from bcdesk.runs.request import RunRequest
from bcdesk.setup.draft import ProjectDraft
from bcdesk_ui.background import in_thread
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.scope_picker import ScopePicker
from bcdesk_ui.workspace import Workspace, describe_target, saved_project


def describe_scope(scope: RunRequest) -> str:
    parts = [counted(len(scope.tables), "table")] if scope.tables else []
    if scope.companies:
        parts.append("1 company" if len(scope.companies) == 1 else f"{len(scope.companies)} companies")
    return ", ".join(parts) or "Everything"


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


async def start_run(parent: QWidget, workspace: Workspace, request: RunRequest, preview: str) -> LaunchedRun | None:
    """`preview` says what a repair, or going ahead with what was held back, will do."""
    project = await saved_project(parent, workspace, "run", "A run works from the saved project.")
    if not project:
        return None
    title, verb = "Repair the copy?", "Repair"
    if request.confirm:
        title, verb = "Go ahead with what was held back?", "Go ahead"
    if request.command == "load" and not preview:
        loaded = await in_thread(lambda control: _loaded_tables(project, control))
        if chosen := [entry for entry in loaded if _may_include(request, entry)]:
            title, verb = "Replace the data that was loaded earlier?", "Replace"
            preview = (
                f"{counted(len(chosen), 'table')} loaded earlier will be made equal to Business Central: "
                f"{join_first([entry.title for entry in chosen], ', ')}. "
                "Until a table is complete, readers see its earlier rows."
            )
    if preview and not await ask(parent, title, f"{describe_target(workspace)}\n\n{preview}", verb):
        return None
    return await in_thread(lambda _: LaunchedRun(project, request))


def _may_include(request: RunRequest, entry: TableSettings) -> bool:
    """A table with no output is called by its name in BC, which only the run can tell."""
    return not request.tables or not entry.output or any(is_table_named(entry, name) for name in request.tables)


def _loaded_tables(project: Project, control: RunControl) -> list[TableSettings]:
    """The project's tables that a load has completed for some company."""
    with open_destination(project, control, create=False) as destination:
        if not destination.is_set_up():
            return []
        session, metadata = destination.session, destination.metadata
        complete = {row["table_key"] for row in session.read(lambda: metadata.bookmarks.rows(session, kind="live"))}
        written = [row for row in session.read(lambda: metadata.tables.rows(session)) if row["table_key"] in complete]
    outputs, numbers = {row["output_key"] for row in written}, {row["table_no"] for row in written}
    listed = project.settings.tables
    return [
        entry for entry in listed if (entry.output.casefold() in outputs if entry.output else entry.number in numbers)
    ]
