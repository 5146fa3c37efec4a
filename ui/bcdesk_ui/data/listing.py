"""The tables that Business Central offers and those that the project names, as a list to search and tick."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence

from PySide6.QtCore import QObject

from bcdesk.bc.failures import NO_COUNT
from bcdesk.diagnostics.catalog import Catalog, endpoint_in
from bcdesk.filters import FilterError
from bcdesk.journal.wording import counted
from bcdesk.mapping import MappingFile
from bcdesk.mapping.standard_tables import closest_api
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.names import join_first
from bcdesk.model.tables import Company, Table, TableSummary
from bcdesk.planning.browsing import new_entry, search_fields, search_tables
from bcdesk.project import TableSettings
from bcdesk.setup.marks import Mark, table_marks
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.remedies import window_text
from bcdesk_ui.theme import Tone
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.workspace import Workspace

COPIED, TABLES, ENDPOINTS = "copied", "table", "endpoint"
_MARKS: dict[Mark, tuple[str, Tone]] = {
    Mark.OWN_FIELDS: ("table-column", "accent"),
    Mark.FILTER: ("filter-outline", "accent"),
    Mark.DIMENSIONS: ("chart-pie-outline", "accent"),
    Mark.MASKS: ("eye-off-outline", "accent"),
    Mark.HISTORY: ("history", "accent"),
    Mark.UNSAVED: ("pencil-outline", "warning"),
}
_DENIED = ("connector.no_permission", "connector.security_filter", "bc.forbidden")
_TABLES_AT_ONCE = 12
_ENDPOINTS_AT_ONCE = 2
"""Each endpoint needs a request of its own, and the user may have scrolled away before a large batch ends."""
_SCROLLING_SECONDS = 0.15
_TYPING_SECONDS = 0.6
_TICK_PIXELS = 28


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
        self.filtered_counts: dict[tuple[int, str], int | BcdeskError] = {}
        self.entries: dict[int, list[TableSettings]] = {}
        self.described: dict[int, Table | None] = {}
        """The copied tables with their fields, for the search."""
        self.found_fields: dict[int, list[str]] = {}
        """The fields that the last search found, in tables whose own names did not match."""
        self.mapping_files: dict[str, MappingFile] = {}
        self._marks: dict[int, list[Mark]] = {}
        ticks = CellCheckBox[TableSummary](self.is_ticked, lambda table, ticked: self.tick([table], ticked))
        columns = [
            GridColumn("No.", _number_cell, 2, ticks=ticks, longest=self._number_width),
            GridColumn("Name", self._name_cell, 14, 1),
        ]
        self.grid = Grid("Tables", columns, lines=2)
        self.grid.horizontalHeader().hide()
        workspace.changed.connect(self._read_project)
        workspace.discarded.connect(self._forget_unticked)
        self._read_project()

    @property
    def offered(self) -> dict[int, TableSummary] | None:
        return self.by_kind.get(self.kind)

    def forget_answers(self) -> None:
        self.by_kind, self.counts, self.lacks_connector = {}, {}, False
        self.filtered_counts, self.described = {}, {}

    def forget_unticked_rows(self) -> None:
        self._in_project = {number: table for number, table in self._in_project.items() if number in self.entries}

    def use_mapping_files(self, files: dict[str, MappingFile]) -> None:
        self.mapping_files, self._marks = files, {}
        self.grid.viewport().update()

    def marks(self, table: TableSummary) -> list[Mark]:
        if table.id not in self._marks:
            workspace = self._workspace
            saved = workspace.project.settings.tables if workspace.project else ()
            self._marks[table.id] = table_marks(table.id, workspace.draft, saved, self.mapping_files)
        return self._marks[table.id]

    def view_of(self, table: TableSummary) -> str:
        """The filter that the table's rows are counted with, which is that of its first entry."""
        return self.entries[table.id][0].view.strip() if self.is_ticked(table) else ""

    def is_offered(self, table: TableSummary) -> bool:
        return table.id in self.by_kind.get(kind_of(table), {})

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

    def search(self, text: str, copied_only: bool) -> Sequence[TableSummary]:
        """A search always reaches all of BC's tables. A row that was unticked stays, so that it can be ticked again."""
        own = {no: self.by_kind.get(kind_of(table), {}).get(no, table) for no, table in self._in_project.items()}
        if not copied_only:
            own = {no: table for no, table in own.items() if kind_of(table) == self.kind or self.is_missing(table)}
        offered = {} if copied_only and not text.strip() else self.offered or {}
        # A table that cannot be read comes first, since it will fail every run. Endpoints' ids mean nothing.
        tables = sorted(
            (offered | own).values(), key=lambda t: (not self.is_missing(t), bool(t.endpoint), max(t.id, 0))
        )
        self.found_fields = {}
        if isinstance(endpoint := self.endpoint_in_text(text), Endpoint):
            exact = [table for table in tables if table.id == endpoint.number]
            return exact or search_tables(tables, str(endpoint))
        by_name = search_tables(tables, text)
        for number in (self.entries.keys() & self.described.keys()) - {table.id for table in by_name}:
            if (described := self.described[number]) and (names := search_fields(described, text)):
                self.found_fields[number] = names
        return [*by_name, *(table for table in tables if table.id in self.found_fields)]

    def tick(self, tables: Iterable[TableSummary], ticked: bool) -> None:
        listed = self._workspace.draft.tables
        all_offered = self.by_kind.get(TABLES, {}) | self.by_kind.get(ENDPOINTS, {})
        for table in tables:
            listed = self._ticked.tick(listed, table, all_offered) if ticked else self._ticked.untick(listed, table.id)
        self._workspace.edit(tables=listed)

    def _forget_unticked(self) -> None:
        self._ticked, self._in_project = TickedTables(), {}

    def _read_project(self) -> None:
        self.entries, self._marks = {}, {}
        for entry in self._workspace.draft.tables:
            self.entries.setdefault(entry.number, []).append(entry)
            self._in_project.setdefault(entry.number, _summary_of(entry))

    def _number_width(self) -> int:
        highest = max((table.id for table in self.grid.rows.rows if _has_short_number(table)), default=0)
        return _TICK_PIXELS + self.grid.fontMetrics().horizontalAdvance("0" * len(str(highest))) if highest else 0

    def _name_cell(self, table: TableSummary) -> GridCell:
        is_plain = table.endpoint or table.caption in ("", table.name)
        name = table.name if is_plain else f"{table.name} ({table.caption})"
        rows, marks = self._count_cell(table), self.marks(table)
        origin = "" if _has_short_number(table) else table.endpoint.rpartition("/")[0] or str(table.id)
        # An endpoint's path is long, and would push its count out of sight.
        detail = " · ".join(filter(None, (rows.text, origin) if table.endpoint else (origin, rows.text))) or "…"
        if names := self.found_fields.get(table.id):
            detail = f"Field: {join_first(names, ', ', 3)}"
        tip = "\n".join(filter(None, (name, detail, rows.tip, ", ".join(marks))))
        return GridCell(name, tip=tip, detail=detail, detail_tone=rows.tone, marks=tuple(_MARKS[m] for m in marks))

    def _count_cell(self, table: TableSummary) -> GridCell:
        if self.lacks_connector and not table.endpoint:
            return GridCell("No connector", "bad", tip="Only the connector reads a table by its number.")
        if self.is_missing(table):
            return GridCell("Not in BC", "bad", tip=f"Business Central does not have this {kind_of(table)}.")
        whole, view = self.counts.get(table.id), self.view_of(table)
        count = self.filtered_counts.get((table.id, view)) if view and isinstance(whole, int) else whole
        if isinstance(count, FilterError):
            return GridCell("Mistake in the filter", "bad", tip=count.reason)
        if isinstance(count, BcdeskError):
            if count.code == NO_COUNT:
                return GridCell("No count", "muted", tip=count.what)
            return GridCell("No access" if count.code in _DENIED else "Unreadable", "warning", tip=count.what)
        if count is None or not isinstance(whole, int):
            return GridCell("", "muted")
        part = f"{number_text(count)} of " if view else ""
        return GridCell(f"{part}{number_text(whole)} {'row' if whole == 1 else 'rows'}", "muted")


