"""Requests to Business Central: signed in, limited, retried and cancellable."""

from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlencode

import httpx

from bcdesk.bc import failures
from bcdesk.bc.auth.negotiate import Negotiator
from bcdesk.bc.auth.sign_in import BasicSignIn, EntraSignIn, SignIn, WindowsSignIn, certificate_credential
from bcdesk.bc.clients import DATA_REPLIES, ReplyLimits, new_client, tls_context
from bcdesk.bc.limiter import RateLimiter
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.retrying import with_retries
from bcdesk.project import Project, SourceSettings
from bcdesk.project.address import Address
from bcdesk.project.folder import Tokens
from bcdesk.secrets.store import source_secret

FIRST_DELAY = 0.5
LONGEST_RETRY_AFTER = 900.0
_RETRIES_BEFORE_CONTACT = 1
"""A server that has never answered is more likely mistyped than restarting, and someone is waiting to hear that."""
_GATEWAY_SECONDS = 630.0

Http = TypeVar("Http", bound="BcHttp")


def _sign_in_for(source: SourceSettings, secret: str, client: httpx.Client, folder: Path) -> SignIn:
    """Certificates and saved sign-ins need cryptography, which the other kinds should not wait for."""
    if not source.uses_entra:
        return BasicSignIn(source.user, secret) if source.auth == "basic" else WindowsSignIn(source.user, secret)
    if source.is_delegated:
        from bcdesk.bc.auth.delegated import DelegatedSignIn

        return DelegatedSignIn(source, secret, client, folder)
    return EntraSignIn(source, secret, client, certificate_credential(source, secret, folder))


class BcHttp:
    def __init__(
        self,
        source: SourceSettings,
        secret: str,
        control: RunControl | None = None,
        ca_file: Path | None = None,
        folder: Path = Path(),
        tokens: Tokens | None = None,
        reply_limits: ReplyLimits = DATA_REPLIES,
    ) -> None:
        """`folder` is the project's folder. A certificate's path starts there, and a person's sign-in is kept there."""
        self.address = source.address
        self.control = control or RunControl()
        self._retries = source.retries
        self._limiter = RateLimiter(source.max_requests, self.control)
        self._has_answered = False
        self.server_time = ""
        """BC's clock at its last answer."""
        tls = tls_context(ca_file)
        connect = partial(new_client, self.address, tls, _GATEWAY_SECONDS, source.proxy, reply_limits)
        self._client = connect()
        # A proxy that is set for Entra's sake must not be able to stop a sign-in that never goes there.
        login = Address.parse(source.login_url) if source.uses_entra else self.address
        self._login_client = new_client(login, tls, 30.0, source.proxy)
        self.sign_in = _sign_in_for(source, secret, self._login_client, folder)
        if isinstance(self.sign_in, EntraSignIn):
            self.sign_in.shared_tokens = tokens
        self._negotiator = (
            Negotiator(self.address.host, source.user, secret, connect) if source.auth == "windows" else None
        )

    def close(self) -> None:
        self._client.close()
        self._login_client.close()
        if self._negotiator:
            self._negotiator.close()

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, str] | None = None,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        retry_timeouts: bool = True,
    ) -> bytes:
        """Returns the body of a successful reply. A caller that can ask for fewer rows handles timeouts itself."""
        url = self._url(f"{path}?{urlencode(params or {})}")
        request = self._client.build_request(method, url, content=body, headers=headers)
        if body is not None:
            request.headers["Content-Type"] = "application/json"
        return self._send_with_retries(request, retry_timeouts).content

    def get(
        self, target: str, headers: Mapping[str, str] | None = None, *, retry_timeouts: bool = True
    ) -> httpx.Response:
        """`target` is a path with its query, already encoded. It can name no other server."""
        try:
            request = self._client.build_request("GET", self._url(target), headers=headers)
        except httpx.InvalidURL as error:
            raise failures.unreadable(f"a link cannot be followed: {error}", "Run again.") from None
        return self._send_with_retries(request, retry_timeouts)

    def _url(self, target: str) -> str:
        path, _, query = target.partition("?")
        options = [option for option in query.split("&") if option and not option.lower().startswith("tenant=")]
        if self.address.server_tenant:
            options.append(urlencode({"tenant": self.address.server_tenant}))
        start = self.address.origin if path.startswith("/") else f"{self.address.root}/"
        return f"{start}{path}?{'&'.join(options)}" if options else start + path

    def _send_with_retries(self, request: httpx.Request, retry_timeouts: bool) -> httpx.Response:
        pause: float | None = None  # The last reply's Retry-After, if it had one.

        def attempt() -> httpx.Response:
            nonlocal pause
            pause = None
            with self._limiter.admit_request():
                response = self.control.in_background(lambda: self._send(request))
            # The stream refers back to the response, and that cycle would keep the page in memory.
            response.stream = httpx.ByteStream(b"")
            self._has_answered, self.server_time = True, failures.server_time(response)
            if response.is_success and not failures.is_web_page(response):
                return response
            pause = failures.retry_after(response)
            raise failures.from_response(response, self.sign_in.advice_on_401, self.sign_in.secrets())

        def retries_for(error: BcdeskError) -> int:
            if error.code.startswith("connector.") or (error.code == failures.TIMEOUT and not retry_timeouts):
                return 0
            if self._has_answered or error.code == failures.ENTRA_BUSY:
                return self._retries
            return min(self._retries, _RETRIES_BEFORE_CONTACT)

        return with_retries(attempt, retries_for, FIRST_DELAY, lambda error, delay: self._pause(error, delay, pause))

    def _pause(self, error: BcdeskError, delay: float, retry_after: float | None) -> None:
        if retry_after is not None and retry_after > LONGEST_RETRY_AFTER:
            what = f"{error.what} It asks for a pause of {retry_after:,.0f} s."
            raise BcdeskError(error.code, what, "Run again later.")
        # Retry-After only lengthens a pause: a 0, or a date gone by, would use up every retry in an instant.
        delay = max(delay, retry_after or 0.0)
        self.control.info(f"{error.what} Trying again in {delay:.1f} s.")
        throttled = error.code == failures.THROTTLED
        if throttled or retry_after is not None:
            self._limiter.pause(delay)
        self.control.wait("throttled" if throttled else "Business Central did not answer", delay)

    def _send(self, request: httpx.Request) -> httpx.Response:
        try:
            if self._negotiator:
                return self._negotiator.send(request)
            request.headers["Authorization"] = header = self.sign_in.header()
            response = self._client.send(request)
            if response.status_code == 401 and self.sign_in.renew(header):
                request.headers["Authorization"] = self.sign_in.header()
                response = self._client.send(request)
            if self._client.is_closed:
                # A connection that was still being opened when the client closed is no longer in its pool.
                response.extensions["network_stream"].close()
        except httpx.HTTPError as error:
            raise failures.from_transport(error, self.address.root, self.sign_in.secrets()) from None
        finally:
            # A reader that outlives its failed run may open a connection after the others were closed.
            if self._client.is_closed:
                self._client.__exit__()
        return response


def is_online(address: Address) -> bool:
    """Only Business Central online has addresses whose path starts with the gateway's version."""
    return address.path[:1] == ("v2.0",)


def open_http(
    http_class: type[Http], project: Project, control: RunControl | None = None, secret: str | None = None
) -> closing[Http]:
    """Opens a client of that class for the project. `secret` is used in place of the stored one."""
    source = project.settings.source
    secret = secret or source_secret(source)
    ca_file = project.path(source.ca_file) if source.ca_file else None
    return closing(http_class(source, secret, control, ca_file, project.folder, project.tokens))
