"""Windows sign-in: Kerberos or NTLM, through HTTP's Negotiate."""

import base64
import hashlib
import queue
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from bcdesk.bc import failures
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.model.remedies import Remedy

_MAX_ROUNDS = 5


class Negotiator:
    """NTLM signs in a connection, not a request, so each request in flight has a client of its own."""

    def __init__(self, host: str, user: str, password: str, connect: Callable[[], httpx.Client]) -> None:
        self._host, self._user, self._password, self._connect = host, user, password, connect
        self._idle_clients = queue.LifoQueue[httpx.Client]()
        self._is_closed = self._password_works = False
        self._first_sign_in = threading.Lock()
        self._refusal: httpx.Response | None = None
        """A wrong password is tried once, since a few more tries would lock the account."""

    def close(self) -> None:
        self._is_closed = True
        with suppress(queue.Empty):
            while True:
                self._idle_clients.get_nowait().close()

    def send(self, request: httpx.Request) -> httpx.Response:
        try:
            client = self._idle_clients.get_nowait()
        except queue.Empty:
            client = self._connect()
        try:
            return self._refusal or self._send_signed_in(client, request)
        finally:
            self._idle_clients.put(client)
            if self._is_closed:
                self.close()

    def _send_signed_in(self, client: httpx.Client, request: httpx.Request) -> httpx.Response:
        request.headers.pop("Authorization", None)
        response = client.send(request, stream=True)
        try:
            certificate = _server_certificate(response)
            response.read()
        finally:
            response.close()
        if response.status_code != 401:
            return response
        offered = _challenges(response)
        scheme = next((name for name in ("Negotiate", "NTLM") if name.lower() in offered), None)
        if scheme is None:
            raise BcdeskError(
                "sign_in.not_offered",
                f"{self._host} does not offer Windows sign-in.",
                'Use auth = "basic" or "s2s", or an instance whose credential type is Windows.',
            )
        # Until the password has worked once, only one request at a time may try it.
        with self._first_sign_in:
            if not self._password_works:
                response = self._refusal or self._handshake(client, request, scheme, certificate)
                self._password_works = self._refusal is None
                return response
        return self._refusal or self._handshake(client, request, scheme, certificate)

    def _handshake(
        self, client: httpx.Client, request: httpx.Request, scheme: str, certificate: bytes | None
    ) -> httpx.Response:
        import spnego
        from spnego.exceptions import SpnegoError

        try:
            context = spnego.client(
                self._user or None,
                self._password if self._user else None,
                hostname=self._host,
                service="HTTP",
                channel_bindings=_channel_binding(certificate) if certificate else None,
                protocol=scheme.lower(),
            )
            challenge = None
            for _ in range(_MAX_ROUNDS):
                token = base64.b64encode(context.step(challenge) or b"").decode()
                request.headers["Authorization"] = f"{scheme} {token}"
                response = client.send(request)
                challenge = base64.b64decode(_challenges(response).get(scheme.lower(), ""))
                if response.status_code != 401 or not challenge or context.complete:
                    break
        except (SpnegoError, ValueError, OSError, struct.error) as error:
            reason = failures.excerpt(redact(str(error), [self._password]))
            raise BcdeskError(
                "sign_in.windows",
                f"Windows sign-in to {self._host} could not be completed: {reason}",
                Remedy.STORE_DOMAIN_PASSWORD,
            ) from None
        if response.status_code == 401:
            self._refusal = response
        return response


def _challenges(response: httpx.Response) -> dict[str, str]:
    offered = (item.strip().partition(" ") for item in response.headers.get_list("www-authenticate", split_commas=True))
    return {scheme.lower(): token.strip() for scheme, _, token in offered}


def _server_certificate(response: httpx.Response) -> bytes | None:
    stream = response.extensions.get("network_stream")
    tls = stream.get_extra_info("ssl_object") if stream else None
    return tls.getpeercert(True) if tls else None


def _channel_binding(certificate: bytes) -> Any:
    """Ties the sign-in to this TLS connection (RFC 5929), which a server with Extended Protection demands."""
    from cryptography import x509
    from spnego.channel_bindings import GssChannelBindings

    algorithm = x509.load_der_x509_certificate(certificate).signature_hash_algorithm
    name = algorithm.name if algorithm and algorithm.name not in ("md5", "sha1") else "sha256"
    return GssChannelBindings(application_data=b"tls-server-end-point:" + hashlib.new(name, certificate).digest())
