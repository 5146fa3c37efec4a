"""The editor of a table's filter, which shows what the filter means today and how many rows it selects."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from PySide6.QtCore import QSignalBlocker, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCompleter, QTextEdit, QWidget

from bcdesk.bc.failures import NO_COUNT
from bcdesk.filters import FilterError, ResolvedView, parse_view, refuse_look_back, resolve_view
from bcdesk.filters.completion import completions
from bcdesk.model.errors import Problem, unwrap
from bcdesk.model.tables import Table
from bcdesk.model.values import utf16_length
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.theme import colours
from bcdesk_ui.widgets.controls import CodeView
from bcdesk_ui.widgets.layout import STRETCH, Card, column
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_POPUP_KEYS = (Qt.Key.Key_Enter, Qt.Key.Key_Return, Qt.Key.Key_Tab, Qt.Key.Key_Escape)
_TYPING_SECONDS = 0.35
_EXAMPLES = "WHERE(Blocked=CONST(0), No.=FILTER(10000..30000))\nWHERE(Posting Date=FILTER({today(-2Y)}..))"
_ENDPOINT_EXAMPLES = "WHERE(number=FILTER(10000..30000|C*))\nWHERE(postingDate=FILTER({today(-2Y)}..))"
_LEAVING = "A row that stops matching leaves the copy at the next sync."
_LEAVING_ENDPOINT = "A row that stops matching leaves the copy at the next scan."


class FilterBox(CodeView):
    def __init__(self) -> None:
        super().__init__("Filter", wraps=True)
        self.table: Table | None = None
        self.setReadOnly(False)
        self.setPlaceholderText("Every row is copied. Start typing, or press Ctrl+Space.")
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


class FilterEditor(QWidget):
    edited = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self, self._failed)
        self._shown: object = None
        self.box, self.verdict, self.meaning = FilterBox(), Banner(), Paragraph()
        self.box.setFixedHeight(84)
        self.box.textChanged.connect(lambda: self.edited.emit(self.box.toPlainText()))
        self._meaning_card = Card(Label("Today this means", "strong"), self.meaning)
        self._help = Paragraph(kind="small", tone="muted")
        self.setLayout(column(self.box, self.verdict, self._meaning_card, self._help, STRETCH))

    def show_view(self, view: str, table: Table | None) -> None:
        self.box.table = table
        lines = (_ENDPOINT_EXAMPLES, _LEAVING_ENDPOINT) if table and table.endpoint else (_EXAMPLES, _LEAVING)
        self._help.setText("\n".join(lines))
        with QSignalBlocker(self.box):
            self.box.show_text(view)
        if self._shown != (view, table):
            self._shown = view, table
            self._worker.start(self._check_view(view, table))

    async def _check_view(self, view: str, table: Table | None) -> None:
        await asyncio.sleep(_TYPING_SECONDS if self.box.hasFocus() else 0)
        zone = self._workspace.project.settings.zone if self._workspace.project else None

        def read(_: object) -> ResolvedView | None:
            parsed = parse_view(view)
            if not table:
                return None
            resolved = resolve_view(parsed, table, datetime.now(UTC), zone)
            refuse_look_back(parsed, table)
            return resolved

        self._meaning_card.hide()
        try:
            resolved = await in_thread(read)
        except FilterError as error:
            self.box.mark_mistake(error.position, max(1, error.end))
            self.verdict.say("bad", error.reason, error.step)
            return
        self.box.mark_mistake()
        if not (resolved and table):
            self.verdict.say("accent", "Its form is right. Only Business Central can check its fields and count.")
            return
        lines = [replace(resolved, conditions=(condition,)).description for condition in resolved.conditions]
        if table.endpoint:
            lines.append(f"As OData: {resolved.text}")
        self.meaning.setText("\n".join(lines))
        self._meaning_card.setVisible(bool(resolved.text))
        self.verdict.say("accent", "Counting…")
        catalog = self._workspace.catalog()
        matching, total = await in_thread(
            lambda _: [unwrap(catalog.counts([table.ref], text)[0]) for text in (resolved.text, "")]
        )
        share = f"{matching:,} of {total:,} rows match" if resolved.text else f"All {total:,} rows are copied"
        self.verdict.say("good" if matching or not total else "warning", f"{share} in {catalog.company}")

    def _failed(self, problem: Problem) -> None:
        self._shown = None
        if problem.code == NO_COUNT:
            self.verdict.say("accent", f"The filter is right. {problem.what}")
        else:
            self.verdict.report(problem)
