"""A run at a glance: its outcome in a sentence, or while it goes on, one bar and the time left."""

import time

from PySide6.QtWidgets import QWidget

from bcdesk.journal import RunState
from bcdesk.journal.estimate import Estimate, estimate, time_left_words, waiting_words
from bcdesk.journal.outcome import outcome, unit_of
from bcdesk.journal.wording import STATUS_WORDS, duration
from bcdesk_ui.run.next_requests import is_held_back
from bcdesk_ui.run.progress import status_style
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Glyph
from bcdesk_ui.widgets.layout import column, row
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.progress_bar import ProgressBar
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph

_STEPS = 1000
_DOING = {
    "load": "Loading",
    "sync": "Syncing",
    "verify": "Verifying",
    "repair": "Repairing",
    "export": "Exporting",
    "reconcile": "Reconciling",
}


def shown_status(state: RunState) -> str:
    """A run that only held tables back has not failed in the user's eyes."""
    is_held = state.status == "failed" and state.problems and all(map(is_held_back, state.problems))
    return "held" if is_held else state.status


class RunOverall(QWidget):
    """It has no frame and no timer. Call `show_state` whenever the journal has been polled."""

    def __init__(self) -> None:
        super().__init__()
        self._glyph = Glyph("clock-outline", size=28)
        self.sentence = Paragraph(kind="heading")
        self.bar = ProgressBar("Overall progress", _STEPS)
        self.status = Label(kind="strong")
        self.detail = ElidedLabel(tone="muted")
        self.time_left = Label(kind="strong")
        words = column(self.sentence, self.bar, row(self.status, (self.detail, 1), self.time_left), gap=5)
        self.setLayout(row(self._glyph, (words, 1), gap=12))
        self.bar.hide()

    def show_state(self, state: RunState, *, is_cancelling: bool = False, is_lost: bool = False) -> None:
        """`is_lost` says that the journal can no longer be read."""
        is_running = not (state.is_over or is_lost)
        self.bar.setVisible(is_running)
        if is_running:
            self._show_running(state, is_cancelling, time.time())
            return
        status = "failed" if is_lost else shown_status(state)
        self._show_status(STATUS_WORDS[status], *status_style(status))
        self.sentence.setText("The run cannot be followed." if is_lost else outcome(state, number_text))
        self.detail.setText(f"Took {duration(max(1, state.latest - state.started))}" if state.started else "")
        self.time_left.clear()

    def _show_running(self, state: RunState, is_cancelling: bool, now: float) -> None:
        found = estimate(state, now)
        if is_cancelling:
            self._show_status("Cancelling", *status_style("cancelled"))
        elif waiting := waiting_words(state, now):
            self._show_status(waiting, "warning", "timer-sand")
        else:
            self._show_status("Running" if state.tables else "Starting", *status_style("running"))
        doing = _DOING.get(state.kind, "Working")
        self.sentence.setText(f"{doing}: {_progress_words(state, found)}" if state.tables else f"{doing}…")
        self.bar.setValue(int(found.fraction * _STEPS))
        seconds = None if is_cancelling else found.seconds_left
        speed = f", {number_text(round((found.total - found.done) / seconds))} rows a second" if seconds else ""
        self.detail.setText(f"{duration(max(0, now - state.started))} so far{speed}" if state.started else "")
        self.time_left.setText("" if seconds is None else time_left_words(seconds).capitalize())

    def _show_status(self, text: str, tone: Tone, glyph: str) -> None:
        self._glyph.change(glyph, tone)
        self.status.say(text, tone)


def _progress_words(state: RunState, found: Estimate) -> str:
    if found.in_rows:
        return f"{number_text(found.done)} of {number_text(found.total)} rows"
    done, total = found.done, found.total
    if state.command != "reconcile":
        total = len({name.output for name in state.tables})
        done = total - len({name.output for name, table in state.tables.items() if not table.is_over})
    return f"{number_text(done)} of {number_text(total)} {unit_of(state)}{'' if total == 1 else 's'} done"
