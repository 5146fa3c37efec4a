"""The lists and the calendar from which a row's field and value are picked."""

from collections.abc import Callable, Collection, Mapping
from datetime import date
from typing import Any

from PySide6.QtCore import QDate, QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QTextCharFormat
from PySide6.QtWidgets import QApplication, QCalendarWidget, QDialog, QListWidget, QListWidgetItem, QToolButton, QWidget

from bcdesk.filters.choices import date_range, range_ends
from bcdesk_ui.theme import icon
from bcdesk_ui.widgets.controls import Button, CheckBox, TextField
from bcdesk_ui.widgets.layout import STRETCH, column, row
from bcdesk_ui.widgets.text import Label

_ARROW_WIDTH = 26
_MOST_VISIBLE = 12
_MONTH_ARROWS = {"qt_calendar_prevmonth": "‹", "qt_calendar_nextmonth": "›"}


class PickField(TextField):
    """A text field with an arrow. The arrow, Down and F4 ask for its list."""

    list_wanted = Signal()

    def __init__(self, name: str, placeholder: str = "") -> None:
        super().__init__(name, placeholder)
        self._glyph = ""
        self.setMouseTracking(True)

    def show_arrow(self, glyph: str) -> None:
        self._glyph = glyph
        self.setTextMargins(0, 0, _ARROW_WIDTH - 8 if glyph else 0, 0)
        self.setAccessibleDescription("Press Down for a list." if glyph else "")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._glyph:
            with QPainter(self) as painter:
                icon(self._glyph).paint(painter, QRect(self.width() - 23, (self.height() - 16) // 2, 16, 16))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.setCursor(Qt.CursorShape.ArrowCursor if self._is_on_arrow(event) else Qt.CursorShape.IBeamCursor)
        super().mouseMoveEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if self._is_on_arrow(event) or (self._glyph and not self.text()):
            self.list_wanted.emit()

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        """While a list of completions is open, Tab is left to the list, which takes the marked one."""
        return not QApplication.activePopupWidget() and super().focusNextPrevChild(is_forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._glyph and event.key() in (Qt.Key.Key_Down, Qt.Key.Key_F4):
            self.list_wanted.emit()
        else:
            super().keyPressEvent(event)

    def _is_on_arrow(self, event: QMouseEvent) -> bool:
        return bool(self._glyph) and event.position().x() > self.width() - _ARROW_WIDTH


class PickList(QListWidget):
    """A list under a field. With `ticked` it stays open while several are ticked, and otherwise one is chosen."""

    def __init__(
        self,
        field: QWidget,
        choices: Mapping[Any, str],
        on_pick: Callable[[list[Any]], object],
        ticked: Collection[Any] | None = None,
    ) -> None:
        super().__init__(field)
        self._values, self._on_pick = list(choices), on_pick
        self._ticked = None if ticked is None else set(ticked)
        self.setAccessibleName("Choices")
        self.setWindowFlags(Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSpacing(2)
        for label in choices.values():
            # Qt's own ticking is off, since it takes only a click on the box and not one on the name.
            QListWidgetItem(label, self).setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
        self._show_ticks()
        self.setCurrentRow(0)
        self.itemClicked.connect(lambda item: self._pick(self.row(item)))
        height = (self.sizeHintForRow(0) + 4) * min(len(choices), _MOST_VISIBLE) + 4
        self.resize(max(field.width(), self.sizeHintForColumn(0) + 24), height)
        corner = field.mapToGlobal(QPoint(0, field.height()))
        if corner.y() + height > field.screen().availableGeometry().bottom():
            corner = field.mapToGlobal(QPoint(0, -height))
        self.move(corner)
        self.show()
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if event.key() == Qt.Key.Key_Space or (is_enter and not self._ticked):
            self._pick(self.currentRow())
        elif not is_enter and event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        if is_enter or event.key() == Qt.Key.Key_Escape:
            self.close()

    def event(self, event: QEvent) -> bool:
        """A popup gets the clicks outside it too, and a list does not close on them by itself."""
        is_press = event.type() == QEvent.Type.MouseButtonPress
        if is_press and isinstance(event, QMouseEvent) and not self.rect().contains(event.position().toPoint()):
            return self.close()
        return super().event(event)

    def _pick(self, index: int) -> None:
        if self._ticked is None:
            self.close()
            self._on_pick([self._values[index]])
        else:
            self._ticked ^= {self._values[index]}
            self._show_ticks()
            self._on_pick(list(self._ticked))

    def _show_ticks(self) -> None:
        if self._ticked is not None:
            for index, value in enumerate(self._values):
                state = Qt.CheckState.Checked if value in self._ticked else Qt.CheckState.Unchecked
                self.item(index).setCheckState(state)


class _RangeEnd(QWidget):
    changed = Signal()

    def __init__(self, name: str, day: date | None) -> None:
        super().__init__()
        self._is_set = CheckBox(name)
        self._calendar = QCalendarWidget()
        self._calendar.setAccessibleName(name)
        self._calendar.setVerticalHeaderFormat(QCalendarWidget.VerticalHeaderFormat.NoVerticalHeader)
        for button in self._calendar.findChildren(QToolButton):
            if arrow := _MONTH_ARROWS.get(button.objectName()):
                button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
                button.setText(arrow)
        self._calendar.setMinimumSize(280, 220)
        for weekend in (Qt.DayOfWeek.Saturday, Qt.DayOfWeek.Sunday):
            self._calendar.setWeekdayTextFormat(weekend, QTextCharFormat())
        if day:
            self._calendar.setSelectedDate(QDate(day.year, day.month, day.day))
        self._is_set.setChecked(bool(day))
        for signal in (self._calendar.clicked, self._calendar.selectionChanged):
            signal.connect(self._take_day)
        self._is_set.toggled.connect(self.changed)
        self.setLayout(column(self._is_set, self._calendar))

    @property
    def day(self) -> date | None:
        chosen = self._calendar.selectedDate()
        return date(chosen.year(), chosen.month(), chosen.day()) if self._is_set.isChecked() else None

    def _take_day(self) -> None:
        self._is_set.setChecked(True)
        self.changed.emit()


class DateRangeDialog(QDialog):
    def __init__(self, parent: QWidget, field: str, value: str) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(field)
        first, last = range_ends(value)
        self._first, self._last = _RangeEnd("From", first), _RangeEnd("To", last)
        self._summary = Label()
        self._use = Button("Use these dates", self.accept, "primary")
        self._use.setDefault(True)
        buttons = row(self._summary, STRETCH, self._use, Button("Cancel", self.reject))
        self.setLayout(column(row(self._first, self._last, gap=20), buttons, gap=16, margins=(20, 16, 20, 16)))
        for end in (self._first, self._last):
            end.changed.connect(self._refresh)
        self._refresh()

    @property
    def value(self) -> str:
        return date_range(self._first.day, self._last.day)

    def _refresh(self) -> None:
        first, last = self._first.day, self._last.day
        is_backwards = bool(first and last and first > last)
        self._use.setEnabled(bool(self.value) and not is_backwards)
        if is_backwards:
            self._summary.say("The first day lies after the last.", "bad")
        else:
            self._summary.say(self.value or "Choose a first day, a last day or both.", "muted")
