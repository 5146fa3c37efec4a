"""The replies and errors that Business Central, and what stands in front of it, send back."""

import uuid

import msgspec

from bcdesk.demo.errors import BcError, T
from bcdesk.demo.web.faults import FaultRule
from bcdesk.demo.web.transport import HttpReply, HttpRequest

_JSON = "application/json; odata.metadata=minimal; odata.streaming=true; charset=utf-8"
_USUAL_ERRORS = {
    400: ("BadRequest", "The request is not valid."),
    401: ("Authentication_InvalidCredentials", "The server has rejected the client credentials."),
    404: ("BadRequest_NotFound", "The request URI is not valid."),
    405: ("BadRequest_MethodNotAllowed", "The resource does not support this method."),
    408: ("Unknown", "The operation was cancelled because it took longer than the time allowed."),
    409: ("Internal_ServerError", "The activity was deadlocked with another user. Please retry the activity."),
    429: ("Application_TooManyRequests", "Too many requests reached the rate limit."),
    503: ("Internal_TenantUnavailable", "The service is temporarily unavailable."),
}


def usual_error(status: int) -> BcError:
    return BcError(status, *_USUAL_ERRORS.get(status, ("Internal_ServerError", "An internal error has occurred.")))


def injected_error(rule: FaultRule) -> BcError:
    usual = usual_error(rule.status or 500)
    retry_after = None if rule.retry_after is None else str(rule.retry_after)
    return BcError(usual.status, rule.code or usual.code, rule.message or str(usual), retry_after)


def no_resource(segment: str) -> BcError:
    return BcError(404, "BadRequest_ResourceNotFound", f"Resource not found for the segment '{segment}'.")


def permission_denied(permission: str) -> BcError:
    return BcError(403, "Internal_ServerError", f"Sorry, the current permissions prevented the action. ({permission})")


def decode_body(request: HttpRequest, body_type: type[T], complaint: str = "The request is not valid") -> T:
    """Decodes a JSON body, or raises the error that BC would send. `complaint` begins that error's message."""
    if request.headers.get_content_type() != "application/json":
        raise BcError(415, "BadRequest", "The content type must be application/json.")
    try:
        return msgspec.json.decode(request.body, type=body_type)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BcError(400, "BadRequest", f"{complaint}: {error}.") from None


def json_reply(content: object, status: int = 200, row_count: int = 0) -> HttpReply:
    headers = {"Content-Type": _JSON, "OData-Version": "4.0"}
    return HttpReply(status, msgspec.json.encode(content), headers, row_count=row_count)


def error_reply(error: BcError) -> HttpReply:
    message = f"{error}  CorrelationId:  {uuid.uuid4()}."
    reply = json_reply({"error": {"code": error.code, "message": message}}, error.status)
    if error.retry_after is not None:
        reply.headers["Retry-After"] = error.retry_after
    if error.status == 401:
        reply.headers["WWW-Authenticate"] = 'Basic realm=""'
    return reply


def no_environment() -> HttpReply:
    body = (
        b'<error xmlns="http://docs.oasis-open.org/odata/ns/metadata">'
        b"<code>NoEnvironment</code><message>Environment does not exist.</message></error>"
    )
    return HttpReply(404, body, {"Content-Type": "application/xml"})


def html_page(status: int, title: str) -> HttpReply:
    page = f"<!DOCTYPE html><html><head><title>{title}</title></head><body><h1>{title}</h1></body></html>"
    return HttpReply(status, page.encode(), {"Content-Type": "text/html; charset=utf-8"})
