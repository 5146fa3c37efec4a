"""A run's progress: a grid row for each table and company, the totals, and the throughput."""

import time
from collections.abc import Callable, Iterable, Sequence

from bcdesk.journal import RunState, TableState
from bcdesk.journal.wording import STATUS_WORDS, duration
from bcdesk.model.events import Event, Progress, RunStarted, TableCompany
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.chart import Chart, ChartPoint
from bcdesk_ui.widgets.controls import Glyph
from bcdesk_ui.widgets.grid import GridCell, GridColumn
from bcdesk_ui.widgets.layout import Card, column, row
from bcdesk_ui.widgets.numbers import number_column
from bcdesk_ui.widgets.text import ElidedLabel, Label

_MOST_POINTS = 120
_STATUS_STYLES: dict[str, tuple[Tone, str]] = {
    "queued": ("muted", "clock-outline"),
    "running": ("accent", "arrow-down-circle"),
    "done": ("good", "check-circle"),
    "failed": ("bad", "close-circle"),
    "held": ("warning", "hand-back-right"),
    "different": ("warning", "not-equal-variant"),
    "cancelled": ("muted", "stop-circle-outline"),
}
_TOTALS = ("Tables done", "Rows", "Rows a second", "Elapsed")
_OWN_TOTALS = {
    "export": ("Exports done", *_TOTALS[1:]),
    "reconcile": ("Checks passed", "Figures", "Figures a second", "Elapsed"),
}


class Throughput:
    """Keeps at most `_MOST_POINTS` points. When a run outgrows them, they are merged in pairs."""

    def __init__(self) -> None:
        self._rows: list[int] = []
        self._seconds = 1.0
        self._start: float | None = None
        self._latest: dict[TableCompany, Progress] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, RunStarted):
                self._start = event.at
            elif isinstance(event, Progress):
                earlier, self._latest[event.table_company] = self._latest.get(event.table_company), event
                # A resumed load starts at the rows that it already has, which were not read now.
                if earlier and earlier.phase in (event.phase, "reading") and event.rows > earlier.rows:
                    self._spread(event.rows - earlier.rows, earlier.at, event.at)

    def rates(self, now: float) -> list[float]:
        """The point that is still being filled is left out."""
        last = self._index_at(now)
        return [rows / self._seconds for rows in self._rows[:last]]

    def _spread(self, rows: int, start: float, end: float) -> None:
        last = self._index_at(end)
        first = min(last, self._index_at(start))
        share, rest = divmod(rows, last - first + 1)
        for index in range(first, last + 1):
            self._rows[index] += share
        self._rows[last] += rest

    def _index_at(self, at: float) -> int:
        self._start = at if self._start is None else self._start
        while (index := int(max(0, at - self._start) / self._seconds)) >= _MOST_POINTS:
            self._rows = [sum(self._rows[first : first + 2]) for first in range(0, len(self._rows), 2)]
            self._seconds *= 2
        self._rows += [0] * (index + 1 - len(self._rows))
        return index


def status_style(status: str) -> tuple[Tone, str]:
    """The tone and the icon of a run's or a table's status."""
    return _STATUS_STYLES.get(status, ("warning", "alert"))


def short_status(status: str) -> str:
    return {"different": "Differs", "busy": "Busy"}.get(status, STATUS_WORDS[status])


def sorted_by_urgency(tables: Iterable[TableState]) -> list[TableState]:
    """A small screen shows six lines of hundreds, so those that move or need attention come first."""
    return sorted(tables, key=lambda table: (table.status != "running", not table.problem, table.status == "done"))


def progress_columns(waiting_for: Callable[[], str], command: str = "") -> Sequence[GridColumn[TableState]]:
    of_exports = command == "export"

    def detail(table: TableState) -> GridCell:
        return GridCell(table.summary if of_exports else table.table_company.company or "All companies", "muted")

    def status(table: TableState) -> GridCell:
        if table.status == "running" and (reason := waiting_for()):
            return GridCell(f"Waiting: {reason}", "warning", "timer-sand")
        if table.status == "done" and table.verdict and table.verdict.unfinished:
            return GridCell("Goes on next time", "muted", "clock-outline", tip=table.summary)
        text = table.phase.capitalize() or short_status(table.status)
        return GridCell(text, *status_style(table.status), tip=str(table.row_counts) if table.status == "done" else "")

    if command == "reconcile":
        return check_columns(status)
    return (
        GridColumn("Export" if of_exports else "Table", lambda table: GridCell(table.table_company.output), 12, 3),
        GridColumn("Result" if of_exports else "Company", detail, 17, 4),
        GridColumn("Status", status, 15, 1),
        GridColumn("Progress", _progress_cell, 10, 4),
        GridColumn("Rows", _rows_cell, 15, 1, numeric=True),
        GridColumn("Rows/s", lambda table: GridCell(f"{table.rate:,.0f}" if table.rate else ""), 7, 0, numeric=True),
        GridColumn("Time", _time_cell, 10, 1, numeric=True),
    )


