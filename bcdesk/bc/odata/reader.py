"""Reading one endpoint."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlsplit

from bcdesk.bc import failures
from bcdesk.bc.decoding import decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.bc.odata.codec import PageCodec, unreadable
from bcdesk.filters.odata import literal
from bcdesk.model import values
from bcdesk.model.endpoints import STANDARD_API, Endpoint
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import FieldRange, Layout, Row
from bcdesk.model.paging import PageLimit
from bcdesk.model.source import EndpointPage, SourceCount, duplicate_keys_error, endpoint_pages
from bcdesk.model.tables import ROW_VERSION, SYSTEM_ID, Company, Field, FieldType

PAGE_CELLS = 120_000
"""OData repeats every name in every row, so a page of a wide table has fewer rows."""
_LONGEST_QUERY = 7000
"""BC takes 8,099 characters, and adds to a query in its links."""
_LOOKUP_KEYS = 50
_SMALLEST_PAGE = 10
_LAST_LINK = re.compile(rb'"@odata\.nextLink"\s*:\s*("(?:[^"\\]|\\.)+")\s*}\s*\Z')
"""BC ends a page with its link, so the next can be asked for before the rows are read."""
_UNSUPPORTED = ("bc.refused", "bc.not_found", "bc.unsupported")


def service_options(service: str) -> dict[str, str]:
    """Before version 24, a custom API sends an enum's caption unless it is asked for its name."""
    return {"$schemaversion": "2.0"} if service.startswith("api/") and service != STANDARD_API else {}


def query_text(options: dict[str, str]) -> str:
    return "&".join(f"{name}={quote(value, safe=',')}" for name, value in options.items() if value)


