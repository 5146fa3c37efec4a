"""The Data page, which fetches the tables, searches them, and follows the selection."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt

from bcdesk.diagnostics.catalog import Catalog
from bcdesk.journal.wording import counted
from bcdesk.mapping.standard_tables import presets
from bcdesk.model.control import RunControl
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.names import join_first
from bcdesk.model.tables import Table, TableSummary
from bcdesk.project import TableSettings
from bcdesk.setup.marks import readable_mappings
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.data.details import TableDetails
from bcdesk_ui.data.leftovers import LeftoversNotice
from bcdesk_ui.data.listing import COPIED, ENDPOINTS, TABLES, RowCounter, TableList, empty_list_text, list_summary
from bcdesk_ui.install_dialog import InstallButton
from bcdesk_ui.page import BasePage
from bcdesk_ui.widgets.controls import Button, ButtonGroup, SearchField
from bcdesk_ui.widgets.grid import Grid, grid_card
from bcdesk_ui.widgets.layout import column, panel, panes
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.workspace import Workspace

_MOST_AT_ONCE = 200
"""One click should not tick half of Business Central."""
_LIST_DIGITS = 35
_WITHOUT_CONNECTOR = "Endpoints work without it. To read any table whole, install it in Business Central."
_HINTS = {TABLES: "Table, field or 17,18,27", ENDPOINTS: "Endpoint, field or address"}


class DataPage(BasePage):
    title = "Data"
    glyph = "table-multiple"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._worker = BackgroundWorker(self, self._failed)
        self._requester, self._describer, self._file_reader = (BackgroundWorker(self) for _ in range(3))
        self._catalog: Catalog | None = None
        self._chosen_view = ""
        self._fetched_with: object = None
        self._files_read_for: object = None
        self._selection: tuple[int | None, str] = None, ""
        """The selected table, and the search that found it by its fields."""
        self._is_listing = False
        self._listing = listing = TableList(self, workspace)
        self.search = SearchField("Search tables", _HINTS[TABLES])
        self.search.textChanged.connect(self._on_search)
        self._views = ButtonGroup({COPIED: "Copied", TABLES: "All tables", ENDPOINTS: "Endpoints"}, "chip")
        self._views.chosen.connect(self._choose_view)
        self._add = Button("Add endpoint", lambda: self._requester.start(self._add_endpoint()), glyph="plus")
        install, self._upgrade = InstallButton(workspace), InstallButton(workspace)
        for button in (install, self._upgrade):
            button.attempted.connect(self._refetch)
        self._no_connector = Banner(install)
        self._no_connector.say("accent", "The bcdesk connector is not installed.", _WITHOUT_CONNECTOR)
        self._no_connector.hide()
        self._leftovers = LeftoversNotice(workspace)
        self._tick_all = Button("Tick all found", lambda: listing.tick(self.grid.rows.rows, True), glyph="check-all")
        connection = Button("Open Connection", lambda: self.page_wanted.emit("Settings/Connection"))
        self.problem = Banner(self._upgrade, connection)
        self.grid, self.empty = listing.grid, EmptyState()
        self.search.returnPressed.connect(self.grid.setFocus)
        self.grid.setSelectionMode(Grid.SelectionMode.SingleSelection)
        self.grid.current_changed.connect(self._show_details)
        self.details = TableDetails(workspace, listing, self._refetch)
        self._counter = RowCounter(listing, workspace)
        self._presets = [Button(name, partial(self._add_preset, name), "quiet", "plus") for name in presets()]
        for preset in self._presets:
            preset.setToolTip(f"Adds the tables that {preset.accessibleName().lower()} reports need")
        self.command("&Find a table", "Ctrl+F", self._find)
        refresh = self.command("R&efresh tables", "F5", self._refetch)
        tables = grid_card(self.grid, self.empty)
        left = panel(column(self.search, self._views, (tables, 1), self._add, self._tick_all, gap=6))
        halves = panes("data", Qt.Orientation.Horizontal, (left, 1), (self.details, 2))
        # A wider window gives its room to the fields.
        halves.setStretchFactor(1, 1)
        halves.setSizes([_LIST_DIGITS * self.fontMetrics().horizontalAdvance("0"), 1])
        self.arrange(
            [*self._presets, Button.of(refresh, glyph="refresh").icon_only()],
            self.problem,
            self._no_connector,
            self._leftovers,
            (halves, 1),
        )
        workspace.changed.connect(self._on_edit)
        workspace.mapping_wanted.connect(self._go_to)
        self._worker.busy_changed.connect(self._filter)

    @property
    def tab(self) -> str:
        return self.details.bar.value

    def show_tab(self, tab: str) -> None:
        if tab in self.details.bar.buttons:
            self.details.bar.choose(tab)

    def on_open(self) -> None:
        self._on_edit()

    def on_enter(self) -> None:
        self.search.setFocus()
        self._files_read_for = None
        self._listing.forget_unticked_rows()
        self._chosen_view = self._chosen_view or (COPIED if self._listing.entries else "")
        if self._fetched_with != self.workspace.draft.browsing_key or (self._catalog and self._catalog.is_closed):
            self._fetch()
        self._leftovers.refresh()
        self._filter()

    def hideEvent(self, event: object) -> None:
        self.details.forget()

    def showEvent(self, event: object) -> None:
        self._show_details()

    def _on_edit(self) -> None:
        self.badge_changed.emit(str(len(self._listing.entries) or ""), "muted")
        if self.isVisible():
            self._filter()

    def _go_to(self, entry: TableSettings) -> None:
        self.page_wanted.emit(f"{self.title}/Fields")
        self.search.clear()
        self._selection = entry.number, ""
        self.details.choose_copy(entry)
        self.grid.rows.set_rows([])
        self._choose_view(COPIED)

    def _find(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _refetch(self) -> None:
        self.workspace.forget_catalog()
        self._fetch()

    def _fetch(self) -> None:
        self._counter.set_catalog(None)
        self._describer.cancel()
        self._listing.forget_answers()
        self.details.forget()
        self._catalog, self._fetched_with = None, self.workspace.draft.browsing_key
        self._choose_view(self._chosen_view)

    def _choose_view(self, view: str) -> None:
        """Until the user chooses, a project that copies nothing lists whichever kind BC can give."""
        listing, entries = self._listing, self.workspace.draft.tables
        needs_endpoints = listing.lacks_connector or (entries and all(entry.endpoint for entry in entries))
        self._chosen_view = view
        listing.kind = view if view in (TABLES, ENDPOINTS) else ENDPOINTS if needs_endpoints else TABLES
        listing.forget_unticked_rows()
        self.problem.hide()
        self._upgrade.hide()
        self._worker.start(self._read())

    async def _read(self) -> None:
        """Each kind is asked for when it is first needed, so a project of endpoints never calls the connector."""
        listing, catalog, named = self._listing, self.workspace.catalog(), self.workspace.endpoints
        self._catalog = catalog
        self._counter.set_catalog(catalog)
        needs_tables = listing.kind == TABLES or any(entry.table for entry in self.workspace.draft.tables)
        if needs_tables and TABLES not in listing.by_kind:
            tables = await in_thread(lambda _: catalog.connector_tables())
            listing.by_kind[TABLES], listing.lacks_connector = {t.id: t for t in tables or ()}, tables is None
            if tables is None and self._chosen_view != TABLES:
                listing.kind = ENDPOINTS
        if (listing.kind == ENDPOINTS or listing.lacks_connector or named) and ENDPOINTS not in listing.by_kind:
            catalog.warnings.clear()
            listing.by_kind[ENDPOINTS] = {t.id: t for t in await in_thread(lambda _: catalog.endpoints(named))}
            if catalog.warnings:
                self.problem.say("warning", "The list may be incomplete.", join_first(catalog.warnings, "\n", 2))
        listing.companies = catalog.companies

    def _on_search(self) -> None:
        if self._listing.kind == TABLES and self._listing.endpoint_in_text(self.search.text()):
            self._choose_view(ENDPOINTS)
        self._filter()

    def _undescribed(self) -> list[TableSummary]:
        listing = self._listing
        numbers = listing.entries.keys() - listing.described.keys()
        return [offered[number] for offered in listing.by_kind.values() for number in numbers if number in offered]

    async def _describe(self, catalog: Catalog, tables: list[TableSummary]) -> None:
        """Reads the copied tables' fields for the search. A table that fails says why when it is selected."""

        def describe(control: RunControl) -> dict[int, Table | None]:
            described: dict[int, Table | None] = {table.id: None for table in tables}
            for table in tables:
                control.check()
                with suppress(BcdeskError):
                    described[table.id] = catalog.table(table.ref)
            return described

        self._listing.described |= await in_thread(describe)
        self._filter()

    async def _read_mapping_files(self) -> None:
        folder, paths = self.workspace.folder, {entry.mapping for entry in self.workspace.draft.tables if entry.mapping}
        self._listing.use_mapping_files(await in_thread(lambda _: readable_mappings(folder, paths)))
        self._show_details()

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
        self._chosen_view = COPIED
        self.search.clear()
        self._filter()
        absent = wanted.count(None)
        lacks = f" BC has no API for {absent} more." if listing.kind == ENDPOINTS else f" BC lacks {absent} more."
        self.workspace.message_wanted.emit(f"{name}: ticked {counted(new, listing.kind)}.{lacks if absent else ''}")

    def _failed(self, problem: Problem) -> None:
        self._fetched_with = None
        self._upgrade.offer_for(problem.code)
        self.problem.report(problem, "accent" if problem.code == "project.incomplete" else "bad")

    def _filter(self) -> None:
        listing, text, copied_only = self._listing, self.search.text(), self._chosen_view == COPIED
        tables = listing.search(text, copied_only)
        self._list(tables)
        self._views.show_value(COPIED if copied_only else listing.kind)
        self.search.setPlaceholderText(_HINTS[listing.kind])
        self._no_connector.setVisible(listing.lacks_connector)
        named = listing.endpoint_in_text(text)
        self._add.setVisible(isinstance(named, Endpoint) and named.number not in (listing.offered or {}))
        self._tick_all.setVisible(bool(text.strip()) and len(tables) > 1 and not all(map(listing.is_ticked, tables)))
        self._tick_all.setEnabled(len(tables) <= _MOST_AT_ONCE)
        for button in self._presets:
            button.setEnabled(bool(listing.offered))
        if self._worker.busy:
            self.subtitle.setText(f"Reading Business Central's {listing.kind}s…")
            self.empty.say("timer-sand", f"Reading the {listing.kind}s…")
        else:
            self.subtitle.setText(list_summary(listing, self._catalog.company if self._catalog else ""))
            self.empty.say(*empty_list_text(listing, text, copied_only))
        if self._files_read_for is not (project := self.workspace.project):
            self._files_read_for = project
            self._file_reader.start(self._read_mapping_files())
        if text.strip() and self._catalog and not self._describer.busy and (undescribed := self._undescribed()):
            self._describer.start(self._describe(self._catalog, undescribed))
        self._show_details()
        self._counter.count_visible()

    def _list(self, tables: Sequence[TableSummary]) -> None:
        """The selection stays with its table. While BC is asked there is none, since a lost table will come first."""
        self._is_listing = True
        self.grid.rows.update_rows(tables, lambda table: table.id)
        if tables and not self.grid.current and not self._worker.busy:
            numbers, selected = [table.id for table in tables], self._selection[0]
            self.grid.setCurrentIndex(self.grid.rows.index(numbers.index(selected) if selected in numbers else 0, 0))
        self._is_listing = False

    def _show_details(self) -> None:
        if self._is_listing or not self.isVisible():
            return
        table = self.grid.current
        self.details.show_table(table if self._listing.offered is not None or not self._worker.busy else None)
        if not table:
            return
        selection = table.id, self.search.text().strip() if table.id in self._listing.found_fields else ""
        if selection != self._selection:
            self._selection = selection
            self.details.fields.search.setText(selection[1])
            if selection[1]:
                self.details.bar.choose("Fields")
