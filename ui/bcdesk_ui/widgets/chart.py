"""A small bar chart of one measure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from bcdesk_ui.theme import Tone, colours

_FEWEST_BARS = 24


class ChartPoint(NamedTuple):
    value: float
    tone: Tone = "accent"


class Chart(QWidget):
    """The axis starts at zero, and the caption gives the value at the top."""

    picked = Signal(int)

    def __init__(self, title: str, format_value: Callable[[float], str]) -> None:
        super().__init__()
        self.points: Sequence[ChartPoint] = ()
        self._title, self._format_value, self._selected = title, format_value, -1
        self.setAccessibleName(title)
        self.setMinimumSize(120, 36)

    def show_points(self, points: Sequence[ChartPoint], selected: int = -1) -> None:
        if (points, selected) != (self.points, self._selected):
            self.points, self._selected = points, selected
            self.setAccessibleDescription(self._caption())
            self.update()

    def _caption(self) -> str:
        top = max((point.value for point in self.points), default=0)
        return f"{self._title}, up to {self._format_value(top)}" if top else self._title

    def _step(self) -> float:
        return self.width() / max(len(self.points), _FEWEST_BARS)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := int(event.position().x() / self._step())) < len(self.points):
            self.picked.emit(index)

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, step, base = colours(), self._step(), self.height() - 1
        with QPainter(self) as painter:
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.92)
            painter.setFont(font)
            painter.setPen(palette.of("muted"))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignTop, self._caption())
            painter.fillRect(0, base, self.width(), 1, QColor(palette.border))
            scale = (base - painter.fontMetrics().height() - 3) / (max((p.value for p in self.points), default=0) or 1)
            for index, point in enumerate(self.points):
                height, colour = max(2, point.value * scale), palette.of(point.tone)
                colour.setAlphaF(1 if index == self._selected else 0.55)
                painter.fillRect(QRectF(index * step, base - height, max(1, step * 0.72), height), colour)
