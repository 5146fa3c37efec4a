"""A filter as text, with completion and a mark on its mistake."""

from typing import Any

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QKeyEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCompleter, QTextEdit

from bcdesk.filters.completion import completions
from bcdesk.model.tables import Table
from bcdesk.model.values import utf16_length
from bcdesk_ui.theme import colours
from bcdesk_ui.widgets.controls import CodeView

_POPUP_KEYS = (Qt.Key.Key_Enter, Qt.Key.Key_Return, Qt.Key.Key_Tab, Qt.Key.Key_Escape)


class FilterBox(CodeView):
    def __init__(self) -> None:
        super().__init__("Filter", wraps=True)
        self.table: Table | None = None
        self.setReadOnly(False)
        self.setPlaceholderText("No filter. Start typing, or press Ctrl+Space.")
        self._choices = QStringListModel(self)
        self.completer = QCompleter(self._choices, self)
        self.completer.setWidget(self)
        self.completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.completer.activated.connect(self._complete)
        self._start = 0

    def mark_mistake(self, start: int = 0, end: int = 0) -> None:
        text = self.toPlainText()
        selection: Any = QTextEdit.ExtraSelection()
        cursor = QTextCursor(self.document())
        cursor.setPosition(utf16_length(text[: min(start, max(0, len(text) - 1))]))
        cursor.setPosition(utf16_length(text[:end]), QTextCursor.MoveMode.KeepAnchor)
        selection.cursor = cursor
        selection.format.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        selection.format.setUnderlineColor(colours().of("bad"))
        tint = colours().of("bad")
        tint.setAlphaF(0.25)
        selection.format.setBackground(tint)
        self.setExtraSelections([selection] if end else [])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self.completer.popup()
        if popup and popup.isVisible() and event.key() in _POPUP_KEYS:
            event.ignore()
            return
        is_asked = event.key() == Qt.Key.Key_Space and event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if not is_asked:
            super().keyPressEvent(event)
        if is_asked or (event.text() and event.text().isprintable()):
            self._offer_completions()
        elif popup and event.key() != Qt.Key.Key_Shift:
            popup.hide()

    def _offer_completions(self) -> None:
        cursor, popup = self.textCursor(), self.completer.popup()
        cursor.setPosition(0, QTextCursor.MoveMode.KeepAnchor)
        before = cursor.selectedText()
        start, choices = completions(before, self.table) if self.table else (0, [])
        self._start = utf16_length(before[:start])
        self._choices.setStringList(choices)
        if popup and choices:
            area = self.cursorRect()
            area.setWidth(300)
            self.completer.complete(area)
            popup.setCurrentIndex(self.completer.completionModel().index(0, 0))
        elif popup:
            popup.hide()

    def _complete(self, choice: str) -> None:
        cursor = self.textCursor()
        cursor.setPosition(self._start, QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(choice)
        self.setTextCursor(cursor)
        if choice.endswith(("(", "=")):
            self._offer_completions()
