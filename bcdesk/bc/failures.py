"""Turns what went wrong on the wire into an error that names the cause and the next step."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx
import msgspec

from bcdesk.bc.clients import ReplyTooLong, certificate_failure
from bcdesk.model.errors import BcdeskError, BcRestored, InputError
from bcdesk.model.names import printable
from bcdesk.model.redaction import redact
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.model.values import moment_text

TIMEOUT = "bc.timeout"
THROTTLED = "bc.throttled"
UNREACHABLE = "bc.unreachable"
ENTRA_BUSY = "sign_in.busy"
NO_CONNECTOR = "bc.no_connector"
NO_COUNT = "endpoint.no_count"
UNREADABLE = "bc.unreadable"

_TRANSIENT_CODES = ("Internal_ServerError", "Internal_TenantUnavailable", "Request_EntityChanged")
"""Microsoft documents no status for these, so they are retried under any."""
_CODE_FAMILIES = ("Application_", "Authentication_", "Authorization_", "BadRequest_", "Internal_", "Request_")
_TRY_LATER = re.compile(r"try again|deadlock|locked by another|temporarily unavailable", re.IGNORECASE)
"""The words count only if the error has no code of those families, since a code is more reliable."""
_DENIED = re.compile(r"\bTableData\b|permissions prevented|do not have the following permissions", re.IGNORECASE)
"""A missing permission has the same code as a lost SQL connection. The word TableData is never translated."""
_CORRELATION = re.compile(r"CorrelationId:\s*([\w-]{1,64})\.?\s*\Z")
OTHER_CAUSES_OF_401 = (
    "BC also answers 401 if the account has no permission for the company, or if an app fails while the company opens."
)
_CONNECTOR_STEPS: dict[str, Wording] = {
    "protocol": Remedy.UPGRADE_CONNECTOR,
    "no_table": Remedy.LIST_TABLES,
    "refused": "Leave it out of the project.",
    "no_permission": "In BC, give the user or application a permission set that reads it, such as D365 READ.",
    "security_filter": "A security filter would hide rows from the copy. In BC, take it off the permission set.",
    "no_field": "Run again, so that the table's fields are read anew.",
}
CONNECTOR_CODES = {f"connector.{code}" for code in (*_CONNECTOR_STEPS, "request", "marker_missing")}
"""The codes that the protocol defines. Any other that starts with `connector.` is a server's own text."""


class NoSuchService(BcdeskError):
    """Nothing is published at the address that was asked."""


class CredentialsRefused(BcdeskError):
    """A 401 for which BC gives no cause other than the credentials."""


class _ErrorDetail(msgspec.Struct):
    code: str = ""
    message: str = ""


class _LocalizedText(msgspec.Struct):
    value: str = ""


class _Error(msgspec.Struct):
    code: str | None = None
    message: str | _LocalizedText | None = None
    """NAV wraps the text in an object that also names its language."""


class _ErrorBody(msgspec.Struct):
    error: _Error


@contextmanager
def suppress_codes(*codes: str) -> Iterator[None]:
    """Like `contextlib.suppress`, for the errors that have one of these codes."""
    try:
        yield
    except BcdeskError as error:
        if error.code not in codes:
            raise


def excerpt(text: str, length: int = 400) -> str:
    """One printable line of a server's text."""
    line = " ".join(printable(text[: 4 * length]).split())
    return (line[:length] + "…" if len(line) > length else line).rstrip(".") + "."


def from_transport(error: Exception, url: str, secrets: Iterable[str] = ()) -> BcdeskError:
    server = httpx.URL(url).netloc.decode()
    cause = redact(str(error), secrets)
    if (reason := certificate_failure(error)) is not None:
        return BcdeskError(
            "bc.certificate",
            f"The certificate of {server} is not trusted: {excerpt(reason)}",
            "Add its issuer to this machine's certificate store, or name the issuer's file as ca_file in [source].",
        )
    if isinstance(error, ReplyTooLong):
        return BcdeskError(
            "bc.reply_too_long",
            f"The reply of {server} {cause}.",
            "Check the address and the proxy. If the table has very large values, leave their field out of its "
            "mapping, or lower page_rows in [source].",
        )
    if isinstance(error, httpx.ProxyError):
        return BcdeskError(
            "bc.proxy", f"The proxy refused to reach {server}: {excerpt(cause)}", "Ask IT to allow that host."
        )
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return BcdeskError(
            UNREACHABLE,
            f"{server} cannot be reached: {excerpt(cause or 'no answer')}",
            "Check the address, that the server is running, and the firewall or proxy.",
            retryable=True,
        )
    if isinstance(error, httpx.TimeoutException):
        return _timeout_error()
    return BcdeskError(
        "bc.connection_lost",
        f"The connection to {server} broke: {excerpt(cause or type(error).__name__)}",
        "Check the network, and that the url has the right port and starts with the right one of http and https.",
        retryable=True,
    )


