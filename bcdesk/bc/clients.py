"""HTTP clients that trust what the machine trusts, and go through its proxy."""

import ssl
from pathlib import Path
from urllib.request import proxy_bypass

import httpx
import truststore

from bcdesk import __version__
from bcdesk.bc.reply_limits import SHORT_REPLIES, ReplyLimits
from bcdesk.files.reading import decode
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project.address import Address


def tls_context(ca_file: Path | None = None) -> ssl.SSLContext:
    if ca_file is None:
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context = ssl.create_default_context()
    # Otherwise OpenSSL trusts a chain only up to a root, and companies usually issue from an intermediate.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        data = ca_file.read_bytes()
        # OpenSSL takes DER as bytes and PEM as ASCII text. Only the remarks in a PEM file can hold other letters.
        text = decode(data).text.encode("ascii", "ignore").decode()
        context.load_verify_locations(cadata=text if "-----BEGIN" in text else data)
    except (OSError, ValueError) as error:
        raise InputError(
            "project.invalid",
            f"ca_file {ca_file} cannot be read as a certificate: {getattr(error, 'strerror', None) or error}.",
            "Name a file with the issuer's certificate, in PEM (Base-64) or DER form.",
        ) from None
    return context


def certificate_failure(error: BaseException) -> str | None:
    """Why a certificate was refused, if that is behind the error. It is found by type, since Windows translates it."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return getattr(cause, "verify_message", "") or str(cause)
        cause = cause.__cause__ or cause.__context__
    return None


def _proxy(address: str, tls: ssl.SSLContext) -> httpx.Proxy | None:
    if address in ("", "none"):
        return None
    # The client's own context covers only the servers behind the proxy.
    return httpx.Proxy(address, ssl_context=tls if httpx.URL(address).scheme == "https" else None)


def new_client(
    address: Address, tls: ssl.SSLContext, read_seconds: float, proxy: str = "", limits: ReplyLimits = SHORT_REPLIES
) -> httpx.Client:
    """`proxy` is the project's setting, which takes precedence over the proxy of the user's account."""
    try:
        # httpx reads Windows' proxy, but not the list of servers that it is not for.
        use_account_proxy = not (proxy or address.is_loopback or proxy_bypass(address.host))
        return httpx.Client(
            verify=tls,
            trust_env=use_account_proxy,
            proxy=_proxy(proxy, tls),
            timeout=httpx.Timeout(30.0, read=read_seconds, connect=15.0),
            headers={
                "Accept": "application/json",
                "Accept-Encoding": "gzip",
                # Option names and number formats follow the session's language.
                "Accept-Language": "en-US",
                "User-Agent": f"bcdesk/{__version__}",
            },
            event_hooks={"response": [limits.apply]},
        )
    except (ValueError, ImportError, httpx.InvalidURL):
        # The cause is left out, because it quotes the proxy's address and that may hold a password.
        raise BcdeskError(
            "bc.proxy",
            "This account's proxy settings cannot be used.",
            "Give HTTPS_PROXY, HTTP_PROXY and ALL_PROXY the form http://host:port or remove them, and check NO_PROXY.",
        ) from None
