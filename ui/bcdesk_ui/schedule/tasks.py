"""The project's tasks in Task Scheduler."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from bcdesk.bundle import scheduler
from bcdesk.bundle.scheduler import ScheduledTask, Scheduler
from bcdesk.project.schedules import FIRST_LOAD
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.run.starting import ends_of
from bcdesk_ui.schedule.account import AccountCard
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask, tell_problem
from bcdesk_ui.widgets.grid import Grid, framed
from bcdesk_ui.widgets.layout import STRETCH, column, panel, panes, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.rows import Cell, Column, RowsModel
from bcdesk_ui.workspace import Workspace

LOOK_MILLISECONDS = 15_000


def _result(task: ScheduledTask) -> Cell:
    tone: Literal["good", "bad", "muted"] = "bad" if not task.is_healthy else "muted" if task.result else "good"
    return Cell(task.outcome, tone)


def _next(task: ScheduledTask) -> Cell:
    return Cell("Disabled", "warning", "pause") if task.state == "disabled" else Cell(_time(task.next_run))


def _time(text: str) -> str:
    return text[5:16].replace("T", " ")


_COLUMNS: list[Column[ScheduledTask]] = [
    Column("Task", lambda task: Cell(task.id), 10, 1),
    Column("Last run", lambda task: Cell(_time(task.last_run)), 10),
    Column("Result", _result, 14, 2),
    Column("Next run", _next, 10),
]


class Tasks(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.account, self.problem, self.empty = AccountCard(workspace), Banner(), EmptyState()
        self._doing, self._looking = Lane(self, partial(tell_problem, self)), Lane(self, self.problem.report)
        self.grid = Grid("Tasks", RowsModel(self, _COLUMNS))
        self._install = Button("Install tasks", self._register)
        self._remove = Button("Remove tasks…", lambda: self._doing.start(self._unregister()))
        self._first = Button("Run the first load as a task…", lambda: self._doing.start(self._run(FIRST_LOAD)))
        self._start = Button("Run now", lambda: self._doing.start(self._run(self._chosen)))
        self._pause = Button("Disable", lambda: self._switch("disable"))
        self._resume = Button("Enable", lambda: self._switch("enable"))
        listing = framed(self.grid, self.empty)
        above, below = row(self._install, self._first, STRETCH), (self._start, self._pause, self._resume, STRETCH)
        tasks = panel(column(above, self.problem, (listing, 1), row(*below, self._remove)))
        self.setLayout(column(panes("tasks", Qt.Orientation.Horizontal, (self.account, 4), (tasks, 5))))
        self.grid.current_changed.connect(self._enable)
        self._doing.busy_changed.connect(self._enable)
        self.account.lane.busy_changed.connect(self._look)
        timer = QTimer(self)
        timer.timeout.connect(lambda: self._look() if self.isVisible() else None)
        timer.start(LOOK_MILLISECONDS)
        self._show([])

    @property
    def _chosen(self) -> str:
        return self.grid.current.id if self.grid.current else ""

    def refresh(self) -> None:
        self.account.refresh()
        if not self._looking.busy:
            self._look()

    def _look(self) -> None:
        self._enable()
        if scheduler.is_available() and not (self._doing.busy or self.account.lane.busy):
            self._looking.start(self._ask(Scheduler.status))

    async def _ask(self, work: Callable[[Scheduler], list[ScheduledTask]]) -> None:
        if project := self._workspace.project:
            self._show(await in_thread(lambda _: work(Scheduler(project))))

    def _register(self) -> None:
        self.account.as_account(lambda project, password: Scheduler(project).register(password))

    async def _unregister(self) -> None:
        text = "The copy then stops being updated. The files and the secrets stay."
        if await ask(self, "Remove this project's tasks?", text, "Remove"):
            await self._ask(Scheduler.remove)

    async def _run(self, task: str) -> None:
        loads = [FIRST_LOAD, *(each.id for each in self._workspace.draft.schedules if each.command == "load")]
        text = f"{ends_of(self._workspace)}\n\nTables that were loaded earlier are replaced. It goes on if you log off."
        if task not in loads or await ask(self, "Start a full load?", text, "Load"):
            await self._ask(lambda tasks: tasks.control("run", [task]))
            self._workspace.said.emit(f"The task {task} was started. The Run page follows it.")

    def _switch(self, action: Literal["enable", "disable"]) -> None:
        chosen = [self._chosen]
        self._doing.start(self._ask(lambda tasks: tasks.control(action, chosen)))

    def _show(self, tasks: list[ScheduledTask]) -> None:
        chosen = self._chosen
        self.problem.hide()
        self.grid.rows.set_rows(tasks)
        self.grid.selectRow(next((place for place, task in enumerate(tasks) if task.id == chosen), 0))
        self.grid.setVisible(bool(tasks))
        self.empty.setVisible(not tasks)
        if scheduler.is_available():
            text = "To install them, or to see those of another account, start bcdesk as an administrator."
            self.empty.say("calendar-blank-outline", "No task is installed", text)
        else:
            text = "Export the zip, unpack it on the server, and start tasks\\RegisterTasks.cmd there."
            self.empty.say("microsoft-windows", "Task Scheduler is part of Windows", text)
        self._enable()

    def _enable(self) -> None:
        is_free, task = not (self._doing.busy or self.account.lane.busy), self.grid.current
        is_off = bool(task and task.state == "disabled")
        self._install.setEnabled(is_free and scheduler.is_available())
        for button in (self._remove, self._first, self._pause, self._resume):
            button.setEnabled(is_free and bool(task))
        self._start.setEnabled(is_free and bool(task) and not is_off)
        self._pause.setVisible(not is_off)
        self._resume.setVisible(is_off)
