"""What Business Central offers and what the project names, as one list of each kind to search and tick."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QObject

from bcdesk.bc.failures import NO_COUNT
from bcdesk.diagnostics.catalog import endpoint_in, summary_of
from bcdesk.mapping.standard_tables import closest_api
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.tables import Company, TableSummary
from bcdesk.planning.browsing import search_tables
from bcdesk.project import TableSettings
from bcdesk_ui.tables.choosing import TableChoice
from bcdesk_ui.widgets.rows import Cell, Column, RowsModel, Ticks
from bcdesk_ui.workspace import Workspace

TABLES, ENDPOINTS = "table", "endpoint"
_DENIED = ("connector.no_permission", "connector.security_filter", "bc.forbidden")


def kind_of(table: TableSummary) -> str:
    return ENDPOINTS if table.endpoint else TABLES


class Listing(QObject):
    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._choice = TableChoice()
        self.kind = TABLES
        self.by_kind: dict[str, dict[int, TableSummary]] = {}
        """Only the kinds that Business Central has answered for."""
        self.lacks_connector = False
        self.companies: Sequence[Company] = ()
        self._in_project: dict[int, TableSummary] = {}
        """Stand-ins for every table that the project has named, so that it shows whatever BC says."""
        self.counts: dict[int, int | BcdeskError] = {}
        self.entries: dict[int, list[TableSettings]] = {}
        self.model = RowsModel(self, self._columns())
        workspace.changed.connect(self._read_project)
        workspace.discarded.connect(self._forget_unticked)
        self._read_project()

    @property
    def in_bc(self) -> dict[int, TableSummary] | None:
        return self.by_kind.get(self.kind)

    def show_kind(self, kind: str) -> None:
        if kind != self.kind:
            self.kind = kind
            self.model.set_columns(self._columns(), [])

    def forget_answers(self) -> None:
        self.by_kind, self.counts, self.lacks_connector = {}, {}, False

    def is_ticked(self, table: TableSummary) -> bool:
        return table.id in self.entries

    def is_missing(self, table: TableSummary) -> bool:
        offered = self.by_kind.get(kind_of(table))
        return offered is not None and table.id not in offered

    def closest(self, number: int) -> TableSummary | None:
        """The API that stands in for a table, if this Business Central has it."""
        path = closest_api(number)
        return self.by_kind.get(ENDPOINTS, {}).get(Endpoint.parse(path).number) if path else None

    def named_by(self, text: str) -> Endpoint | Problem | None:
        return endpoint_in(text, self._workspace.draft.companies, self.companies)

    def matching(self, text: str, ticked_only: bool) -> Sequence[TableSummary]:
        """A table that cannot be read comes first, since it will fail every run."""
        offered = self.in_bc or {}
        others = [
            table
            for table in self._in_project.values()
            if table.id not in offered
            and (kind_of(table) == self.kind or (self.is_missing(table) and self.is_ticked(table)))
        ]
        # Endpoints stay in their services' order: their ids mean nothing.
        tables = sorted([*others, *offered.values()], key=lambda t: (not self.is_missing(t), max(t.id, 0)))
        tables = list(filter(self.is_ticked, tables)) if ticked_only else tables
        if isinstance(endpoint := self.named_by(text), Endpoint):
            exact = [table for table in tables if table.id == endpoint.number]
            return exact or search_tables(tables, str(endpoint))
        return search_tables(tables, text)

    def tick(self, tables: Iterable[TableSummary], ticked: bool) -> None:
        listed = self._workspace.draft.tables
        known = self.by_kind.get(TABLES, {}) | self.by_kind.get(ENDPOINTS, {})
        for table in tables:
            listed = self._choice.tick(listed, table, known) if ticked else self._choice.untick(listed, table.id)
        self._workspace.edit(tables=listed)

    def _forget_unticked(self) -> None:
        self._choice = TableChoice()

    def _read_project(self) -> None:
        self.entries = {}
        for entry in self._workspace.draft.tables:
            self.entries.setdefault(entry.number, []).append(entry)
            self._in_project.setdefault(entry.number, summary_of(entry))

    def _columns(self) -> list[Column[TableSummary]]:
        ticks = Ticks[TableSummary](self.is_ticked, lambda table, ticked: self.tick([table], ticked))
        rows = Column("Rows", self._rows, 11, numeric=True)
        if self.kind == ENDPOINTS:
            return [Column("Name", _name, 18, 3, ticks=ticks), Column("Service", _service, 9, 2), rows]
        return [
            Column("No.", lambda table: Cell(str(table.id), "muted"), 8, ticks=ticks),
            Column("Name", _name, 16, 3),
            rows,
        ]

    def _rows(self, table: TableSummary) -> Cell:
        if self.lacks_connector and not table.endpoint:
            return Cell("No connector", "bad", tip="Only the connector reads a table by its number.")
        if self.is_missing(table):
            return Cell("Not in BC", "bad", tip=f"Business Central does not have this {kind_of(table)}.")
        count = self.counts.get(table.id)
        if isinstance(count, BcdeskError):
            if count.code == NO_COUNT:
                return Cell("No count", "muted", tip=str(count))
            return Cell("No access" if count.code in _DENIED else "Unreadable", "warning", tip=str(count))
        return Cell() if count is None else Cell(f"{count:,}", "text" if count else "muted")


def _service(table: TableSummary) -> Cell:
    return Cell(table.endpoint.rpartition("/")[0] or f"table {table.id}", "muted")


def _name(table: TableSummary) -> Cell:
    is_plain = table.endpoint or table.caption in ("", table.name)
    return Cell(table.name if is_plain else f"{table.name} ({table.caption})")
