"""The Run page, which starts and cancels runs, and shows the run that is being followed."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bcdesk.journal import JournalFollower, RunState
from bcdesk.journal.wording import STATUS_WORDS, counted
from bcdesk.model.errors import Problem
from bcdesk.model.events import Event, Progress
from bcdesk.runs.request import Command, RunRequest
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.page import BasePage
from bcdesk_ui.places import OpenPlace, place_of
from bcdesk_ui.run.log import LogView
from bcdesk_ui.run.next_requests import confirm_request, is_held_back, resume_request
from bcdesk_ui.run.overall import RunOverall, shown_status
from bcdesk_ui.run.progress import short_status, status_style
from bcdesk_ui.run.starting import ScopeDialog, describe_scope, start_run
from bcdesk_ui.run.tables import RunTables
from bcdesk_ui.run.watcher import RunSummary, RunWatcher
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, Tabs
from bcdesk_ui.widgets.dialogs import show_dialog
from bcdesk_ui.widgets.layout import GAP, Card, column, panel, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import local_time, restyle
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
        self._is_cancelling = False
        self._scope = RunRequest()
        self._runs = {
            command: self.command(text, keys, partial(self._run, command))
            for command, (text, keys) in _COMMANDS.items()
        }
        self._cancel = self.command("&Cancel run", "Ctrl+.", self._request_cancel)
        self._cancel_button = Button.of(self._cancel, glyph="stop")
        self._resume = Button("Resume", self._resume_run)
        self._select = Button(
            "What to run", lambda: self._starter.start(self._choose_scope()), "quiet", "filter-outline"
        )
        self._go_ahead = Button("Go ahead…", self._confirm_held_back)
        self._choose = Button("Choose tables", lambda: self.page_wanted.emit("Data"), "primary")
        self._first_run = Button("Run the first load", self._runs["load"].trigger, "primary")
        self.overall = RunOverall()
        self._see_differences = Button("See the differences", self._show_differences)
        self._see_result = Button("See the result", partial(self.page_wanted.emit, "Reports"))
        self._warnings = Button("Show the warnings", self._show_warnings, "quiet", "alert")
        self._install = InstallButton(workspace)
        self._fix_place = ""
        self._fix = Button("", lambda: self.page_wanted.emit(self._fix_place))
        self.problem = Banner(self._install, self._fix)
        self.held = Banner(self._go_ahead)
        self.agent_notice = Banner(Button("Show it", self.watcher.follow_agent_notice))
        self.tables = RunTables()
        self.tables.grid.current_changed.connect(self._show_problem)
        self.log = LogView()
        self.empty = EmptyState(self._choose, self._first_run)
        self._empty_card = Card(self.empty)
        self._tabs = Tabs({"Tables": self.tables, "Log": self.log}, self._warnings)
        follow_ups = (self._see_differences, self._see_result, self._resume, self._cancel_button)
        outcome = Card(row((self.overall, 1), *follow_ups, gap=14))
        self._run_panel = panel(column(outcome, self.problem, self.held, (self._tabs, 1), gap=GAP - 4))
        self._starts = {command: Button.of(action) for command, action in self._runs.items()}
        self.arrange(
            [self._select, *self._starts.values()], self.agent_notice, (self._run_panel, 1), (self._empty_card, 1)
        )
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
                self._tabs.bar.choose("Tables")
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
        state = self.watcher.state
        self.page_wanted.emit("Reports" if state and state.command == "reconcile" else "Verify")

    def _show_warnings(self) -> None:
        self.log.show_level("warning")
        self._tabs.bar.choose("Log")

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
        self.tables.clear()
        self.log.clear()

    def _add_events(self, events: Sequence[Event]) -> None:
        self.log.add(events)
        if state := self.watcher.state:
            only_progress = self.watcher.is_running and all(isinstance(event, Progress) for event in events)
            self.tables.show_state(state, only_progress=only_progress)
        self._refresh()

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
        restyle(self._starts["sync"], "kind", "primary" if state else "")
        tab = self._tabs.bar.buttons["Tables"]
        tab.setText("Checks" if state and state.command == "reconcile" else "Tables")
        tab.setAccessibleName(tab.text())
        if state:
            self._show_run(state)
        else:
            self._show_empty()
        self._empty_card.setVisible(not state)
        self._run_panel.setVisible(bool(state))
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
        self.overall.show_state(state, is_cancelling=self._is_cancelling, is_lost=bool(self.watcher.problem))
        self.badge_changed.emit(*self._badge(state))
        ends = f" from {state.source} to {state.destination}" if state.source else ""
        name = f"The agent's {state.kind}" if self.watcher.by_agent else state.kind.capitalize()
        if state.source and state.command == "reconcile":
            ends = f": {state.source} and {state.destination}"
        self.subtitle.setText(f"{name} of {local_time(state.started)}{ends}" if state.started else "")
        has_differences = any(table.status == "different" for table in state.tables.values())
        self._see_differences.setVisible(state.is_over and has_differences)
        self._see_result.setVisible(state.command == "reconcile" and state.status == "done")
        self._warnings.setVisible(bool(state.warnings))
        self._warnings.setText(f" {counted(len(state.warnings), 'warning')}")
        self._show_problem()

    def _show_problem(self) -> None:
        """A failure and what was held back each have a banner, because each has its own way out."""
        state = self.watcher.state or RunState()
        failure = self.watcher.problem or self._first_problem(state, is_held=False)
        self.problem.report(failure)
        if failure:
            self._install.offer_for(failure.code)
            self._offer_fix(place_of(failure) if self._install.isHidden() else None)
        self.held.report(self._first_problem(state, is_held=True), "warning")
        self._go_ahead.setVisible(confirm_request(state) is not None)

    def _offer_fix(self, fix: OpenPlace | None) -> None:
        self._fix.setVisible(bool(fix and fix.place != self.title))
        if fix:
            self._fix_place = fix.place
            self._fix.setText(fix.label)
            self._fix.setAccessibleName(fix.label)

    def _first_problem(self, state: RunState, *, is_held: bool) -> Problem | None:
        """Returns the run's own problem, or the selected table's, or else the first table's, after the table's name."""
        if state.problem and is_held_back(state.problem) == is_held:
            return state.problem
        for table in (self.tables.grid.current, *state.tables.values()):
            if table and table.problem and is_held_back(table.problem) == is_held:
                return replace(table.problem, what=f"{table.table_company}: {table.problem.what}")
        return None

    def _badge(self, state: RunState) -> tuple[str, Tone]:
        """The status in a word, for the navigation."""
        status = "failed" if self.watcher.problem else shown_status(state)
        if status == "running" and state.waiting_for(time.time()):
            return "Waiting", "warning"
        return "" if status in ("done", "cancelled") else short_status(status), status_style(status)[0]