def from_connector(text: str) -> BcdeskError:
    """The error behind a text that holds `bcdesk[code] explanation`."""
    match = re.search(r"bcdesk\[(\w+)\]\s*(.*?)\s*(CorrelationId:.*)?$", text, re.DOTALL)
    if not match and _TRY_LATER.search(text):
        return BcdeskError("bc.unavailable", f"Business Central said: {excerpt(text)}", "Run again.", retryable=True)
    if not match:
        return BcdeskError("bc.refused", f"Business Central said: {excerpt(text)}", "Check the table's view.")
    if match[1] == "marker_missing":
        return BcRestored()
    error_class = InputError if match[1] in ("no_table", "refused") else BcdeskError
    next_step = _CONNECTOR_STEPS.get(match[1], Remedy.REPORT_CONNECTOR_TEST)
    return error_class(f"connector.{match[1]}", excerpt(match[2]), next_step)


def unreadable(detail: object, next_step: Wording = Remedy.REPORT_CONNECTOR_TEST) -> BcdeskError:
    return BcdeskError(UNREADABLE, f"Business Central's answer is not as expected: {excerpt(str(detail))}", next_step)


def smaller_page_message(size: int, table: object, smaller: int) -> str:
    return f"Business Central took too long over {size:,} rows of {table}. Asking for {smaller:,} at a time."


def is_web_page(response: httpx.Response) -> bool:
    start = response.content[:200].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    return "html" in response.headers.get("content-type", "") or start.startswith((b"<!doctype html", b"<html"))


def from_response(response: httpx.Response, advice_on_401: Wording, secrets: Sequence[str]) -> BcdeskError:
    """The first test that fits decides, because BC sends the same status for very different causes."""
    status, url = response.status_code, response.request.url
    text = response.text[:100_000]
    detail = _parse_error(text)
    # Secrets are hidden after decoding, because BC writes the plus sign of a web service key as \u002B.
    detail.message = redact(detail.message, secrets)
    reply = _explanation(response, detail, secrets)
    is_denied = status == 403 or bool(_DENIED.search(detail.message))
    if "bcdesk[" in detail.message:
        return from_connector(detail.message)
    if detail.code == "Internal_TenantUnavailable" and status not in (408, 429, 504):
        return _unavailable_error(reply)
    if status == 401:
        return _error_for_401(detail, reply, advice_on_401)
    if status in (408, 504):
        return _timeout_error(reply)
    if status == 429:
        next_step = "Run again later, or lower max_requests in [source]."
        return BcdeskError(THROTTLED, f"Business Central is throttling requests. {reply}", next_step, retryable=True)
    if response.is_redirect:
        return BcdeskError(
            "bc.redirected",
            f"{url.host} answered with a redirect (HTTP {status}), and credentials never follow one.",
            "Set url to the address of BC's OData services, not that of its web client.",
        )
    if is_web_page(response):
        title = re.search(r"<title[^>]*>([^<]+)", text, re.IGNORECASE)
        titled = f" titled: {excerpt(redact(html.unescape(title[1]), secrets), 200)}" if title else "."
        return BcdeskError(
            "bc.web_page",
            f"{url.host} answered with a web page instead of data (HTTP {status}){titled}",
            "Check that url is the address of BC's OData services, and that no proxy or firewall answers in its place.",
            retryable=status >= 500,
        )
    if detail.code == "NoEnvironment":
        next_step = "Check the environment's name, with which the address ends."
        return BcdeskError("bc.environment", f"The tenant has no environment of that name. {reply}", next_step)
    if detail.code == "Internal_CompanyNotFound":
        return BcdeskError("bc.company", f"The company was not found. {reply}", Remedy.CHECK_COMPANIES)
    for_connector = "/ODataV4/bcdesk_" in url.path
    if is_denied:
        sets = "the connector's permission set and D365 READ" if for_connector else "D365 READ, or what this names"
        next_step = f"In BC, give the user or application {sets}."
        return BcdeskError("bc.forbidden", f"Business Central denied access. {reply}", next_step)
    if status == 409 or (detail.code in _TRANSIENT_CODES and status not in (405, 501)):
        return _unavailable_error(reply)
    if status == 404 and detail.code.startswith(("Internal_", "Application_")):
        next_step = "Show this to BC's administrator. An app may need a setup record that this company lacks."
        return BcdeskError("bc.refused", f"The service exists, but code in Business Central failed. {reply}", next_step)
    if status == 404 and for_connector:
        what = "The bcdesk connector is not installed in this environment, or its web service is not published."
        return BcdeskError(
            NO_CONNECTOR, f"{what} {reply}", sentences(Remedy.INSTALL_CONNECTOR, "Endpoints work without it.")
        )
    if status == 405:
        service = "API" if "/api/" in url.path else "OData"
        next_step = f"On premises, have Enable {service} Services switched on for the server instance, and restart it."
        return BcdeskError("bc.not_found", f"{service} services are switched off at {url.host}. {reply}", next_step)
    if status == 404:
        next_step = "Check the address and the endpoint. A page or query must be published on BC's page Web Services."
        return NoSuchService("bc.not_found", f"No OData service answers at {url.path}. {reply}", next_step)
    if match := re.search("Could not find a property named '([^']+)'", detail.message):
        next_step = "Run again, so that its properties are read anew. If it stays, check view and modified_at."
        what = f"The endpoint has no property {excerpt(match[1])[:-1]}. {reply}"
        return BcdeskError("endpoint.no_property", what, next_step)
    if status == 400 and re.search("(?i)must specify .*Id", detail.message):
        next_step = "Publish a page or query of that table, or read it through the connector."
        return BcdeskError(
            "endpoint.needs_parent", f"The endpoint only serves one document at a time. {reply}", next_step
        )
    if status == 501:
        next_step = "Simplify the table's view, or read the table through the connector."
        return BcdeskError("bc.unsupported", f"Business Central cannot do that through OData. {reply}", next_step)
    if status >= 500 or (not detail.code.startswith(_CODE_FAMILIES) and _TRY_LATER.search(detail.message)):
        return _unavailable_error(reply)
    next_step = "Check the table's view, and the permissions of the user or application."
    return BcdeskError("bc.refused", f"Business Central refused the request. {reply}", next_step)


