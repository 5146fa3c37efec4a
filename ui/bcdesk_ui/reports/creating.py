"""Creating the reports: what they are, and the work behind the button."""

from PySide6.QtWidgets import QWidget

from bcdesk.runs.request import RunRequest
from bcdesk.setup.reports import plan_reports
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.layout import Card, column
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.workspace import Workspace, saved_project

_PURPOSE = (
    "Reports are views in your database for Power BI and Excel: a trial balance, an income statement, a balance sheet, "
    "aged receivables and payables, sales and inventory. A reconcile proves them against Business Central's own "
    "figures.\n\nCreating them adds the tables that they need to the project, and runs a sync."
)


async def create_reports(parent: QWidget, workspace: Workspace) -> None:
    """Adds only what is missing, so it also completes reports that were created earlier."""
    if not (project := await saved_project(parent, workspace, "go on", "The reports are added to the saved project.")):
        return
    workspace.message_wanted.emit("Finding the tables and fields that the reports need…")
    added = await in_thread(lambda _: plan_reports(project))
    changes = [f"The mapping of {output} gains: {', '.join(names)}." for output, names in added.fields.items()]
    text = "\n\n".join([*added.warnings, *changes])
    if text and not await ask(parent, "Create the reports?", text, "Create"):
        return
    workspace.set_draft(added.applied_to(workspace.draft))
    await workspace.save()
    workspace.run_wanted.emit(RunRequest("sync"), "")


class NoReports(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._problem = Banner()
        self._worker = BackgroundWorker(self, self._problem.report)
        create = Button("Create reports", self._create, "primary")
        self._worker.busy_changed.connect(lambda: create.setEnabled(not self._worker.busy))
        empty = EmptyState(create)
        empty.say("chart-pie-outline", "No reports yet", _PURPOSE)
        empty.text.setContentsMargins(90, 0, 90, 0)
        self.setLayout(column(self._problem, (Card(empty), 1)))

    def _create(self) -> None:
        self._problem.hide()
        self._worker.start(create_reports(self, self._workspace))
