"""Banners, empty states, and the list of a test's results."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from bcdesk.model.checks import CheckLine
from bcdesk.model.errors import Problem
from bcdesk.model.facts import HealthState
from bcdesk.model.remedies import Wording
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Button, Glyph
from bcdesk_ui.widgets.layout import STRETCH, column, panel, row, scroll_area
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph, restyle

TONE_ICONS: dict[Tone, str] = {
    "good": "check-circle",
    "warning": "alert",
    "bad": "close-circle",
    "accent": "information",
    "muted": "information-outline",
}
_STATUSES: dict[str, tuple[str, Tone]] = {
    "ok": ("OK", "good"),
    "warning": ("Warning", "warning"),
    "failed": ("Failed", "bad"),
}
STATE_STYLES: dict[HealthState, tuple[str, Tone, str]] = {
    "failed": ("Failed", "bad", "close-circle"),
    "held": ("Held back", "warning", "hand-back-right"),
    "different": ("Differs", "bad", "not-equal-variant"),
    "behind": ("Behind", "warning", "clock-alert-outline"),
    "changed": ("Settings changed", "warning", "pencil-outline"),
    "filling": ("Filling columns", "warning", "table-column"),
    "unproved": ("Not proved", "warning", "help-circle"),
    "unloaded": ("Not loaded", "muted", "circle-outline"),
    "current": ("Current", "good", "check-circle"),
}


class Banner(QFrame):
    """A banner is hidden until it has something to say."""

    def __init__(self, *buttons: Button) -> None:
        super().__init__()
        self.setProperty("kind", "banner")
        self.problem: Problem | None = None
        """The problem that `report` has shown, until something else is said."""
        self._glyph = Glyph("information")
        self.what = Paragraph(kind="strong")
        self.next_step = Paragraph()
        layout = row(self._glyph, (column(self.what, self.next_step, gap=2), 1), *buttons, margins=(10, 8, 10, 8))
        self.setLayout(layout)
        self.hide()

    def say(self, tone: Tone, what: str, next_step: Wording = "") -> None:
        self.problem = None
        restyle(self, "tone", tone)
        self._glyph.change(TONE_ICONS[tone], tone)
        self.what.setText(what)
        self.next_step.say_or_hide(window_text(next_step))
        self.show()

    def report(self, problem: Problem | None, tone: Tone = "bad") -> None:
        if problem:
            self.say(tone, problem.what, problem.step)
            self.problem = problem
        else:
            self.hide()


class EmptyState(QWidget):
    def __init__(self, *buttons: Button) -> None:
        super().__init__()
        self._glyph = Glyph("information", size=40)
        self.title = Paragraph(kind="heading")
        self.text = Paragraph(tone="muted")
        for label in (self.title, self.text):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        actions = row(STRETCH, *buttons, STRETCH, margins=(0, 8, 0, 0))
        middle = (row(STRETCH, self._glyph, STRETCH), self.title, self.text, actions)
        self.setLayout(column(STRETCH, *middle, STRETCH, margins=(20, 4, 20, 12)))

    def say(self, glyph: str, title: str, text: str = "") -> None:
        self._glyph.change(glyph, "muted")
        self.title.setText(title)
        self.text.setText(text)


class CheckList(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[CheckLine] = []
        self._shown: list[QWidget] = []
        self._list = column(STRETCH, gap=10, margins=(2, 2, 6, 0))
        self.setLayout(column(scroll_area(self._list)))

    def clear(self) -> None:
        for widget in self._shown:
            widget.hide()
            widget.deleteLater()
        self.lines, self._shown = [], []

    def add(self, line: CheckLine) -> None:
        word, tone = _STATUSES[line.status]
        words = column(row((ElidedLabel(line.name, "strong"), 1), Label(word, "small", tone)), gap=1)
        words.addWidget(Paragraph(line.detail, tone="muted" if line.status == "ok" else "text"))
        if line.next_step:
            words.addWidget(Paragraph(window_text(line.step), tone="accent"))
        widget = panel(row(column(Glyph(TONE_ICONS[tone], tone), STRETCH), (words, 1)))
        # A failure goes to the top, where a small screen shows it.
        failures = [earlier for earlier in self.lines if earlier.status == "failed"]
        self._list.insertWidget(len(failures if line.status == "failed" else self.lines), widget)
        self.lines.append(line)
        self._shown.append(widget)
