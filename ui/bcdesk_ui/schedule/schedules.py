"""The list of the project's schedules, and the dialog that edits one."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QDialog, QWidget

from bcdesk.model.clock import local_now
from bcdesk.model.durations import minutes_in_words
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project import ScheduleSettings, Settings, TableSettings, timetable
from bcdesk.project.durations import Duration
from bcdesk.project.schedules import DAY_NAMES, DAYS, MAINTENANCE_COMMANDS, ScheduledCommand
from bcdesk_ui.background import BackgroundWorker, call_every
from bcdesk_ui.remedies import window_text
from bcdesk_ui.schedule.running import RunningBanner
from bcdesk_ui.widgets.controls import Button, ButtonGroup, CheckBox, DropDown, TextField
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.duration_field import DurationField
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, Form, column, panel, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.scope_picker import ScopePicker
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_LABELS = {
    "name": "Name",
    "every": "Repeat every",
    "at": "Start at",
    "until": "Until",
    "time_limit": "Time limit",
    "look_back": "Read changes of the last",
}
_COMMANDS = {
    "sync": "Sync",
    "verify": "Verify",
    "reconcile": "Reconcile",
    "load": "Load",
    "export": "Export",
    "maintenance": "Maintenance",
}
_SECONDS = "Seconds need the agent. Task Scheduler would run it once a minute."


def _label(key: str) -> str:
    return _LABELS.get(key, key)


def _when_cell(schedule: ScheduleSettings) -> GridCell:
    return GridCell(schedule.when) if schedule.enabled else GridCell("Switched off", "warning", "pause")


_COLUMNS: list[GridColumn[ScheduleSettings]] = [
    GridColumn("Name", lambda schedule: GridCell(schedule.name), 14, 1),
    GridColumn("Action", lambda schedule: GridCell(schedule.what), 22, 2),
    GridColumn("When", _when_cell, 40, 2),
]


def _next_runs(schedule: ScheduleSettings) -> str:
    runs = schedule.next_runs(local_now())
    return "  ·  ".join(f"{run:%a} {run.day} {run:%b {schedule.clock_format}}" for run in runs)


def _seconds_note(schedule: ScheduleSettings | None) -> str:
    return f" {_SECONDS}" if schedule and schedule.cycle_seconds else ""


def _listed_name(entry: TableSettings) -> str:
    """The number comes first, so that the list is in its order and a search finds it."""
    return f"{entry.table} {entry.output}".strip() if entry.table else entry.label


class ScheduleEditor(QDialog):
    def __init__(self, parent: QWidget, settings: Settings, old: ScheduleSettings | None) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Schedule")
        self.schedules = settings.all_schedules
        """All the project's schedules, as they would be if the dialog were accepted."""
        self.after = settings.after
        self._settings, self._old = settings, old
        command: ScheduledCommand = "export" if settings.has_only_exports else "sync"
        start = old or ScheduleSettings(name="New schedule", command=command, every=Duration("1h"))
        hints = {"name": "", "at": "00:00", "until": "All day"}
        self._entries = {key: TextField(_LABELS[key], hint) for key, hint in hints.items()}
        self._durations = {
            "every": DurationField(_LABELS["every"], "smh", {"": "Once a day"}),
            "time_limit": DurationField(_LABELS["time_limit"], words={"": "Automatic", "none": "No limit"}),
            "look_back": DurationField(_LABELS["look_back"], words={"": "Automatic"}),
        }
        for key, field in self._durations.items():
            field.show_value(getattr(start, key))
            field.edited.connect(self.refresh)
        self._command = ButtonGroup(_COMMANDS)
        self._command.show_value("maintenance" if start.command in MAINTENANCE_COMMANDS else start.command)
        self._maintenance = DropDown("Command", list(MAINTENANCE_COMMANDS.values()))
        self._maintenance.setCurrentText(MAINTENANCE_COMMANDS.get(start.command, ""))
        self._maintenance.currentIndexChanged.connect(self.refresh)
        self._command.chosen.connect(self.refresh)
        self._days = {day: CheckBox(name[:3], self.refresh) for day, name in zip(DAYS, DAY_NAMES, strict=True)}
        texts = {"quick": "Quick check, without values", "repair": "Repair differences", "enabled": "Switched on"}
        self._ticks = {key: CheckBox(text, self.refresh) for key, text in texts.items()}
        for key, entry in self._entries.items():
            entry.setText(getattr(start, key))
            entry.textChanged.connect(self.refresh)
        for key, tick in self._ticks.items():
            tick.setChecked(getattr(start, key))
        for day, tick in self._days.items():
            tick.setChecked(day in (start.days or DAYS))
        self._labels = {_listed_name(entry): entry.label for entry in settings.tables}
        named = [_listed_name(e) for e in settings.tables if any(timetable.is_table_named(e, n) for n in start.tables)]
        unknown = [name for name in start.tables if not any(timetable.is_table_named(e, name) for e in settings.tables)]
        self._tables = ScopePicker("Tables", list(self._labels), named + unknown)
        self._companies = ScopePicker("Companies", settings.source.companies, start.companies)
        self._exports = ScopePicker("Exports", [export.name for export in settings.exports], start.exports)
        for picker in (self._tables, self._companies, self._exports):
            picker.changed.connect(self.refresh)
        self._companies.setVisible(len(settings.source.companies) > 1 or bool(start.companies))
        self.outcome = Paragraph()
        self._accept = Button("OK", self.accept, "primary")
        self._arrange()
        self.refresh()
        self._entries["name"].selectAll()

    def _arrange(self) -> None:
        entries = self._entries
        self._verify_options = panel(row(self._ticks["quick"], self._ticks["repair"], STRETCH, gap=18))
        self._form = Form(entries["name"])
        self._form.add("Action", self._command)
        self._form.add("", self._verify_options)
        self._form.add("", self._maintenance)
        self._form.add(_LABELS["every"], self._durations["every"])
        self._until = panel(row(Label("until"), entries["until"]))
        self._form.add(_LABELS["at"], panel(row(entries["at"], self._until, STRETCH)))
        for key in ("at", "until"):
            entries[key].setFixedWidth(12 * self.fontMetrics().horizontalAdvance("0"))
        self._form.add("Days", panel(row(*self._days.values())))
        for key in ("time_limit", "look_back"):
            self._form.add(_LABELS[key], self._durations[key])
        self._form.add("", self._ticks["enabled"])
        self._scope = panel(column((self._tables, 3), (self._companies, 2)))
        body = row((column(self._form, STRETCH), 3), (self._scope, 2), (self._exports, 2), gap=18)
        buttons = row(STRETCH, self._accept, Button("Cancel", self.reject))
        self.setLayout(column((body, 1), self.outcome, buttons, gap=12, margins=(20, 18, 20, 16)))
        self._accept.setDefault(True)
        self.resize(880, 480)

    def refresh(self, *_: object) -> None:
        command = self._command.value
        self._form.show_row(self._maintenance, command == "maintenance")
        self._scope.setVisible(command not in ("maintenance", "export"))
        self._tables.setVisible(command != "reconcile")
        self._exports.setVisible(command == "export")
        self._form.show_row(self._verify_options, command == "verify")
        self._form.show_row(
            self._durations["look_back"], command == "sync" and self._settings.bundle.style == "classic"
        )
        self._until.setVisible(bool(self._durations["every"].value))
        try:
            self.schedules, edited = timetable.schedules_with(self._settings, self._old, self._values(), _label)
        except InputError as error:
            self.outcome.say(f"{error.what} {window_text(error.step)}", "bad")
            self._accept.setEnabled(False)
        else:
            self.after = timetable.with_schedule_renamed(self._settings.after, self._old, edited)
            upcoming = _next_runs(edited) or "It is switched off."
            self.outcome.say(f"{edited.when}.{_seconds_note(edited)}\n{upcoming}", "muted")
            self._accept.setEnabled(True)

    def _values(self) -> dict[str, Any]:
        days = [day for day, tick in self._days.items() if tick.isChecked()]
        if not days:
            raise InputError("schedule.invalid", "No day is ticked.", "Tick one, or switch the schedule off.")
        command, companies = self._command.value, self._companies.ticked
        tables = [self._labels.get(name, name) for name in self._tables.ticked]
        if command == "maintenance":
            command, tables, companies = list(MAINTENANCE_COMMANDS)[self._maintenance.currentIndex()], [], []
        elif command == "export":
            tables, companies = [], []
        elif command == "reconcile":
            tables = []
        return {
            **{key: entry.text() for key, entry in self._entries.items()},
            **{key: field.value for key, field in self._durations.items()},
            "until": self._entries["until"].text() if self._durations["every"].value else "",
            "enabled": self._ticks["enabled"].isChecked(),
            **{key: command == "verify" and self._ticks[key].isChecked() for key in ("quick", "repair")},
            "command": command,
            "days": days,
            "tables": tables,
            "companies": companies,
            "exports": self._exports.ticked if command == "export" else [],
        }


