"""HTTP/1.1 on loopback, with a thread for each connection."""

import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.client import responses
from http.server import BaseHTTPRequestHandler
from time import monotonic
from typing import Any, Literal
from weakref import WeakKeyDictionary

_MAX_BODY = 350_000_000


@dataclass(frozen=True)
class HttpRequest:
    method: str
    target: str
    headers: Message
    body: bytes


@dataclass
class HttpReply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    delivery: Literal["whole", "cut", "drop"] = "whole"
    row_count: int = 0
    """A latency fault charges for this many rows of the body."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "HttpListener"

    def _serve(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            self.send_error(411)
        elif int(length) > _MAX_BODY:
            self.send_error(413)
        else:
            request = HttpRequest(self.command, self.path, self.headers, self.rfile.read(int(length)))
            self._send(self.server.respond(request))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _send(self, reply: HttpReply) -> None:
        if reply.delivery != "whole":
            self.close_connection = True
        if reply.delivery == "drop":
            return
        lines = [f"HTTP/1.1 {reply.status} {responses.get(reply.status, 'Unknown')}"]
        lines += [f"{name}: {value}" for name, value in reply.headers.items()]
        lines += [f"Content-Length: {len(reply.body)}", "", ""]
        body = reply.body[: len(reply.body) // 2] if reply.delivery == "cut" else reply.body
        self.wfile.write("\r\n".join(lines).encode("latin-1") + body)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the command that started the demo."""


class HttpListener(socketserver.ThreadingTCPServer):
    """Serves on a thread of its own from the moment that it is made, until it is closed.

    All of its threads are daemons, so neither a client nor a slow request can hold up the end of the process.
    """

    request_queue_size = 128
    # On Windows this option would let two servers share a port.
    allow_reuse_address = not hasattr(socket, "SO_EXCLUSIVEADDRUSE")

    def __init__(self, port: int, respond: Callable[[HttpRequest], HttpReply]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.port = self.server_address[1]
        self.respond = respond
        self._connections: WeakKeyDictionary[threading.Thread, socket.socket] = WeakKeyDictionary()
        # Closing waits for the end of one polling interval, so the interval is short.
        self._acceptor = threading.Thread(target=self.serve_forever, args=(0.01,), name="demo-accept", daemon=True)
        self._acceptor.start()

    def close(self, timeout: float = 2) -> None:
        """Ends every connection, and waits at most `timeout` seconds for requests that are still being worked on."""
        self.shutdown()
        self._acceptor.join()
        self.server_close()
        for connection in self._connections.values():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
                if sys.platform == "win32":
                    # Only closing wakes a reader there, and `connection.close()` would wait for that reader.
                    socket.close(connection.detach())
        deadline = monotonic() + timeout
        for thread in self._connections:
            thread.join(deadline - monotonic())

    def process_request(self, request: Any, client_address: Any) -> None:
        """The standard library keeps no list of its connections or of its daemon threads, and `close` needs both."""
        thread = threading.Thread(target=self.process_request_thread, args=(request, client_address), daemon=True)
        self._connections[thread] = request
        thread.start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client may hang up at any moment. Any other error is a fault in the demo, and must not pass unseen."""
        error = sys.exception()
        if error and not isinstance(error, OSError):
            raise error
