"""Document lines, which the standard API serves only with their documents."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote

import msgspec

from bcdesk.bc import failures
from bcdesk.bc.odata.codec import unreadable
from bcdesk.bc.odata.reader import ODataReader, query_text
from bcdesk.model.errors import BcdeskError
from bcdesk.model.layout import Row
from bcdesk.model.paging import PageLimit, endless_pages_error
from bcdesk.model.source import EndpointCount, EndpointPage, endpoint_pages

T = TypeVar("T")

_LINES = re.compile(r"api/v2\.0/((?:sales|purchase)(?:Invoice|Order|CreditMemo)|salesQuote)Lines")
_LINES_PER_DOCUMENT = 10
MAX_DOCUMENT_LINES = 100_000


def are_document_lines(endpoint: str) -> bool:
    return bool(_LINES.fullmatch(endpoint))


class _Documents(msgspec.Struct):
    value: list[dict[str, msgspec.Raw]]
    link: str | None = msgspec.field(name="@odata.nextLink", default=None)


class _Lines(msgspec.Struct):
    value: list[msgspec.Raw]
    link: str | None = msgspec.field(name="@odata.nextLink", default=None)


class DocumentLinesReader(ODataReader):
    _documents = 0
    """How many the last reply held."""

    def page(self, cursor: str | None = None) -> EndpointPage:
        """Lines cannot be counted, but their documents can. The cursor carries that count, and how many have come."""
        before, seen, link = cursor.split(" ", 2) if cursor else (self._counted(), 0, "")
        page = super().page(link)
        seen = int(seen) + self._documents
        if page.cursor:
            return replace(page, cursor=f"{before} {seen} {page.cursor}", documents=self._documents)
        if seen < int(before) and seen < (after := self._counted()):
            what = f"Business Central counts {after:,} documents for {self.layout.table}, but only {seen:,} arrived."
            raise BcdeskError("replication.incomplete", what, "Nothing was deleted. Run again.", retryable=True)
        return page

    def first_rows(self, rows: int) -> EndpointPage:
        page = super().first_rows(rows)
        return EndpointPage(lambda: (page.rows[:rows], page.has_etags), None)

    def lookup_keys(self, keys: Sequence[Row]) -> list[Row]:
        wanted = set(keys)
        return [row for page in endpoint_pages(self) for row in page.rows if self.layout.key_of(row) in wanted]

    def count(self) -> EndpointCount:
        return EndpointCount(None, failures.server_time(self._http.get(f"{self._resource}?$select=id&$top=1")))

    def count_paged_items(self) -> int | None:
        return self._count("").rows

    def _page_of(self, body: bytes) -> EndpointPage:
        return self._decoded_page(body)

    def _counted(self) -> int:
        return self.count_paged_items() or 0

    @property
    def _resource(self) -> str:
        return super()._resource.removesuffix("Lines") + "s"

    def _preferred(self, rows: int) -> int:
        return max(1, rows // _LINES_PER_DOCUMENT)

    def _target(self, options: dict[str, str]) -> str:
        expand = self._endpoint.name + f"($filter={self._view})" * bool(self._view)
        return f"{self._resource}?{query_text({'$select': 'id', '$expand': expand} | options)}"

    def _decode(self, body: bytes) -> tuple[Sequence[Row], str | None, bool]:
        page = self._parsed(body, _Documents)
        lines = [line for document in page.value for line in self._lines_of(document)]
        self._documents = len(page.value)
        return super()._decode(msgspec.json.encode({"value": lines, "@odata.nextLink": page.link}))

    def _lines_of(self, document: dict[str, msgspec.Raw]) -> list[msgspec.Raw]:
        """The page size also limits each document's lines, and a longer document has a link to the rest."""
        name = self._endpoint.name
        if name not in document:
            raise unreadable(f"a document of {self.layout.table} came without its lines")
        lines = self._parsed(document[name], list[msgspec.Raw])
        written_link = document.get(f"{name}@odata.nextLink")
        if written_link is None or bytes(written_link) == b"null":
            return lines
        link: str | None = self._parsed(written_link, str)
        document_id = self._parsed(document.get("id", b"null"), str)
        resource = f"{self._resource}({quote(document_id, safe='')})/{name}"
        followed = set()
        limit = PageLimit(f"the lines of a document of {self.layout.table}", count=lambda: None)
        while link:
            if link in followed:
                raise unreadable(f"the links to the lines of a document of {self.layout.table} go in a circle")
            followed.add(link)
            limit.before_next_page()
            if len(lines) >= MAX_DOCUMENT_LINES:
                raise endless_pages_error(
                    f"a document of {self.layout.table} is beyond the limit of {MAX_DOCUMENT_LINES:,} lines"
                )
            headers = {"Prefer": f"odata.maxpagesize={self._page_rows}"}
            page = self._parsed(self._http.get(self._rebased(link, resource), headers).content, _Lines)
            lines += page.value
            limit.add_page(len(page.value), bytes(page.value[0]) if page.value else None)
            link = page.link
        return lines

    def _parsed(self, body: bytes | msgspec.Raw, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(bytes(body).removeprefix(b"\xef\xbb\xbf"), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise unreadable(f"the documents of {self.layout.table}: {error}") from None
