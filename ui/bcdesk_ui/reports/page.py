"""The Reports page and its commands."""

from functools import partial

from PySide6.QtWidgets import QWidget

from bcdesk.health.reconciliations import last_reconciliation
from bcdesk.model.errors import Problem
from bcdesk.model.reconciliation import Reconciliation
from bcdesk.reporting.reconcile_pages import report_name, write_report
from bcdesk.reporting.reconcile_pages.wording import HEADLINES, findings
from bcdesk.runs.request import RunRequest
from bcdesk_ui.background import BackgroundWorker, in_thread, in_turn
from bcdesk_ui.page import BasePage
from bcdesk_ui.reports.cells import OUTCOME_STYLES
from bcdesk_ui.reports.companies import CompaniesTab
from bcdesk_ui.reports.creating import NoReports
from bcdesk_ui.reports.differences import DifferencesTab
from bcdesk_ui.reports.figures import FiguresTab
from bcdesk_ui.reports.views import ViewsTab
from bcdesk_ui.widgets.controls import Button, Tabs
from bcdesk_ui.widgets.dialogs import file_to_write
from bcdesk_ui.widgets.layout import column, panel
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import local_time
from bcdesk_ui.workspace import Workspace

_FILE_KINDS = {".html": "Web pages (*.html)", ".xlsx": "Excel workbooks (*.xlsx)"}
_RESULT_TABS = ("Differences", "Companies", "Figures")
_PURPOSE = "A reconcile compares the views with Business Central's own figures. It changes nothing."


def _runs_of(result: Reconciliation | None) -> list[str]:
    return [company.run for company in result.companies] if result else []


class ReportsPage(BasePage):
    title = "Reports"
    glyph = "chart-pie-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._result: Reconciliation | None = None
        self._reader, self._writer = BackgroundWorker(self, self._failed), BackgroundWorker(self)
        self._writer.busy_changed.connect(self._show_buttons)
        self._saves = [
            Button(text, partial(self._writer.start_if_idle, partial(self._save, ending)), glyph="file-export-outline")
            for text, ending in (("Save as HTML…", ".html"), ("Save as workbook…", ".xlsx"))
        ]
        self._reconcile = Button("Reconcile", self._start, "primary", "check-decagram-outline")
        self._creating, self.headline = NoReports(workspace), Banner()

    async def build(self) -> None:
        workspace = self.workspace
        self.differences = await in_turn(lambda: DifferencesTab(workspace))
        self.companies = await in_turn(CompaniesTab)
        self.figures = await in_turn(lambda: FiguresTab(workspace))
        self.views = await in_turn(lambda: ViewsTab(workspace))
        self.differences.acceptances_changed.connect(self.on_enter)
        self.differences.acceptances_changed.connect(workspace.health.refresh)
        parts: dict[str, QWidget] = dict(
            zip(_RESULT_TABS, (self.differences, self.companies, self.figures), strict=True)
        )
        self.tabs = Tabs(parts | {"Views": self.views})
        self._content = panel(column(self.headline, (self.tabs, 1), gap=4))
        self.arrange([*self._saves, self._reconcile], (self._content, 1), (self._creating, 1))
        self.refresh_on(workspace.run_ended, workspace.changed)
        workspace.agent_ran.connect(self._agent_ran)
        self._show(None)
        self.headline.hide()
        self._content.hide()

    @property
    def _has_reports(self) -> bool:
        return bool(self.workspace.project and self.workspace.project.settings.reports.enabled)

    def on_enter(self) -> None:
        self._content.setVisible(self._has_reports)
        self._creating.setVisible(not self._has_reports)
        self._show_buttons()
        self._reader.start(self._read())
        if self._has_reports:
            self.views.refresh()

    def _agent_ran(self, commands: set[str]) -> None:
        if "reconcile" in commands and self.isVisible():
            self.on_enter()

    def _start(self) -> None:
        self.workspace.run_wanted.emit(RunRequest("reconcile"), "")

    async def _read(self) -> None:
        project = self.workspace.project if self._has_reports else None
        self._show(await in_thread(lambda _: last_reconciliation(project, with_figures=False)) if project else None)

    def _failed(self, problem: Problem) -> None:
        self._show(None)
        self.headline.report(problem)

    def _show(self, result: Reconciliation | None) -> None:
        is_new, self._result = _runs_of(result) != _runs_of(self._result), result
        self._show_buttons()
        for name in _RESULT_TABS:
            self.tabs.bar.buttons[name].setVisible(result is not None)
        if not result:
            self.tabs.bar.choose("Views")
            self.headline.say("muted", "Not reconciled yet.", _PURPOSE)
            self.subtitle.setText("Views for Power BI and Excel, and proof that they tie.")
            return
        self.headline.say(OUTCOME_STYLES[result.outcome][0], f"{HEADLINES[result.outcome]} {findings(result)}".strip())
        times = sorted(local_time(company.checked_at) for company in result.companies)
        when = " to ".join(dict.fromkeys((times[0], times[-1])))
        self.subtitle.setText(f"Reconciled {when}: {result.source} and {result.destination}")
        self.differences.show_result(result)
        self.companies.show_result(result)
        if is_new:
            self.figures.forget()
            self.tabs.bar.choose("Differences" if self.differences.grid.rows.rows else "Companies")

    def _show_buttons(self) -> None:
        for button in (*self._saves, self._reconcile):
            button.setVisible(self._has_reports)
        for button in self._saves:
            button.setEnabled(self._result is not None and not self._writer.busy)

    async def _save(self, ending: str) -> None:
        if not (self._result and (project := self.workspace.project)):
            return
        suggested = project.folder / report_name(self._result, ending)
        if path := await file_to_write(self, "Save the reconciliation", suggested, _FILE_KINDS[ending]):
            result = await in_thread(lambda _: last_reconciliation(project))
            # A schedule may have run meanwhile, and the screen must agree with the file.
            self._show(result)
            if result:
                self.workspace.message_wanted.emit(f"Writing {path}…")
                await in_thread(lambda _: write_report(result, path))
                self.workspace.message_wanted.emit(f"Wrote {path}.")
