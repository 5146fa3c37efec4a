"""The tables that Business Central offers and those that the project names, as a list to search and tick."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence

from PySide6.QtCore import QObject

from bcdesk.bc.failures import NO_COUNT
from bcdesk.diagnostics.catalog import Catalog, endpoint_in
from bcdesk.journal.wording import counted
from bcdesk.mapping.standard_tables import closest_api
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.tables import Company, TableSummary
from bcdesk.planning.browsing import new_entry, search_tables
from bcdesk.project import TableSettings
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn, count_cell
from bcdesk_ui.workspace import Workspace

TABLES, ENDPOINTS = "table", "endpoint"
_DENIED = ("connector.no_permission", "connector.security_filter", "bc.forbidden")
_TABLES_AT_ONCE = 12
_ENDPOINTS_AT_ONCE = 2
"""Each endpoint needs a request of its own, and the user may have scrolled away before a large batch ends."""
_SCROLLING_SECONDS = 0.15


class TickedTables:
    """Ticks and unticks tables. An entry that is ticked again comes back whole, and in its old place."""

    def __init__(self) -> None:
        self._unticked: dict[int, list[TableSettings]] = {}
        self._positions: dict[TableSettings, int] = {}

    def untick(self, listed: Iterable[TableSettings], number: int) -> tuple[TableSettings, ...]:
        listed = self._note_positions(listed)
        if entries := [entry for entry in listed if entry.number == number]:
            self._unticked[number] = entries
        return tuple(entry for entry in listed if entry.number != number)

    def tick(
        self, listed: Iterable[TableSettings], table: TableSummary, catalog: Mapping[int, TableSummary]
    ) -> tuple[TableSettings, ...]:
        listed = self._note_positions(listed)
        if any(entry.number == table.id for entry in listed):
            return listed
        entries = self._unticked.pop(table.id, None)
        if not entries:
            others = (*listed, *(entry for unticked in self._unticked.values() for entry in unticked))
            # An entry with no output goes by its table's name, which is then taken as well.
            named = (e if e.output or e.number not in catalog else new_entry(catalog[e.number], ()) for e in others)
            entries = [new_entry(table, named)]
        return tuple(sorted(self._note_positions((*listed, *entries)), key=self._positions.__getitem__))

    def _note_positions(self, listed: Iterable[TableSettings]) -> tuple[TableSettings, ...]:
        listed = tuple(listed)
        for entry in listed:
            self._positions.setdefault(entry, len(self._positions))
        return listed


def kind_of(table: TableSummary) -> str:
    return ENDPOINTS if table.endpoint else TABLES


class TableList(QObject):
    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._ticked = TickedTables()
        self.kind = TABLES
        self.by_kind: dict[str, dict[int, TableSummary]] = {}
        """This holds only the kinds that Business Central has answered for."""
        self.lacks_connector = False
        self.companies: Sequence[Company] = ()
        self._in_project: dict[int, TableSummary] = {}
        """Every table that the project has named, so that it is listed even if BC does not have it."""
        self.counts: dict[int, int | BcdeskError] = {}
        self.entries: dict[int, list[TableSettings]] = {}
        self.grid = Grid("Tables", self._columns())
        workspace.changed.connect(self._read_project)
        workspace.discarded.connect(self._forget_unticked)
        self._read_project()

    @property
    def offered(self) -> dict[int, TableSummary] | None:
        return self.by_kind.get(self.kind)

    def show_kind(self, kind: str) -> None:
        if kind != self.kind:
            self.kind = kind
            self.grid.rows.set_columns(self._columns(), [])

    def forget_answers(self) -> None:
        self.by_kind, self.counts, self.lacks_connector = {}, {}, False

    def is_ticked(self, table: TableSummary) -> bool:
        return table.id in self.entries

    def is_missing(self, table: TableSummary) -> bool:
        offered = self.by_kind.get(kind_of(table))
        return offered is not None and table.id not in offered

    def closest_endpoint(self, number: int) -> TableSummary | None:
        """The API that stands in for a table, if this Business Central has it."""
        path = closest_api(number)
        return self.by_kind.get(ENDPOINTS, {}).get(Endpoint.parse(path).number) if path else None

    def endpoint_in_text(self, text: str) -> Endpoint | Problem | None:
        return endpoint_in(text, self._workspace.draft.companies, self.companies)

    def search(self, text: str, ticked_only: bool) -> Sequence[TableSummary]:
        """A table that cannot be read comes first, since it will fail every run."""
        offered = self.offered or {}
        others = [
            table
            for table in self._in_project.values()
            if table.id not in offered
            and (kind_of(table) == self.kind or (self.is_missing(table) and self.is_ticked(table)))
        ]
        # Endpoints stay in their services' order: their ids mean nothing.
        tables = sorted([*others, *offered.values()], key=lambda t: (not self.is_missing(t), max(t.id, 0)))
        tables = list(filter(self.is_ticked, tables)) if ticked_only else tables
        if isinstance(endpoint := self.endpoint_in_text(text), Endpoint):
            exact = [table for table in tables if table.id == endpoint.number]
            return exact or search_tables(tables, str(endpoint))
        return search_tables(tables, text)

    def tick(self, tables: Iterable[TableSummary], ticked: bool) -> None:
        listed = self._workspace.draft.tables
        all_offered = self.by_kind.get(TABLES, {}) | self.by_kind.get(ENDPOINTS, {})
        for table in tables:
            listed = self._ticked.tick(listed, table, all_offered) if ticked else self._ticked.untick(listed, table.id)
        self._workspace.edit(tables=listed)

    def _forget_unticked(self) -> None:
        self._ticked = TickedTables()

    def _read_project(self) -> None:
        self.entries = {}
        for entry in self._workspace.draft.tables:
            self.entries.setdefault(entry.number, []).append(entry)
            self._in_project.setdefault(entry.number, _summary_of(entry))

    def _columns(self) -> list[GridColumn[TableSummary]]:
        ticks = CellCheckBox[TableSummary](self.is_ticked, lambda table, ticked: self.tick([table], ticked))
        rows = GridColumn("Rows", self._count_cell, 11, numeric=True)
        if self.kind == ENDPOINTS:
            return [
                GridColumn("Name", _name_cell, 18, 3, ticks=ticks),
                GridColumn("Service", _service_cell, 9, 2),
                rows,
            ]
        return [
            GridColumn("No.", lambda table: GridCell(str(table.id), "muted"), 8, ticks=ticks),
            GridColumn("Name", _name_cell, 16, 3),
            rows,
        ]

    def _count_cell(self, table: TableSummary) -> GridCell:
        if self.lacks_connector and not table.endpoint:
            return GridCell("No connector", "bad", tip="Only the connector reads a table by its number.")
        if self.is_missing(table):
            return GridCell("Not in BC", "bad", tip=f"Business Central does not have this {kind_of(table)}.")
        count = self.counts.get(table.id)
        if isinstance(count, BcdeskError):
            if count.code == NO_COUNT:
                return GridCell("No count", "muted", tip=str(count))
            return GridCell("No access" if count.code in _DENIED else "Unreadable", "warning", tip=str(count))
        return GridCell() if count is None else count_cell(count)


def _service_cell(table: TableSummary) -> GridCell:
    return GridCell(table.endpoint.rpartition("/")[0] or f"table {table.id}", "muted")


def _name_cell(table: TableSummary) -> GridCell:
    is_plain = table.endpoint or table.caption in ("", table.name)
    return GridCell(table.name if is_plain else f"{table.name} ({table.caption})")


def _summary_of(entry: TableSettings) -> TableSummary:
    """Describes a table from its entry alone, without asking BC."""
    name = entry.endpoint.rpartition("/")[2] or entry.output or f"Table {entry.table}"
    return TableSummary(entry.number, name, entry.endpoint or name, per_company=True, endpoint=entry.endpoint)


class RowCounter(QObject):
    def __init__(self, listing: TableList, workspace: Workspace) -> None:
        super().__init__(listing)
        self._grid, self._listing = listing.grid, listing
        self._catalog: Catalog | None = None
        self._worker = BackgroundWorker(
            self, lambda problem: workspace.message_wanted.emit(f"Rows could not be counted. {problem.what}")
        )
        self._grid.verticalScrollBar().valueChanged.connect(self.count_visible)
        self._grid.verticalScrollBar().rangeChanged.connect(self.count_visible)

    def set_catalog(self, catalog: Catalog | None) -> None:
        self._worker.cancel()
        self._catalog = catalog

    def count_visible(self, *_: object) -> None:
        if self._catalog and not self._worker.busy and self._next_batch():
            self._worker.start(self._count(self._catalog))

    def _next_batch(self) -> list[TableSummary]:
        listing = self._listing
        tables = [t for t in self._grid.visible_rows if t.id in (listing.offered or {}) and t.id not in listing.counts]
        return tables[: _ENDPOINTS_AT_ONCE if tables and tables[0].endpoint else _TABLES_AT_ONCE]

    async def _count(self, catalog: Catalog) -> None:
        await asyncio.sleep(_SCROLLING_SECONDS)
        while tables := self._next_batch():
            counts = await in_thread(lambda _: catalog.counts([table.ref for table in tables]))
            self._listing.counts |= zip((table.id for table in tables), counts, strict=True)
            self._grid.viewport().update()


def list_summary(listing: TableList, found: int | None, company: str) -> str:
    """`found` is None when nothing is searched for."""
    ticked, is_endpoints = len(listing.entries), listing.kind == ENDPOINTS
    if not listing.offered:
        return f"{counted(ticked, 'table')} ticked"
    here = sum(bool(entries[0].endpoint) == is_endpoints for entries in listing.entries.values())
    others = f", and {counted(ticked - here, TABLES if is_endpoints else ENDPOINTS)}" if ticked > here else ""
    among = "" if found is None else f", {found:,} found"
    return f"{here:,} of {len(listing.offered):,} ticked{others}{among}. Rows in {company}"


def empty_list_text(listing: TableList, text: str, ticked_only: bool) -> tuple[str, str, str]:
    """Returns an icon's name, a title and a hint."""
    kind, named = listing.kind, listing.endpoint_in_text(text)
    if listing.offered is None:
        return "cloud-off-outline", f"No {kind}s to show", "They appear once Business Central answers."
    if kind == TABLES and listing.lacks_connector:
        return "puzzle-outline", "Tables need the connector", "Until it is installed, choose Endpoints."
    if isinstance(named, Problem):
        return "alert-outline", named.what, window_text(named.step)
    if named and named.number not in listing.offered:
        return "magnify", f"{named} is not listed", "Add endpoint asks Business Central for it."
    hint = "a whole number" if kind == TABLES else "a whole path, to add one that is not listed"
    title = f"No ticked {kind} matches" if ticked_only else f"No {kind} matches"
    return "magnify", title, f"Try part of a name, or {hint}."
