"""Finding and describing endpoints."""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import msgspec

from bcdesk.bc.decoding import ODataList, decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.bc.odata.metadata import parse_metadata
from bcdesk.bc.odata.reader import query_text, service_options
from bcdesk.model.endpoints import PUBLISHED, STANDARD_API, Endpoint
from bcdesk.model.errors import BcdeskError, Cancelled, InputError, InvalidValue, result_or_error
from bcdesk.model.names import did_you_mean
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.model.tables import Table, TableSummary

_BUILT_IN_SETS = {"entitydefinitions", "subscriptions", "apicategoryroutes", "externaleventsubscriptions"}
_BUILT_IN_SETS |= {"externalbusinesseventdefinitions", "companies", "company"}
"""Every service has these, so they are not listed. They can still be named."""


class _Route(msgspec.Struct):
    route: str


class EndpointCatalog:
    def __init__(self, http: BcHttp) -> None:
        self._http = http
        self._services: dict[str, dict[str, Table]] = {}
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def table(self, path: str) -> Table:
        try:
            endpoint = Endpoint.parse(path)
        except ValueError as error:
            raise InputError("endpoint.unknown", *InvalidValue.of(error).about(f'"{path}"')) from None
        tables = self._tables_of(endpoint.service)
        in_other_case = (table for name, table in tables.items() if name.casefold() == endpoint.name.casefold())
        if table := tables.get(endpoint.name) or next(in_other_case, None):
            return table
        step = Remedy.PUBLISH_ENDPOINT if endpoint.is_published else Remedy.LIST_ENDPOINTS
        raise InputError(
            "endpoint.unknown",
            f"Business Central has no endpoint {endpoint}.",
            sentences(did_you_mean(endpoint.name, tables).strip(), step),
        )

    def summaries(self) -> list[TableSummary]:
        """A service that does not answer is left out with a warning, unless none answers."""
        services = list(dict.fromkeys([STANDARD_API, *self._routes(), PUBLISHED]))
        with ThreadPoolExecutor(3) as pool:
            results = list(pool.map(lambda service: result_or_error(lambda: self._tables_of(service)), services))
        found = [result for result in results if not isinstance(result, BcdeskError)]
        for service, result in zip(services, results, strict=True):
            if isinstance(result, BcdeskError):
                if not found:
                    raise result
                self._http.control.warn(f"The endpoints of {service} are not listed. {result}")
        return [
            TableSummary(table.id, name, table.endpoint, table.per_company, table.endpoint)
            for tables in found
            for name, table in sorted(tables.items(), key=lambda item: item[0].casefold())
            if name.casefold() not in _BUILT_IN_SETS
        ]

    def _routes(self) -> list[str]:
        try:
            routes = decode_json(self._http.get(f"{STANDARD_API}/apicategoryroutes").content, ODataList[_Route]).value
            return sorted({Endpoint.parse(f"api/{item.route.strip('/')}/any").service for item in routes})
        except Cancelled:
            raise
        except (BcdeskError, ValueError):
            return []

    def _tables_of(self, service: str) -> dict[str, Table]:
        with self._locks[service]:
            if service not in self._services:
                target = f"{service}/$metadata?{query_text(service_options(service))}"
                document = self._http.get(target, {"Accept": "application/xml"}).content
                self._services[service] = parse_metadata(service, document)
            return self._services[service]
