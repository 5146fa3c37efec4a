"""The company that a pasted address names, in its path or its query."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from bcdesk.model.errors import InvalidValue
from bcdesk.model.names import same_name

_KEY_START = re.compile(r"(?i)(?:^|[/#])compan(?:y|ies)\(")
_KEY = re.compile(r"(?is)(?:(?:id|name)=)?(?:(?:guid)?'(?P<quoted>.+?)'|(?P<bare>[^'()/]+))\)(?=[/?#]|\Z)")
_KEY_AS_SEGMENT = re.compile(r"(?i)/(?:odata(?:v4)?/company|api/(?:[^/]+/)+?companies)/([^/$][^/]*)")


def company_in(address: str, in_soap_path: str = "") -> str:
    """Returns the company's name or id, or an empty text.

    It raises ValueError where that is unclear, since a guess could read another company's rows.
    `in_soap_path` is the company that the caller found after /WS/.
    """
    address = address.strip().replace("\\", "/")
    parts = urlsplit(address.removesuffix("#"), allow_fragments=False)  # A # in the query is part of a name.
    named = [in_soap_path, _company_in_parentheses(unquote(address))]
    if found := _KEY_AS_SEGMENT.search(parts.path):
        named.append(_without_quotes(unquote(found[1])))
    named += [_without_quotes(value) for key, value in parse_qsl(parts.query) if key.lower() == "company"]
    first, *others = [name.strip() for name in named if name.strip()] or [""]
    if not all(same_name(first, other) for other in others):
        raise InvalidValue("names two companies", "Remove one.")
    return first


def with_company(address: str, company: str) -> str:
    if not company:
        return address
    separator = "&" if "?" in address else "?"
    return f"{address}{separator}company={quote(company, safe='')}"


def _company_in_parentheses(address: str) -> str:
    start = _KEY_START.search(address)
    if not start:
        return ""
    key = _KEY.match(address, start.end())
    if not key:
        step = "Write Company('Name'), or leave that part out."
        raise InvalidValue("names a company in a form that cannot be read", step)
    return key["bare"] or key["quoted"].replace("''", "'")


def _without_quotes(name: str) -> str:
    if len(name) > 1 and name[0] == name[-1] == "'":
        return name[1:-1].replace("''", "'")
    return name
