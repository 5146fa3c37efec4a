"""HTTP clients that trust what the machine trusts, use its proxy, and limit the size and duration of a reply."""

import ssl
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from urllib.request import proxy_bypass

import httpx
import truststore

from bcdesk import __version__
from bcdesk.files.reading import decode
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project.address import Address

TRANSFER = "bcdesk_transfer"
"""The key of a `Transfer` in each response's extensions."""
_CHUNK_BYTES = 1_000_000
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class ReplyTooLong(httpx.RequestError):
    """Its text completes a sentence that starts with "The reply"."""


@dataclass
class Transfer:
    """How a reply came over the network. httpx sees only the unpacked body."""

    encoding: str
    size: int = 0


@dataclass(frozen=True)
class ReplyLimits:
    """httpx limits neither the size of a reply nor the time that all of it takes to arrive."""

    size: int
    """The limit in bytes applies both to the reply as it is sent and to its unpacked body."""
    seconds: float
    in_memory: int = 32_000_000
    """A longer reply waits in a temporary file until it has ended, so that an endless one cannot use up the memory."""

    def apply(self, response: httpx.Response) -> None:
        """This is httpx's response hook, which runs before the body is read."""
        assert isinstance(response.stream, httpx.SyncByteStream)
        # Without the header httpx unpacks nothing. It would unpack each piece whole, however large that gets.
        encoding = response.headers.pop("Content-Encoding", "").lower()
        response.extensions[TRANSFER] = transfer = Transfer(encoding)
        response.stream = _LimitedStream(response.stream, transfer, self)


DATA_REPLIES = ReplyLimits(size=500_000_000, seconds=3600)
"""BC online takes files of up to 350 MB, and such a Blob is 467 MB in Base64."""
SHORT_REPLIES = ReplyLimits(size=10_000_000, seconds=120)
"""These limits apply to sign-in and alerts."""


class _LimitedStream(httpx.SyncByteStream):
    def __init__(self, stream: httpx.SyncByteStream, transfer: Transfer, limits: ReplyLimits) -> None:
        self._stream, self._transfer, self._limits = stream, transfer, limits

    def __iter__(self) -> Iterator[bytes]:
        is_packed = self._transfer.encoding in ("gzip", "deflate")
        try:
            with SpooledTemporaryFile(self._limits.in_memory) as body:
                for chunk in self._unpacked_chunks() if is_packed else self._received_chunks():
                    self._check_size(body.tell() + len(chunk))
                    body.write(chunk)
                body.seek(0)
                content = body.read()
        except zlib.error as error:
            raise httpx.DecodingError(str(error)) from error
        except OSError as error:
            raise ReplyTooLong(f"does not fit in the temporary folder ({error.strerror})") from error
        yield content

    def close(self) -> None:
        self._stream.close()

    def _received_chunks(self) -> Iterator[bytes]:
        deadline = time.monotonic() + self._limits.seconds
        for chunk in self._stream:
            self._transfer.size += len(chunk)
            self._check_size(self._transfer.size)
            if time.monotonic() >= deadline:
                raise ReplyTooLong(f"did not end within {self._limits.seconds / 60:g} minutes")
            yield chunk

    def _unpacked_chunks(self) -> Iterator[bytes]:
        unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
        for chunk in self._received_chunks():
            rest = chunk
            while rest and not unpacker.eof:
                yield unpacker.decompress(rest, _CHUNK_BYTES)
                rest = unpacker.unconsumed_tail
        yield unpacker.flush()

    def _check_size(self, size: int) -> None:
        if size > self._limits.size:
            raise ReplyTooLong(f"is larger than the limit of {self._limits.size / 1_000_000:g} MB")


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
