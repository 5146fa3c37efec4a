"""The project's tasks in Task Scheduler, and the account that they run as."""

from calendar import month_abbr
from collections.abc import Callable
from functools import partial
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from bcdesk.bundle import account, scheduler
from bcdesk.bundle.scheduler import ScheduledTask, Scheduler
from bcdesk.bundle.server import TaskAccount
from bcdesk.model.errors import Problem
from bcdesk.project import Project
from bcdesk.project.schedules import FIRST_LOAD
from bcdesk.runs.request import RunRequest
from bcdesk_ui.background import BackgroundWorker, call_every, in_thread
from bcdesk_ui.run.load_plan import confirm_first_load
from bcdesk_ui.schedule.files import edit_bundle, write_files
from bcdesk_ui.widgets.controls import Button, CheckBox, TextField
from bcdesk_ui.widgets.dialogs import ask, ask_password
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import STRETCH, Card, column, panel, panes, row
from bcdesk_ui.widgets.notices import Banner, CheckList, EmptyState
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace, describe_target

_SECRET_STORES = (
    "The task cannot see the secrets in your own Credential Manager.\n\n"
    "A protected file is encrypted for this machine, and only that account, SYSTEM and Administrators can read it. It "
    "follows when you replace a secret, and also serves SQL Server Agent.\n\n"
    "The account's own Credential Manager needs this step again after each new secret."
)
_ABOUT_ACCOUNT = "The tasks run as this Windows account, also while nobody is logged on."
_HOW_TO_INSTALL = (
    "Choose Install tasks to create one for each schedule. "
    "To install them, or to see another account's tasks, start bcdesk as an administrator."
)
_NOT_WINDOWS = (
    "On the Handover tab, choose Save as zip. Unpack it on the Windows server, and start tasks\\RegisterTasks.cmd "
    "there. On this machine, use the agent."
)
_REFRESH_MILLISECONDS = 15_000
_FULL_LOAD = "Tables that were loaded earlier are replaced. It goes on if you log off."


