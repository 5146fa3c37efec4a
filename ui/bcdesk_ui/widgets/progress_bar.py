"""A slim progress bar in the theme's colours."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QProgressBar

from bcdesk_ui.theme import colours


class ProgressBar(QProgressBar):
    def __init__(self, name: str, steps: int) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setRange(0, steps)
        self.setFixedHeight(8)

    def paintEvent(self, event: QPaintEvent) -> None:
        track = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours().line))
            painter.drawRoundedRect(track, 4, 4)
            if self.value() > 0:
                track.setWidth(max(8, track.width() * self.value() / self.maximum()))
                painter.setBrush(colours().of("accent"))
                painter.drawRoundedRect(track, 4, 4)

    def setValue(self, value: int) -> None:
        """Qt's own paints at once, and with the bar whatever else has changed, so a page would be painted twice."""
        if value != self.value():
            self.setUpdatesEnabled(False)
            super().setValue(value)
            self.setUpdatesEnabled(True)
