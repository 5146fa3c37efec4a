"""What a table's copy will look like: its first rows, and the SQL that creates it."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal

from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics import ddl
from bcdesk.filters import resolve_view
from bcdesk.mapping.editing import MappingEditor
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.tables import Field, FieldType
from bcdesk.planning.personal import masked_sample, readable_key
from bcdesk.project import TableSettings
from bcdesk.project.masks import MaskKind
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import CodeView
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.workspace import Workspace

Sample = dict[int, str]
_PREVIEW_DELAY_SECONDS = 0.15
_NUMBERS = (FieldType.DECIMAL, FieldType.INTEGER, FieldType.BIG_INTEGER)


def _sample_text(field: Field, text: str) -> str:
    return number_text(Decimal(text), 2) if text and field.type == FieldType.DECIMAL else text


def _sample_column(field: Field, rows: list[Sample]) -> GridColumn[Sample]:
    width = min(32, 1 + max(len(field.name), *(len(_sample_text(field, row[field.no])) for row in rows)))
    is_number = field.type in _NUMBERS
    return GridColumn(field.name, lambda row: GridCell(_sample_text(field, row[field.no])), width, numeric=is_number)


class DataPreview(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self, self._failed)
        self._shown: object = None
        self.grid: Grid[Sample] = Grid("Preview", [])
        self.empty = EmptyState()
        self.setLayout(column(grid_card(self.grid, self.empty)))

    def show_table(self, entry: TableSettings, editor: MappingEditor, masks: Mapping[int, MaskKind]) -> None:
        left_out = {field.no for field in editor.rows if not field.is_included}
        key = entry.ref, entry.view, left_out, masks, editor.table and id(editor.table)
        if key != self._shown:
            self._shown = key
            self._say("timer-sand", "Reading the first rows…")
            self._worker.start(self._fetch(entry.ref, entry.view, left_out, masks))

    async def _fetch(self, ref: int | str, view: str, left_out: set[int], masks: Mapping[int, MaskKind]) -> None:
        await asyncio.sleep(_PREVIEW_DELAY_SECONDS)
        project, catalog = self._workspace.project or self._workspace.connection_project(), self._workspace.catalog()
        table = await in_thread(lambda _: catalog.table(ref))
        now, zone = datetime.now(UTC), project.settings.zone
        rows = await in_thread(lambda _: catalog.sample(table, resolve_view(view, table, now, zone).text))
        if not rows:
            where = " within the filter" if view else ""
            self._say("table-off", "No rows", f"{catalog.company} has none{where}.")
            return
        key = await in_thread(lambda _: readable_key(project.folder)) if "hash" in masks.values() else None
        rows = [masked_sample(row, masks, key) for row in rows]
        shown = rows[0].keys() - left_out - {field.no for field in table.added_fields}
        self.grid.rows.set_columns([_sample_column(field, rows) for field in table.fields if field.no in shown], rows)

    def _failed(self, problem: Problem) -> None:
        self._shown = None
        self._say("alert-outline", problem.what, window_text(problem.step))

    def _say(self, glyph: str, title: str, text: str = "") -> None:
        self.empty.say(glyph, title, text)
        self.grid.rows.set_columns([], [])


class SqlPreview(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._worker = BackgroundWorker(self, self._failed)
        self.problem, self.code = Banner(), CodeView("SQL")
        self.setLayout(column(self.problem, (self.code, 1)))

    def show_table(self, entry: TableSettings, editor: MappingEditor) -> None:
        self._worker.start(self._write(entry, editor))

    async def _write(self, entry: TableSettings, editor: MappingEditor) -> None:
        project, table = self._workspace.edited_project(), editor.table
        if table is None:
            raise BcdeskError("", "The columns' types come from Business Central, which has not described the table.")
        self.code.show_text(await in_thread(lambda _: ddl.preview(project, table, entry, editor.mapping, editor.known)))
        self.problem.hide()

    def _failed(self, problem: Problem) -> None:
        self.code.clear()
        self.problem.report(problem, "warning")
