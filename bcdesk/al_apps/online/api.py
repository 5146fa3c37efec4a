"""What installing needs of a management API, and the HTTP client that both APIs use."""

import base64
import json
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

import httpx
import msgspec

from bcdesk.al_apps.apps import AlApp
from bcdesk.al_apps.package import AppPackage
from bcdesk.al_apps.versions import Version
from bcdesk.bc import failures
from bcdesk.bc.http import BcHttp
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact

T = TypeVar("T")

_PASSING_STATUSES = (408, 429)
_LONGEST_EXPLANATION = 1500

State = Literal["scheduled", "running", "unknown", "succeeded", "failed"]
"""A deployment in an unknown state is waited for, but does not keep a later one from starting."""


class Refusal(BcdeskError):
    """BC has answered that it did not do what was asked."""

    def __init__(self, status: int, said: str) -> None:
        super().__init__("bc.refused", f"Business Central refused the request. {said}")
        self.status = status
        self.said = said

    @property
    def lacks_permission(self) -> bool:
        """A missing permission set comes under several statuses. The word TableData is never translated."""
        return self.status == 403 or "TableData" in self.said


class Unconfirmed(BcdeskError):
    """A change was sent, and nothing says whether BC has made it."""


class _Error(msgspec.Struct):
    """The admin center's errors are bare, and OData's are inside `error`."""

    message: str | None = None
    error: "_Error | None" = None


class ManagementHttp(BcHttp):
    def read(self, target: str, shape: type[T]) -> T:
        """Retried as any other read is."""
        return decoded(self.get(target), shape)

    def change(self, method: str, target: str, **content: Any) -> httpx.Response:
        """`content` is httpx's `json`, `content`, `data`, `files` and `headers`."""
        request = self._client.build_request(method, self._url(target), **content)
        request.read()
        try:
            response = self.control.in_background(lambda: self._send(request))
        except BcdeskError as error:
            if error.code in (failures.TIMEOUT, "bc.connection_lost"):
                raise Unconfirmed(error.code, error.what) from None
            raise
        if response.status_code == 429:
            raise BcdeskError(
                failures.THROTTLED, f"BC is throttling requests. {self._said(response)}", "Run again later."
            )
        if not response.is_success or failures.is_web_page(response):
            raise Unconfirmed("bc.unavailable", f"Business Central answered with {self._said(response)}")
        return response

    def words(self, text: str) -> str:
        """BC's own text, fit to be shown."""
        return failures.excerpt(redact(text, self.sign_in.secrets()), _LONGEST_EXPLANATION)

    def token_permissions(self) -> list[str] | None:
        """What Entra says it has granted, or None if the sign-in has no token that can be read."""
        try:
            claims = json.loads(base64.urlsafe_b64decode(self.sign_in.header().split(".")[1] + "=="))
            return [*claims.get("roles", []), *claims.get("scp", "").split()]
        except (IndexError, ValueError, AttributeError, TypeError):
            return None

    def _send(self, request: httpx.Request) -> httpx.Response:
        response = super()._send(request)
        if response.is_client_error and response.status_code not in _PASSING_STATUSES:
            raise Refusal(response.status_code, self._said(response))
        return response

    def _said(self, response: httpx.Response) -> str:
        if failures.is_web_page(response):
            return f"HTTP {response.status_code}, with a web page that may be a proxy's."
        try:
            body = msgspec.json.decode(response.text, type=_Error)
        except msgspec.DecodeError:
            body = _Error()
        message = (body.error or body).message
        return f"HTTP {response.status_code}: {self.words(message)}" if message else f"HTTP {response.status_code}."


def decoded(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.text, type=shape)
    except msgspec.DecodeError as error:
        raise failures.unreadable(error, "Install the app by hand: `bcdesk connector save DIR` says how.") from None


class Listing(msgspec.Struct, Generic[T]):
    value: list[T]


@dataclass(frozen=True)
class Deployment:
    id: str
    version: Version | None
    state: State
    explanation: str
    """What BC says of it, for when it has failed."""


class Api(Protocol):
    key: Literal["admin_center", "automation"]
    name: str
    where_to_look: str
    """Where a person finds a deployment that was started through this API."""

    def environment_type(self) -> str:
        """As BC spells it, or empty if it does not say."""

    def installed_version(self, app: AlApp) -> Version | None: ...

    def deployments(self, app: AlApp) -> list[Deployment]:
        """Newest first."""

    def refreshed(self, app: AlApp, deployment: Deployment) -> Deployment: ...

    def upload(self, package: AppPackage) -> Deployment | None:
        """Starts a deployment, and returns it if the API names it."""

    def missing_right(self, refusal: Refusal) -> str:
        """What to do about being kept out of this API. Empty if no right would help."""
