"""Business Central as one source: tables by number through the connector, and endpoints through OData."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from bcdesk.bc import failures
from bcdesk.bc.connector.client import Connector
from bcdesk.bc.decoding import decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.bc.odata.endpoints import EndpointCatalog
from bcdesk.bc.odata.lines import DocumentLinesReader, are_document_lines
from bcdesk.bc.odata.reader import ODataReader
from bcdesk.mapping import build_layout
from bcdesk.mapping.standard_tables import closest_api, closest_api_gaps
from bcdesk.model.endpoints import STANDARD_API
from bcdesk.model.errors import BcdeskError, unwrap
from bcdesk.model.layout import Layout
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.model.source import RestoreMarkers, Selection, Watermark
from bcdesk.model.tables import Company, Table

T = TypeVar("T")

_SWITCHED_OFF = ("bc.not_found", failures.UNREADABLE)


class _ODataCompany(msgspec.Struct, rename="pascal"):
    name: str
    id: str | None = None


class _ODataCompanies(msgspec.Struct):
    value: list[_ODataCompany]


class _ApiCompany(msgspec.Struct, rename="camel"):
    id: str
    name: str
    display_name: str | None = None


class _ApiCompanies(msgspec.Struct):
    value: list[_ApiCompany]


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


class _Environments(msgspec.Struct):
    value: list[_Environment]


class BusinessCentral(Connector):
    def __init__(self, http: BcHttp, page_rows: int = 5000, apis_first: bool = False) -> None:
        """On premises, APIs and OData are switched on apart. `apis_first` says which to ask for the companies."""
        super().__init__(http, page_rows)
        self.endpoints = EndpointCatalog(http)
        self._apis_first = apis_first

    def companies(self) -> list[Company]:
        first, second = self._odata_companies, self._api_companies
        if self._apis_first:
            first, second = second, first
        try:
            return first()
        except BcdeskError as error:
            if error.code in _SWITCHED_OFF:
                try:
                    return second()
                except BcdeskError as other:
                    # A service that answered says more than one that is not there.
                    has_answered = other.code == failures.UNREADABLE and error.code != failures.UNREADABLE
                    if has_answered or other.code not in _SWITCHED_OFF:
                        raise
            raise error

    def environments(self) -> list[Environment]:
        address = self.http.address
        if address.path[:1] != ("v2.0",):
            what = f"{address.host} is a server on premises, which has instances and no list of environments."
            raise BcdeskError("bc.on_premises", what, "Ask its administrator for the instance's name.")
        listed = _decode_list(self.http.get("/environments/v1.2").content, _Environments).value
        return [
            Environment(each.name, each.type, each.country_code, str(address.with_environment(each.name)))
            for each in listed
            if each.application_family == "BusinessCentral"
        ]

    def find(self, company: Company, refs: Sequence[int | str]) -> dict[int | str, Table | BcdeskError]:
        """Describes tables of both kinds. A fault that concerns only one of them is its result."""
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
                found[path] = _own_fault(error)
                if error.code != "endpoint.unknown":
                    failed[service] = error
        return found

    def table(self, company: Company, number: int | str) -> Table:
        return unwrap(self.find(company, [number])[number])

    def count(
        self, company: Company, selections: Sequence[Selection], trail: RestoreMarkers | None = None
    ) -> tuple[list[int | BcdeskError], Watermark]:
        numbered = [each for each in selections if isinstance(each.table, int)]
        counts, moment = super().count(company, numbered, trail) if numbered else ([], Watermark(0, ""))
        in_turn = iter(counts)
        return [next(in_turn) if isinstance(s.table, int) else self._tally(company, s) for s in selections], moment

    def endpoint_reader(self, company: Company, layout: Layout, view: str = "") -> ODataReader:
        kind = DocumentLinesReader if are_document_lines(layout.table.endpoint) else ODataReader
        return kind(self.http, company, layout, view, self.page_rows)

    def _tally(self, company: Company, selection: Selection) -> int | BcdeskError:
        try:
            layout, _ = build_layout(self.table(company, selection.table), "")
            rows = self.endpoint_reader(company, layout, selection.view).count().rows
        except BcdeskError as error:
            return _own_fault(error)
        return BcdeskError(failures.NO_COUNT, f"{selection.table} does not count its rows.") if rows is None else rows

    def _odata_companies(self) -> list[Company]:
        try:
            return super().companies()
        except BcdeskError as error:
            if error.code != failures.UNREADABLE:
                raise
            listed = _decode_list(self.http.request("GET", "ODataV4/Company"), _ODataCompanies).value
            if all(each.id for each in listed):
                raise
        raise BcdeskError(
            failures.UNREADABLE,
            "The server's companies have no Id, as in NAV 2017 and earlier. bcdesk tells companies apart by it.",
            "Upgrade the server to Business Central. Until then, read its SQL Server database directly.",
        )

    def _api_companies(self) -> list[Company]:
        listed = _decode_list(self.http.get(f"{STANDARD_API}/companies").content, _ApiCompanies)
        return [Company(each.id.lower(), each.name, each.display_name or each.name) for each in listed.value]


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


def _decode_list(body: bytes, kind: type[T]) -> T:
    """The connector has no part in this answer, so testing it would not help."""
    try:
        return decode_json(body, kind)
    except BcdeskError as error:
        next_step = "Check that url is the address of BC's OData services, and that no proxy answers in its place."
        raise BcdeskError(error.code, error.what, next_step) from None


def _own_fault(error: BcdeskError) -> BcdeskError:
    if error.code.startswith(("sign_in.", "cancelled", failures.UNREACHABLE)):
        raise error
    return error
