"""Links that open a record in Business Central's web client."""

import re
from urllib.parse import quote, urlencode

from bcdesk.model.layout import Row
from bcdesk.model.tables import FieldType, Table
from bcdesk.project.address import ONLINE_API_HOST, ONLINE_WEB_HOST
from bcdesk.project.settings import SourceSettings

_PAGES = {15: 17, 17: 20, 18: 21, 21: 25, 23: 26, 25: 29, 27: 30, 32: 38, 37: 516, 39: 518, 45: 116}
_PAGES |= {110: 130, 111: 525, 112: 132, 113: 526, 114: 134, 115: 527, 120: 136, 121: 528, 122: 138, 123: 529}
_PAGES |= {124: 140, 125: 530, 254: 315, 270: 370, 271: 372, 379: 573, 380: 574, 5802: 5802}
"""The standard page of each table."""
_DOCUMENT_PAGES = {36: dict(enumerate((41, 42, 43, 44, 507, 6630))), 38: dict(enumerate((49, 50, 51, 52, 509, 6640)))}
"""Sales and purchase headers have a page for each Document Type."""
_FILTERED_TYPES = (FieldType.CODE, FieldType.TEXT, FieldType.INTEGER, FieldType.BIG_INTEGER, FieldType.OPTION)
"""The web client reads any other value in its user's regional format, which is not known here."""


def web_link(source: SourceSettings, query: str) -> str:
    """Returns an empty text while the web client's address is not known. The settings allow only http and https."""
    root, tenant = web_client_root(source), source.address.server_tenant
    return root and query and f"{root}/?{query}" + (f"&tenant={quote(tenant, safe='')}" if tenant else "")


def web_client_root(source: SourceSettings) -> str:
    """On premises, the web client is a site of its own, and nothing in the web services' address leads to it."""
    address = source.address
    if source.web_client or address.host != ONLINE_API_HOST or not address.entra_tenant:
        return source.web_client
    return f"https://{ONLINE_WEB_HOST}/{quote(address.entra_tenant, safe='')}/{quote(address.name, safe='')}"


def record_query(table: Table, company: str, key: Row) -> str:
    """Returns an empty text for an endpoint, which does not tell what table lies behind it."""
    if table.endpoint:
        return ""
    page = _PAGES.get(table.id) or _DOCUMENT_PAGES.get(table.id, {}).get(key[0])
    parts = zip((table.by_number[no] for no in table.key), key, strict=True)
    conditions = [
        f"{_quoted(field.name)} IS {_quoted(_exactly(str(value)))}"
        for field, value in parts
        if field.type in _FILTERED_TYPES
    ]
    query = {"company": company} | ({"page": str(page), "mode": "View"} if page else {"table": str(table.id)})
    if conditions:
        query["filter"] = " AND ".join(conditions)
    return urlencode(query, quote_via=quote)


def _exactly(value: str) -> str:
    """BC reads the value as a filter, so one with a filter's symbols needs quotes of its own."""
    return _quoted(value) if re.search(r"""[&|()<>=*?@'"%]|\.\.|^\s|\s$|^$""", value) else value


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
