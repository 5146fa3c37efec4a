"""Buttons, icons, text fields, drop-down lists, check boxes and tabs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, QRect, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QAction, QFont, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPlainTextEdit, QPushButton, QStackedWidget, QWidget

from bcdesk_ui.theme import Tone, app_icon, icon
from bcdesk_ui.widgets.layout import STRETCH, LayoutItem, column, row
from bcdesk_ui.widgets.text import tooltip

_ICON_TONES: dict[str, Tone] = {"primary": "on_fill", "quiet": "accent"}


def new_action(owner: QObject, text: str, on_trigger: Callable[[], object], shortcut: str = "") -> QAction:
    action = QAction(text, owner)
    action.setShortcut(QKeySequence(shortcut))
    action.triggered.connect(lambda _checked=False: on_trigger())
    return action


class Button(QPushButton):
    def __init__(
        self, text: str, on_click: Callable[[], object] | None = None, kind: str = "", glyph: str = ""
    ) -> None:
        # A style sheet cannot set the gap between a button's icon and its text.
        super().__init__(f" {text}" if glyph else text)
        self._glyph = glyph
        self.setAccessibleName(text)
        self.setProperty("kind", kind)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setIconSize(QSize(18, 18))
        self._update_icon()
        self.toggled.connect(self._update_icon)
        if on_click:
            self.clicked.connect(lambda _checked=False: on_click())

    @classmethod
    def of(cls, action: QAction, kind: str = "", glyph: str = "") -> "Button":
        """A button that does what a menu's command does, and is enabled when that is."""
        button = cls(action.iconText(), action.trigger, kind, glyph)
        button.setToolTip(tooltip(action.shortcut().toString(action.shortcut().SequenceFormat.NativeText)))
        button.setEnabled(action.isEnabled())
        action.enabledChanged.connect(button.setEnabled)
        return button

    def icon_only(self) -> "Button":
        """Moves the text to the tooltip, for a well-known icon where room is short."""
        self.setToolTip(tooltip(self.accessibleName()))
        self.setText("")
        self.setFixedWidth(34)
        self.setProperty("icon_only", True)
        return self

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._update_icon()
        super().changeEvent(event)

    def _update_icon(self) -> None:
        if self._glyph:
            tone = "accent" if self.isChecked() else _ICON_TONES.get(self.property("kind"), "muted")
            self.setIcon(icon(self._glyph, tone, self.iconSize().width()))


class Glyph(QWidget):
    def __init__(self, name: str, tone: Tone = "muted", size: int = 18) -> None:
        super().__init__()
        self._name, self._tone = name, tone
        self.setFixedSize(size, size)

    def change(self, name: str, tone: Tone) -> None:
        self._name, self._tone = name, tone
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            icon(self._name, self._tone, self.width()).paint(painter, self.rect())


class Logo(QWidget):
    def __init__(self, size: int) -> None:
        super().__init__()
        self._icon = app_icon()
        self.setFixedSize(size, size)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())


class TextField(QLineEdit):
    def __init__(self, name: str, placeholder: str = "", *, is_secret: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setPlaceholderText(placeholder)
        if is_secret:
            self.setEchoMode(QLineEdit.EchoMode.Password)

    def show_text(self, text: str) -> None:
        """Leaves the cursor and the undo history alone while the text is the one being typed."""
        if text != self.text():
            self.setText(text)
            self.setCursorPosition(0)


class SearchField(TextField):
    def __init__(self, name: str, placeholder: str) -> None:
        super().__init__(name, placeholder)
        self.setClearButtonEnabled(True)
        self.setTextMargins(22, 0, 0, 0)
        self._glass = Glyph("magnify")
        self._glass.setParent(self)
        self._glass.move(8, (self.sizeHint().height() - 18) // 2)


class CodeView(QPlainTextEdit):
    def __init__(self, name: str, *, wraps: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setReadOnly(True)
        self.setTabChangesFocus(True)
        self.setLineWrapMode(self.LineWrapMode.WidgetWidth if wraps else self.LineWrapMode.NoWrap)
        font = QFont(["Consolas", "Menlo", "DejaVu Sans Mono"])
        font.setStyleHint(QFont.StyleHint.Monospace)
        font.setPointSizeF(self.font().pointSizeF() * 0.92)
        self.setFont(font)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("    "))

    def show_text(self, text: str) -> None:
        """Setting the same text again keeps the scroll position and the selection."""
        if text != self.toPlainText():
            self.setPlainText(text)


class ButtonGroup(QWidget):
    """A row with a button for each value, of which one is pressed."""

    chosen = Signal(str)

    def __init__(self, texts: Mapping[str, str], kind: str = "") -> None:
        super().__init__()
        self.value = ""
        self.buttons = {value: Button(text, partial(self.choose, value), kind) for value, text in texts.items()}
        for button in self.buttons.values():
            button.setCheckable(True)
        self.setLayout(row(*self.buttons.values(), STRETCH, gap=2 if kind == "chip" else 6))
        self.show_value(next(iter(texts)))

    def choose(self, value: str) -> None:
        self.show_value(value)
        self.chosen.emit(value)

    def show_value(self, value: str) -> None:
        self.value = value
        for own_value, button in self.buttons.items():
            button.setChecked(own_value == value)


class DropDown(QComboBox):
    """Qt shows the items of a combo box as plain text, so they need no escaping."""

    def __init__(self, name: str, texts: Sequence[str] = ()) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(12)
        self.setMaxVisibleItems(16)
        self.offer(texts)

    def offer(self, texts: Sequence[str]) -> None:
        """The selection keeps its position if items were only renamed, and otherwise keeps its text."""
        if list(texts) != [self.itemText(index) for index in range(self.count())]:
            text, index = self.currentText(), self.currentIndex()
            is_renamed = len(texts) == self.count()
            with QSignalBlocker(self):
                self.clear()
                self.addItems(texts)
                if text in texts and not is_renamed:
                    index = texts.index(text)
                self.setCurrentIndex(min(max(index, 0), len(texts) - 1))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            icon("chevron-down").paint(painter, QRect(self.width() - 23, (self.height() - 16) // 2, 16, 16))


class CheckBox(QCheckBox):
    def __init__(self, text: str, on_click: Callable[[bool], object] | None = None) -> None:
        super().__init__(text)
        self.setAccessibleName(text)
        if on_click:
            self.clicked.connect(lambda _checked=False: on_click(self.isChecked()))


class Tabs(QWidget):
    def __init__(self, parts: Mapping[str, QWidget], *corner_items: LayoutItem) -> None:
        super().__init__()
        self.bar = ButtonGroup({name: name for name in parts}, "tab")
        stack = QStackedWidget()
        for part in parts.values():
            stack.addWidget(part)
        self.bar.chosen.connect(lambda name: stack.setCurrentWidget(parts[name]))
        self.setLayout(column(row((self.bar, 1), *corner_items), (stack, 1)))