def _number_cell(table: TableSummary) -> GridCell:
    return GridCell(str(table.id) if _has_short_number(table) else "", "muted")


def _has_short_number(table: TableSummary) -> bool:
    """A longer one goes on the second line, or a few system tables would take every name's room."""
    return not table.endpoint and table.id < 100_000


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
        if self._catalog and not self._worker.busy and (self._next_batch() or self._next_filtered()):
            self._worker.start(self._count(self._catalog))

    def _next_batch(self) -> list[TableSummary]:
        listing = self._listing
        tables = [t for t in self._grid.visible_rows if listing.is_offered(t) and t.id not in listing.counts]
        return tables[: _ENDPOINTS_AT_ONCE if any(table.endpoint for table in tables) else _TABLES_AT_ONCE]

    def _next_filtered(self) -> tuple[TableSummary, str] | None:
        listing = self._listing
        views = ((t, listing.view_of(t)) for t in self._grid.visible_rows if isinstance(listing.counts.get(t.id), int))
        return next(((t, view) for t, view in views if view and (t.id, view) not in listing.filtered_counts), None)

    async def _count(self, catalog: Catalog) -> None:
        await asyncio.sleep(_SCROLLING_SECONDS)
        while True:
            if tables := self._next_batch():
                counts = await in_thread(lambda _: catalog.counts([table.ref for table in tables]))
                self._listing.counts |= zip((table.id for table in tables), counts, strict=True)
            elif filtered := self._next_filtered():
                await self._count_filtered(catalog, *filtered)
            else:
                return
            self._grid.viewport().update()

    async def _count_filtered(self, catalog: Catalog, table: TableSummary, view: str) -> None:
        """Such a count makes BC read the table, so a filter that is still being typed is not counted."""
        if Mark.UNSAVED in self._listing.marks(table):
            await asyncio.sleep(_TYPING_SECONDS)
        if view == self._listing.view_of(table):
            count = await in_thread(lambda _: catalog.count_filtered(table.ref, view))
            self._listing.filtered_counts[table.id, view] = count


