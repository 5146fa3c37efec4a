"""What the last verify found, with BC beside SQL."""

from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.proof import Proof, ProofOutcome, TableProof, sort_worst_first
from bcdesk.diagnostics.proof_wording import NOT_RECORDED, UNFINISHED, headline, result_word, rows_in_filter
from bcdesk.model.errors import Problem
from bcdesk.model.verdict import Difference, Total, Verdict
from bcdesk_ui.remedies import window_text
from bcdesk_ui.run.progress import status_style
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Tabs
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import Card, column, panel, panes
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import Paragraph, local_time

_WHOLE_ROW_WORDS = {"missing": ("present", "missing"), "extra": ("absent", "present")}
_OUTCOME_STYLES: dict[ProofOutcome, tuple[Tone, str]] = {
    "different": ("bad", "not-equal-variant"),
    "unfinished": ("warning", "timer-sand"),
    "unproved": ("warning", "help-circle"),
    "outdated": ("muted", "history"),
    "absent": ("muted", "circle-outline"),
}
_DETAILS_SHOWN = 2
"""The banner must leave room for the tables, which show the rest."""
_TONES: dict[str, Tone] = {"good": "good", "limited": "accent", "open": "warning", "bad": "bad"}


class _DifferenceRow(NamedTuple):
    difference: Difference
    column: str
    bc: str | None
    sql: str | None


def _difference_rows(verdict: Verdict) -> list[_DifferenceRow]:
    lines = []
    for difference in verdict.differences:
        sides = _WHOLE_ROW_WORDS.get(difference.kind, ("another version", "another version"))
        whole = _DifferenceRow(difference, "The whole row", *sides)
        lines += [_DifferenceRow(difference, cell.column, cell.bc, cell.sql) for cell in difference.cells] or [whole]
    return lines


def value_cell(value: str | None, differs: bool = False) -> GridCell:
    """NULL, an empty text and spaces must not look alike."""
    if value is None:
        return GridCell("NULL", "bad" if differs else "muted")
    if not differs:
        return GridCell(value)
    return GridCell(value if value and value == value.strip() else f'"{value}"', "bad")


def _result_cell(table: TableProof) -> GridCell:
    status = table.result.status if table.result and table.outcome == "failed" else "done"
    return GridCell(result_word(table), *_OUTCOME_STYLES.get(table.outcome, status_style(status)))


def _rows_left_out(verdict: Verdict) -> str:
    if verdict.coverage is None:
        return NOT_RECORDED
    if verdict.coverage.filter:
        return f"The filter takes {rows_in_filter([verdict])}: {verdict.coverage.filter}"
    return "The table has no filter."


def _summary(table: TableProof) -> str:
    if not (verdict := table.verdict):
        return local_time(table.ended)
    found = "unfinished" if verdict.unfinished and verdict.is_equal else str(verdict)
    in_bc = f"{verdict.bc_rows:,} rows in BC"
    if verdict.coverage and verdict.coverage.filter:
        in_bc = rows_in_filter([verdict])
    text = f"{local_time(table.ended)}: {in_bc}, {verdict.sql_rows:,} in SQL: {found}."
    if verdict.differences:
        text += f" {table.reason or 'Double-click a row to look it up.'}"
    return text


_TABLE_COLUMNS: list[GridColumn[TableProof]] = [
    GridColumn("Table", lambda table: GridCell(table.table_company.output), 10, 1),
    GridColumn("Company", lambda table: GridCell(table.table_company.company or "All companies", "muted"), 10, 1),
    GridColumn("Result", _result_cell, 14),
]
_FIELD_COLUMNS = [GridColumn[str]("Field that is not copied", GridCell, 20, 1)]
_DIFFERENCE_COLUMNS: list[GridColumn[_DifferenceRow]] = [
    GridColumn("Key", lambda line: GridCell(", ".join(line.difference.key)), 8, 1),
    GridColumn("Column", lambda line: GridCell(line.column, "muted"), 13, 1),
    GridColumn("In BC", lambda line: value_cell(line.bc), 13, 2),
    GridColumn("In SQL", lambda line: value_cell(line.sql, differs=True), 13, 2),
]


def _sum_column(title: str, side: str, index: int) -> GridColumn[Total]:
    def cell(total: Total) -> GridCell:
        return GridCell(getattr(total, side)[index], "text" if total.bc[index] == total.sql[index] else "bad")

    return GridColumn(title, cell, 10, 1, numeric=True)


_TOTAL_COLUMNS = [
    GridColumn[Total]("Column", lambda total: GridCell(total.column), 10, 1),
    _sum_column("Plus in BC", "bc", 0),
    _sum_column("Plus in SQL", "sql", 0),
    _sum_column("Minus in BC", "bc", 1),
    _sum_column("Minus in SQL", "sql", 1),
]


