"""The whole run at a glance."""

import time

from bcdesk.journal import RunState
from bcdesk.journal.wording import duration
from bcdesk_ui.run.throughput import Throughput
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.chart import Chart, Point
from bcdesk_ui.widgets.controls import Glyph
from bcdesk_ui.widgets.layout import Card, column, row
from bcdesk_ui.widgets.text import Label, Line

_FIGURES = ("Tables done", "Rows", "Rows a second", "Elapsed")


class Totals(Card):
    def __init__(self) -> None:
        super().__init__()
        self._glyph = Glyph("clock-outline", size=28)
        self.status = Line(kind="heading")
        self.figures = {name: Line(kind="heading") for name in _FIGURES}
        self.throughput, self.chart = Throughput(), Chart("Throughput", "{:,.0f} rows/s".format)
        status = row(self._glyph, (column(Label("Status", "small", "muted"), self.status, gap=0), 1), gap=10)
        figures = ((column(Label(name, "small", "muted"), line, gap=0), 2) for name, line in self.figures.items())
        self.setLayout(row((status, 4), *figures, (self.chart, 5), gap=16, margins=(14, 8, 14, 8)))

    def clear(self) -> None:
        self.throughput = Throughput()

    def describe(self, state: RunState, is_running: bool, status: str, tone: Tone, glyph: str) -> None:
        self._glyph.change(glyph, tone)
        self.status.say(status, tone)
        units = state.tables.values()
        rows = sum(unit.rows for unit in units if unit.status in ("done", "different", "running"))
        seconds = max(0, (time.time() if is_running else state.latest) - state.started) if state.started else 0
        rate = sum(unit.rate or 0 for unit in units) or (rows / seconds if seconds else 0)
        self.chart.show_points([Point(each) for each in self.throughput.rates(state.started + seconds)])
        values = (
            f"{sum(unit.status == 'done' for unit in units):,} of {len(units):,}" if units else "–",
            f"{rows:,}" if units else "–",
            f"{rate:,.0f}" if rate else "–",
            duration(seconds),
        )
        for line, value in zip(self.figures.values(), values, strict=True):
            line.setText(value)
