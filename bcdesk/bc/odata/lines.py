"""Document lines, which the standard API serves only with their documents."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar
from urllib.parse import quote

import msgspec

from bcdesk.bc import failures
from bcdesk.bc.odata.codec import unreadable
from bcdesk.bc.odata.reader import ODataReader, query_text
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row
from bcdesk.model.paging import PageLimit, endless_pages_error
from bcdesk.model.source import EndpointPage, SourceCount, endpoint_pages

T = TypeVar("T")

_LINES = re.compile(r"api/v2\.0/((?:sales|purchase)(?:Invoice|Order|CreditMemo)|salesQuote)Lines")


def are_document_lines(endpoint: str) -> bool:
    return bool(_LINES.fullmatch(endpoint))


class _RawPage(msgspec.Struct, Generic[T]):
    value: list[T]
    link: str | None = msgspec.field(name="@odata.nextLink", default=None)


class DocumentLinesReader(ODataReader):
    _ROWS_PER_ITEM = 10
    _documents_in_page = 0

    def page(self, cursor: str | None = None) -> EndpointPage:
        """Lines cannot be counted, but their documents can. The cursor carries that count, and how many have come."""
        expected, seen, link = cursor.split(" ", 2) if cursor else (self._count_documents(), 0, "")
        page = super().page(link)
        seen = int(seen) + self._documents_in_page
        if page.cursor:
            return replace(page, cursor=f"{expected} {seen} {page.cursor}", documents=self._documents_in_page)
        # Documents may have been deleted meanwhile, so a shortfall is an error only if a second count confirms it.
        if seen < int(expected) and seen < (total := self._count_documents()):
            what = f"Business Central counts {total:,} documents for {self.layout.table}, but only {seen:,} arrived."
            raise BcdeskError("replication.incomplete", what, "Nothing was deleted. Run again.", retryable=True)
        return page

    def first_rows(self, rows: int) -> EndpointPage:
        page = super().first_rows(rows)
        return EndpointPage(lambda: (page.rows[:rows], page.has_etags), None)

    def lookup_keys(self, keys: Sequence[Row]) -> list[Row]:
        wanted = set(keys)
        return [row for page in endpoint_pages(self) for row in page.rows if self.layout.key_of(row) in wanted]

    def count(self) -> SourceCount:
        return SourceCount(None, failures.server_time(self._http.get(f"{self._resource}?$select=id&$top=1")))

    def _count_paged_items(self) -> int | None:
        return self._count("").rows

    def _page_from(self, body: bytes) -> EndpointPage:
        return self._decoded_page(body)

    def _count_documents(self) -> int:
        return self._count_paged_items() or 0

    @property
    def _resource(self) -> str:
        return super()._resource.removesuffix("Lines") + "s"

    def _page_target(self, options: dict[str, str]) -> str:
        expand = f"{self._endpoint.name}($filter={self._view})" if self._view else self._endpoint.name
        return f"{self._resource}?{query_text({'$select': 'id', '$expand': expand} | options)}"

    def _decode(self, body: bytes) -> tuple[Sequence[Row], str | None, bool]:
        page = self._parse(body, _RawPage[dict[str, msgspec.Raw]])
        lines = [line for document in page.value for line in self._lines_of(document)]
        self._documents_in_page = len(page.value)
        return super()._decode(msgspec.json.encode({"value": lines, "@odata.nextLink": page.link}))

    def _lines_of(self, document: dict[str, msgspec.Raw]) -> list[msgspec.Raw]:
        """The page size also limits each document's lines, and a longer document has a link to the rest."""
        name = self._endpoint.name
        if name not in document:
            raise unreadable(f"a document of {self.layout.table} came without its lines")
        lines = self._parse(document[name], list[msgspec.Raw])
        raw_link = document.get(f"{name}@odata.nextLink")
        if raw_link is None or bytes(raw_link) == b"null":
            return lines
        link: str | None = self._parse(raw_link, str)
        document_id = self._parse(document.get("id", b"null"), str)
        resource = f"{self._resource}({quote(document_id, safe='')})/{name}"
        followed = set()
        limits = self._http.control.limits
        limit = PageLimit(f"the lines of a document of {self.layout.table}", lambda: None, limits)
        while link:
            if link in followed:
                raise unreadable(f"the links to the lines of a document of {self.layout.table} go in a circle")
            followed.add(link)
            limit.before_next_page()
            if len(lines) >= limits.document_lines:
                detail = f"a document of {self.layout.table} is beyond the limit of {limits.document_lines:,} lines"
                raise endless_pages_error(detail)
            headers = {"Prefer": f"odata.maxpagesize={self._page_rows}"}
            body = self._http.get(self._relative_link(link, resource), headers).content
            page = self._parse(body, _RawPage[msgspec.Raw])
            lines += page.value
            limit.add_page(len(page.value), bytes(page.value[0]) if page.value else None)
            link = page.link
        return lines

    def _parse(self, body: bytes | msgspec.Raw, json_type: type[T]) -> T:
        try:
            return msgspec.json.decode(bytes(body).removeprefix(BOM_UTF8), type=json_type)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise unreadable(f"the documents of {self.layout.table}: {error}") from None
