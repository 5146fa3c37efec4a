"""The plan that is shown before a first load. The load can be started at any time, even if the plan fails."""

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.al_apps.apps import VERSION_KEYS
from bcdesk.diagnostics import load_plan_wording as wording
from bcdesk.diagnostics.load_plan import LoadPlan, TableEstimate, plan_load
from bcdesk.model.errors import Problem, as_bcdesk_error
from bcdesk.project import Project
from bcdesk.runs.request import RunRequest
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, column, panel, row, scroll_area
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace, describe_target

_MOST_CONCERNS = 10


def _column(at: int, width: int) -> GridColumn[TableEstimate]:
    def cell(table: TableEstimate) -> GridCell:
        return GridCell(wording.cells(table)[at], "bad" if table.problem else "text")

    is_name = at < 2
    return GridColumn(wording.HEADINGS[at], cell, width, share=int(is_name), numeric=not is_name)


class PlanView(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._details = column()
        self._grid = Grid("Plan", [_column(at, width) for at, width in enumerate((22, 22, 14, 9, 11))])
        self._grid_card = grid_card(self._grid)
        self._grid_card.setMinimumHeight(150)
        parts = column(self._details, (self._grid_card, 100), STRETCH, gap=10, margins=(0, 0, 6, 0))
        self.setLayout(column(scroll_area(parts)))
        self.clear()

    def clear(self) -> None:
        self._grid_card.hide()
        if (item := self._details.takeAt(0)) and (shown := item.widget()):
            shown.hide()
            shown.deleteLater()

    def show_plan(self, plan: LoadPlan) -> None:
        self.clear()
        details = column(gap=6)
        self._details.addWidget(panel(details))
        for heading, text in wording.summary(plan).items():
            name = Label(heading, "strong")
            name.setFixedWidth(7 * name.fontMetrics().horizontalAdvance("0"))
            details.addLayout(row(column(name, STRETCH), (Paragraph(text[0].upper() + text[1:]), 1)))
        details.addWidget(Paragraph(wording.roughness(plan), tone="muted"))
        concerns = wording.concerns(plan)
        # The version keys come last, and must not be among what is left out.
        keys = [concerns.pop()] if plan.version_keys else []
        if (more := len(concerns) - _MOST_CONCERNS) > 0:
            concerns[_MOST_CONCERNS:] = [Problem("", f"And {number_text(more)} more.")]
        for concern in concerns:
            details.addWidget(banner := Banner())
            banner.report(concern, "bad" if concern.code == "plan.no_room" else "warning")
        for concern in keys:
            details.addWidget(banner := Banner(InstallButton(self._workspace, "Install version keys…", VERSION_KEYS)))
            banner.say("warning", concern.what, "Install the keys outside working hours, before or after the load.")
        self._grid.rows.set_rows(sorted(plan.tables, key=lambda table: -(table.bytes or 0)))
        self._grid_card.show()


class LoadPlanDialog(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, project: Project, request: RunRequest) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("bcdesk")
        self._state = Banner()
        self._view = PlanView(workspace)
        start = Button("Start the load", self.accept, "primary")
        buttons = row(STRETCH, start, Button("Cancel", self.reject))
        heading = Label("Before the first load", "heading")
        target = Paragraph(describe_target(workspace), tone="muted")
        self.setLayout(column(heading, target, self._state, (self._view, 1), buttons, gap=10, margins=(20, 16, 20, 16)))
        self.resize(820, min(620, parent.window().height()))
        start.setFocus()
        self._state.say("accent", "Counting the rows, and reading a short sample…", "You can start without the plan.")
        self.worker = BackgroundWorker(self)
        self.worker.start(self._plan(project, request))

    async def _plan(self, project: Project, request: RunRequest) -> None:
        try:
            plan = await in_thread(lambda control: plan_load(project, request, control))
        except Exception as error:
            problem = as_bcdesk_error(error).problem
            self._state.say("warning", f"There is no plan, but you can start the load. {problem.what}", problem.step)
            return
        if request.command == "sync" and all(table.problem for table in plan.tables):
            self.accept()  # The sync will load nothing, and it reports the tables that it cannot copy.
        else:
            self._state.hide()
            self._view.show_plan(plan)


async def confirm_first_load(parent: QWidget, workspace: Workspace, project: Project, request: RunRequest) -> bool:
    dialog = LoadPlanDialog(parent, workspace, project, request)
    try:
        return bool(await show_dialog(dialog))
    finally:
        dialog.worker.cancel()
