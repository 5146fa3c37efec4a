"""The Tables page, which fetches the tables, searches them, and follows the selection."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt

from bcdesk.diagnostics.catalog import Catalog
from bcdesk.journal.wording import counted
from bcdesk.mapping.standard_tables import presets
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.errors import Problem
from bcdesk.model.names import join_first
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.data.details import TableDetails
from bcdesk_ui.data.leftovers import LeftoversNotice
from bcdesk_ui.data.listing import ENDPOINTS, TABLES, RowCounter, TableList, empty_list_text, list_summary
from bcdesk_ui.data.syncing import adjust_tracking
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.page import BasePage
from bcdesk_ui.widgets.controls import Button, ButtonGroup, SearchField
from bcdesk_ui.widgets.grid import Grid, grid_card
from bcdesk_ui.widgets.layout import panes, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.workspace import Workspace

_MOST_AT_ONCE = 200
"""One click should not tick half of Business Central."""
_WITHOUT_CONNECTOR = "Endpoints work without it. To read any table whole, install it in Business Central."
_HINTS = {
    TABLES: "Search by name, caption or numbers such as 17,18,27",
    ENDPOINTS: "Search by name, or paste a path or an address",
}


class TablesPage(BasePage):
    title = "Data"
    glyph = "table-multiple"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._worker = BackgroundWorker(self, self._failed)
        self._source: tuple[Project, Catalog] | None = None
        self._requester = BackgroundWorker(self)
        self._chosen_kind = ""
        self._fetched_with: object = None
        self._details_key: object = None
        self._listing = TableList(self, workspace)
        self.search = SearchField("Search tables", _HINTS[TABLES])
        self.search.textChanged.connect(self._on_search)
        self._kinds = ButtonGroup({TABLES: "All tables", ENDPOINTS: "Endpoints"})
        self._kinds.chosen.connect(self._choose_kind)
        self._add = Button("Add endpoint", lambda: self._requester.start(self._add_endpoint()), glyph="plus")
        install, self._upgrade = InstallButton(workspace), InstallButton(workspace)
        for button in (install, self._upgrade):
            button.attempted.connect(self._refetch)
        self._no_connector = Banner(install)
        self._no_connector.say("accent", "The bcdesk connector is not installed.", _WITHOUT_CONNECTOR)
        self._no_connector.hide()
        self._leftovers = LeftoversNotice(workspace)
        self._ticked_only = Button("Ticked only", self._filter, glyph="filter-outline")
        self._ticked_only.setCheckable(True)
        self._tick_all = Button(
            "Tick all found", lambda: self._listing.tick(self.grid.rows.rows, True), glyph="check-all"
        )
        self.problem = Banner(
            self._upgrade, Button("Open Connection", lambda: self.page_wanted.emit("Settings/Connection"))
        )
        self.grid = self._listing.grid
        self.search.returnPressed.connect(self.grid.setFocus)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.current_changed.connect(self._show_details)
        self.empty = EmptyState()
        edit = Button("Edit mapping", self._edit_mapping, "quiet", "pencil-outline")
        self.fields = TableDetails(edit, self._adjust, self._use_closest)
        self._counter = RowCounter(self._listing, workspace)
        self._presets = [Button(name, partial(self._add_preset, name), "quiet", "plus") for name in presets()]
        self.command("&Find a table", "Ctrl+F", self._find)
        refresh = self.command("R&efresh tables", "F5", self._refetch)
        self.arrange(
            [*self._presets, Button.of(refresh, glyph="refresh")],
            self.problem,
            self._no_connector,
            self._leftovers,
            row(self._kinds, (self.search, 1), self._add, self._tick_all, self._ticked_only),
            (panes("tables", Qt.Orientation.Horizontal, (grid_card(self.grid, self.empty), 5), (self.fields, 6)), 1),
        )
        workspace.changed.connect(self._on_edit)
        self._worker.busy_changed.connect(self._filter)

    def on_open(self) -> None:
        self._filter()

    def _on_edit(self) -> None:
        self.badge_changed.emit(str(len(self._listing.entries) or ""), "muted")
        if self.isVisible():
            self._filter()

    def on_enter(self) -> None:
        self.search.setFocus()
        if self._fetched_with != self.workspace.draft.browsing_key or (self._source and self._source[1].is_closed):
            self._fetch()
        self._details_key = None
        self._leftovers.refresh()
        self._filter()

    def _find(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _refetch(self) -> None:
        self.workspace.forget_catalog()
        self._fetch()

    def _fetch(self) -> None:
        self._counter.set_catalog(None)
        self._listing.forget_answers()
        self._source, self._fetched_with = None, self.workspace.draft.browsing_key
        entries = self.workspace.draft.tables
        self._show_kind(self._chosen_kind or (ENDPOINTS if entries and all(e.endpoint for e in entries) else TABLES))

    def _choose_kind(self, kind: str) -> None:
        self._chosen_kind = kind
        self._show_kind(kind)

    def _show_kind(self, kind: str) -> None:
        self._listing.show_kind(kind)
        self.problem.hide()
        self._upgrade.hide()
        self._worker.start(self._read())

    async def _read(self) -> None:
        """Each kind is asked for when it is first shown, so a project of endpoints never calls the connector."""
        listing, catalog, named = self._listing, self.workspace.catalog(), self.workspace.endpoints
        self._source = self.workspace.connection_project(), catalog
        self._counter.set_catalog(catalog)
        if listing.kind == TABLES and listing.offered is None:
            tables = await in_thread(lambda _: catalog.connector_tables())
            listing.by_kind[TABLES], listing.lacks_connector = {t.id: t for t in tables or ()}, tables is None
            if tables is None and not self._chosen_kind:
                listing.show_kind(ENDPOINTS)
                self._filter()
        if (listing.kind == ENDPOINTS or listing.lacks_connector) and ENDPOINTS not in listing.by_kind:
            catalog.warnings.clear()
            listing.by_kind[ENDPOINTS] = {t.id: t for t in await in_thread(lambda _: catalog.endpoints(named))}
            if catalog.warnings:
                self.problem.say("warning", "The list may be incomplete.", join_first(catalog.warnings, "\n", 2))
        listing.companies = catalog.companies

    def _on_search(self) -> None:
        if self._listing.kind == TABLES and self._listing.endpoint_in_text(self.search.text()):
            self._choose_kind(ENDPOINTS)
        self._filter()

    async def _add_endpoint(self) -> None:
        path, catalog = self.search.text(), self.workspace.catalog()
        found = await in_thread(lambda _: catalog.endpoint(path))
        self._listing.by_kind.setdefault(ENDPOINTS, {})[found.id] = found
        self._listing.tick([found], True)
        self._filter()

    def _add_preset(self, name: str) -> None:
        listing = self._listing
        find = listing.closest_endpoint if listing.kind == ENDPOINTS else (listing.offered or {}).get
        wanted = [find(number) for number in presets()[name]]
        found = list(dict.fromkeys(filter(None, wanted)))
        new = sum(not listing.is_ticked(table) for table in found)
        listing.tick(found, True)
        self._ticked_only.setChecked(True)
        self.search.clear()
        self._filter()
        absent = wanted.count(None)
        lacks = f" BC has no API for {absent} more." if listing.kind == ENDPOINTS else f" BC lacks {absent} more."
        self.workspace.message_wanted.emit(f"{name}: ticked {counted(new, listing.kind)}.{lacks if absent else ''}")

    def _use_closest(self) -> None:
        if (table := self.grid.current) and (closest := self._listing.closest_endpoint(table.id)):
            self._listing.tick([closest], True)
            self._listing.tick([table], False)
            self.workspace.message_wanted.emit(
                f"Ticked {closest.endpoint}, without the mapping and filter of table {table.id}."
            )

    def _adjust(self) -> None:
        if (chosen := self.grid.current) and (table := self.fields.table):
            self._requester.start(
                adjust_tracking(self, self.workspace, table, lambda: self._listing.tick([chosen], True))
            )

    def _edit_mapping(self) -> None:
        if table := self.grid.current:
            self._listing.tick([table], True)
            self.workspace.mapping_wanted.emit(self._listing.entries[table.id][0])

    def _failed(self, problem: Problem) -> None:
        self._fetched_with = None
        self._upgrade.offer_for(problem.code)
        self.problem.report(problem, "accent" if problem.code == "project.incomplete" else "bad")

    def _filter(self) -> None:
        listing, text, selected = self._listing, self.search.text(), self.grid.current
        tables = listing.search(text, self._ticked_only.isChecked())
        self.grid.rows.set_rows(tables)
        if tables and not self.grid.current and listing.offered is not None:
            numbers = [table.id for table in tables]
            first = next((place for place, table in enumerate(tables) if listing.is_ticked(table) and not text), 0)
            position = numbers.index(selected.id) if selected and selected.id in numbers else first
            self.grid.setCurrentIndex(self.grid.rows.index(position, 0))
        self._kinds.show_value(listing.kind)
        self.search.setPlaceholderText(_HINTS[listing.kind])
        self._no_connector.setVisible(listing.lacks_connector)
        named = listing.endpoint_in_text(text)
        self._add.setVisible(isinstance(named, Endpoint) and named.number not in (listing.offered or {}))
        self._tick_all.setVisible(bool(text.strip() and tables))
        self._tick_all.setEnabled(len(tables) <= _MOST_AT_ONCE and not all(map(listing.is_ticked, tables)))
        for button in self._presets:
            button.setEnabled(bool(listing.offered))
        self._summarise(len(tables))
        self._show_details()
        self._counter.count_visible()

    def _summarise(self, shown: int) -> None:
        listing, text = self._listing, self.search.text()
        self.badge_changed.emit(str(len(listing.entries) or ""), "muted")
        if self._worker.busy:
            self.subtitle.setText(f"Reading Business Central's {listing.kind}s…")
            self.empty.say("timer-sand", f"Reading the {listing.kind}s…")
        else:
            company = self._source[1].company if self._source else ""
            self.subtitle.setText(list_summary(listing, shown if text.strip() else None, company))
            self.empty.say(*empty_list_text(listing, text, self._ticked_only.isChecked()))

    def _show_details(self) -> None:
        table = self.grid.current
        entry = next(iter(self._listing.entries.get(table.id, ())), None) if table else None
        source = self._source if self._listing.offered is not None else None
        key = table, entry, source, len(self._listing.by_kind)
        if self._details_key == key:
            return
        self._details_key = key
        if not (table and source):
            self.fields.clear()
        elif self._listing.lacks_connector and not table.endpoint:
            self.fields.say_no_connector(table, self._listing.closest_endpoint(table.id))
        elif self._listing.is_missing(table):
            self.fields.say_missing(table)
        else:
            self.fields.show_table(replace(source[0], unsaved=self.workspace.draft.unsaved), source[1], table, entry)
