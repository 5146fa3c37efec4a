"""Text that is shown as it is written, whoever wrote it."""

import html
from datetime import UTC, datetime

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from bcdesk.model.endpoints import is_property_number
from bcdesk.model.tables import SYSTEM_FIELDS
from bcdesk_ui.theme import Tone


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so it is always given markup that shows the text."""
    return f'<p style="white-space:pre-wrap">{html.escape(text)}</p>' if text else ""


def restyle(widget: QWidget, name: str, value: str) -> None:
    """Sets a property that the style sheet selects by."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        # A button chooses its icon's colour when it hears of this.
        widget.changeEvent(QEvent(QEvent.Type.StyleChange))


class Label(QLabel):
    def __init__(self, text: str = "", kind: str = "", tone: Tone = "text") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("kind", kind)
        self.setProperty("tone", tone)
        self.setText(text)

    def say(self, text: str, tone: Tone | None = None) -> None:
        self.setText(text)
        if tone:
            restyle(self, "tone", tone)

    def say_or_hide(self, text: str, tone: Tone | None = None) -> None:
        self.say(text, tone)
        self.setVisible(bool(text))


class Paragraph(Label):
    """A label that wraps, and whose text can be copied."""

    def __init__(self, text: str = "", kind: str = "", tone: Tone = "text") -> None:
        super().__init__(text, kind, tone)
        self.setWordWrap(True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # Without a small minimum, a long path would widen the window.
        self.setMinimumWidth(40)


class ElidedLabel(Label):
    """One line that is cut short where there is no room, with the whole of it as its tooltip."""

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width() + 1)
        self.setToolTip("" if shown == self.text() else tooltip(self.text()))
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, shown)


def local_time(at: datetime | float | None, seconds: bool = False) -> str:
    """Formats a time in this machine's time zone."""
    if not at:
        return ""
    moment = at if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC)
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S" if seconds else "%Y-%m-%d %H:%M")


def shown_number(no: int) -> str:
    """Hides the ten-digit number of a system field, and a property's number, which is only a digest of its name."""
    return "" if is_property_number(no) or any(no == field.no for field in SYSTEM_FIELDS) else str(no)
