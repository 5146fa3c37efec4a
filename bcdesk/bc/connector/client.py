"""Business Central as a source, through the bcdesk connector."""

from collections.abc import Sequence
from typing import Any

from bcdesk.bc import failures
from bcdesk.bc.connector import protocol
from bcdesk.bc.connector.calls import ConnectorCalls, selection_json
from bcdesk.bc.connector.protocol import Operation
from bcdesk.bc.connector.reader import ConnectorReader
from bcdesk.bc.decoding import ODataList, decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.filters.sending import field_filters
from bcdesk.model.errors import BcdeskError, unwrap
from bcdesk.model.layout import Layout
from bcdesk.model.source import RestoreMarkers, Selection, TableReader, Watermark
from bcdesk.model.tables import SYSTEM_FIELDS, Company, Field, FieldType, Table, TableSummary

_TABLES_PER_REQUEST = 100


class Connector(ConnectorCalls):
    def __init__(self, http: BcHttp, page_rows: int = 5000) -> None:
        super().__init__(http, page_rows)
        self._last_described: dict[int, Table] = {}

    @property
    def environment(self) -> str:
        return self.http.address.environment

    def companies(self) -> list[Company]:
        listed = decode_json(self.http.request("GET", "ODataV4/Company"), ODataList[protocol.CompanyItem])
        return [Company(item.id.lower(), item.name, item.display_name or item.name) for item in listed.value]

    def info(self, company: Company) -> protocol.InfoReply:
        info = self.ask(Operation.INFO, company, {}, protocol.InfoReply)
        if protocol.VERSION not in info.protocols:
            raise failures.from_connector(
                f"bcdesk[protocol] Connector {info.connector} speaks protocol {info.protocols}, not {protocol.VERSION}."
            )
        return info

    def tables(self, company: Company) -> list[TableSummary]:
        reply = self.ask(Operation.TABLES, company, {}, protocol.TablesReply)
        return [TableSummary(item.id, item.name, item.caption, item.per_company) for item in reply.tables]

    def describe(self, company: Company, tables: Sequence[int]) -> dict[int, Table | BcdeskError]:
        wanted = list(dict.fromkeys(tables))
        described: dict[int, Table | BcdeskError] = {}
        for start in range(0, len(wanted), _TABLES_PER_REQUEST):
            batch = wanted[start : start + _TABLES_PER_REQUEST]
            items = self.ask(Operation.FIELDS, company, {"tables": batch}, protocol.FieldsReply).tables
            if [item.id for item in items] != batch:
                raise failures.unreadable("it describes other tables than those asked for")
            described |= {
                item.id: failures.from_connector(item.error) if item.error else _table_from(item) for item in items
            }
        self._last_described |= {number: table for number, table in described.items() if isinstance(table, Table)}
        return described

    def table(self, company: Company, number: int) -> Table:
        return unwrap(self.describe(company, [number])[number])

    def count(
        self, company: Company, selections: Sequence[Selection], trail: RestoreMarkers | None = None
    ) -> tuple[list[int | BcdeskError], Watermark]:
        """Each selection is counted at one time, never in key ranges."""
        return self.count_all(company, [self._selection_json(company, selection) for selection in selections], trail)

    def _selection_json(self, company: Company, selection: Selection) -> dict[str, Any]:
        filters = []
        if selection.view:
            number = int(selection.table)
            table = self._last_described.get(number) or self.table(company, number)
            filters = field_filters(selection.view, table)
        return selection_json(selection.table, filters, selection.ranges)

    def table_reader(
        self, company: Company, layout: Layout, view: str = "", trail: RestoreMarkers | None = None
    ) -> TableReader:
        return ConnectorReader(self, company, layout, view, trail)

    def require_markers(self, company: Company, markers: Sequence[str]) -> None:
        """Raises `BcRestored` if a marker is gone. The request leaves no new marker."""
        self.ask(Operation.INFO, company, {"markers": markers}, protocol.InfoReply)

    def prune(self, company: Company, owner: str, keep: Sequence[str]) -> int:
        return self.ask(Operation.PRUNE, company, {"owner": owner, "keep": keep}, protocol.PruneReply).pruned


def _table_from(item: protocol.TableDescription) -> Table:
    fields = [
        Field(
            field.no,
            field.name,
            field.type,
            field.caption,
            field.length if field.type in (FieldType.TEXT, FieldType.CODE) else 0,
            field.kind,
            field.state,
            field.enabled,
            tuple(field.members),
        )
        for field in sorted(item.fields, key=lambda field: field.no)
    ]
    if not item.key or not set(item.key) <= {field.no for field in (*fields, *SYSTEM_FIELDS)}:
        raise failures.unreadable(f"the key of table {item.id} is {item.key}")
    return Table(
        item.id, item.name, tuple(item.key), (*fields, *SYSTEM_FIELDS), item.caption, item.per_company, item.readable
    )
