"""The first rows of a table."""

import asyncio
from datetime import UTC, datetime
from functools import partial

from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.catalog import Catalog
from bcdesk.filters import resolve_view
from bcdesk.model.errors import Problem
from bcdesk.model.tables import Field, FieldType
from bcdesk.project import Project
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.remedies import in_window
from bcdesk_ui.widgets.grid import Grid
from bcdesk_ui.widgets.layout import column
from bcdesk_ui.widgets.notices import EmptyState
from bcdesk_ui.widgets.rows import Cell, Column, RowsModel

Sample = dict[int, str]
_ARROW_KEY_SECONDS = 0.15
_NUMBERS = (FieldType.DECIMAL, FieldType.INTEGER, FieldType.BIG_INTEGER)


def _cell(no: int, row: Sample) -> Cell:
    return Cell(row[no])


def _column(field: Field, rows: list[Sample]) -> Column[Sample]:
    width = max(len(field.name), *(len(row[field.no]) for row in rows))
    return Column(field.name, partial(_cell, field.no), min(width + 1, 32), numeric=field.type in _NUMBERS)


class Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._lane = Lane(self, self._failed)
        self.grid: Grid[Sample] = Grid("Data", RowsModel(self, []))
        self.empty = EmptyState()
        self.setLayout(column(self.grid, self.empty))

    def fetch(self, project: Project, catalog: Catalog, ref: int | str, view: str) -> None:
        self._say("timer-sand", "Reading the first rows…")
        self._lane.start(self._fetch(project, catalog, ref, view))

    async def _fetch(self, project: Project, catalog: Catalog, ref: int | str, view: str) -> None:
        await asyncio.sleep(_ARROW_KEY_SECONDS)
        table = await in_thread(lambda _: catalog.table(ref))
        now, zone = datetime.now(UTC), project.settings.zone
        rows = await in_thread(lambda _: catalog.sample(table, resolve_view(view, table, now, zone).text))
        if not rows:
            self._say("table-off", "No rows", f"{catalog.company} has none{' within the filter' * bool(view)}.")
            return
        self.grid.rows.set_columns(
            [_column(f, rows) for f in table.fields if f.no in rows[0] and f not in table.made_up], rows
        )
        self.empty.hide()
        self.grid.show()

    def _failed(self, problem: Problem) -> None:
        self._say("alert-outline", problem.what, in_window(problem.step))

    def _say(self, glyph: str, title: str, text: str = "") -> None:
        self.empty.say(glyph, title, text)
        self.grid.hide()
        self.empty.show()