class SchedulesTab(QWidget):
    def __init__(self, workspace: Workspace, show_tab: Callable[[str], object]) -> None:
        super().__init__()
        self.running = RunningBanner(workspace, show_tab)
        self._running_panel = panel(column(self.running))
        self._workspace = workspace
        self._worker = BackgroundWorker(self)
        self.grid = Grid("Schedules", [*_COLUMNS, GridColumn("Time limit", self._limit_cell, 9)])
        self.grid.activated.connect(lambda: self._edit(self.grid.current))
        self.grid.current_changed.connect(self._show_next_runs)
        self._change = Button("Edit…", lambda: self._edit(self.grid.current), glyph="pencil-outline")
        self._remove = Button("Remove", self._remove_selected, glyph="trash-can-outline")
        self.problem = Banner()
        title, self.next = Label("Next five runs, by this machine's clock", "strong"), Paragraph(tone="muted")
        self._caveat = Paragraph(tone="muted")
        empty = EmptyState()
        empty.say("calendar-clock-outline", "No schedules yet", "They appear once the connection is set up.")
        listing = grid_card(self.grid, empty)
        add = Button("Add schedule…", lambda: self._edit(None), glyph="plus")
        buttons = row(add, self._change, self._remove, STRETCH)
        next_runs = column(title, self.next, self._caveat, gap=2)
        self.setLayout(column(self._running_panel, self.problem, buttons, (listing, 1), next_runs))
        call_every(self, 1000, self._show_next_runs, while_visible=self)

    def on_enter(self) -> None:
        self.running.check()
        self.refresh()

    def refresh(self) -> None:
        try:
            settings = self._workspace.edited_project().settings
        except BcdeskError as error:
            # The list of a project that is not connected yet says so itself.
            is_unconnected = not self._workspace.project and error.code == "project.incomplete"
            self.problem.report(None if is_unconnected else error.problem, "warning")
        else:
            index = max(0, self.grid.currentIndex().row())
            self.grid.rows.set_rows(settings.timetable)
            self.grid.selectRow(min(index, len(settings.timetable) - 1))
            mistake = next(timetable.mistakes(settings), None)
            self.problem.report(mistake or next(timetable.gaps(settings), None), "bad" if mistake else "warning")
        self._running_panel.setVisible(bool(self._workspace.project or self.grid.rows.rows))
        self._show_next_runs()

    def _limit_cell(self, schedule: ScheduleSettings) -> GridCell:
        limit = timetable.task_limit_minutes(self._workspace.draft.bundle, schedule)
        return GridCell(minutes_in_words(limit) if limit else "None", "muted")

    def _show_next_runs(self) -> None:
        chosen = self.grid.current
        self._change.setEnabled(bool(chosen))
        self._remove.setEnabled(bool(chosen) and len(self.grid.rows.rows) > 1)
        self.next.setText((_next_runs(chosen) or "None: it is switched off.") if chosen else "None yet.")
        self._caveat.say_or_hide(_seconds_note(chosen).strip())

    def _edit(self, old: ScheduleSettings | None) -> None:
        async def edit() -> None:
            editor = ScheduleEditor(self, self._workspace.edited_project().settings, old)
            if await show_dialog(editor):
                self._workspace.edit(schedules=editor.schedules, after=editor.after)
                if not old:
                    self.grid.selectRow(len(self._workspace.edited_project().settings.timetable) - 1)

        self._worker.start(edit())

    def _remove_selected(self) -> None:
        if not (chosen := self.grid.current):
            return
        try:
            settings = timetable.without_schedule(self._workspace.edited_project().settings, chosen.name)
        except BcdeskError as error:
            self.problem.report(error.problem)
        else:
            self._workspace.edit(schedules=settings.schedules)
