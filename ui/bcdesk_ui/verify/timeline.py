"""A record's versions, newest first, and those of the records that had its key before."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.timeline import EVENT_WORDS, MOST_VERSIONS, FieldChange, Timeline, TimelineEvent
from bcdesk.diagnostics.trace import NO_HISTORY, Trace
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.notices import EmptyState
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import Paragraph


class _Line(NamedTuple):
    timeline: Timeline
    event: TimelineEvent | None
    """Only the first of an event's lines names it."""
    change: FieldChange | None


def _lines(timeline: Timeline) -> Iterator[_Line]:
    for event in timeline.events:
        yield _Line(timeline, event, event.changes[0] if event.changes else None)
        yield from (_Line(timeline, None, change) for change in event.changes[1:])


def _record_cell(line: _Line) -> GridCell:
    if not line.event:
        return GridCell("")
    key, tip = ", ".join(line.event.key), f"{line.timeline.title}, with the SystemId {line.timeline.system_id}"
    return GridCell(f"{key} (earlier)", "muted", tip=tip) if line.timeline.had_key_earlier else GridCell(key)


def _event_cell(line: _Line) -> GridCell:
    if not line.event:
        return GridCell("")
    word = EVENT_WORDS[line.event.kind]
    return GridCell(word, "warning") if line.event.kind == "deleted" else GridCell(word)


_COLUMNS: list[GridColumn[_Line]] = [
    GridColumn("From (UTC)", lambda line: GridCell(line.event.valid_from[:19] if line.event else "", "muted"), 18),
    GridColumn("To", lambda line: GridCell((line.event.valid_to or "Now")[:19] if line.event else "", "muted"), 18),
    GridColumn("Event", _event_cell, 12),
    GridColumn("Field", lambda line: GridCell(line.change.field if line.change else ""), 8, 2),
    GridColumn("Before", lambda line: GridCell(line.change.texts(number_text)[0] if line.change else ""), 8, 2),
    GridColumn("After", lambda line: GridCell(line.change.texts(number_text)[1] if line.change else ""), 8, 2),
]
_RECORD_COLUMN: GridColumn[_Line] = GridColumn("Record", _record_cell, 10, 1)


class TimelineView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.grid, self.empty = Grid("History", _COLUMNS), EmptyState()
        self._note = Paragraph("", tone="muted")
        self.setLayout(column((grid_card(self.grid, self.empty), 1), self._note))

    @property
    def chosen_id(self) -> str:
        """The SystemId of the record whose line is selected."""
        line = self.grid.current
        return line.timeline.system_id if line else ""

    def show_record(self, record: Trace | None) -> None:
        timelines = record.history if record else ()
        has_others = any(timeline.had_key_earlier for timeline in timelines)
        lines = [line for timeline in timelines for line in _lines(timeline)]
        self.grid.rows.set_columns([_RECORD_COLUMN, *_COLUMNS] if has_others else _COLUMNS, lines)
        note = record.history_note if record else ""
        if any(timeline.has_older for timeline in timelines):
            note += f" Only the last {MOST_VERSIONS} versions are shown."
        self._note.setText(note)
        self._note.setVisible(bool(lines))
        if not record:
            self.empty.say("history", "Reading the history…")
        elif note == NO_HISTORY:
            self.empty.say("history", "This table keeps no history", "Turn it on for the table on the Data page.")
        else:
            self.empty.say("history", "No version of this record is kept", note)
