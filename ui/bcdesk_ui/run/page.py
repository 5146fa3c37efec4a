"""The Run page, which starts and cancels runs, and shows the run that is being followed."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt

from bcdesk.journal import JournalFollower, RunState
from bcdesk.journal.wording import STATUS_WORDS, counted
from bcdesk.model.errors import Problem
from bcdesk.model.events import Event, Progress
from bcdesk.reporting.reconcile_pages.wording import HEADLINES
from bcdesk.runs.request import Command, RunRequest
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.page import BasePage
from bcdesk_ui.run.log import LogView
from bcdesk_ui.run.next_requests import confirm_request, is_held_back, resume_request
from bcdesk_ui.run.progress import RunTotals, progress_columns, short_status, sorted_by_urgency, status_style
from bcdesk_ui.run.starting import ScopeDialog, describe_scope, start_run
from bcdesk_ui.run.watcher import RunSummary, RunWatcher
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.grid import Grid, grid_card
from bcdesk_ui.widgets.layout import GAP, Card, column, panel, panes
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import local_time
from bcdesk_ui.workspace import Workspace

_COMMANDS: dict[Command, tuple[str, str]] = {
    "load": ("Run &load", "Ctrl+L"),
    "verify": ("Run &verify", "Ctrl+Shift+R"),
    "sync": ("&Run sync", "Ctrl+R"),
}


class RunPage(BasePage):
    title = "Run"
    behind = "Home"
    glyph = "play-circle-outline"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.watcher = RunWatcher(self, workspace)
        self._starter = BackgroundWorker(self)
        self._is_cancelling, self._shown_command = False, ""
        self._scope = RunRequest()
        self._runs = {
            command: self.command(text, keys, partial(self._run, command))
            for command, (text, keys) in _COMMANDS.items()
        }
        self._cancel = self.command("&Cancel run", "Ctrl+.", self._request_cancel)
        self._cancel_button = Button.of(self._cancel, glyph="stop")
        self._resume = Button("Resume", self._resume_run, glyph="play-pause")
        self._select = Button(
            "What to run", lambda: self._starter.start(self._choose_scope()), "quiet", "filter-outline"
        )
        self._go_ahead = Button("Go ahead…", self._confirm_held_back)
        self._choose = Button("Choose tables", lambda: self.page_wanted.emit("Data"))
        self._first_run = Button("Run the first load", self._runs["load"].trigger)
        self.totals = RunTotals()
        self._install = InstallButton(workspace)
        self.problem = Banner(self._go_ahead, self._install)
        self.tied = Banner(Button("See the result", partial(self.page_wanted.emit, "Reports")))
        self.differences = Banner(Button("See the differences", self._show_differences))
        self.agent_notice = Banner(Button("Show it", self.watcher.follow_agent_notice))
        self.grid = Grid("Progress", progress_columns(self._waiting_for))
        self.grid.current_changed.connect(self._refresh)
        self.log = LogView()
        self.empty = EmptyState(self._choose, self._first_run)
        self._grid_card, self._empty_card = grid_card(self.grid), Card(self.empty)
        body = panes("run", Qt.Orientation.Vertical, (self._grid_card, 5), (self.log, 3))
        self._run_panel = panel(column(self.totals, self.problem, self.differences, self.tied, (body, 1), gap=GAP - 2))
        starts = [Button.of(action, "primary" if command == "sync" else "") for command, action in self._runs.items()]
        buttons = [self._cancel_button, self._resume, self._select, *starts]
        self.arrange(buttons, self.agent_notice, (self._run_panel, 1), (self._empty_card, 1))
        self.watcher.switched.connect(self._clear_run)
        self.watcher.advanced.connect(self._add_events)
        self.watcher.agent_notice_changed.connect(self._refresh)
        self._starter.busy_changed.connect(self._refresh)
        workspace.changed.connect(self._refresh)
        workspace.run_wanted.connect(self._start)

    def on_open(self) -> None:
        self._refresh()
        self.watcher.begin()

    def _run(self, command: Command) -> None:
        self._start(replace(self._scope, command=command))

    def _start(self, request: RunRequest, preview: str = "", is_resumed: bool = False) -> None:
        async def start() -> None:
            if follower := await start_run(self, self.workspace, request, preview, is_resumed):
                self.watcher.follow(follower)
                self.page_wanted.emit(self.title)

        if self.watcher.blocks_new_run:
            self.workspace.message_wanted.emit("Another run is going on. Wait for it, or cancel it.")
            self.page_wanted.emit(self.title)
        else:
            self._starter.start(start())

    async def _choose_scope(self) -> None:
        dialog = ScopeDialog(self, self.workspace.draft, self._scope)
        if await show_dialog(dialog):
            self._scope = dialog.scope

    def _show_differences(self) -> None:
        self.page_wanted.emit("Reports" if self._shown_command == "reconcile" else "Verify")

    def _resume_run(self) -> None:
        if self.watcher.state and (request := resume_request(self.watcher.state)):
            self._start(request, is_resumed=True)

    def _confirm_held_back(self) -> None:
        if (state := self.watcher.state) and (request := confirm_request(state)):
            self._start(request, "\n".join(problem.what for problem in state.problems if is_held_back(problem)))

    def _request_cancel(self) -> None:
        is_for_starting = self._starter.busy and not self.watcher.blocks_new_run
        if self.watcher.follower and self.watcher.is_running and not is_for_starting:
            self._starter.start(self._write_cancel(self.watcher.follower))
        else:
            self._starter.cancel()

    async def _write_cancel(self, follower: JournalFollower) -> None:
        await in_thread(lambda _: follower.files.request_cancel())
        self._is_cancelling = True

    def _clear_run(self) -> None:
        self._is_cancelling = False
        self.grid.rows.set_rows([])
        self.log.clear()
        self.totals.clear()

    def _add_events(self, events: Sequence[Event]) -> None:
        self.log.add(events)
        self.totals.throughput.add(events)
        tables = sorted_by_urgency(self.watcher.state.tables.values() if self.watcher.state else ())
        only_progress = self.watcher.is_running and all(isinstance(event, Progress) for event in events)
        if only_progress and tables == self.grid.rows.rows:
            self.grid.rows.repaint(top_rows=sum(table.status == "running" for table in tables))
        else:
            self.grid.rows.reorder(tables)
        self._refresh()

    def _waiting_for(self) -> str:
        return self.watcher.state.waiting_for(time.time()) if self.watcher.state else ""

    def _refresh(self) -> None:
        state, is_running, is_starting = self.watcher.state, self.watcher.is_running, self._starter.busy
        is_idle = not (self.watcher.blocks_new_run or is_starting)
        is_free = is_idle and bool(self.workspace.draft.tables)
        for action in self._runs.values():
            action.setEnabled(is_free)
        for button in (self._go_ahead, self._first_run, self._select):
            button.setEnabled(is_free)
        self._resume.setEnabled(is_idle if state and state.command == "export" else is_free)
        self._cancel.setEnabled(not self._is_cancelling if is_running else is_starting)
        self._cancel_button.setVisible(is_running or is_starting)
        self._resume.setVisible(bool(state and resume_request(state)) and not is_starting)
        self._select.setText(f" {describe_scope(self._scope)}")
        self._empty_card.setVisible(not state)
        self._run_panel.setVisible(bool(state))
        if state:
            self._show_run(state)
        else:
            self._show_empty()
        if is_starting and not is_running:
            self.subtitle.setText(f"Looking at {self.workspace.database}…")
        self._show_agent_notice(self.watcher.agent_notice)

    def _show_agent_notice(self, run: RunSummary | None) -> None:
        if run:
            how = STATUS_WORDS[run.status].lower() if run.status else "still going on"
            tone: Tone = "warning" if run.status else "accent"
            self.agent_notice.say(tone, f"The agent's {run.files.command} of {local_time(run.started)}: {how}.")
        else:
            self.agent_notice.hide()

    def _show_empty(self) -> None:
        workspace, tables = self.workspace, len(self.workspace.draft.tables)
        self.subtitle.setText("A run goes on when this window is closed.")
        self._choose.setVisible(not tables)
        self._first_run.setVisible(bool(tables))
        if tables:
            text = f"A load copies them from {workspace.environment} into {workspace.database}."
            self.empty.say("database-arrow-down-outline", f"Ready to load {counted(tables, 'table')}", text)
        else:
            self.empty.say("table-multiple", "Nothing to load yet", "Tick the tables to copy, then come back here.")

    def _show_run(self, state: RunState) -> None:
        status, badge, tone, glyph = self._status(state)
        self.totals.show_run(state, self.watcher.is_running, status, tone, glyph)
        self.badge_changed.emit("" if state.status in ("done", "cancelled") else badge, tone)
        ends = f" from {state.source} to {state.destination}" if state.source else ""
        began = local_time(state.started)
        name = f"The agent's {state.command}" if self.watcher.by_agent else state.command.capitalize()
        if state.source and state.command == "reconcile":
            ends = f": {state.source} and {state.destination}"
        self.subtitle.setText(f"{name} of {began}{ends}" if state.started else "")
        if state.command != self._shown_command:
            self._shown_command = state.command
            self.grid.rows.set_columns(progress_columns(self._waiting_for, state.command), self.grid.rows.rows)
        self._grid_card.setVisible(bool(state.tables) or self.watcher.is_running)
        finding = HEADLINES["differs"] if state.command == "reconcile" else "The copy differs."
        self.differences.report(Problem("", finding) if state.status == "different" else None, "warning")
        has_passed = state.command == "reconcile" and state.status == "done"
        self.tied.report(Problem("", "No difference is open.") if has_passed else None, "good")
        self._go_ahead.setVisible(confirm_request(state) is not None)
        if problem := self.watcher.problem or state.problem or self._table_problem(state):
            self._install.offer_for(problem.code)
            self.problem.report(problem, "warning" if is_held_back(problem) else "bad")
        else:
            self.problem.hide()

    def _table_problem(self, state: RunState) -> Problem | None:
        """Returns the selected table's problem, or else the first. As in the log, the table's name comes before it."""
        for table in (self.grid.current, *state.tables.values()):
            if table and table.problem:
                return replace(table.problem, what=f"{table.table_company}: {table.problem.what}")
        return None

    def _status(self, state: RunState) -> tuple[str, str, Tone, str]:
        """Returns the status in words, its short form for the navigation, its tone and its icon."""
        status: str = "failed" if self.watcher.problem else state.status
        if status == "running":
            if self._is_cancelling:
                return "Cancelling", "Cancelling", *status_style("cancelled")
            if reason := self._waiting_for():
                return f"Waiting: {reason}", "Waiting", "warning", "timer-sand"
            if not state.tables:
                return "Starting", "Starting", *status_style(status)
        elif status == "failed" and state.problems and all(map(is_held_back, state.problems)):
            status = "held"
        return STATUS_WORDS[status], short_status(status), *status_style(status)
