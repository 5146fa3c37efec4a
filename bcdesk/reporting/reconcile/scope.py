"""What the checks of one company share: its ledgers, the views, and what has been found so far."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.writing.table_rows import SqlTableRows
from bcdesk.model.destination import Bookmark, CompanyRecord
from bcdesk.model.errors import BcdeskError, result_or_error, unwrap
from bcdesk.model.layout import Row
from bcdesk.model.remedies import Remedy
from bcdesk.model.sums import Amounts
from bcdesk.model.tables import Company
from bcdesk.planning.tables import BrokenTable, TablePlan
from bcdesk.reporting.catalog import COMPANY, View
from bcdesk.reporting.needs import LABELS
from bcdesk.reporting.reconcile.bc_ledger import BcLedger, read_rows
from bcdesk.reporting.reconcile.ledger import Ledger, Mismatch
from bcdesk.reporting.reconcile.records import LedgerKind, Ranges
from bcdesk.reporting.views.rules import require_unmasked_figures

NOT_LOADED = "reconcile.not_loaded"


class Scope:
    def __init__(
        self,
        source: BusinessCentral,
        destination: SqlDestination,
        company: Company,
        record: CompanyRecord,
        plans: Sequence[TablePlan | BrokenTable],
        all_plans: Sequence[TablePlan | BrokenTable] = (),
    ) -> None:
        """`plans` are the tables that the project copies for this company. The masks of `all_plans` apply too."""
        self._all_plans = (*plans, *all_plans)
        self.source, self.company, self.record = source, company, record
        self.limits = source.http.control.limits
        self.mismatches: dict[tuple[int, int], Mismatch] = {}
        """Those that a check has reported, by table and entry number."""
        self._destination, self._plans = destination, plans
        self._ledgers: dict[LedgerKind, Ledger | BcdeskError] = {}

    def open_ledgers(self, kinds: Sequence[LedgerKind]) -> None:
        """Reads the bookmarks. They say nothing about a BC that has been restored since, so that raises."""
        self._ledgers = {kind: result_or_error(partial(self._open, kind)) for kind in kinds}
        self.mismatches.clear()
        markers = {marker for ledger in self.ledgers for marker in ledger.bookmark.markers}
        self.source.require_markers(self.company, sorted(markers))

    @property
    def ledgers(self) -> list[Ledger]:
        return [ledger for ledger in self._ledgers.values() if isinstance(ledger, Ledger)]

    def ledger(self, kind: LedgerKind) -> Ledger:
        return unwrap(self._ledgers[kind])

    def rows(self, table: int, fields: Sequence[int], ranges: Ranges = ()) -> Iterator[list[Any]]:
        """Reads cards and setup from BC, so that a fault in their copy cannot be blamed on the books."""
        rows = read_rows(self.source, self.company, table, fields, ranges)
        # A masked name is left out, since neither a blank nor a hash would tell a reader anything.
        if hidden := self._masked_fields(table).intersection(LABELS.get(table, ())):
            return (["" if no in hidden else value for no, value in zip(fields, row, strict=True)] for row in rows)
        return rows

    def _masked_fields(self, table: int) -> set[int]:
        """If a table's masks cannot be matched with its fields, any of its names may be meant."""
        masked = set[int]()
        for plan in self._all_plans:
            if plan.settings.table == table and isinstance(plan, BrokenTable):
                masked.update(LABELS.get(table, ()) if plan.settings.mask else ())
            elif plan.settings.table == table and isinstance(plan, TablePlan) and plan.masks:
                masked.update(plan.masks.by_number)
        return masked

    def flow_fields(
        self, table: int, fields: Sequence[int], flow_filters: Ranges = (), ranges: Ranges = ()
    ) -> Mapping[str, Amounts]:
        amounts, _ = self.source.flow_fields(self.company, table, 1, fields, flow_filters, ranges)
        return {str(no): values for no, values in amounts.items()}

    def currency(self) -> str:
        """Raises if the views leave the company out."""
        if rows := self._select(COMPANY, ["currency"]):
            return str(rows[0][0])
        step = "If [reports] lists companies, add it there. Then run `bcdesk reports create`."
        raise BcdeskError(NOT_LOADED, "The report views do not cover this company.", step)

    def view_rows(self, view: View, columns: Sequence[str]) -> list[Row]:
        self.currency()
        return self._select(view, columns)

    def _select(self, view: View, columns: Sequence[str]) -> list[Row]:
        location, session = self._destination.location(view.name), self._destination.session
        table = sa.table(location.name, *map(sa.column, ("company", *columns)), schema=location.schema_name or None)
        query = sa.select(*(table.c[name] for name in columns)).where(table.c.company == self.record.stored_name)
        return session.read(lambda: session.query(query))

    def card_bookmark(self, table: int, title: str) -> Bookmark:
        return self._loaded(self._plan(table, title), title, ())[1]

    def _open(self, kind: LedgerKind) -> Ledger:
        plan = self._plan(kind.table, kind.name)
        bc = BcLedger(self.source, self.company, kind, plan.table)
        return Ledger(bc, *self._loaded(plan, kind.name, bc.fields))

    def _plan(self, table: int, title: str) -> TablePlan:
        name = f"table {table} ({title})"
        plans = [plan for plan in self._plans if plan.settings.table == table]
        # Of several copies of one table, only one without a filter has all the entries.
        plan = min(plans, key=lambda plan: bool(plan.settings.view), default=None)
        if plan is None:
            what = f"The project does not copy {name} for {self.company.name}"
            raise BcdeskError("reconcile.no_table", f"{what.removesuffix('.')}.", Remedy.UPDATE_VIEWS)
        if isinstance(plan, BrokenTable):
            raise plan.error
        require_unmasked_figures(plan)
        return plan

    def _loaded(self, plan: TablePlan, title: str, fields: Sequence[int]) -> tuple[SqlTableRows, Bookmark]:
        name = f"table {plan.settings.table} ({title})"
        layout, _ = plan.layout(self._destination)
        if missing := [plan.table.by_number[no].name for no in fields if no not in layout.positions]:
            what = f"The mapping of {name} lacks {', '.join(missing)}."
            raise BcdeskError("reconcile.no_field", what, Remedy.UPDATE_VIEWS)
        # Only a sync alters the table, so whether it flags deleted rows is taken from its columns, not the settings.
        table = self._destination.table(replace(layout, keep_deleted=False), self.record)
        rows = SqlTableRows(table, self.record, is_staging=False)
        bookmark = rows.bookmark()
        filled = {int(field.partition(":")[0]) for field in bookmark.fields} if bookmark else set()
        if bookmark is None or not filled.issuperset(fields) or table.changes.renames:
            what = f"The copy of {name} has not been loaded for this company, or not with all its columns."
            raise BcdeskError(NOT_LOADED, what, Remedy.SYNC)
        return rows, bookmark
