"""The step that chooses the tables, by what they are for."""

from dataclasses import replace
from functools import partial

from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.importing import import_scripts
from bcdesk.bccl.line import BcclLine
from bcdesk.journal.wording import counted
from bcdesk.mapping.standard_tables import presets
from bcdesk.model.errors import InputError
from bcdesk.model.tables import TableSummary
from bcdesk.planning.browsing import search_tables
from bcdesk.profiles.link import Link
from bcdesk.profiles.profile import Profile, shipped_name
from bcdesk.reporting.needs import NEEDS
from bcdesk.setup.profiles import check_profile
from bcdesk.setup.progress import SetupProgress
from bcdesk.setup.purposes import followed_purpose, link_to_purpose, tables_for, with_tables
from bcdesk.setup.reports import plan_reports
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.connection.companies import RowTicker
from bcdesk_ui.files.script_report import report_view
from bcdesk_ui.guide.step import Step
from bcdesk_ui.profiles.updating import take_profile
from bcdesk_ui.widgets.controls import Button, CheckBox, SearchField
from bcdesk_ui.widgets.dialogs import MessageDialog, files_to_read, folder_to_write, show_dialog
from bcdesk_ui.widgets.grid import CellCheckBox, Grid, GridCell, GridColumn, grid_card
from bcdesk_ui.widgets.layout import GAP, STRETCH, Card, column, row, scroll_area
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_REPORTS, _OWN = "Report views", "My own choice"
_NOTES = 2
_ABOUT = {
    "Finance": "General ledger, receivables, payables, banks",
    "Sales": "Customers, orders, shipments, invoices",
    "Purchasing": "Vendors, orders, receipts, invoices",
    "Inventory": "Items, locations, item and value entries",
    _REPORTS: "Trial balance and more, with the tables they need",
    _OWN: "Search for any table, and tick it",
}


