"""A table's view: what it means today, and how many rows it selects."""

import asyncio
from datetime import UTC, datetime

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.bc.failures import NO_COUNT
from bcdesk.filters import FilterError, ResolvedView, parse_view, refuse_look_back, resolve_view
from bcdesk.model.errors import Problem, unwrap
from bcdesk.model.tables import Table
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.mapping.filter_box import FilterBox
from bcdesk_ui.widgets.layout import STRETCH, Card, column
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_TYPING_SECONDS = 0.35
_EXAMPLES = "WHERE(Blocked=CONST(0), No.=FILTER(10000..30000))\nWHERE(Posting Date=FILTER({today(-2Y)}..))"
_ENDPOINT_EXAMPLES = "WHERE(number=FILTER(10000..30000|C*))\nWHERE(postingDate=FILTER({today(-2Y)}..))"
_LEAVING = "A row that stops matching leaves the copy at the next sync."
_LEAVING_ENDPOINT = "A row that stops matching leaves the copy at the next scan."


class FilterEditor(QWidget):
    edited = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._lane = Lane(self, self._failed)
        self._shown: object = None
        self.box, self.verdict, self.meaning = FilterBox(), Banner(), Paragraph()
        self.box.setFixedHeight(84)
        self.box.textChanged.connect(lambda: self.edited.emit(self.box.toPlainText()))
        self._means = Card(Label("Today this means", "strong"), self.meaning)
        self._help = Paragraph(kind="small", tone="muted")
        self.setLayout(column(self.box, self.verdict, self._means, self._help, STRETCH))

    def show_view(self, view: str, table: Table | None) -> None:
        self.box.table = table
        lines = (_ENDPOINT_EXAMPLES, _LEAVING_ENDPOINT) if table and table.endpoint else (_EXAMPLES, _LEAVING)
        self._help.setText("\n".join(lines))
        with QSignalBlocker(self.box):
            self.box.show_text(view)
        if self._shown != (view, table):
            self._shown = view, table
            self._lane.start(self._judge(view, table))

    async def _judge(self, view: str, table: Table | None) -> None:
        await asyncio.sleep(_TYPING_SECONDS * self.box.hasFocus())
        zone = self._workspace.project.settings.zone if self._workspace.project else None

        def read(_: object) -> ResolvedView | None:
            parsed = parse_view(view)
            if not table:
                return None
            resolved = resolve_view(parsed, table, datetime.now(UTC), zone)
            refuse_look_back(parsed, table)
            return resolved

        self._means.hide()
        try:
            resolved = await in_thread(read)
        except FilterError as error:
            self.box.mark(error.position, max(1, error.end))
            self.verdict.say("bad", error.reason, error.step)
            return
        self.box.mark()
        if not (resolved and table):
            self.verdict.say("accent", "Its form is right. Only Business Central can check its fields and count.")
            return
        self.meaning.setText(
            resolved.description.replace("; ", "\n") + f"\nAs OData: {resolved.text}" * bool(table.endpoint)
        )
        self._means.setVisible(bool(resolved.text))
        self.verdict.say("accent", "Counting…")
        catalog = self._workspace.catalog()
        matching, total = await in_thread(
            lambda _: [unwrap(catalog.counts([table.ref], v)[0]) for v in (resolved.text, "")]
        )
        share = f"{matching:,} of {total:,} rows match" if resolved.text else f"All {total:,} rows are copied"
        self.verdict.say("good" if matching or not total else "warning", f"{share} in {catalog.company}")

    def _failed(self, problem: Problem) -> None:
        self._shown = None
        if problem.code == NO_COUNT:
            self.verdict.say("accent", f"The filter is right. {problem.what}")
        else:
            self.verdict.report(problem)
