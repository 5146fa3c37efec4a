"""The lines of a test, each with its fix."""

from PySide6.QtWidgets import QWidget

from bcdesk.model.checks import CheckLine
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.controls import Glyph
from bcdesk_ui.widgets.layout import STRETCH, column, panel, row, scroll_area
from bcdesk_ui.widgets.notices import TONE_ICONS
from bcdesk_ui.widgets.text import ElidedLabel, Label, Paragraph

_STATUSES: dict[str, tuple[str, Tone]] = {
    "ok": ("OK", "good"),
    "warning": ("Warning", "warning"),
    "failed": ("Failed", "bad"),
}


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
        # What needs mending goes to the top, where a small screen shows it.
        place = sum(each.status == "failed" for each in self.lines) if line.status == "failed" else len(self.lines)
        self._list.insertWidget(place, widget)
        self.lines.append(line)
        self._shown.append(widget)
