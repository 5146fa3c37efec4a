"""The guided set-up's frame: the list of steps, the present step, and the buttons that lead through them."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QPushButton, QWidget

from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.setup.progress import STEPS, SetupProgress
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.guide.connecting import CompaniesStep, ConnectorStep, SourceStep
from bcdesk_ui.guide.database import DatabaseStep
from bcdesk_ui.guide.handover import HandoverStep
from bcdesk_ui.guide.running import LoadStep, PlanStep, ProofStep
from bcdesk_ui.guide.schedule import ScheduleStep
from bcdesk_ui.guide.step import Step
from bcdesk_ui.guide.tables import TablesStep
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, Glyph, Logo
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph
from bcdesk_ui.workspace import Workspace

_KINDS: dict[str, type[Step]] = {
    kind.key: kind
    for kind in (
        *(SourceStep, ConnectorStep, CompaniesStep, DatabaseStep, TablesStep),
        *(PlanStep, LoadStep, ProofStep, ScheduleStep, HandoverStep),
    )
}
_ORDER = list(STEPS)
_STATES: dict[str, tuple[str, Tone]] = {
    "Done": ("check-circle", "good"),
    "Skipped": ("alert", "warning"),
    "Failed": ("close-circle", "bad"),
    "": ("circle-outline", "muted"),
}
_TYPING_SECONDS = 0.5


class StepButton(Button):
    def __init__(self, title: str) -> None:
        super().__init__("", kind="page")
        self.setAccessibleName(f"Step {title}")
        self.setCheckable(True)
        self.setFixedHeight(self.fontMetrics().height() + 15)
        self._mark, self._title, self._state = Glyph("circle-outline"), Label(title), Label(kind="small")
        self.setLayout(row(self._mark, self._title, STRETCH, self._state, margins=(10, 0, 8, 0)))

    def show_state(self, state: str, *, is_current: bool, is_open: bool) -> None:
        glyph, tone = _STATES[state]
        self._mark.change(glyph, "accent" if is_current and not state else tone)
        self._title.say(self._title.text(), "accent" if is_current else "text" if is_open else "muted")
        self._state.say(state, tone)
        self.setAccessibleDescription(state)
        self.setChecked(is_current)
        self.setEnabled(is_open)


class GuidedSetup(QWidget):
    left = Signal()
    """The user has finished, or wants to finish later."""

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__()
        self._workspace, self._progress = workspace, progress
        self._steps: dict[str, Step] = {}
        self._reopen_if_changed()
        self._key = next(iter(progress.open_steps), _ORDER[-1])
        self._has_failed = False
        self._draft = workspace.draft
        self._worker = BackgroundWorker(self, self._failed)
        self._keeper = BackgroundWorker(self, lambda problem: self._notice.report(problem, "warning"))
        self._question, self._about = Paragraph(kind="title"), Paragraph(tone="muted")
        self._notice, self._remedy = Banner(), row()
        self._body = column()
        self._next = Button("Next", self._go_on, "primary")
        self._next.setMinimumWidth(110)
        self._back = Button("Back", lambda: self._enter(_ORDER[_ORDER.index(self._key) - 1]))
        self._skip = Button("Skip", self._skip_step)
        self._later = Button("Finish later", self._leave, "quiet")
        self._buttons = {key: StepButton(title) for key, title in STEPS.items()}
        for key, button in self._buttons.items():
            button.clicked.connect(partial(self._choose, key))

        names = column(ElidedLabel(workspace.name, "strong"), Label("Set-up", "small", "muted"), gap=0)
        heading = row(Logo(32), (names, 1), gap=9, margins=(4, 4, 0, 14))
        steps = QFrame()
        steps.setProperty("kind", "sidebar")
        steps.setFixedWidth(250)
        steps.setLayout(column(heading, *self._buttons.values(), STRETCH, gap=2, margins=(10, 12, 10, 14)))
        buttons = row(self._later, STRETCH, self._remedy, self._back, self._skip, self._next)
        words = column(self._question, self._about, gap=2)
        page = column(words, (self._body, 1), self._notice, buttons, gap=10, margins=(28, 14, 28, 14))
        self.setLayout(row(steps, (page, 1), gap=0))
        workspace.changed.connect(self._note_edit)
        self._worker.busy_changed.connect(self._refresh)

    def begin(self) -> None:
        """A run that was started before the window closed is followed again."""
        self._progress.is_paused = False
        self._enter(self._key, may_go_on=bool(self._progress.runs))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not event.isAutoRepeat():
            focused = QApplication.focusWidget()
            if isinstance(focused, QPushButton) and focused.isVisible() and not focused.isChecked():
                focused.click()
            else:
                self._next.click()
        else:
            super().keyPressEvent(event)

    @property
    def _step(self) -> Step:
        if self._key not in self._steps:
            step = self._steps[self._key] = _KINDS[self._key](self._workspace, self._progress)
            step.said.connect(self._say)
            step.next_wanted.connect(self._go_on)
            self._body.addWidget(step, 1)
        return self._steps[self._key]

    def _say(self, text: str) -> None:
        self._notice.say("accent", text)
        self._notice.setVisible(bool(text))
        self._refresh()

    def _choose(self, key: str, _checked: bool = False) -> None:
        if key == self._key:
            self._refresh()
        else:
            self._enter(key)

    def _enter(self, key: str, *, may_go_on: bool = False) -> None:
        self._reopen_if_changed()
        self._key = key if self._progress.may_enter(key) else self._progress.open_steps[0]
        for other in self._steps.values():
            other.hide()
        step = self._step
        step.show()
        self._question.setText(step.question)
        self._about.setText(step.about)
        self._clear_failure()
        self._order_tabs(step)
        self.setFocus()
        self._worker.start(self._prepare(step, may_go_on))
        self._keep()

    def _reopen_if_changed(self) -> None:
        # Settings that are not valid are refused by the next step that saves them.
        with suppress(BcdeskError):
            if self._progress.loaded_for:
                self._progress.reopen_if_changed(self._workspace.edited_project().settings)

    def _order_tabs(self, step: Step) -> None:
        """A step is built after the buttons, and would otherwise come after them."""
        fields = [widget for widget in step.findChildren(QWidget) if widget.focusPolicy() & Qt.FocusPolicy.TabFocus]
        order = [*fields, self._next, self._skip, self._back, self._later, *self._buttons.values()]
        for first, second in pairwise(order):
            self.setTabOrder(first, second)

    async def _prepare(self, step: Step, may_go_on: bool) -> None:
        needs_no_answer = await step.prepare()
        self._notice.hide()
        if needs_no_answer and may_go_on:
            await self._complete(step)

    def _go_on(self) -> None:
        if self._key == _ORDER[-1] and self._key in self._progress.done:
            self._leave()
        elif not self._worker.busy:
            # The focus would otherwise move on to Back, for a second Enter to choose.
            self.setFocus()
            self._clear_failure()
            self._worker.start(self._complete(self._step))

    async def _complete(self, step: Step) -> None:
        result = await step.complete()
        if result is None:
            return
        self._notice.hide()
        self._progress.finish(step.key, result)
        await self._workspace.keep_setup()
        if step.key != _ORDER[-1]:
            self._advance()

    def _advance(self) -> None:
        self._enter(_ORDER[_ORDER.index(self._key) + 1], may_go_on=True)

    def _skip_step(self) -> None:
        self._progress.skip(self._key)
        self._advance()

    def _leave(self) -> None:
        self.left.emit()

    def _failed(self, problem: Problem) -> None:
        self._has_failed = True
        self._progress.done.pop(self._key, None)
        self._notice.report(problem)
        if button := self._step.remedy(problem):
            self._remedy.addWidget(button)
        self._refresh()
        self._keep()

    def _clear_failure(self) -> None:
        self._has_failed = False
        self._notice.hide()
        while (item := self._remedy.takeAt(0)) and (button := item.widget()):
            button.hide()
            button.deleteLater()

    def _note_edit(self) -> None:
        """A step's own work edits and saves the project too, which is no new answer."""
        earlier, self._draft = self._draft, self._workspace.draft
        if earlier != self._draft and not self._worker.busy:
            self._progress.reopen(self._key)
            self._keep()
        self._refresh()

    def _keep(self) -> None:
        async def keep() -> None:
            await asyncio.sleep(_TYPING_SECONDS)
            await self._workspace.keep_setup()

        self._keeper.start(keep())

    def _refresh(self) -> None:
        progress, step, is_busy = self._progress, self._step, self._worker.busy
        for key, button in self._buttons.items():
            is_current = key == self._key
            state = "Done" if key in progress.done else "Skipped" if key in progress.skipped else ""
            state = "Failed" if is_current and self._has_failed else state
            button.show_state(state, is_current=is_current, is_open=is_current or progress.may_enter(key))
        is_finished = self._key == _ORDER[-1] and self._key in progress.done
        text = "Finish" if is_finished else "Try again" if self._has_failed else step.next_text
        self._next.setText(text)
        self._next.setAccessibleName(text)
        self._next.setEnabled(not is_busy)
        self._back.setEnabled(self._key != _ORDER[0])
        self._skip.setText(step.skip_text)
        self._skip.setAccessibleName(step.skip_text)
        self._skip.setVisible(step.offers_skip(is_busy=is_busy) and self._key not in progress.done)
        self._later.setVisible(not is_finished)
        # An answer that changed during its test would pass untested.
        step.setEnabled(not (is_busy and step.has_answers))
        if not is_busy and step.first_field and self.hasFocus():
            step.first_field.setFocus()
