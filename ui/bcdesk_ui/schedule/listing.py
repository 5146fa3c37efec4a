"""The project's schedules, and when each runs next."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import BcdeskError
from bcdesk.project import ScheduleSettings, timetable
from bcdesk_ui.background import Lane
from bcdesk_ui.schedule.editor import ScheduleEditor, caveat, next_runs
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import answer, tell_problem
from bcdesk_ui.widgets.grid import Grid, framed
from bcdesk_ui.widgets.layout import STRETCH, Card, column, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.rows import Cell, Column, RowsModel
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_COLUMNS: list[Column[ScheduleSettings]] = [
    Column("Name", lambda each: Cell(each.name), 14, 1),
    Column("Does", lambda each: Cell(each.what), 22, 2),
    Column("When", lambda each: Cell(each.when) if each.enabled else Cell("Switched off", "warning", "pause"), 40, 2),
]


class Schedules(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._lane = Lane(self, partial(tell_problem, self))
        self.grid = Grid("Schedules", RowsModel(self, [*_COLUMNS, Column("Time limit", self._limit, 9)]))
        self.grid.activated.connect(lambda: self._edit(self.grid.current))
        self.grid.current_changed.connect(self._describe)
        self._change = Button("Edit…", lambda: self._edit(self.grid.current), glyph="pencil-outline")
        self._remove = Button("Remove", self._take_out, glyph="trash-can-outline")
        self.problem = Banner()
        self._title, self.next = Label(kind="strong"), Paragraph(tone="muted")
        self._caveat = Paragraph(tone="muted")
        listing = framed(self.grid)
        buttons = row(
            Button("Add schedule…", lambda: self._edit(None), glyph="plus"), self._change, self._remove, STRETCH
        )
        self.setLayout(column(buttons, self.problem, (listing, 1), Card(self._title, self.next, self._caveat)))
        timer = QTimer(self)
        timer.timeout.connect(lambda: self._describe() if self.isVisible() else None)
        timer.start(1000)

    def refresh(self) -> None:
        try:
            settings = self._workspace.as_edited().settings
        except BcdeskError as error:
            self.problem.report(error.problem, "warning")
        else:
            place = max(0, self.grid.currentIndex().row())
            self.grid.rows.set_rows(settings.timetable)
            self.grid.selectRow(min(place, len(settings.timetable) - 1))
            mistake = next(timetable.mistakes(settings), None)
            self.problem.report(mistake or next(timetable.gaps(settings), None), "bad" if mistake else "warning")
        self._describe()

    def _limit(self, schedule: ScheduleSettings) -> Cell:
        limit = timetable.task_limit_minutes(self._workspace.draft.bundle, schedule)
        return Cell(minutes_in_words(limit) if limit else "None", "muted")

    def _describe(self) -> None:
        chosen = self.grid.current
        self._change.setEnabled(bool(chosen))
        self._remove.setEnabled(bool(chosen) and len(self.grid.rows.rows) > 1)
        self._title.setText("Next five runs, by this machine's clock")
        self.next.setText((next_runs(chosen) or "None: it is switched off.") if chosen else "None yet.")
        self._caveat.setText(caveat(chosen).strip())
        self._caveat.setVisible(bool(caveat(chosen)))

    def _edit(self, old: ScheduleSettings | None) -> None:
        async def flow() -> None:
            editor = ScheduleEditor(self, self._workspace.as_edited().settings, old)
            if await answer(editor):
                self._workspace.edit(schedules=editor.schedules, after=editor.after)
                if not old:
                    self.grid.selectRow(len(self._workspace.as_edited().settings.timetable) - 1)

        self._lane.start(flow())

    def _take_out(self) -> None:
        if not (chosen := self.grid.current):
            return
        try:
            settings = timetable.without_schedule(self._workspace.as_edited().settings, chosen.name)
        except BcdeskError as error:
            self.problem.report(error.problem)
        else:
            self._workspace.edit(schedules=settings.schedules)