class AccountCard(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._passwords: dict[str, str] = {}
        """Passwords are kept in memory while the project is open, and are never written."""
        self.worker, self._poller = BackgroundWorker(self, self._failed), BackgroundWorker(self, self._failed)
        self._name = TextField("Runs as", "Your account, or enter DOMAIN\\name")
        self._name.setToolTip("A Windows account, a managed service account such as DOMAIN\\name$, or SYSTEM")
        self._name.textEdited.connect(partial(edit_bundle, workspace, "account"))
        self._highest = CheckBox("Run with highest privileges", partial(edit_bundle, workspace, "highest_privileges"))
        self._buttons = (
            Button("Share the passwords…", lambda: self.worker.start(self._copy_secrets())),
            Button("Test as this account", partial(self.run_as_account, None)),
        )
        self.verdict, self._checks = Banner(), CheckList()
        name = row(Label("Runs as"), (self._name, 1))
        about = Paragraph(_ABOUT_ACCOUNT, tone="muted")
        self.fill(about, name, self._highest, row(*self._buttons, STRETCH), self.verdict, (self._checks, 1))
        self.worker.busy_changed.connect(self._update_buttons)

    def refresh(self) -> None:
        options = self._workspace.draft.bundle
        self._name.show_text(options.account)
        self._highest.setChecked(options.highest_privileges)
        self._update_buttons()
        if scheduler.is_available() and not self.worker.busy:
            self._poller.start(self._refresh_status())

    def run_as_account(self, work: Callable[[Project, str], object] | None) -> None:
        """Writes the bundle, does the work with the account's password, and then tests the account."""
        self.worker.start(self._run_as_account(work))

    async def _run_as_account(self, work: Callable[[Project, str], object] | None) -> None:
        written = await write_files(self, self._workspace)
        if not written:
            return
        project = written.project
        password = await self._password_for(TaskAccount(project.settings.bundle.account))
        if password is None:
            return
        self._poller.cancel()
        self._checks.clear()
        self.verdict.say("accent", "Waiting for Task Scheduler…")
        if work:
            await in_thread(lambda _: work(project, password))
        self._show(project, await in_thread(lambda _: account.run_account_test(project, password)))

    async def _copy_secrets(self) -> None:
        title = "Where shall the account find the passwords and secrets?"
        store = await ask(self, title, _SECRET_STORES, "Credential Manager", "Protected file")
        if store == "Protected file":
            await self._run_as_account(lambda project, _: account.copy_secrets_to_machine_store(project))
        elif store:
            await self._run_as_account(account.copy_secrets_to_keyring)

    async def _password_for(self, task_account: TaskAccount) -> str | None:
        name = task_account.local_name
        if task_account.has_password and name not in self._passwords:
            text = "Task Scheduler needs it to run the tasks while nobody is logged on. bcdesk does not store it."
            password = await ask_password(self, "Windows password", f"The Windows password of {name}", text)
            if not password:
                return None
            self._passwords[name] = password
        return self._passwords.get(name, "")

    async def _refresh_status(self) -> None:
        project = self._workspace.edited_project()
        self._show(project, await in_thread(lambda _: account.last_account_test(project)))

    def _show(self, project: Project, test: account.AccountTest | None) -> None:
        if problem := account.readiness_problem(project, test):
            self.verdict.report(problem, "bad" if test else "warning")
        elif test:
            self.verdict.say(
                "good", f"{test.account} could sign in to Business Central and the database on {test.at[:10]}."
            )
        lines = test.checks if test else []
        if lines != self._checks.lines:
            self._checks.clear()
            for line in lines:
                self._checks.add(line)

    def _failed(self, problem: Problem) -> None:
        if problem.code == "task.password":
            self._passwords.clear()
        self.verdict.report(problem)

    def _update_buttons(self) -> None:
        for button in self._buttons:
            button.setEnabled(scheduler.is_available() and not self.worker.busy)


def _result_cell(task: ScheduledTask) -> GridCell:
    if not task.is_healthy:
        return GridCell(task.outcome, "bad")
    return GridCell(task.outcome, "muted" if task.result else "good")


def _next_run_cell(task: ScheduledTask) -> GridCell:
    if task.state == "disabled":
        return GridCell("Disabled", "warning", "pause")
    return GridCell(_short_time(task.next_run))


def _short_time(text: str) -> str:
    """The month is named, since 01-02 is read in two ways."""
    return f"{int(text[8:10])} {month_abbr[int(text[5:7])]} {text[11:16]}" if text else ""


_COLUMNS: list[GridColumn[ScheduledTask]] = [
    GridColumn("Task", lambda task: GridCell(task.id), 8, 1),
    GridColumn("Last run", lambda task: GridCell(_short_time(task.last_run)), 11),
    GridColumn("Result", _result_cell, 14, 2),
    GridColumn("Next run", _next_run_cell, 11),
]


class TasksTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.account, self.problem, self.empty = AccountCard(workspace), Banner(), EmptyState()
        self._worker = BackgroundWorker(self)
        self._poller = BackgroundWorker(self, self.problem.report)
        self.grid = Grid("Tasks", _COLUMNS)
        self._install = Button("Install tasks", self._register, "primary")
        self._remove = Button("Remove tasks…", lambda: self._worker.start(self._unregister()))
        self._first = Button("Run the first load as a task…", lambda: self._worker.start(self._run(FIRST_LOAD)))
        self._start = Button("Run now", lambda: self._worker.start(self._run(self._selected_id)))
        self._pause = Button("Disable", lambda: self._switch("disable"))
        self._resume = Button("Enable", lambda: self._switch("enable"))
        listing = grid_card(self.grid, self.empty)
        above, below = row(self._install, self._first, STRETCH), (self._start, self._pause, self._resume, STRETCH)
        tasks = panel(column(above, self.problem, (listing, 1), row(*below, self._remove)))
        self.setLayout(column(panes("tasks", Qt.Orientation.Horizontal, (self.account, 4), (tasks, 5))))
        self.grid.current_changed.connect(self._update_buttons)
        self._worker.busy_changed.connect(self._update_buttons)
        self.account.worker.busy_changed.connect(self._refresh_status)
        call_every(self, _REFRESH_MILLISECONDS, self._refresh_status, while_visible=self)
        self._show([])

    @property
    def _selected_id(self) -> str:
        return self.grid.current.id if self.grid.current else ""

    def on_enter(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        self.account.refresh()
        if not self._poller.busy:
            self._refresh_status()

    def _refresh_status(self) -> None:
        self._update_buttons()
        if scheduler.is_available() and not (self._worker.busy or self.account.worker.busy):
            self._poller.start(self._call_scheduler(Scheduler.status))

    async def _call_scheduler(self, work: Callable[[Scheduler], list[ScheduledTask]]) -> None:
        if project := self._workspace.project:
            self._show(await in_thread(lambda _: work(Scheduler(project))))

    def _register(self) -> None:
        self.account.run_as_account(lambda project, password: Scheduler(project).register(password))

    async def _unregister(self) -> None:
        text = "The copy then stops being updated. The files and the secrets stay."
        if await ask(self, "Remove this project's tasks?", text, "Remove"):
            await self._call_scheduler(Scheduler.remove)

    async def _run(self, task: str) -> None:
        loads = [schedule.id for schedule in self._workspace.draft.schedules if schedule.command == "load"]
        text = f"{describe_target(self._workspace)}\n\n{_FULL_LOAD}"
        project = self._workspace.project
        is_first_load = task == FIRST_LOAD and not (project and project.settings.has_only_exports)
        if (is_first_load or task in loads) and not await ask(self, "Start a full load?", text, "Load"):
            return
        if is_first_load and project and not await confirm_first_load(self, self._workspace, project, RunRequest()):
            return
        await self._call_scheduler(lambda tasks: tasks.control("run", [task]))
        self._workspace.message_wanted.emit(f"The task {task} was started. Home shows its progress.")

    def _switch(self, action: Literal["enable", "disable"]) -> None:
        chosen = [self._selected_id]
        self._worker.start(self._call_scheduler(lambda tasks: tasks.control(action, chosen)))

    def _show(self, tasks: list[ScheduledTask]) -> None:
        chosen = self._selected_id
        self.problem.hide()
        self.grid.rows.set_rows(tasks)
        self.grid.select_first(lambda task: task.id == chosen)
        if scheduler.is_available():
            text = _HOW_TO_INSTALL
            self.empty.say("calendar-blank-outline", "No task is installed", text)
        else:
            text = _NOT_WINDOWS
            self.empty.say("microsoft-windows", "Task Scheduler is part of Windows", text)
        self._update_buttons()

    def _update_buttons(self) -> None:
        is_free, task = not (self._worker.busy or self.account.worker.busy), self.grid.current
        is_off = bool(task and task.state == "disabled")
        self._install.setEnabled(is_free and scheduler.is_available())
        for button in (self._remove, self._first, self._pause, self._resume):
            button.setEnabled(is_free and bool(task))
        self._start.setEnabled(is_free and bool(task) and not is_off)
        self._pause.setVisible(not is_off)
        self._resume.setVisible(is_off)