class TablesStep(Step):
    key = "tables"
    question = "What is the copy for?"
    about = "A purpose or a profile brings its tables. Fields and filters can be changed later, under Data."

    def __init__(self, workspace: Workspace, progress: SetupProgress) -> None:
        super().__init__(workspace, progress)
        self._offered: dict[int, TableSummary] = {}
        self._ticked: set[int] = set()
        self._link: Link | None = None
        self._follows, self._notes = Paragraph(kind="small", tone="muted"), Banner()
        self._importer = BackgroundWorker(self)
        self._boxes = {name: CheckBox(name, partial(self._choose, name)) for name in (*presets(), _REPORTS, _OWN)}
        choices = [
            column(row(box, STRETCH), row(Label(_ABOUT.get(name, ""), "small", "muted"), margins=(22, 0, 0, 0)), gap=0)
            for name, box in self._boxes.items()
        ]
        scripts = Button("Everything that BCCL did…", lambda: self._importer.start(self._import()), glyph="import")
        folder = Button(
            "A profile's folder…", lambda: self._importer.start(self._choose_profile()), glyph="content-copy"
        )
        purposes = scroll_area(column(Card(*choices, STRETCH, folder, scripts)))
        self._search = SearchField("Search tables", "Name or number")
        self._search.textChanged.connect(self._list)
        ticks = CellCheckBox[TableSummary](lambda table: table.id in self._ticked, self._tick)
        columns = [
            GridColumn[TableSummary]("Table", lambda table: GridCell(table.name), 20, 1, ticks=ticks),
            GridColumn(
                "No.", lambda table: GridCell("" if table.endpoint else str(table.id), "muted"), 8, numeric=True
            ),
        ]
        self._grid, self._empty, self._count = Grid("Tables to copy", columns), EmptyState(), Label(tone="muted")
        RowTicker(self._grid, ticks)
        tables = column(
            self._search, (grid_card(self._grid, self._empty), 1), self._count, self._follows, self._notes, gap=6
        )
        self.setLayout(row((purposes, 1), (tables, 1), gap=GAP))
        self._list()

    async def prepare(self) -> bool:
        workspace, uses_endpoints = self.workspace, self.progress.uses_endpoints
        catalog, named = workspace.catalog(), workspace.endpoints
        self.said.emit("Reading Business Central's tables…")
        found = await in_thread(lambda _: catalog.endpoints(named) if uses_endpoints else catalog.connector_tables())
        self._offered = {table.id: table for table in found or ()}
        self._boxes[_REPORTS].setEnabled(not uses_endpoints)
        is_first = self.is_first_visit()
        await self._read_link()
        if self._link and is_first:
            self._tick_profile()
        if self._link and not uses_endpoints:
            project = await workspace.save()
            await workspace.rewrite(lambda: check_profile(project)[0])
            await self._read_link()
        if is_first and not (workspace.draft.tables or self._link):
            self._choose("Finance", True)
        elif uses_endpoints and any(entry.table for entry in workspace.draft.tables):
            # Tables cannot be read without the connector, so the purposes' APIs take their place.
            kept = [entry for entry in workspace.draft.tables if entry.endpoint]
            self.progress.purposes = [name for name in self.progress.purposes if name != _REPORTS]
            workspace.edit(tables=with_tables(kept, tables_for(self.progress.purposes, self._offered)))
            if self._link:
                self._notes.say("warning", "The profile's tables need the connector, so they are left out.")
        self._list()
        return bool(is_first and self._link and workspace.draft.tables and self._notes.isHidden())

    async def _read_link(self) -> None:
        folder = self.workspace.folder
        self._link = link = await in_thread(lambda _: Link.read(folder))
        if link and link.lacking:
            more = f" Settings, Profile lists all {len(link.lacking)} notes." if len(link.lacking) > _NOTES else ""
            self._notes.say("muted", "Part of the profile is not in this BC", " ".join(link.lacking[:_NOTES]) + more)
        else:
            self._notes.hide()

    def _tick_profile(self) -> None:
        purpose = shipped_name(self._link.place) if self._link else ""
        has_reports = self.workspace.draft.reports.enabled
        self.progress.purposes = list(filter(None, (purpose, _REPORTS if has_reports else "")))

    async def _choose_profile(self) -> None:
        """The profile takes the place of the purposes. Until it is applied, they stay as they are."""
        workspace = self.workspace
        if not (folder := await folder_to_write(self, "The profile's folder", workspace.folder.parent)):
            return
        await in_thread(lambda _: Profile.read(folder))
        project = await workspace.save()
        if not self._link:
            own = with_tables(project.settings.tables, (), tables_for(self.progress.purposes, self._offered))
            project = replace(project, settings=project.settings.model_copy(update={"tables": own}))
        if await take_profile(self, workspace, project, folder):
            await self._read_link()
            self._tick_profile()
            self.progress.reopen(self.key)
            self._list()

    @property
    def _linked_purposes(self) -> list[str]:
        """bcdesk's own profiles list tables, which a project without the connector cannot read."""
        return [] if self.progress.uses_endpoints else self.progress.purposes

    @property
    def _profile_name(self) -> str:
        is_folder = self._link and not shipped_name(self._link.place)
        return self._link.name if self._link and is_folder else followed_purpose(self._linked_purposes, self._link)

    def _choose(self, name: str, is_on: bool) -> None:
        earlier = self.progress.purposes
        names = [name, _REPORTS] if name == "Finance" and not self.progress.uses_endpoints else [name]
        chosen = [other for other in earlier if other not in names] + (names if is_on else [])
        self.progress.purposes = chosen
        listed, changed = self.workspace.draft.tables, tables_for([name], self._offered)
        still_wanted = set(tables_for(chosen, self._offered))
        removed = [table for table in changed if table not in still_wanted]
        self.progress.reopen(self.key)
        self.workspace.edit(tables=with_tables(listed, changed if is_on else (), removed))
        self._list()
        if name == _OWN and is_on:
            self._search.setFocus()

    def _tick(self, table: TableSummary, is_on: bool) -> None:
        is_needed = not is_on and table.id in self._for_reports
        self.said.emit(f"The report views need {table.name}. Untick them to leave it out." if is_needed else "")
        if not is_needed:
            self.workspace.edit(tables=with_tables(self.workspace.draft.tables, [table] if is_on else [], [table]))
        self._count_ticks()

    @property
    def _for_reports(self) -> set[int]:
        """These count as ticked at once, though they join the project only when the step is completed."""
        needed = {need.table for need in NEEDS.values()} if _REPORTS in self.progress.purposes else set()
        return needed & self._offered.keys()

    def _count_ticks(self) -> None:
        listed = {entry.number for entry in self.workspace.draft.tables}
        self._ticked, added = listed | self._for_reports, self._for_reports - listed
        more = f", {len(added)} of them only for the report views" if added else ""
        self._count.setText(f"{counted(len(self._ticked), 'table')} ticked{more}")
        self._grid.viewport().update()

    def _list(self) -> None:
        for name, box in self._boxes.items():
            box.setChecked(name in self.progress.purposes)
        self._count_ticks()
        name = self._profile_name
        self._follows.say_or_hide(name and f"The project stays linked to the profile {name}.")
        is_own = _OWN in self.progress.purposes
        self._search.setVisible(is_own)
        tables = [table for table in self._offered.values() if is_own or table.id in self._ticked]
        self._grid.rows.set_rows(search_tables(tables, self._search.text()) if is_own else tables)
        if is_own:
            self._empty.say("magnify", "No table matches")
        else:
            self._empty.say("table-multiple", "No tables yet", "Tick a purpose.")

    async def _import(self) -> None:
        """The scripts' tables take the place of the purposes', under the names that BCCL gave them."""
        workspace, kinds = self.workspace, "Scripts (*.cmd *.bat);;All files (*)"
        scripts = await files_to_read(self, "BCCL's scripts", workspace.folder, kinds, several=True)
        if not scripts:
            return
        for name in list(self.progress.purposes):
            self._choose(name, False)
        await workspace.save()
        given = ConnectionOptions.of_line(BcclLine())
        imported = await in_thread(lambda _: import_scripts(scripts, workspace.folder, given))
        await workspace.check_file()
        self._list()
        if any(project.folder != workspace.folder for project in imported.projects):
            self.said.emit("Some scripts name another environment or database, so they became projects of their own.")
        skipped, report = len(imported.not_understood), [(report_view(imported.report), 100)]
        title = f"Imported, except for {counted(skipped, 'line')}" if skipped else "The scripts are imported"
        text = "The load shows what it would alter in your tables, and asks."
        dialog = MessageDialog(self, "warning" if skipped else "good", title, text, dismiss="Close", extra=report)
        dialog.resize(760, 440)
        await show_dialog(dialog)

    async def complete(self) -> str | None:
        workspace = self.workspace
        if not self._offered:
            await self.prepare()
            self.said.emit("")
            return None
        has_reports = _REPORTS in self.progress.purposes
        if not (workspace.draft.tables or has_reports):
            raise InputError("project.no_tables", "No table is ticked.", "Tick a purpose, or choose tables yourself.")
        if has_reports:
            self.said.emit("Finding the tables that the report views need…")
            project = workspace.edited_project()
            added = await in_thread(lambda _: plan_reports(project))
            workspace.set_draft(added.applied_to(workspace.draft))
        else:
            workspace.edit(reports=workspace.draft.reports.model_copy(update={"enabled": False}))
        await workspace.rewrite(partial(link_to_purpose, await workspace.save(), self._linked_purposes))
        await self._read_link()
        result = counted(len(workspace.draft.tables), "table") + (", and the report views" if has_reports else "")
        return f"{result}. Linked to the profile {self._link.name}" if self._link else result
