"""Limits on the size of a reply and on the time that it takes to arrive. httpx has neither."""

import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

import httpx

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
