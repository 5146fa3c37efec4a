"""Installing an app in one step, with its questions, its progress and its result."""

import asyncio
from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from bcdesk.al_apps.apps import ShippedApp
from bcdesk.al_apps.candidates import AppChoice
from bcdesk.al_apps.contract.runner import CheckStatus, summarize_checks
from bcdesk.al_apps.install import Installation, InstallRequest, install
from bcdesk.al_apps.online.consent import NOT_CONFIRMED, ConsentQuestion
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.remedies import Wording
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.remedies import in_window
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import ask
from bcdesk_ui.widgets.layout import STRETCH, column, scrolling
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Paragraph
from bcdesk_ui.workspace import Workspace

_INTRODUCTION = (
    "Online, bcdesk uploads the app with the sign-in on the Connection page and follows its deployment. It asks before "
    "it accepts terms or changes a production environment. On premises, it writes a script for the server's "
    "administrator. An app that is already up to date is left alone."
)
_YES = {"production": "Change production", "terms": "Accept"}


class Installing(QWidget):
    def __init__(self, workspace: Workspace, app: ShippedApp) -> None:
        super().__init__()
        self.was_started = False
        self._workspace = workspace
        self._app = app
        self._lane = Lane(self, self._failed)
        self.start = Button("Install", self._start, "primary")
        self._stop = Button("Stop", self._stopped)
        self._state = Banner(self._stop)
        self._introduction = Paragraph(_INTRODUCTION)
        self._steps: list[str] = []
        self._log = Paragraph(tone="muted")
        parts = column(self._introduction, self._state, self._log, STRETCH, gap=10, margins=(0, 4, 6, 0))
        self.setLayout(column(scrolling(parts)))
        self._lane.busy_changed.connect(self._show_whether_busy)
        self._show_whether_busy()

    def _show_whether_busy(self) -> None:
        self.start.setEnabled(not self._lane.busy)
        self._stop.setVisible(self._lane.busy)

    def _start(self) -> None:
        self.was_started = True
        self._introduction.hide()
        self._steps.clear()
        self._step("Looking at what is installed.")
        self._lane.start(self._install())

    async def _install(self) -> None:
        project, secret = self._workspace.connection(), self._workspace.draft.secret or None
        loop = asyncio.get_event_loop()

        def work(control: RunControl) -> Installation:
            def say(text: str) -> None:
                loop.call_soon_threadsafe(lambda: None if control.cancelled else self._step(text))

            def confirm(questions: Sequence[ConsentQuestion]) -> None:
                control.check()
                asked = asyncio.run_coroutine_threadsafe(self._ask(questions), loop)
                try:
                    while not asked.done():
                        control.sleep(0.05)
                finally:
                    asked.cancel()
                if not asked.result():
                    raise BcdeskError(NOT_CONFIRMED, "Nothing was changed.")

            return install(project, InstallRequest(AppChoice(self._app)), confirm, say, control, secret)

        self._finished(await in_thread(work))

    async def _ask(self, questions: Sequence[ConsentQuestion]) -> bool:
        for question in questions:
            if not await ask(self, question.title, question.text, _YES[question.kind]):
                return False
        return True

    def _step(self, text: str) -> None:
        self._state.say("accent", text)
        self._log.setText("\n".join(self._steps))
        self._steps.append(text)

    def _end(self, tone: Tone, what: str, next_step: Wording = "") -> None:
        self._state.say(tone, what, next_step)
        self._log.setText("\n".join(self._steps))

    def _finished(self, done: Installation) -> None:
        failed = [f"{each.name}: {each.detail}" for each in done.checks if each.outcome is CheckStatus.FAIL]
        lines = [f"Contract checks: {summarize_checks(done.checks)}"] if done.checks else []
        tone: Tone = "accent" if done.status == "script" else "good"
        self._end(
            "bad" if failed else tone, done.summary, "\n".join([*lines, *failed, *map(in_window, done.next_steps)])
        )

    def _failed(self, problem: Problem) -> None:
        self._end(
            "accent" if problem.code in (NOT_CONFIRMED, "project.incomplete") else "bad",
            problem.what,
            problem.step,
        )

    def _stopped(self) -> None:
        self._lane.cancel()
        self._end("accent", "Stopped.", "A deployment that has begun goes on in BC. Choose Install to follow it again.")
