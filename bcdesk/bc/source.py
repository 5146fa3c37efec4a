"""Business Central as one source: tables by number through the connector, and endpoints through OData."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from bcdesk.bc import failures
from bcdesk.bc.connector.client import Connector
from bcdesk.bc.connector.reader import ConnectorReader
from bcdesk.bc.connector.sums import read_flow_fields, read_sums
from bcdesk.bc.decoding import ODataList, decode_json
from bcdesk.bc.http import BcHttp, is_online
from bcdesk.bc.odata.endpoints import EndpointCatalog
from bcdesk.bc.odata.lines import DocumentLinesReader, are_document_lines
from bcdesk.bc.odata.reader import ODataReader
from bcdesk.mapping import build_layout
from bcdesk.mapping.standard_tables import closest_api, closest_api_gaps
from bcdesk.model.endpoints import STANDARD_API
from bcdesk.model.errors import BcdeskError, result_or_error, unwrap
from bcdesk.model.layout import Layout
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.model.source import RestoreMarkers, Selection, TableReader, Watermark
from bcdesk.model.sums import Amounts, SumRequest, ValueRange
from bcdesk.model.tables import Company, Table

_CHECK_URL = "Check that url is the address of BC's OData services, and that no proxy answers in its place."
_SERVICE_IS_OFF = ("bc.not_found", failures.UNREADABLE)


class _ODataCompany(msgspec.Struct, rename="pascal"):
    name: str
    id: str | None = None


class _ApiCompany(msgspec.Struct, rename="camel"):
    id: str
    name: str
    display_name: str | None = None


@dataclass(frozen=True)
class Environment:
    name: str
    type: str
    country: str
    url: str


class _Environment(msgspec.Struct, rename="camel"):
    name: str
    type: str = ""
    country_code: str = ""
    application_family: str = "BusinessCentral"


class BusinessCentral(Connector):
    def __init__(self, http: BcHttp, page_rows: int = 5000, apis_first: bool = False) -> None:
        """On premises, APIs and OData are switched on separately. `apis_first` says which to ask for companies."""
        super().__init__(http, page_rows)
        self.endpoints = EndpointCatalog(http)
        self._apis_first = apis_first

    def companies(self) -> list[Company]:
        first, second = self._odata_companies, self._api_companies
        if self._apis_first:
            first, second = second, first
        answer = result_or_error(first)
        if not isinstance(answer, BcdeskError) or answer.code not in _SERVICE_IS_OFF:
            return unwrap(answer)
        try:
            return second()
        except BcdeskError as other:
            # A service that answered says more than one that is not there.
            has_answered = other.code == failures.UNREADABLE and answer.code != failures.UNREADABLE
            if has_answered or other.code not in _SERVICE_IS_OFF:
                raise
        raise answer

    def environments(self) -> list[Environment]:
        address = self.http.address
        if not is_online(address):
            what = f"{address.host} is a server on premises, which has instances and no list of environments."
            raise BcdeskError("bc.on_premises", what, "Ask its administrator for the instance's name.")
        listed = decode_json(self.http.get("/environments/v1.2").content, ODataList[_Environment], _CHECK_URL).value
        return [
            Environment(item.name, item.type, item.country_code, str(address.with_environment(item.name)))
            for item in listed
            if item.application_family == "BusinessCentral"
        ]

    def find(self, company: Company, refs: Sequence[int | str]) -> dict[int | str, Table | BcdeskError]:
        """Describes tables of both kinds. An error that concerns only one table is returned in its place."""
        numbers = [ref for ref in refs if isinstance(ref, int)]
        found: dict[int | str, Table | BcdeskError] = {}
        try:
            found.update(self.describe(company, numbers).items())
        except BcdeskError as error:
            if error.code != failures.NO_CONNECTOR:
                raise
            found |= dict.fromkeys(numbers, no_connector_error(*numbers))
        failed: dict[str, BcdeskError] = {}
        for path in (ref for ref in refs if isinstance(ref, str)):
            service = path.rpartition("/")[0]
            try:
                found[path] = failed.get(service) or self.endpoints.table(path)
            except BcdeskError as error:
                found[path] = _raise_if_fatal(error)
                if error.code != "endpoint.unknown":
                    failed[service] = error
        return found

    def table(self, company: Company, number: int | str) -> Table:
        return unwrap(self.find(company, [number])[number])

    def count(
        self, company: Company, selections: Sequence[Selection], markers: RestoreMarkers | None = None
    ) -> tuple[list[int | BcdeskError], Watermark]:
        numbered = [item for item in selections if isinstance(item.table, int)]
        counts, watermark = super().count(company, numbered, markers) if numbered else ([], Watermark(0, ""))
        table_counts = iter(counts)
        return [
            next(table_counts) if isinstance(item.table, int) else self._count_endpoint(company, item)
            for item in selections
        ], watermark

    def sums(
        self, company: Company, requests: Sequence[SumRequest], markers: RestoreMarkers | None = None
    ) -> tuple[list[Amounts | BcdeskError], Watermark]:
        """Answers any number of requests, in order. An error that concerns only one is returned in its place.

        The figures are read at different moments, and the watermark is from before the first of them.
        """
        return read_sums(self, company, requests, markers)

    def flow_fields(
        self,
        company: Company,
        table: int,
        key: int,
        fields: Sequence[int],
        flow_filters: Sequence[ValueRange] = (),
        ranges: Sequence[ValueRange] = (),
        markers: RestoreMarkers | None = None,
    ) -> tuple[dict[str | int, Amounts], Watermark]:
        """Calculates decimal FlowFields for each row within `ranges`, as a page does with these FlowFilters set.

        The rows are listed by the value of the field `key`, which must be a code or an integer that identifies them.
        The watermark is from before the first row was read.
        """
        return read_flow_fields(self, company, table, key, fields, flow_filters, ranges, markers)

    def table_reader(
        self, company: Company, layout: Layout, view: str = "", markers: RestoreMarkers | None = None
    ) -> TableReader:
        return ConnectorReader(self, company, layout, view, markers)

    def endpoint_reader(self, company: Company, layout: Layout, view: str = "") -> ODataReader:
        reader_class = DocumentLinesReader if are_document_lines(layout.table.endpoint) else ODataReader
        return reader_class(self.http, company, layout, view, self.page_rows)

    def _count_endpoint(self, company: Company, selection: Selection) -> int | BcdeskError:
        try:
            layout, _ = build_layout(self.table(company, selection.table), "")
            rows = self.endpoint_reader(company, layout, selection.view).count().rows
        except BcdeskError as error:
            return _raise_if_fatal(error)
        return BcdeskError(failures.NO_COUNT, f"{selection.table} does not count its rows.") if rows is None else rows

    def _odata_companies(self) -> list[Company]:
        try:
            return super().companies()
        except BcdeskError as error:
            if error.code != failures.UNREADABLE:
                raise
            listed = decode_json(self.http.request("GET", "ODataV4/Company"), ODataList[_ODataCompany], _CHECK_URL)
            if all(item.id for item in listed.value):
                raise
        raise BcdeskError(
            failures.UNREADABLE,
            "The server's companies have no Id, as in NAV 2017 and earlier. bcdesk tells companies apart by it.",
            "Upgrade the server to Business Central. Until then, read its SQL Server database directly.",
        )

    def _api_companies(self) -> list[Company]:
        listed = decode_json(self.http.get(f"{STANDARD_API}/companies").content, ODataList[_ApiCompany], _CHECK_URL)
        return [Company(item.id.lower(), item.name, item.display_name or item.name) for item in listed.value]


def no_connector_error(*numbers: int) -> BcdeskError:
    apis = {number: closest_api(number) for number in numbers}
    named = [f'"{api}" for {number}' if len(apis) > 1 else f'"{api}"' for number, api in apis.items() if api]
    others = ", ".join(str(number) for number, api in apis.items() if not api)
    steps: list[Wording] = [Remedy.INSTALL_CONNECTOR]
    if named:
        steps.append(f"Until then, the closest endpoint, with fewer fields, is {', '.join(named)}.")
    if with_gaps := [number for number in apis if closest_api_gaps(number)]:
        steps.append(closest_api_gaps(min(with_gaps)))
    if len(with_gaps) > 1:
        steps.append("The other APIs of invoices and credit memos have the same gaps.")
    if others:
        steps.append(f"No standard API has table {others}: publish a page or query on BC's page Web Services.")
    subject = f"Table {numbers[0]} needs" if len(apis) == 1 else "Tables by number need"
    what = f"{subject} the bcdesk connector, which is not installed in this environment or not published."
    return BcdeskError(failures.NO_CONNECTOR, what, sentences(*steps))


def _raise_if_fatal(error: BcdeskError) -> BcdeskError:
    """Returns an error that concerns one endpoint, and raises one that every other request would meet too."""
    if error.code.startswith(("sign_in.", "cancelled", failures.UNREACHABLE)):
        raise error
    return error