def list_summary(listing: TableList, company: str) -> str:
    endpoints = sum(bool(entries[0].endpoint) for entries in listing.entries.values())
    numbers = {TABLES: len(listing.entries) - endpoints, ENDPOINTS: endpoints}
    copied = " and ".join(counted(number, kind) for kind, number in numbers.items() if number) or "Nothing"
    return f"{copied} copied." + (f" Rows in {company}" if company else "")


def empty_list_text(listing: TableList, text: str, copied_only: bool) -> tuple[str, str, str]:
    """Returns an icon's name, a title and a hint."""
    kind, named = listing.kind, listing.endpoint_in_text(text)
    if listing.offered is None:
        return "cloud-off-outline", f"No {kind}s to show", "They appear once Business Central answers."
    if copied_only and not text.strip():
        return "table-multiple", "Nothing is copied yet", "Search for a table, or add a set such as Finance."
    if kind == TABLES and listing.lacks_connector:
        return "puzzle-outline", "Tables need the connector", "Until it is installed, choose Endpoints."
    if isinstance(named, Problem):
        return "alert-outline", named.what, window_text(named.step)
    if named and named.number not in listing.offered:
        return "magnify", f"{named} is not listed", "Add endpoint asks Business Central for it."
    hint = "a whole number" if kind == TABLES else "a whole path, to add one that is not listed"
    return "magnify", f"No {kind} matches", f"Try part of a name, or {hint}."
