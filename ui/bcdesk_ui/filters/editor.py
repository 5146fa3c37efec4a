"""The filter pane: a filter as rows or as text, with what it means today and how many rows it selects."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from bcdesk.bc.failures import NO_COUNT
from bcdesk.filters import FilterError, ResolvedView, parse_view
from bcdesk.filters.checking import FilterCheck
from bcdesk.filters.ledgers import balance_warning
from bcdesk.filters.rows import FilterRow, rows_of, typed_view, view_of
from bcdesk.model.errors import Problem, unwrap
from bcdesk.model.tables import Table
from bcdesk.reporting.views.rules import lacks_whole_copy
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.filters.lines import LinesOffer
from bcdesk_ui.filters.rows import ConditionRows
from bcdesk_ui.filters.text_box import FilterBox
from bcdesk_ui.widgets.controls import ButtonGroup
from bcdesk_ui.widgets.layout import STRETCH, column, row, scroll_area
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_TYPING_SECONDS = 0.35
_MOST_ROWS = 30
_EXAMPLE = "Such as Document Type=Order, or WHERE(No.=FILTER(10000..30000),Blocked=CONST(No))"
_ENDPOINT_EXAMPLE = "Such as number=10000..30000, or WHERE(number=FILTER(10000..30000|C*))"


class FilterEditor(QWidget):
    edited = Signal(str)

    def __init__(self, workspace: Workspace, *, for_export: bool = False) -> None:
        """An export may have a look-back window, and neither the reports nor a table of lines depend on it."""
        super().__init__()
        self._workspace, self._for_export = workspace, for_export
        self._worker = BackgroundWorker(self, self._failed)
        self._view = ""
        self._table: Table | None = None
        self._is_checked = False
        self._are_rows_current = False
        self._wants_text = False
        self._form = ButtonGroup({"rows": "Conditions", "text": "Text"}, "chip")
        self._form.chosen.connect(self._choose_form)
        for button in self._form.buttons.values():
            button.setAutoDefault(False)
        self.rows, self.box = ConditionRows(allow_look_back=for_export), FilterBox()
        self.rows.edited.connect(self._rows_edited)
        self.box.setFixedHeight(84)
        self.box.textChanged.connect(self._text_edited)
        self._help, self.meaning = Paragraph(kind="small", tone="muted"), Paragraph(kind="small", tone="muted")
        self.meaning.setAccessibleName("What the filter means today")
        self.verdict, self._balances, self._lines = Banner(), Banner(), LinesOffer(workspace)
        title = Label("Export only rows where" if for_export else "Copy only rows where", "strong")
        parts = (self.rows, self.box, self._help, self.meaning, self._balances, self._lines, STRETCH)
        body = scroll_area(column(*parts, margins=(0, 0, 2, 0)))
        self.setLayout(column(row(title, STRETCH, self._form), (body, 1), self.verdict, gap=6))
        for part in (self.rows, self.box, self._help, self.meaning):
            part.hide()

    def show_view(self, view: str, table: Table | None) -> None:
        """The filter that was just edited may be shown again, which leaves what is being typed alone."""
        if (view, table) != (self._view, self._table):
            self._view, self._table, self._are_rows_current = view, table, False
            self.box.table = table
            self._show_text()
            self.rows.setEnabled(False)
            self.verdict.hide()
            self._hide_consequences()
        elif self._is_checked:
            return
        self._start_check()

    def showEvent(self, event: QShowEvent) -> None:
        """The reports or the lines' filter may have been changed meanwhile."""
        if self._is_checked and not self._worker.busy:
            self._start_check()

    def _show_text(self) -> None:
        with QSignalBlocker(self.box):
            self.box.show_text(self._view)

    def _choose_form(self, form: str) -> None:
        self._wants_text = form == "text"
        if self._wants_text:
            self._show_form(is_text=True)
            self.box.setFocus()
        self._start_check()

    def _show_form(self, *, is_text: bool) -> None:
        self._form.show_value("text" if is_text else "rows")
        self.rows.setVisible(not is_text)
        self.box.setVisible(is_text)
        example = _ENDPOINT_EXAMPLE if self._table and self._table.endpoint else _EXAMPLE
        stays = "This filter can only be shown as text." if self._table else "The table's fields are not known yet."
        self._help.say_or_hide((example if self._wants_text else stays) if is_text else "")

    def _rows_edited(self) -> None:
        self._take(view_of(self.rows.conditions))
        self._show_text()

    def _text_edited(self) -> None:
        self._wants_text, self._are_rows_current = True, False
        self._take(typed_view(self.box.toPlainText()))

    def _take(self, view: str) -> None:
        is_changed, self._view = view != self._view, view
        self._lines.suspend()
        self._start_check(_TYPING_SECONDS)
        if is_changed:
            self.edited.emit(view)

    def _start_check(self, delay: float = 0) -> None:
        self._is_checked = True
        self._worker.start(self._check(self._view, self._table, delay))

    async def _check(self, view: str, table: Table | None, delay: float) -> None:
        await asyncio.sleep(delay)
        # This also loads the parser, which would stall the window at the first key.
        await in_thread(lambda _: view_of([FilterRow("No.", "1")]))
        if table and not self._wants_text and not self._are_rows_current:
            rows = await in_thread(lambda _: rows_of(view, table))
            if rows is not None and len(rows) <= _MOST_ROWS:
                await self.rows.show_rows(rows, table)
                self._are_rows_current = True
                self._show_text()
        is_text = self._wants_text or not self._are_rows_current
        self._show_form(is_text=is_text)
        resolved = await self._resolve(view, table, is_text)
        if resolved is None or table is None:
            self._hide_consequences()
        else:
            self._show_consequences(view, resolved, table, is_text)
            await self._count(resolved, table)

    async def _resolve(self, view: str, table: Table | None, is_text: bool) -> ResolvedView | None:
        """Returns None after it has said why there is nothing to count."""
        zone = self._workspace.project.settings.zone if self._workspace.project else None
        check = FilterCheck(table, datetime.now(UTC), zone, self._for_export) if table else None
        self.box.mark_mistake()
        if check and not is_text:
            conditions = self.rows.conditions
            mistakes = await in_thread(lambda _: [check.mistake(condition) for condition in conditions])
            self.rows.show_mistakes(mistakes)
            if any(mistakes):
                self.verdict.say("bad", "Correct the marked condition to count the rows.")
                return None
        try:
            if check:
                return await in_thread(lambda _: check.resolve(view))
            await in_thread(lambda _: parse_view(view))
            self.verdict.say("accent", "Its form is right. Only Business Central can check its fields and count.")
        except FilterError as error:
            if view == self.box.toPlainText():
                self.box.mark_mistake(error.position, max(1, error.end))
            if error.position == 0 and "WHERE(" in error.reason:
                self.verdict.say("bad", "Write a field, an equals sign and a value.")
            else:
                self.verdict.say("bad", error.reason, error.step)
        return None

    def _hide_consequences(self) -> None:
        self.meaning.hide()
        self._balances.hide()
        self._lines.withdraw()

    def _show_consequences(self, view: str, resolved: ResolvedView, table: Table, is_text: bool) -> None:
        lines = [replace(resolved, conditions=(condition,)).description for condition in resolved.conditions]
        if table.endpoint and lines and is_text:
            lines.append(f"As OData: {resolved.text}")
        if resolved.moving:
            lines.insert(0, "Today this means")
        # Rows say it themselves, unless a date moves or a time is shown in UTC.
        is_news = is_text or resolved.moving or any(each.field.type == "DateTime" for each in resolved.conditions)
        self.meaning.say_or_hide("\n".join(lines) if is_news else "")
        if warning := balance_warning(resolved, table):
            self._balances.say("warning", *warning)
        else:
            self._balances.hide()
        if not self._for_export:
            self._lines.offer(view, table)

    async def _count(self, resolved: ResolvedView, table: Table) -> None:
        draft = self._workspace.draft
        is_for_reports = draft.reports.enabled and not self._for_export
        if resolved.conditions and is_for_reports and lacks_whole_copy(draft.tables, table.id):
            self.verdict.say(
                "bad",
                f"This filter is refused, because the reports need every row of {table.name}.",
                "Remove it, or the table is not synced. For a filtered copy, add the table a second time.",
            )
            return
        self.verdict.say("accent", "Counting…")
        catalog = self._workspace.catalog()
        views = dict.fromkeys((resolved.text, ""))
        counts = await in_thread(lambda _: [unwrap(catalog.counts([table.ref], text)[0]) for text in views])
        matching, total = counts[0], counts[-1]
        share, leaving = f"All {number_text(total)} rows are {'exported' if self._for_export else 'copied'}", ""
        if resolved.text:
            share = f"{number_text(matching)} of {number_text(total)} rows match"
            if not self._for_export:
                leaving = (
                    f"A row that stops matching leaves the copy at the next {'scan' if table.endpoint else 'sync'}."
                )
        self.verdict.say("good" if matching or not total else "warning", f"{share} in {catalog.company}", leaving)

    def _failed(self, problem: Problem) -> None:
        self._is_checked = False
        if problem.code == NO_COUNT:
            self.verdict.say("accent", f"The filter is right. {problem.what}")
        else:
            self.verdict.report(problem)
