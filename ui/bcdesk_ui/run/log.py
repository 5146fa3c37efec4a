"""The run's log."""

import time
from collections.abc import Iterable
from typing import cast

import msgspec
from platformdirs import user_documents_path
from PySide6.QtGui import QGuiApplication

from bcdesk.files.writing import write_text
from bcdesk.journal.wording import log_line
from bcdesk.model.events import Event, Level, Message
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, ButtonGroup, SearchField
from bcdesk_ui.widgets.dialogs import file_to_write
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn
from bcdesk_ui.widgets.layout import Card, row
from bcdesk_ui.widgets.text import local_time

_TONES: dict[Level, Tone] = {"info": "muted", "warning": "warning", "error": "bad"}


class LogViewLine(msgspec.Struct, frozen=True, gc=False):
    """The garbage collector leaves these alone, because walking a long log's lines would stall the window."""

    at: float
    level: Level
    text: str
    folded: str
    """The text without regard to case, which is kept so that searching a long log is quick."""

    @property
    def clock(self) -> str:
        return time.strftime("%H:%M:%S", time.localtime(self.at))


_COLUMNS = (
    GridColumn[LogViewLine]("Time", lambda line: GridCell(line.clock, "muted"), 8),
    GridColumn[LogViewLine]("Level", lambda line: GridCell(line.level.capitalize(), _TONES[line.level]), 7),
    GridColumn[LogViewLine]("Message", lambda line: GridCell(line.text), 20, 1),
)


class LogView(Card):
    def __init__(self) -> None:
        super().__init__()
        self.grid = Grid("Log", _COLUMNS, plain=True)
        self.grid.setMinimumHeight(self.grid.verticalHeader().defaultSectionSize())
        self._follows_end = True
        bar = self.grid.verticalScrollBar()
        bar.valueChanged.connect(self._on_scroll)
        bar.rangeChanged.connect(self._on_range_change)
        self._lines: list[LogViewLine] = []
        self._worker = BackgroundWorker(self)
        self._level = ButtonGroup({"info": "All", "warning": "Warnings", "error": "Errors"}, "chip")
        self._level.chosen.connect(self._filter)
        self.search = SearchField("Search the log", "Search")
        self.search.setFixedWidth(190)
        self.search.textChanged.connect(self._filter)
        copy = Button("Copy", lambda: self._worker.start(self._copy()), "quiet")
        save = Button("Save…", lambda: self._worker.start(self._save()), "quiet")
        heading = row((self._level, 1), self.search, copy, save, margins=(9, 2, 6, 4))
        self.fill(heading, (self.grid, 1), padded=False)

    def show_level(self, level: Level) -> None:
        self._level.choose(level)

    def clear(self) -> None:
        self._lines = []
        self._filter()

    def add(self, events: Iterable[Event]) -> None:
        lines = []
        for event in events:
            if line := log_line(event, window_text):
                detail = event.detail.splitlines() if isinstance(event, Message) else []
                lines += [LogViewLine(event.at, line[0], text, text.casefold()) for text in (line[1], *detail)]
        self._lines += lines
        self.grid.rows.append(self._filtered_lines(lines))

    def _filter(self, *_: object) -> None:
        self.grid.rows.set_rows(self._filtered_lines(self._lines))
        self._follows_end = True

    def _filtered_lines(self, lines: list[LogViewLine]) -> list[LogViewLine]:
        """Choosing a level also shows the more severe ones."""
        words, levels = self.search.text().strip().casefold(), list(_TONES)
        shown = levels[levels.index(cast("Level", self._level.value)) :]
        if not words and shown == levels:
            return lines
        return [line for line in lines if words in line.folded and line.level in shown]

    def _on_scroll(self, position: int) -> None:
        """The log follows new lines only while it is scrolled to its end."""
        self._follows_end = position == self.grid.verticalScrollBar().maximum()

    def _on_range_change(self, _: int, end: int) -> None:
        if self._follows_end:
            self.grid.verticalScrollBar().setValue(end)

    async def _text(self) -> str:
        """Returns only the lines that pass the filter."""
        lines = list(self.grid.rows.rows)
        return await in_thread(
            lambda _: "\n".join(f"{local_time(line.at, seconds=True)}  {line.level:<7}  {line.text}" for line in lines)
        )

    async def _copy(self) -> None:
        QGuiApplication.clipboard().setText(await self._text())

    async def _save(self) -> None:
        suggested = user_documents_path() / "bcdesk.log"
        if path := await file_to_write(self, "Save the log", suggested, "Logs (*.log *.txt)"):
            text = await self._text()
            await in_thread(lambda _: write_text(path, f"{text}\n"))
