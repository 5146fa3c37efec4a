"""The differences of the last reconcile, with the entries behind each, and accepting them."""

from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.health.reconciliations import LONGEST_NOTE, accept_difference, withdraw_acceptance
from bcdesk.model.reconciliation import BLAME_WORDS, Check, CompanyReconciliation, Difference, Reconciliation
from bcdesk.model.remedies import Remedy
from bcdesk.reporting.reconcile_pages.wording import more_entries, open_first, subject_of
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.reports.cells import ENTRY_COLUMNS
from bcdesk_ui.widgets.controls import Button, TextField
from bcdesk_ui.widgets.dialogs import MessageDialog, ask, show_dialog
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, Card, column, panel, panes, row
from bcdesk_ui.widgets.notices import EmptyState
from bcdesk_ui.widgets.numbers import amount_column, number_text
from bcdesk_ui.widgets.text import ElidedLabel, Paragraph, local_time
from bcdesk_ui.workspace import Workspace

_REMEDIES = {
    **dict.fromkeys(("entries", "card_missing", "card_altered"), Remedy.REPAIR_AND_RECONCILE),
    "not_loaded": Remedy.SYNC,
    "view": Remedy.UPDATE_VIEWS,
}
"""The causes whose stored next step names a command. The others are dealt with in Business Central."""


class _Line(NamedTuple):
    company: CompanyReconciliation
    check: Check
    difference: Difference

    @property
    def subject(self) -> str:
        return subject_of(self.difference) or self.check.words.title

    @property
    def summary(self) -> str:
        amount = f"{number_text(self.difference.amount, 2)} {self.company.currency}".strip()
        return f"{self.company.company}, {self.subject}: {amount}"


def _state_cell(line: _Line) -> GridCell:
    if line.difference.acceptance:
        return GridCell("Accepted", "good", "check-all")
    return GridCell("Open", "bad", "not-equal-variant")


_COLUMNS: list[GridColumn[_Line]] = [
    GridColumn("State", _state_cell, 10),
    GridColumn("Company", lambda line: GridCell(line.company.company, "muted"), 18, 1),
    GridColumn("Subject", lambda line: GridCell(line.subject), 17, 1),
    GridColumn("Period", lambda line: GridCell(line.difference.period), 10),
    amount_column("Difference", lambda line: line.difference.amount),
    GridColumn("Currency", lambda line: GridCell(line.company.currency, "muted"), 7),
    GridColumn("Lies in", lambda line: GridCell(BLAME_WORDS[line.difference.blame]), 9),
]


class DifferencesTab(QWidget):
    acceptances_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self)
        self.grid, self.entries = Grid("Differences", _COLUMNS), Grid("Entries", ENTRY_COLUMNS)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.current_changed.connect(self._show_selected)
        self._accept = Button("Accept…", lambda: self._worker.start(self._ask_for_note()))
        self._withdraw = Button("Withdraw…", lambda: self._worker.start(self._ask_to_withdraw()))
        self._explanation, self._step = Paragraph(), Paragraph(tone="muted")
        self._note, self._more = ElidedLabel(tone="good"), ElidedLabel(kind="small", tone="muted")
        words = column(self._explanation, self._step, self._note, gap=1)
        heading = row((words, 1), column(self._accept, self._withdraw, STRETCH))
        no_entries, empty = EmptyState(), EmptyState()
        no_entries.say("text-search", "No entries were identified")
        empty.say("check-decagram-outline", "No differences", "The Companies tab shows what was checked.")
        detail = panel(column(heading, (grid_card(self.entries, no_entries), 1), self._more, gap=6))
        self._body = panes("reconcile", Qt.Orientation.Vertical, (grid_card(self.grid), 4), (detail, 5))
        self._empty = Card(empty)
        self._empty.hide()
        self.setLayout(column((self._body, 1), (self._empty, 1)))

    def show_result(self, result: Reconciliation) -> None:
        lines = [_Line(company, *pair) for company in result.companies for pair in open_first(company)]
        lines.sort(key=lambda line: line.difference.acceptance is not None)
        chosen = self.grid.current
        self.grid.rows.update_rows(lines, lambda line: line.difference.id)
        self.grid.select_first(lambda line: chosen and line.difference.id == chosen.difference.id)
        self._body.setVisible(bool(lines))
        self._empty.setVisible(not lines)
        self._show_selected()

    def _show_selected(self) -> None:
        if not (line := self.grid.current):
            return
        difference, acceptance = line.difference, line.difference.acceptance
        self._explanation.setText(difference.explanation)
        self._step.say_or_hide("" if acceptance else window_text(_REMEDIES.get(difference.cause, difference.step)))
        self._note.say_or_hide(
            f"Accepted by {acceptance.by}, {local_time(acceptance.at)}: {acceptance.note}" if acceptance else ""
        )
        self._accept.setVisible(difference.can_be_accepted and not acceptance)
        self._withdraw.setVisible(bool(acceptance))
        self.entries.rows.set_rows(difference.entries)
        self._more.say_or_hide(more_entries(difference.entries_left_out) if difference.entries_left_out else "")

    async def _ask_for_note(self) -> None:
        if not ((line := self.grid.current) and (project := self._workspace.project)):
            return
        entry = TextField("Note", "Why the difference is right")
        entry.setMaxLength(LONGEST_NOTE)
        text = f"{line.summary}\nIt raises no concern until it changes. The report shows your name and your note."
        dialog = MessageDialog(self, "accent", "Accept this difference?", text, ["Accept"], extra=[entry])
        accept = dialog.buttons[1]
        accept.setDefault(True)
        accept.setEnabled(False)
        entry.textChanged.connect(lambda note: accept.setEnabled(bool(note.strip())))
        entry.setFocus()
        if await show_dialog(dialog):
            note = entry.text()
            await in_thread(lambda _: accept_difference(project, line.difference.id, note))
            self._changed()

    async def _ask_to_withdraw(self) -> None:
        if not ((line := self.grid.current) and (project := self._workspace.project)):
            return
        text = f"{line.summary}\nIts note is deleted, and the difference is open again."
        if await ask(self, "Withdraw the acceptance?", text, "Withdraw"):
            await in_thread(lambda _: withdraw_acceptance(project, line.difference.id))
            self._changed()

    def _changed(self) -> None:
        # The button that had the focus is about to be hidden.
        self.grid.setFocus()
        self.acceptances_changed.emit()
