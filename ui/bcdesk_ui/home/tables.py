"""Every table in every company, worst first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from PySide6.QtWidgets import QFrame, QWidget

from bcdesk.health.concerns import STATES, Health, TableHealth
from bcdesk.journal.wording import age, counted
from bcdesk.runs.request import Command, RunRequest
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, ButtonGroup
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn
from bcdesk_ui.widgets.layout import Card, column, row
from bcdesk_ui.widgets.notices import STATE_STYLES
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import ElidedLabel, local_time
from bcdesk_ui.workspace import Workspace

_OLDEST = datetime.min.replace(tzinfo=UTC)
_COUNT_WORDS = {"different": "with differences", "changed": "with changed settings", "filling": "with columns to fill"}
_MEASURES = {"as_of": "Current as of", "values_verified": "Values verified", "rows": "Rows", "waiting": "Waiting in BC"}


@dataclass(frozen=True)
class TableLine:
    name: str
    by_company: tuple[TableHealth | None, ...]
    """The table's health in each company, or None where it is not copied for that company."""

    @property
    def worst(self) -> TableHealth:
        return min(filter(None, self.by_company), key=lambda table: (STATES.index(table.state), table.as_of or _OLDEST))


def _table_lines(health: Health) -> list[TableLine]:
    """Returns the worst table first. A table that all companies share appears in every column."""
    by_output: dict[str, dict[str, TableHealth]] = {}
    for table in health.tables:
        by_output.setdefault(table.output, {})[table.company] = table
    lines = [
        TableLine(output, tuple(parts.get("") or parts.get(company) for company in health.companies))
        for output, parts in by_output.items()
    ]
    return sorted(lines, key=lambda line: STATES.index(line.worst.state))


def _age_text(at: datetime | None) -> str:
    return age((datetime.now(UTC) - at).total_seconds()) if at else "not known"


def _facts(table: TableHealth) -> Iterator[str]:
    if table.as_of:
        yield f"as of {local_time(table.as_of)}"
    if table.rows is not None:
        yield f"{number_text(table.rows)} {'row' if table.rows == 1 else 'rows'}"
    if table.values_verified:
        yield f"values verified {local_time(table.values_verified)}"
    if table.filter:
        yield f"filter: {table.filter}"
    if table.filling and table.state != "filling":
        yield f"still being filled: {', '.join(table.filling)}"
    if left_out := table.fields_left_out:
        yield f"{counted(len(left_out), 'field')} left out: {', '.join(left_out)}"


class TableStates(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._companies: dict[str, str] = {}
        self.grid: Grid[TableLine] = Grid("Tables by company", [])
        self.grid.setSelectionBehavior(Grid.SelectionBehavior.SelectItems)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.current_changed.connect(self._show_details)
        self._measure = ButtonGroup(_MEASURES, "chip")
        self._measure.buttons["waiting"].setToolTip("Asks Business Central how many changes are not copied yet")
        self._measure.chosen.connect(self._choose_measure)
        self._counts, self._name = ElidedLabel(tone="muted"), ElidedLabel(kind="strong")
        self._facts, self.error = ElidedLabel(tone="muted"), ElidedLabel()
        self._runs = [
            Button("Sync this", partial(self._run_selected, "sync"), "quiet"),
            Button("Verify this", partial(self._run_selected, "verify"), "quiet"),
        ]
        top = row((self._counts, 1), self._measure, margins=(11, 3, 6, 0))
        details = column(row((self._name, 1), *self._runs), self._facts, self.error, gap=0, margins=(11, 3, 7, 2))
        rule = QFrame()
        rule.setProperty("kind", "rule")
        self.setLayout(column(Card(top, (self.grid, 1), rule, details, padded=False)))

    def _choose_measure(self, measure: str) -> None:
        if measure == "waiting":
            self._workspace.health.ask_bc()
        self.grid.rows.repaint()

    def show_health(self, health: Health) -> None:
        lines = _table_lines(health)
        chosen, index = self.grid.current, max(1, self.grid.currentIndex().column())
        names = list(health.companies.values())
        if list(health.companies.items()) == list(self._companies.items()):
            self.grid.rows.update_rows(lines, lambda line: line.name)
        else:
            width = 13 if len(names) > 3 else 24
            parts = [GridColumn(name, partial(self._cell, number), width, 1) for number, name in enumerate(names)]
            self.grid.rows.set_columns([GridColumn("Table", lambda line: GridCell(line.name), 20), *parts], lines)
        self._companies = health.companies
        if not self.grid.current:
            position = next((number for number, line in enumerate(lines) if chosen and line.name == chosen.name), 0)
            worst = lines[position].by_company.index(lines[position].worst) + 1
            self.grid.setCurrentIndex(self.grid.rows.index(position, min(index, len(names)) if chosen else worst))
        states = Counter(table.state for table in health.tables)
        counts = (
            f"{number_text(states[s])} {_COUNT_WORDS.get(s, STATE_STYLES[s][0].lower())}" for s in STATES if states[s]
        )
        asking = "Asking Business Central…" if self._workspace.health.is_asking_bc else ""
        self._counts.setText(asking or ", ".join(counts))
        self._show_details()

    def _cell(self, index: int, line: TableLine) -> GridCell:
        table = line.by_company[index]
        if table is None:
            return GridCell("Not copied", "muted")
        word, tone, glyph = STATE_STYLES[table.state]
        if self._measure.value in ("rows", "waiting"):
            number = getattr(table, self._measure.value)
            value = "–" if number is None else number_text(number)
        else:
            value = _age_text(getattr(table, self._measure.value)) if table.as_of else ""
        # "Failed, 3 hours ago" would read as the time of the failure.
        if self._measure.value == "as_of" and table.state not in ("current", "behind"):
            value = ""
        limit = self._workspace.draft.monitor.max_waiting
        is_over = isinstance(limit, int) and (table.waiting or 0) > limit
        if self._measure.value == "waiting" and table.state == "current" and is_over:
            tip = f"More than {number_text(limit)} changes are waiting in BC."
            return GridCell(f"{value}, over the limit", "warning", "alert", tip)
        text = value if table.state == "current" else ", ".join(filter(None, (word, value.strip("–"))))
        return GridCell(text, tone, glyph, f"{word}. {window_text(table.reason)}".strip())

    def _selected(self) -> tuple[TableLine, TableHealth] | None:
        line, index = self.grid.current, self.grid.currentIndex().column()
        if not line:
            return None
        table = line.by_company[index - 1] if index else line.worst
        return (line, table) if table else None

    def _show_details(self) -> None:
        line, table = self._selected() or (None, TableHealth("", "", "unloaded"))
        self._name.setText(
            f"{line.name} in {table.company or 'all companies'}" if line else "Not copied for this company"
        )
        word, tone, _ = STATE_STYLES[table.state]
        reason = f"The last verify found: {table.last_error}." if table.state == "different" else table.reason
        self.error.say_or_hide(window_text(reason), tone)
        self._facts.setText(" · ".join([word, *_facts(table)]) if line else "")
        for button in self._runs:
            button.setEnabled(bool(line))

    def _run_selected(self, command: Command) -> None:
        if chosen := self._selected():
            line, table = chosen
            companies = (table.company,) if table.company in self._workspace.draft.companies else ()
            self._workspace.run_wanted.emit(RunRequest(command, (line.name,), companies), "")
