"""What installing needs of a management API, and the HTTP client that both APIs use."""

import base64
import json
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeVar

import httpx
import msgspec

from bcdesk.al_apps.apps import AlApp, Version
from bcdesk.al_apps.package import AppPackage
from bcdesk.bc import failures
from bcdesk.bc.decoding import decode_json
from bcdesk.bc.http import BcHttp
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.model.remedies import Remedy

T = TypeVar("T")

_TRANSIENT_STATUSES = (408, 429)
_LONGEST_EXPLANATION = 1500

DeploymentState = Literal["scheduled", "running", "unknown", "succeeded", "failed"]
"""A deployment in an unknown state is waited for, but does not keep a later one from starting."""


class RequestRefused(BcdeskError):
    """BC has answered that it did not do what was asked."""

    def __init__(self, status: int, explanation: str) -> None:
        super().__init__("bc.refused", f"Business Central refused the request. {explanation}")
        self.status = status
        self.explanation = explanation

    @property
    def lacks_permission(self) -> bool:
        """A missing permission set comes under several statuses. The word TableData is never translated."""
        return self.status == 403 or "TableData" in self.explanation


class ChangeUnconfirmed(BcdeskError):
    """A change was sent, and nothing says whether BC has made it."""


class _Error(msgspec.Struct):
    """The admin center's errors are bare, and OData's are inside `error`."""

    message: str | None = None
    error: "_Error | None" = None


class ManagementHttp(BcHttp):
    """Requests that manage an environment. Reads are retried, but a change is sent once and never repeated."""

    def read(self, target: str, reply_type: type[T]) -> T:
        return self.decode(self.get(target), reply_type)

    def decode(self, response: httpx.Response, reply_type: type[T]) -> T:
        return decode_json(response.text, reply_type, Remedy.INSTALL_BY_HAND)

    def send_change(self, method: str, target: str, **content: Any) -> httpx.Response:
        """`content` is httpx's `json`, `content`, `data`, `files` and `headers`."""
        request = self._client.build_request(method, self._url(target), **content)
        request.read()
        try:
            response = self.control.in_background(lambda: self._send(request))
        except BcdeskError as error:
            if error.code in (failures.TIMEOUT, "bc.connection_lost"):
                raise ChangeUnconfirmed(error.code, error.what) from None
            raise
        if response.status_code == 429:
            raise BcdeskError(
                failures.THROTTLED, f"BC is throttling requests. {self._explanation(response)}", "Run again later."
            )
        if not response.is_success or failures.is_web_page(response):
            raise ChangeUnconfirmed("bc.unavailable", f"Business Central answered with {self._explanation(response)}")
        return response

    def displayable(self, text: str) -> str:
        """BC's own text as one line of limited length, with any secret hidden."""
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
        if response.is_client_error and response.status_code not in _TRANSIENT_STATUSES:
            raise RequestRefused(response.status_code, self._explanation(response))
        return response

    def _explanation(self, response: httpx.Response) -> str:
        status = f"HTTP {response.status_code}"
        if failures.is_web_page(response):
            return f"{status}, with a web page that may be a proxy's."
        try:
            body = msgspec.json.decode(response.text, type=_Error)
        except msgspec.DecodeError:
            body = _Error()
        message = (body.error or body).message
        return f"{status}: {self.displayable(message)}" if message else f"{status}."


@dataclass(frozen=True)
class Deployment:
    id: str
    version: Version | None
    state: DeploymentState
    explanation: str
    """What BC says about the deployment. It is shown if the deployment has failed."""


class ManagementApi(Protocol):
    key: str
    """The value of `api` in the JSON of `connector install`."""
    name: str
    status_page: str
    """Where a person finds a deployment that was started through this API."""

    def environment_type(self) -> str:
        """Returns the type as BC spells it, such as Sandbox, or an empty text if BC does not say."""

    def installed_version(self, app: AlApp) -> Version | None: ...

    def deployments(self, app: AlApp) -> list[Deployment]:
        """Returns the app's deployments, newest first."""

    def refresh(self, app: AlApp, deployment: Deployment) -> Deployment: ...

    def upload(self, package: AppPackage) -> Deployment | None:
        """Starts a deployment, and returns it if the API names it."""

    def access_advice(self, refusal: RequestRefused) -> str:
        """Says which right would let the account into this API. The text is empty if none would help."""