def retry_after(response: httpx.Response) -> float | None:
    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    # A date is on the server's clock, which may be minutes off this machine's.
    until, now = _http_date(value), _http_date(response.headers.get("date", "")) or datetime.now(UTC)
    return max(0.0, (until - now).total_seconds()) if until else None


def server_time(response: httpx.Response) -> str:
    """The server's clock, which may be minutes off this machine's."""
    return moment_text(_http_date(response.headers.get("date", "")) or datetime.now(UTC).replace(microsecond=0))


def _http_date(text: str) -> datetime | None:
    try:
        parsed = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _timeout_error(reply: str = "") -> BcdeskError:
    next_step = "Run again at a quieter time, or lower page_rows in [source]."
    return BcdeskError(TIMEOUT, f"Business Central took too long to answer. {reply}".strip(), next_step, retryable=True)


def _unavailable_error(reply: str) -> BcdeskError:
    next_step = "Run again later. If it stays, show this to BC's administrator."
    return BcdeskError("bc.unavailable", f"Business Central failed. {reply}", next_step, retryable=True)


def _error_for_401(detail: _ErrorDetail, reply: str, advice_on_401: Wording) -> BcdeskError:
    """`advice_on_401` is about wrong credentials, which are only one cause of a 401."""
    if _DENIED.search(detail.message) or detail.code.startswith(("Application_", "Authorization_", "Internal_")):
        next_step = (
            "In BC, give the user or application the permission that this names, or have the administrator correct "
            "the app that fails while the company opens (OnOpenCompany)."
        )
        return BcdeskError("sign_in.rejected", f"Business Central did not open the company. {reply}", next_step)
    what = f"Business Central refused the credentials. {reply}"
    return CredentialsRefused("sign_in.rejected", what, sentences(advice_on_401, OTHER_CAUSES_OF_401))


def _explanation(response: httpx.Response, detail: _ErrorDetail, secrets: Sequence[str]) -> str:
    """The status, BC's message, and the id by which its telemetry finds the request, even if the message is cut."""
    message = detail.message
    correlation = response.headers.get("request-id") or response.headers.get("ms-correlation-x", "")
    if match := _CORRELATION.search(message):
        message, correlation = message[: match.start()], match[1]
    reply = f"HTTP {response.status_code}"
    reply += f": {excerpt(message)}" if message.strip() else "."
    if correlation:
        reply += f" CorrelationId: {excerpt(redact(correlation, secrets), 64)}"
    return reply


def _parse_error(text: str) -> _ErrorDetail:
    try:
        error = msgspec.json.decode(text.removeprefix("\ufeff"), type=_ErrorBody).error
    except msgspec.DecodeError:
        # The gateway in front of BC online answers in XML.
        code, message = (re.search(rf"<(?:\w+:)?{tag}\b[^>]*>([^<]*)", text) for tag in ("code", "message"))
        return _ErrorDetail(code[1] if code else "", html.unescape(message[1]) if message else "")
    written = error.message.value if isinstance(error.message, _LocalizedText) else error.message
    return _ErrorDetail(error.code or "", written or "")
