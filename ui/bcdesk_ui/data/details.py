"""The selected table's details: the SQL column of each field, and its first rows."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from PySide6.QtWidgets import QWidget

from bcdesk.diagnostics.catalog import Catalog, FieldUse, field_uses, written_columns
from bcdesk.filters import resolve_view
from bcdesk.mapping import sql_name
from bcdesk.mapping.standard_tables import closest_api_gaps
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.remedies import Wording, sentences
from bcdesk.model.tables import Field, FieldType, Table, TableSummary
from bcdesk.project import Project, TableSettings
from bcdesk_ui.background import BackgroundWorker, in_thread
from bcdesk_ui.data.syncing import SyncingTab
from bcdesk_ui.remedies import window_text
from bcdesk_ui.widgets.controls import Button, Tabs
from bcdesk_ui.widgets.grid import Grid, GridCell, GridColumn
from bcdesk_ui.widgets.layout import STRETCH, Card, column, panel, row
from bcdesk_ui.widgets.notices import Banner, EmptyState
from bcdesk_ui.widgets.text import ElidedLabel, Paragraph, shown_number

Sample = dict[int, str]
_PREVIEW_DELAY_SECONDS = 0.15
_NUMBERS = (FieldType.DECIMAL, FieldType.INTEGER, FieldType.BIG_INTEGER)
_ARROW_KEY_SECONDS = 0.08


def _sample_column(field: Field, rows: list[Sample]) -> GridColumn[Sample]:
    width = min(32, 1 + max(len(field.name), *(len(row[field.no]) for row in rows)))
    return GridColumn(field.name, lambda row: GridCell(row[field.no]), width, numeric=field.type in _NUMBERS)


class DataPreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._worker = BackgroundWorker(self, self._failed)
        self.grid: Grid[Sample] = Grid("Data", [])
        self.empty = EmptyState()
        self.setLayout(column(self.grid, self.empty))

    def fetch(self, project: Project, catalog: Catalog, ref: int | str, view: str) -> None:
        self._say("timer-sand", "Reading the first rows…")
        self._worker.start(self._fetch(project, catalog, ref, view))

    async def _fetch(self, project: Project, catalog: Catalog, ref: int | str, view: str) -> None:
        await asyncio.sleep(_PREVIEW_DELAY_SECONDS)
        table = await in_thread(lambda _: catalog.table(ref))
        now, zone = datetime.now(UTC), project.settings.zone
        rows = await in_thread(lambda _: catalog.sample(table, resolve_view(view, table, now, zone).text))
        if not rows:
            where = " within the filter" if view else ""
            self._say("table-off", "No rows", f"{catalog.company} has none{where}.")
            return
        fields = [field for field in table.fields if field.no in rows[0] and field not in table.added_fields]
        self.grid.rows.set_columns([_sample_column(field, rows) for field in fields], rows)
        self.empty.hide()
        self.grid.show()

    def _failed(self, problem: Problem) -> None:
        self._say("alert-outline", problem.what, window_text(problem.step))

    def _say(self, glyph: str, title: str, text: str = "") -> None:
        self.empty.say(glyph, title, text)
        self.grid.hide()
        self.empty.show()


def _column_cell(use: FieldUse) -> GridCell:
    return GridCell(use.column) if use.column else GridCell(f"Left out: {use.reason}", "muted")


_COLUMNS: list[GridColumn[FieldUse]] = [
    GridColumn("No.", lambda use: GridCell(shown_number(use.field.source_no), "muted"), 4, numeric=True),
    GridColumn("Field", lambda use: GridCell(use.field.name, "text" if use.column else "muted"), 11, 6),
    GridColumn("Type", lambda use: GridCell(use.field.type_name, "muted"), 9),
    GridColumn("Key", lambda use: GridCell("Key" if use.is_key else "", "accent"), 4),
    GridColumn("SQL column", _column_cell, 11, 6),
]


class TableDetails(Card):
    def __init__(self, edit: Button, adjust: Callable[[], object], use_closest: Callable[[], object]) -> None:
        super().__init__()
        self.table: Table | None = None
        self._use_closest = Button("Use it instead", use_closest)
        self._adjust = Button("Adjust…", adjust, "quiet", "tune")
        self.syncing, self._warning = SyncingTab(), ElidedLabel(kind="small", tone="warning")
        self._worker = BackgroundWorker(self, self._failed)
        self.title = ElidedLabel(kind="heading")
        self._count = ElidedLabel(tone="muted")
        self.facts = ElidedLabel(kind="small", tone="muted")
        self.problem = Banner()
        self.grid = Grid("Fields", _COLUMNS)
        self.grid.current_changed.connect(self._show_reason)
        self.reason = Paragraph(kind="small", tone="muted")
        self.reason.setContentsMargins(10, 6, 10, 2)
        self._empty = EmptyState()
        self._empty.say("table-column", "No table is selected", "Select one to see its fields and their SQL columns.")
        self.preview = DataPreview()
        self._tabs = Tabs(
            {"Fields": self.grid, "Data": self.preview, "Syncing": self.syncing}, self._count, self._adjust
        )
        self._tabs.bar.chosen.connect(self._show_data)
        self._preview_arguments: tuple[Project, Catalog, int | str, str] | None = None
        heading = column(
            row((self.title, 1), edit),
            self.facts,
            self._warning,
            self.problem,
            row(STRETCH, self._use_closest),
            gap=2,
            margins=(10, 6, 6, 2),
        )
        self._count.setContentsMargins(0, 0, 10, 0)
        self._content = panel(column(heading, (self._tabs, 1000), STRETCH, self.reason, gap=0))
        self.fill(self._empty, self._content, padded=False)
        self.clear()

    def clear(self) -> None:
        self._worker.cancel()
        self._content.hide()
        self._empty.show()

    def show_table(self, project: Project, catalog: Catalog, table: TableSummary, entry: TableSettings | None) -> None:
        self._reset(table, "Reading the fields…")
        self._worker.start(self._read_fields(project, catalog, table.ref, entry))
        self._preview_arguments = project, catalog, table.ref, entry.view if entry else ""
        self._show_data()

    def _show_data(self, *_: object) -> None:
        self._fit_to_tab()
        if self._preview_arguments and self._tabs.bar.value == "Data":
            self.preview.fetch(*self._preview_arguments)

    def _fit_to_tab(self) -> None:
        is_syncing = self._tabs.bar.value == "Syncing"
        self._count.setVisible(not is_syncing)
        self._adjust.setVisible(is_syncing and bool(self.table and self.table.endpoint))
        self._warning.setVisible(bool(self._warning.text()) and not is_syncing)

    def say_missing(self, table: TableSummary) -> None:
        what = f"has no endpoint {table.endpoint}" if table.endpoint else f"no longer has table {table.id}"
        remedy = "publish it, or install its app" if table.endpoint else "or install the app that it came with"
        step = f"Untick it, {remedy}. Its rows stay in the database."
        self._show_unavailable(table, f"Business Central {what}.", step)

    def say_no_connector(self, table: TableSummary, closest: TableSummary | None) -> None:
        gaps = closest_api_gaps(table.id)
        if closest:
            step = sentences(f"Until it is installed, {closest.endpoint} comes closest, with fewer fields.", gaps)
        else:
            step = "No standard API here has this table. Publish a page or query of it on BC's page Web Services."
        self._show_unavailable(table, f"Table {table.id} needs the connector.", step)
        self._use_closest.setVisible(bool(closest))

    def _show_unavailable(self, table: TableSummary, what: str, next_step: Wording) -> None:
        self._worker.cancel()
        self._reset(table, table.endpoint or f"Table {table.id}")
        self._tabs.hide()
        self.problem.say("bad", what, next_step)

    def _reset(self, table: TableSummary, facts: str) -> None:
        self.table = None
        self._warning.clear()
        self._fit_to_tab()
        self.syncing.show_unknown()
        self.title.setText(table.name)
        self.facts.setText(facts)
        self._count.clear()
        self.grid.rows.set_columns(_COLUMNS[1:] if table.endpoint else _COLUMNS, [])
        for widget in (self.problem, self.reason, self._empty, self._use_closest):
            widget.hide()
        self._tabs.show()
        self._content.show()

    async def _read_fields(
        self, project: Project, catalog: Catalog, ref: int | str, entry: TableSettings | None
    ) -> None:
        await asyncio.sleep(_ARROW_KEY_SECONDS)
        self.table = table = await in_thread(lambda _: catalog.table(ref))
        uses, problem = await in_thread(lambda _: field_uses(project, table, entry, {}))
        self._show(table, entry, uses, problem)
        self._fit_to_tab()
        try:
            method = await in_thread(lambda _: catalog.method(table, entry, uses))
        except BcdeskError as error:
            self.syncing.show_unknown(error.problem)
        else:
            self.syncing.show_method(method)
            self._warning.setText(method.warning)
            self._fit_to_tab()
        if entry and project.logs.exists():
            # The database comes second, so that one that is down does not hold up the browsing.
            with suppress(BcdeskError):
                output = entry.output or sql_name(table.name)
                column_names = await in_thread(lambda control: written_columns(project, output, control))
                self._show(table, entry, *await in_thread(lambda _: field_uses(project, table, entry, column_names)))

    def _show(self, table: Table, entry: TableSettings | None, uses: list[FieldUse], problem: Problem | None) -> None:
        facts = [
            (table.endpoint or f"Table {table.id}") + (f" → {entry.output or sql_name(table.name)}" if entry else ""),
            "per company" if table.per_company else "shared by all companies",
        ]
        if entry:
            facts += filter(None, (entry.mapping, entry.view))
        self.facts.setText("  ·  ".join(facts))
        self._count.setText(f"{sum(bool(use.column) for use in uses)} of {len(uses)} fields copied")
        self.grid.rows.set_rows(uses)
        self.problem.report(problem)
        if not table.readable:
            self.problem.say("warning", "This account may not read the table.", "Add it to a permission set in BC.")

    def _show_reason(self) -> None:
        use = self.grid.current
        self.reason.say_or_hide(f"{use.field.name} is left out. It is {use.reason}." if use and use.reason else "")

    def _failed(self, problem: Problem) -> None:
        self.facts.clear()
        self.syncing.show_unknown(problem)
        self.problem.report(problem)