class DifferencesTab(QWidget):
    record_wanted = Signal(object, object)
    """Carries a `TableCompany` and the key of a row."""

    def __init__(self) -> None:
        super().__init__()
        self.tables = Grid("Verified tables", _TABLE_COLUMNS)
        self.tables.current_changed.connect(self._show_table)
        self.lines = Grid("Differences", _DIFFERENCE_COLUMNS)
        self._totals = Grid("Totals", _TOTAL_COLUMNS)
        self.lines.activated.connect(self._look_up)
        self._no_rows, self.empty, self.summary = EmptyState(), EmptyState(), Paragraph(kind="small", tone="muted")
        self.headline, self._filter = Banner(), Paragraph()
        self._fields, self._no_fields = Grid("Fields left out", _FIELD_COLUMNS), EmptyState()
        left_out = panel(column(self._filter, (grid_card(self._fields, self._no_fields), 1), gap=6))
        tabs = Tabs(
            {"Rows": grid_card(self.lines, self._no_rows), "Totals": grid_card(self._totals), "Left out": left_out}
        )
        detail = panel(column((tabs, 1), self.summary, gap=4))
        self._body = panes("verify", Qt.Orientation.Horizontal, (grid_card(self.tables), 2), (detail, 3))
        self._placeholder = Card((self.empty, 1), padded=False)
        self.setLayout(column(self.headline, (self._body, 1), (self._placeholder, 1)))
        self._body.hide()

    def say_reading(self) -> None:
        self.empty.say("check-decagram-outline", "Reading the last results…")

    def say_problem(self, problem: Problem) -> None:
        self.empty.say("alert-outline", problem.what, window_text(problem.step))

    def show_proof(self, proof: Proof | None) -> None:
        purpose = "A verify reads both sides and compares every value. It changes nothing."
        self.empty.say("check-decagram-outline", "Not verified yet", purpose)
        tables = sort_worst_first(proof.tables) if proof else []
        if proof:
            result = headline(proof)
            self.headline.say(_TONES[result.tone], result.text, " ".join(result.details[:_DETAILS_SHOWN]))
        else:
            self.headline.hide()
        self._body.setVisible(bool(tables))
        self._placeholder.setVisible(not tables)
        self.tables.rows.update_rows(tables, lambda table: table.table_company)
        if not self.tables.current:
            self.tables.selectRow(0)
        self._show_table()

    def _show_table(self) -> None:
        table = self.tables.current
        verdict = table.verdict if table and table.verdict else Verdict()
        self.lines.rows.set_rows(_difference_rows(verdict))
        self._totals.rows.set_rows([total for total in verdict.totals if total.is_used])
        self.summary.setText(_summary(table) if table else "")
        self._show_coverage(table.verdict if table else None)
        if table:
            self._explain_no_rows(table)

    def _show_coverage(self, verdict: Verdict | None) -> None:
        coverage = verdict.coverage if verdict else None
        fields = list(coverage.fields_left_out) if coverage else []
        self._filter.setText(_rows_left_out(verdict) if verdict else "")
        self._fields.rows.set_rows(fields)
        self._no_fields.say("table-column", "Every field is copied" if coverage else "Not known")

    def _explain_no_rows(self, table: TableProof) -> None:
        """Says why no differing rows are listed."""
        verdict, problem = table.verdict, table.result.problem if table.result else None
        if table.reason and not (verdict and verdict.undated):
            self._no_rows.say("alert-outline", result_word(table), table.reason)
        elif problem:
            self._no_rows.say("alert-outline", problem.what, window_text(problem.step))
        elif verdict is None or verdict.note:
            self._no_rows.say("circle-outline", "Not compared", verdict.note.capitalize() if verdict else "")
        elif verdict.unfinished:
            self._no_rows.say("timer-sand", "Not proved yet", UNFINISHED)
        elif verdict.undated and not verdict.repaired:
            text = "They differ, and nothing shows whether that happened after the last sync. Sync, and verify again."
            self._no_rows.say("help-circle-outline", f"{verdict.undated:,} rows could not be proved", text)
        else:
            title = "The rows and their versions agree" if verdict.quick else "No value is wrong"
            notes = ["A quick verify compares no values."] if verdict.quick else []
            if verdict.pending:
                notes.append(f"{verdict.pending:,} have changed in BC since the last sync.")
            self._no_rows.say("check-decagram-outline", title, " ".join(notes))

    def _look_up(self) -> None:
        if self.tables.current and self.lines.current:
            self.record_wanted.emit(self.tables.current.table_company, self.lines.current.difference.key)
