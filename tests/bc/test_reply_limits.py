"""Replies that are too large, packed or not, and replies that never end."""

import gzip
import zlib
from contextlib import suppress
from functools import partial

import pytest

from bcdesk.bc.clients import SHORT_REPLIES, ReplyLimits
from bcdesk.model.errors import BcdeskError
from tests.bc.conftest import Handler

LIMIT = 3_000_000
PACKERS = {"identity": bytes, "gzip": gzip.compress, "deflate": zlib.compress}


@pytest.fixture
def http_to(http_to):
    return partial(http_to, reply_limits=ReplyLimits(LIMIT, 600, in_memory=LIMIT // 2))


def reply(body, encoding="identity", status=200):
    return f"HTTP/1.0 {status} X\r\nContent-Encoding: {encoding}\r\n\r\n".encode() + body


def refusal(client):
    with pytest.raises(BcdeskError) as raised:
        client.get("x")
    assert raised.value.code == "bc.reply_too_long"
    assert raised.value.next_step
    return raised.value.what


@pytest.mark.parametrize("encoding", PACKERS)
@pytest.mark.parametrize("size", [0, 10, 1_000_000, LIMIT])
def test_a_reply_up_to_the_limit_arrives_whole(serve, http_to, encoding, size):
    body = b"0123456789" * (size // 10)
    server = serve(lambda request: reply(PACKERS[encoding](body), encoding))

    assert http_to(server.url).get("x").content == body


@pytest.mark.parametrize("encoding", PACKERS)
@pytest.mark.parametrize("status", [200, 503])
@pytest.mark.parametrize("auth", ["basic", "windows"])
def test_one_byte_more_is_refused_and_not_asked_for_again(serve, http_to, encoding, status, auth):
    server = serve(lambda request: reply(PACKERS[encoding](bytes(LIMIT + 1)), encoding, status))

    assert "larger than the limit of 3 MB" in refusal(http_to(server.url, auth=auth))
    assert len(server.requests) == 1


def test_a_reply_that_is_packed_twice_is_not_unpacked(serve, http_to):
    packed = gzip.compress(gzip.compress(bytes(2 * LIMIT)))
    server = serve(lambda request: reply(packed, "gzip, gzip"))

    assert http_to(server.url).get("x").content == packed


@pytest.mark.parametrize("start", [reply(b"["), reply(gzip.compress(b"[]"), "gzip")], ids=["plain", "after gzip"])
def test_an_endless_reply_is_refused(serve, http_to, start):
    class Endless(Handler):
        def do_GET(self):
            with suppress(OSError):
                self.wfile.write(start)
                while True:
                    self.wfile.write(b" " * 65536)

    server = serve(None)
    server.RequestHandlerClass = Endless

    assert "larger than the limit" in refusal(http_to(server.url))


def test_a_reply_that_is_still_arriving_after_its_time_is_refused(serve, http_to):
    server = serve(lambda request: (200, "{}"))

    assert "did not end within" in refusal(http_to(server.url, reply_limits=ReplyLimits(LIMIT, 0)))


def test_the_sign_in_has_a_lower_limit(serve, http_to, authority):
    body = gzip.compress(bytes(SHORT_REPLIES.size + 1))
    login = serve(lambda request: reply(body, "gzip"), authority.tls)
    settings = {"auth": "s2s", "client_id": "app", "tenant": "contoso", "login_url": login.url}

    assert "limit of 10 MB" in refusal(http_to(login.url, ca_file=authority.file, **settings))
