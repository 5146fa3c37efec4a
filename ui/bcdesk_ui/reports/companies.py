"""Each company's verdict and checks, with what was not checked and what was posted since the sync."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.model.reconciliation import OUTCOME_WORDS, Check, CompanyReconciliation, Reconciliation
from bcdesk.reporting.reconcile_pages.wording import PENDING, more_entries, worst_first
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.reports.cells import ENTRY_COLUMNS, outcome_cell
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, column, panel, panes, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.numbers import number_column
from bcdesk_ui.widgets.text import Label, Paragraph, local_time

_COMPANY_COLUMNS: list[GridColumn[CompanyReconciliation]] = [
    GridColumn("Company", lambda company: GridCell(company.company), 14, 1),
    GridColumn("Result", lambda company: outcome_cell(company.outcome), 13),
]
_CHECK_COLUMNS: list[GridColumn[Check]] = [
    GridColumn("Check", lambda check: GridCell(check.words.title), 20, 1),
    GridColumn("Result", lambda check: outcome_cell(check.outcome), 13),
    number_column("Differences", lambda check: len(check.differences)),
    number_column("Pending", lambda check: len(check.pending) + check.pending_left_out, width=7),
]


class PendingDialog(QDialog):
    def __init__(self, parent: QWidget, check: Check) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("bcdesk")
        grid = Grid("Pending entries", ENTRY_COLUMNS)
        grid.rows.set_rows(check.pending)
        more = f" {more_entries(check.pending_left_out)}" if check.pending_left_out else ""
        text = Paragraph(f"The next sync copies these entries. They are not differences.{more}", tone="muted")
        buttons = row(STRETCH, Button("Close", self.reject))
        self.setLayout(column(Label(PENDING, "heading"), text, (grid_card(grid), 1), buttons, margins=(20, 16, 20, 16)))
        self.resize(860, 420)


class CompaniesTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._worker = BackgroundWorker(self)
        self.companies, self.checks = Grid("Companies", _COMPANY_COLUMNS), Grid("Checks", _CHECK_COLUMNS)
        self.companies.current_changed.connect(self._show_company)
        self.checks.current_changed.connect(self._show_check)
        self._times = Paragraph(kind="small", tone="muted")
        self._pending = Button("Show pending entries", self._show_pending)
        self._remarks = Banner(self._pending)
        left = panel(column((grid_card(self.companies), 1), self._times, gap=4))
        body = panes("reconciled", Qt.Orientation.Horizontal, (left, 3), (grid_card(self.checks), 5))
        self.setLayout(column((body, 1), self._remarks))

    def show_result(self, result: Reconciliation) -> None:
        self.companies.rows.update_rows(worst_first(result.companies), lambda company: company.company_id)
        if not self.companies.current:
            self.companies.selectRow(0)
        self._show_company()

    def _show_company(self) -> None:
        if not (company := self.companies.current):
            return
        as_of = local_time(company.copy_as_of) or "an unknown time"
        self._times.setText(f"Checked {local_time(company.checked_at)}\nData as of {as_of}")
        checks = sorted(company.checks, key=lambda check: list(OUTCOME_WORDS).index(check.outcome))
        self.checks.rows.update_rows(checks, lambda check: check.kind)
        if not self.checks.current:
            self.checks.selectRow(0)
        self._show_check()

    def _show_check(self) -> None:
        check = self.checks.current
        self._pending.setVisible(bool(check and check.pending))
        if check and check.unchecked:
            self._remarks.report(check.unchecked, "warning")
        elif check and (check.notes or check.pending):
            self._remarks.say("muted", " ".join(check.notes) or "Entries were posted or changed in BC since the sync.")
        else:
            self._remarks.hide()

    def _show_pending(self) -> None:
        if self.checks.current:
            self._worker.start(show_dialog(PendingDialog(self, self.checks.current)))