class ODataReader:
    """Reads one company's rows of one endpoint. A page that times out is asked for again with fewer rows."""

    _ROWS_PER_ITEM = 1
    """About how many rows come with each of the items that BC counts towards the size of a page."""

    def __init__(self, http: BcHttp, company: Company, layout: Layout, view: str, page_rows: int) -> None:
        self.layout = layout
        self._http, self._company, self._view, self._max_page_rows = http, company, view, page_rows
        self._page_rows = min(page_rows, max(_SMALLEST_PAGE, PAGE_CELLS // len(layout.columns)))
        self._codec = PageCodec(layout)
        self._endpoint = Endpoint.parse(layout.table.endpoint)

    def keys_only(self, *also: int) -> "ODataReader":
        table = self.layout.table
        return self._derive(self.layout.with_fields(*dict.fromkeys((*table.key, table.identity, ROW_VERSION, *also))))

    def changed_since(self, stamp: str, time: str) -> "ODataReader":
        return self._derive(self.layout, f"{stamp} ge {time[:19].replace(' ', 'T')}Z")

    def in_key_range(self, keys: FieldRange) -> "ODataReader":
        return self._derive(self.layout, f"{keys.field.name} ge {keys.low} and {keys.field.name} le {keys.high}")

    def key_range(self, field: Field) -> FieldRange | None:
        keys = self.keys_only()

        def first_key(order: str) -> Any:
            rows = keys._get_page(keys._page_target({"$top": "1", "$orderby": order})).rows
            return rows[0][0] if rows else 0

        with failures.suppress_codes(*_UNSUPPORTED):
            low, high = first_key(field.name), first_key(f"{field.name} desc")
            return FieldRange(field, low, high) if low < high else None
        return None

    def page(self, cursor: str | None = None) -> EndpointPage:
        return self._get_page(cursor or self._page_target({}))

    def first_rows(self, rows: int) -> EndpointPage:
        return self._get_page(self._page_target({"$top": str(rows)}))

    def lookup_keys(self, keys: Sequence[Row]) -> list[Row]:
        readers = (self._derive(self.layout, condition) for condition in self._conditions(keys))
        return [row for reader in readers for page in endpoint_pages(reader) for row in page.rows]

    def rows_with(self, field: Field, text: str, limit: int) -> list[Row]:
        rows, at = (
            self._derive(self.layout, _equals(field, text)).first_rows(limit).rows,
            self.layout.positions[field.no],
        )
        # BC may read a * as a wildcard even after eq.
        return [row for row in rows if "*" not in text or str(row[at]).casefold() == text.casefold()]

    def count(self) -> SourceCount:
        return self._count(self._view)

    def new_page_limit(self) -> PageLimit:
        return PageLimit(self.layout.table, self._count_paged_items, self._http.control.limits)

    def _count_paged_items(self) -> int | None:
        """Counts what BC cuts into pages: rows, or the documents whose lines they are."""
        return self.count().rows

    def _count(self, view: str) -> SourceCount:
        query = query_text(service_options(self._endpoint.service) | {"$filter": view})
        try:
            response = self._http.get(f"{self._resource}/$count?{query}", {"Accept": "text/plain, application/json"})
        except BcdeskError as error:
            if error.code not in (*_UNSUPPORTED, failures.TIMEOUT):
                raise
            # The endpoint cannot count, so this request only fetches BC's time.
            response = self._http.get(self.keys_only()._page_target({"$top": "1"}))
        text = response.content.removeprefix(BOM_UTF8).strip()
        return SourceCount(int(text) if re.fullmatch(b"[0-9]{1,18}", text) else None, failures.server_time(response))

    @property
    def _resource(self) -> str:
        service, name = self._endpoint.service, quote(self._endpoint.name)
        if not self.layout.table.per_company:
            return f"{service}/{name}"
        company = self._company.id
        within = f"Company(Id={company})" if self._endpoint.is_published else f"companies({company})"
        return f"{service}/{within}/{name}"

    def _decode(self, body: bytes) -> tuple[Sequence[Row], str | None, bool]:
        return self._codec.decode(body)

    def _derive(self, layout: Layout, condition: str = "") -> "ODataReader":
        view = " and ".join(filter(None, (self._view, condition)))
        return type(self)(self._http, self._company, layout, view, self._max_page_rows)

    def _page_target(self, options: dict[str, str]) -> str:
        """`$top` is never a page's size: BC takes it for the total, and sends no link beyond it."""
        options = service_options(self._endpoint.service) | {"$filter": self._view} | options
        with_select = query_text(options | {"$select": ",".join(field.name for field in self._codec.fields)})
        return f"{self._resource}?{with_select if len(with_select) <= _LONGEST_QUERY else query_text(options)}"

    def _get_page(self, target: str) -> EndpointPage:
        while True:
            size = self._page_rows
            try:
                headers = {"Prefer": f"odata.maxpagesize={max(1, size // self._ROWS_PER_ITEM)}"}
                body = self._http.get(target, headers, retry_timeouts=size <= _SMALLEST_PAGE).content
            except BcdeskError as error:
                if error.code != failures.TIMEOUT or size <= _SMALLEST_PAGE:
                    raise
                self._page_rows = self._max_page_rows = max(_SMALLEST_PAGE, size // 4)
                self._http.control.info(failures.smaller_page_message(size, self.layout.table, self._page_rows))
            else:
                return self._page_from(body)

    def _page_from(self, body: bytes) -> EndpointPage:
        if match := _LAST_LINK.search(body, max(0, len(body) - 20_000)):
            cursor = self._relative_link(decode_json(match[1], str))
            return EndpointPage(lambda: self._require_distinct(*self._decode(body)), cursor)
        return self._decoded_page(body)

    def _decoded_page(self, body: bytes) -> EndpointPage:
        rows, link, has_etags = self._decode(body)
        cursor = self._relative_link(link) if link else None
        return EndpointPage(lambda: self._require_distinct(rows, link, has_etags), cursor)

    def _require_distinct(self, rows: Sequence[Row], _link: str | None, has_etags: bool) -> tuple[Sequence[Row], bool]:
        if self.layout.table.identity == SYSTEM_ID and not self.layout.are_distinct(rows):
            raise duplicate_keys_error(self.layout.table)
        return rows, has_etags

    def _relative_link(self, link: str, resource: str = "") -> str:
        """Returns the link without its server. Behind a proxy BC names its own, which is not to be given credentials.

        `resource` is what the link continues, if not the endpoint itself.
        """
        try:
            parts = urlsplit(link)
        except ValueError:
            raise unreadable(f"a page of {self.layout.table} has a link that is no address") from None
        match = re.search(f"(?i)/{re.escape(self._endpoint.service)}/.*", parts.path)
        path = match[0][1:] if match and ".." not in match[0].split("/") else resource or self._resource
        return f"{path}?{parts.query}".replace(" ", "%20")

    def _conditions(self, keys: Sequence[Row]) -> Iterator[str]:
        """BC refuses `or` between different properties, so only keys that differ in their last part share a request."""
        *leading, last = (self.layout.table.by_number[no] for no in self.layout.table.key)
        groups: dict[Row, list[str]] = defaultdict(list)
        for key in keys:
            groups[key[:-1]].append(_equals(last, key[-1]))
        for prefix, last_parts in groups.items():
            # The keys take at most 3,000 characters of the address, with 8 for each encoded " or ".
            size = max(1, min(_LOOKUP_KEYS, 3000 // max(len(quote(part)) + 8 for part in last_parts)))
            for offset in range(0, len(last_parts), size):
                alternatives = " or ".join(last_parts[offset : offset + size])
                yield " and ".join([*map(_equals, leading, prefix), f"({alternatives})"])


def _equals(field: Field, stored: Any) -> str:
    if field.type in (FieldType.GUID, FieldType.DECIMAL):
        return f"{field.name} eq {stored}"
    value = stored
    if field.type in (FieldType.DATE, FieldType.TIME, FieldType.DATE_TIME):
        parsed = datetime.fromisoformat(stored)
        forms: dict[str, Any] = {FieldType.DATE: parsed.date(), FieldType.TIME: parsed.time()}
        value = None if stored in (values.BLANK_KEY_DATE, values.BLANK_KEY_MOMENT) else forms.get(field.type, parsed)
    elif field.type == FieldType.ENUM:
        spellings = (text for (_, name), text in zip(field.members, field.encoded, strict=True) if name == stored)
        value = next(spellings, stored)
    return f"{field.name} eq {literal(field, value)}"
