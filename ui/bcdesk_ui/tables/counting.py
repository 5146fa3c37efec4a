"""Row counts, only for the tables in sight: counting a large ledger is work for Business Central."""

import asyncio

from PySide6.QtCore import QObject

from bcdesk.diagnostics.catalog import Catalog
from bcdesk.model.tables import TableSummary
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.tables.listing import Listing
from bcdesk_ui.widgets.grid import Grid
from bcdesk_ui.workspace import Workspace

_TABLES_AT_ONCE = 12
_ENDPOINTS_AT_ONCE = 2
"""Each is a request of its own, and the next ones may have scrolled away by then."""
_SCROLLING_SECONDS = 0.15


class Counting(QObject):
    def __init__(self, grid: Grid[TableSummary], listing: Listing, workspace: Workspace) -> None:
        super().__init__(grid)
        self._grid, self._listing = grid, listing
        self._catalog: Catalog | None = None
        self._lane = Lane(self, lambda problem: workspace.said.emit(f"Rows could not be counted. {problem.what}"))
        grid.verticalScrollBar().valueChanged.connect(self.catch_up)
        grid.verticalScrollBar().rangeChanged.connect(self.catch_up)

    def use(self, catalog: Catalog | None) -> None:
        self._lane.cancel()
        self._catalog = catalog

    def catch_up(self, *_: object) -> None:
        if self._catalog and not self._lane.busy and self._next():
            self._lane.start(self._count(self._catalog))

    def _next(self) -> list[TableSummary]:
        listing = self._listing
        tables = [t for t in self._grid.on_screen if t.id in (listing.in_bc or {}) and t.id not in listing.counts]
        return tables[: _ENDPOINTS_AT_ONCE if tables and tables[0].endpoint else _TABLES_AT_ONCE]

    async def _count(self, catalog: Catalog) -> None:
        await asyncio.sleep(_SCROLLING_SECONDS)
        while tables := self._next():
            counts = await in_thread(lambda _: catalog.counts([table.ref for table in tables]))
            self._listing.counts |= zip((table.id for table in tables), counts, strict=True)
            self._grid.viewport().update()
