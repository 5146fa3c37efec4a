"""What the last verify found, with BC beside SQL."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.proof import Proof, ProofOutcome, TableProof, sort_worst_first
from bcdesk.diagnostics.proof_wording import (
    NOT_RECORDED,
    UNFINISHED,
    decimal_places,
    headline,
    particulars_in_use,
    result_word,
    rows_in_filter,
    verdict_sentence,
)
from bcdesk.journal.wording import counted
from bcdesk.model.errors import Problem
from bcdesk.model.verdict import Cell, Difference, TotalLine, Verdict
from bcdesk_ui.remedies import window_text
from bcdesk_ui.run.progress import status_style
from bcdesk_ui.theme import Tone
from bcdesk_ui.verify.cells import particulars_columns, value_cell
from bcdesk_ui.widgets.controls import Button, Tabs
from bcdesk_ui.widgets.grid import RIGHT, Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import Card, column, panel
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_column, number_text
from bcdesk_ui.widgets.text import Paragraph, local_time

_WHOLE_ROW_WORDS = {
    "missing": ("present", "missing"),
    "extra": ("absent", "present"),
    "different": ("present", "another version"),
}
_OUTCOME_STYLES: dict[ProofOutcome, tuple[Tone, str]] = {
    "different": ("bad", "not-equal-variant"),
    "unfinished": ("warning", "timer-sand"),
    "unproved": ("warning", "help-circle"),
    "outdated": ("muted", "history"),
    "absent": ("muted", "circle-outline"),
}
_CARD_EDGES = 10
_TONES: dict[str, Tone] = {"good": "good", "limited": "accent", "open": "warning", "bad": "bad"}


class _DifferenceRow(NamedTuple):
    difference: Difference
    cell: Cell | None
    """This is None where the whole row is missing, extra or of another version."""

    @property
    def texts(self) -> tuple[str | None, str | None]:
        return self.cell.texts(number_text) if self.cell else _WHOLE_ROW_WORDS[self.difference.kind]


def _difference_rows(verdict: Verdict) -> list[_DifferenceRow]:
    return [_DifferenceRow(row, cell) for row in verdict.in_key_order for cell in row.cells or [None]]


def _result_cell(table: TableProof) -> GridCell:
    status = table.result.status if table.result and table.outcome == "failed" else "done"
    return GridCell(result_word(table), *_OUTCOME_STYLES.get(table.outcome, status_style(status)))


def _rows_left_out(verdict: Verdict) -> str:
    if verdict.coverage is None:
        return NOT_RECORDED
    if verdict.coverage.filter:
        return f"The filter takes {rows_in_filter([verdict])}: {verdict.coverage.filter}"
    return "The table has no filter."


def _counts(table: TableProof) -> str:
    if not (verdict := table.verdict):
        return ""
    found = {"missing": verdict.missing, "extra": verdict.extra, "different": verdict.different}
    found |= {"pending": verdict.pending - verdict.undated, "not proved": verdict.undated}
    return ", ".join(f"{number_text(count)} {word}" for word, count in found.items() if count)


def _checked(tables: Sequence[TableProof]) -> str:
    rows = sum(table.verdict.bc_rows for table in tables if table.verdict)
    names = {table.table_company.output for table in tables}
    return f"Compared: {counted(rows, 'row')} in {counted(len(names), 'table')}."


def _summary(table: TableProof) -> str:
    parts = [f"Verified {local_time(table.ended)}."] if table.ended else []
    if (verdict := table.verdict) and verdict.differences:
        if len(verdict.differences) < verdict.missing + verdict.extra + verdict.different:
            parts.append(f"Only {number_text(len(verdict.differences))} rows are listed.")
        parts.append(table.reason or "Double-click a row to see BC beside SQL.")
    return " ".join(parts)


_TABLE_COLUMNS: list[GridColumn[TableProof]] = [
    GridColumn("Table", lambda table: GridCell(table.table_company.output), 12, 1),
    GridColumn("Company", lambda table: GridCell(table.table_company.company or "All companies", "muted"), 17, 1),
    GridColumn("Result", _result_cell, 14),
    GridColumn("Found", lambda table: GridCell(_counts(table), "muted"), 14, 1),
    number_column("Rows in BC", lambda table: table.verdict.bc_rows if table.verdict else None, width=10),
    number_column("Rows in SQL", lambda table: table.verdict.sql_rows if table.verdict else None, width=10),
]
_FIELD_COLUMNS = [GridColumn[str]("Field that is not copied", GridCell, 20, 1)]


def _difference_columns(verdict: Verdict) -> list[GridColumn[_DifferenceRow]]:
    return [
        GridColumn("Key", lambda line: GridCell(line.difference.label), 6, 1),
        *particulars_columns(lambda line: line.difference.particulars, particulars_in_use(verdict.differences)),
        GridColumn("Field", lambda line: GridCell(line.cell.label if line.cell else "Whole row", "muted"), 12, 2),
        GridColumn("In BC", lambda line: value_cell(line.texts[0]), 11, 3),
        GridColumn("In SQL", lambda line: value_cell(line.texts[1], differs=True), 11, 3),
    ]


def _total_columns(lines: Sequence[TotalLine]) -> list[GridColumn[TotalLine]]:
    places = decimal_places(lines)
    width = 17 + places
    return [
        GridColumn("Total", lambda line: GridCell(line.label), 20, 1),
        number_column("In BC", lambda line: line.bc, places=places, width=width),
        number_column("In SQL", lambda line: line.sql, places=places, width=width),
        number_column("Difference", lambda line: line.difference, places=places, width=width, tone="bad"),
    ]


class DifferencesTab(QWidget):
    record_wanted = Signal(object, object)
    """Carries a `TableCompany` and the key of a row."""

    def __init__(self) -> None:
        super().__init__()
        self._all_tables: list[TableProof] = []
        self._shows_equal = False
        self._shown: TableProof | None = None
        self.tables = Grid("Verified tables", _TABLE_COLUMNS)
        self.tables.current_changed.connect(self._show_table)
        self.lines = Grid("Differences", _difference_columns(Verdict()))
        self._totals, no_totals = Grid("Totals", _total_columns([])), EmptyState()
        no_totals.say("circle-outline", "No totals", "A full verify that is started by hand adds up a table's amounts.")
        self.lines.activated.connect(self._look_up)
        self._no_rows, self.empty, self.summary = EmptyState(), EmptyState(), Paragraph(kind="small", tone="muted")
        self.summary.setAlignment(RIGHT)
        self._fold = Button("Show equal tables", self._toggle_equal, "quiet")
        self.headline, self._filter = Banner(self._fold), Paragraph()
        self._fields, self._no_fields = Grid("Fields left out", _FIELD_COLUMNS), EmptyState()
        left_out = panel(column(self._filter, (grid_card(self._fields, self._no_fields), 1), gap=6))
        rows, totals = grid_card(self.lines, self._no_rows), grid_card(self._totals, no_totals)
        tabs = Tabs({"Rows": rows, "Totals": totals, "Left out": left_out}, (self.summary, 3))
        self._table_card = grid_card(self.tables)
        self._body = panel(column((self._table_card, 3), (tabs, 4), gap=4))
        self._placeholder = Card((self.empty, 1), padded=False)
        self.setLayout(column(self.headline, (self._body, 1), (self._placeholder, 1)))
        self._body.hide()

    def say_reading(self) -> None:
        self.empty.say("check-decagram-outline", "Reading the last results…")

    def say_problem(self, problem: Problem) -> None:
        self.empty.say("alert-outline", problem.what, window_text(problem.step))

    def show_proof(self, proof: Proof | None) -> None:
        self._all_tables = sort_worst_first(proof.tables) if proof else []
        if proof:
            result = headline(proof)
            # The list tells what is wrong with each table, but not why a run stopped or what it did not cover.
            has_details = proof.stopped or all(table.outcome == "equal" for table in proof.tables)
            self.headline.say(
                _TONES[result.tone], verdict_sentence(proof), "".join(result.details[:1]) if has_details else ""
            )
            self.empty.say("check-decagram-outline", "No table needs your attention", _checked(self._all_tables))
        else:
            self.headline.hide()
            purpose = "A verify reads both sides and compares every value. It changes nothing."
            self.empty.say("check-decagram-outline", "Not verified yet", purpose)
        self._list_tables()

    def _toggle_equal(self) -> None:
        self._shows_equal = not self._shows_equal
        self._list_tables()

    def _list_tables(self) -> None:
        tables = [table for table in self._all_tables if self._shows_equal or table.outcome != "equal"]
        self._fold.setVisible(any(table.outcome == "equal" for table in self._all_tables))
        self._fold.setText("Hide equal tables" if self._shows_equal else "Show equal tables")
        self._fold.setAccessibleName(self._fold.text())
        self._body.setVisible(bool(tables))
        self._placeholder.setVisible(not tables)
        header, line = (
            self.tables.horizontalHeader().sizeHint().height(),
            self.tables.verticalHeader().defaultSectionSize(),
        )
        self._table_card.setMinimumHeight(header + line * min(len(tables), 2) + _CARD_EDGES)
        self._table_card.setMaximumHeight(header + line * len(tables) + _CARD_EDGES)
        self.tables.rows.update_rows(tables, lambda table: table.table_company)
        if not self.tables.current:
            self.tables.selectRow(0)
        self._show_table()

    def _show_table(self) -> None:
        table = self.tables.current
        verdict = table.verdict if table and table.verdict else Verdict()
        # The same result again must leave the selection and the scroll position alone.
        if table != self._shown:
            self.lines.rows.set_columns(_difference_columns(verdict), _difference_rows(verdict))
            self._totals.rows.set_columns(_total_columns(verdict.total_lines), verdict.total_lines)
        self._shown = table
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
            self._no_rows.say("help-circle-outline", f"{number_text(verdict.undated)} rows could not be proved", text)
        else:
            title = "The rows and their versions agree" if verdict.quick else "No value is wrong"
            notes = ["A quick verify compares no values."] if verdict.quick else []
            if verdict.pending:
                notes.append(f"{number_text(verdict.pending)} have changed in BC since the last sync.")
            self._no_rows.say("check-decagram-outline", title, " ".join(notes))

    def _look_up(self) -> None:
        if self.tables.current and self.lines.current:
            self.record_wanted.emit(self.tables.current.table_company, self.lines.current.difference.key)
