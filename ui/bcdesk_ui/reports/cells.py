"""How an outcome and a ledger entry look in the lists of the Reports page."""

from bcdesk.model.reconciliation import OUTCOME_WORDS, Entry, Outcome
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.grid import GridCell, GridColumn
from bcdesk_ui.widgets.numbers import amount_column

OUTCOME_STYLES: dict[Outcome, tuple[Tone, str]] = {
    "differs": ("bad", "not-equal-variant"),
    "unchecked": ("warning", "help-circle"),
    "accepted": ("good", "check-all"),
    "ties": ("good", "check-circle"),
}
ENTRY_COLUMNS: list[GridColumn[Entry]] = [
    GridColumn("Table", lambda entry: GridCell(entry.table, "muted"), 10, 1),
    GridColumn("Entry", lambda entry: GridCell(str(entry.entry_no)), 8, numeric=True),
    GridColumn("Date", lambda entry: GridCell(entry.posting_date), 11),
    GridColumn("Document", lambda entry: GridCell(entry.document_no), 10),
    GridColumn("No.", lambda entry: GridCell(entry.subject), 7),
    amount_column("Amount", lambda entry: entry.amount),
    GridColumn("Finding", lambda entry: GridCell(entry.note), 16, 3),
]


def outcome_cell(outcome: Outcome) -> GridCell:
    words = OUTCOME_WORDS[outcome]
    return GridCell("Accepted" if outcome == "accepted" else words, *OUTCOME_STYLES[outcome], tip=words)
