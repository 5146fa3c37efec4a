"""One line on the run that is going on or was the last, and one on the run that comes next."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from bcdesk.agent.overview import AgentOverview
from bcdesk.agent.timekeeping import has_no_runner
from bcdesk.health.briefing import next_run
from bcdesk.journal import RunState
from bcdesk.journal.agent import AgentFiles
from bcdesk.journal.estimate import estimate, time_left_words
from bcdesk.journal.outcome import outcome
from bcdesk.journal.wording import age
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.run.progress import status_style
from bcdesk_ui.schedule.agent import agent_headline
from bcdesk_ui.widgets.controls import Button, Glyph
from bcdesk_ui.widgets.layout import Card, column, row
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import ElidedLabel, Label, local_time
from bcdesk_ui.workspace import Workspace


class RunStrip(Card):
    def __init__(self, workspace: Workspace, show: Callable[[str], object]) -> None:
        super().__init__()
        self._workspace, self._agent_files = workspace, AgentFiles(Project.logs_of(workspace.folder))
        self._worker = BackgroundWorker(self, lambda problem: self._next.say(problem.what, "warning"))
        self._glyph, self._when, self._what = Glyph("clock-outline"), Label(kind="strong"), ElidedLabel()
        self._next = ElidedLabel(tone="muted")
        self._schedule = Button("See the schedule", lambda: show("Schedule/Schedules"), "quiet")
        self._agent = Button("See the agent", lambda: show("Schedule/Agent"), "quiet")
        self._agent.hide()
        last = row(self._glyph, self._when, (self._what, 1), Button("Show the run", lambda: show("Run"), "quiet"))
        following = row(Glyph("calendar-clock-outline"), (self._next, 1), self._schedule, self._agent)
        self.setLayout(column(last, following, gap=0, margins=(12, 5, 8, 5)))
        self.show_run(None)

    def show_run(self, state: RunState | None) -> None:
        if not (state and state.started):
            self._glyph.change("clock-outline", "muted")
            self._when.setText("Nothing has run yet")
            self._what.clear()
            return
        tone, glyph = status_style(state.status)
        self._glyph.change(glyph, tone)
        if state.is_over:
            self._when.setText(f"Last {state.kind}, {age(time.time() - state.latest)}")
            self._what.setText(outcome(state, number_text))
        else:
            found = estimate(state, time.time())
            left = "" if found.seconds_left is None else f", {time_left_words(found.seconds_left)}"
            self._when.setText(f"{state.kind.capitalize()} running")
            self._what.setText(f"{found.fraction:.0%} done{left}" if found.total else "Starting…")

    def refresh(self) -> None:
        self._worker.start(self._read_next())

    async def _read_next(self) -> None:
        agent = await in_thread(lambda _: self._agent_files.read())
        project, has_agent = self._workspace.project, agent.is_alive or agent.status == "died"
        due = await in_thread(lambda _: next_run(project.settings, datetime.now(UTC))) if project else None
        text = f"Next on the schedule: {due[1].name}, {local_time(due[0])}." if due else "Nothing is scheduled."
        self._agent.setVisible(has_agent)
        self._schedule.setVisible(not has_agent)
        if has_agent:
            headline, tone = agent_headline(AgentOverview(agent, ""))
            self._next.say(f"{headline}. {text}", "muted" if tone == "good" else tone)
            return
        is_unattended = await in_thread(lambda _: has_no_runner(project)) if project and due else False
        if is_unattended:
            self._next.say(f"{text} Nothing was found on this machine to run it.", "warning")
        else:
            self._next.say(text, "muted")