def check_columns(status: Callable[[TableState], GridCell]) -> Sequence[GridColumn[TableState]]:
    """The journal of a reconcile has a check where other runs have a table, and figures where they have rows."""
    return (
        GridColumn("Check", lambda check: GridCell(check.table_company.output), 22, 1),
        GridColumn("Company", lambda check: GridCell(check.table_company.company, "muted"), 16, 1),
        GridColumn("Status", status, 17),
        GridColumn("Result", lambda check: GridCell(check.summary.capitalize()), 16, 2),
        number_column("Figures", lambda check: check.rows if check.is_over else None),
    )


def _progress_cell(table: TableState) -> GridCell:
    if table.is_over and table.verdict and table.verdict.unfinished:
        share = min(0.99, table.verdict.bc_rows / max(1, table.rows))
        return GridCell(f"{int(100 * share)}%", "muted", bar=share)
    if table.status in ("done", "different"):
        return GridCell("100%", status_style(table.status)[0], bar=1)
    if not table.total:
        return GridCell(bar=0)
    return GridCell(f"{100 * table.rows // table.total}%", status_style(table.status)[0], bar=table.rows / table.total)


def _rows_cell(table: TableState) -> GridCell:
    if table.total is None:
        return GridCell()
    return GridCell(f"{table.rows:,}" if table.rows == table.total else f"{table.rows:,} of {table.total:,}")


def _time_cell(table: TableState) -> GridCell:
    if table.seconds_left is not None:
        return GridCell(f"{duration(table.seconds_left)} left")
    if table.started and table.ended:
        seconds = table.ended - table.started
        return GridCell(duration(seconds) if seconds >= 1 else "< 1 s", "muted")
    return GridCell()


class RunTotals(Card):
    def __init__(self) -> None:
        super().__init__()
        self._glyph = Glyph("clock-outline", size=28)
        self.status = ElidedLabel(kind="heading")
        self.totals = {name: ElidedLabel(kind="heading") for name in _TOTALS}
        self.throughput, self.chart = Throughput(), Chart("Throughput", "{:,.0f} rows/s".format)
        status = row(self._glyph, (column(Label("Status", "small", "muted"), self.status, gap=0), 1), gap=10)
        self._captions = {name: Label(name, "small", "muted") for name in _TOTALS}
        totals = ((column(self._captions[name], line, gap=0), 2) for name, line in self.totals.items())
        self.setLayout(row((status, 4), *totals, (self.chart, 5), gap=16, margins=(14, 8, 14, 8)))

    def clear(self) -> None:
        self.throughput = Throughput()

    def show_run(self, state: RunState, is_running: bool, status: str, tone: Tone, glyph: str) -> None:
        self._glyph.change(glyph, tone)
        self.status.say(status, tone)
        for caption, text in zip(self._captions.values(), _OWN_TOTALS.get(state.command, _TOTALS), strict=True):
            caption.setText(text)
        self.chart.setVisible(state.command != "reconcile")
        tables = state.tables.values()
        rows = sum(table.rows for table in tables if table.status in ("done", "different", "running"))
        seconds = max(0, (time.time() if is_running else state.latest) - state.started) if state.started else 0
        rate = sum(table.rate or 0 for table in tables) or (rows / seconds if seconds else 0)
        self.chart.show_points([ChartPoint(value) for value in self.throughput.rates(state.started + seconds)])
        values = (
            f"{sum(table.status == 'done' for table in tables):,} of {len(tables):,}" if tables else "–",
            f"{rows:,}" if tables else "–",
            f"{rate:,.0f}" if rate else "–",
            duration(seconds),
        )
        for line, value in zip(self.totals.values(), values, strict=True):
            line.setText(value)
