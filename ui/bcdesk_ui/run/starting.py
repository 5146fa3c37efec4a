"""What is asked before a run starts."""

from PySide6.QtWidgets import QWidget

from bcdesk.journal.wording import counted
from bcdesk.project.timetable import is_table_named
from bcdesk.runs.launch import LaunchedRun
from bcdesk.runs.request import RunRequest
from bcdesk_ui.background import in_thread
from bcdesk_ui.run.previews import loaded_tables
from bcdesk_ui.widgets.dialogs import ask, saved_project, some
from bcdesk_ui.workspace import Workspace


async def start_run(parent: QWidget, workspace: Workspace, request: RunRequest, preview: str) -> LaunchedRun | None:
    """`preview` says what a repair or a release of the brakes will do."""
    project = await saved_project(parent, workspace, "run", "A run works from the saved project.")
    if not project:
        return None
    title, verb = (
        ("Go ahead with what was held back?", "Go ahead") if request.confirm else ("Repair the copy?", "Repair")
    )
    if request.command == "load" and not preview:
        loaded = await in_thread(lambda control: loaded_tables(project, control))
        # A table with no output is called by its name in BC, which only the run can tell.
        chosen = [
            e for e in loaded if not (request.tables and e.output) or any(is_table_named(e, n) for n in request.tables)
        ]
        if chosen:
            title, verb = "Replace the data that was loaded earlier?", "Replace"
            preview = (
                f"{counted(len(chosen), 'table')} loaded earlier will be made equal to Business Central: "
                f"{some([each.title for each in chosen], ', ')}. "
                "Until a table is complete, readers see its earlier rows."
            )
    if preview and not await ask(parent, title, f"{ends_of(workspace)}\n\n{preview}", verb):
        return None
    return await in_thread(lambda _: LaunchedRun(project, request))


def ends_of(workspace: Workspace) -> str:
    return f"Environment: {workspace.environment} ({workspace.name})\nDatabase: {workspace.database}"
