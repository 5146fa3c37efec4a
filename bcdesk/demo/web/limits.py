"""Business Central's limits on one user's requests."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Annotated

from msgspec import Meta, Struct

from bcdesk.demo.errors import BcError, decode_control_body


class RequestLimits(Struct, forbid_unknown_fields=True):
    concurrent: Annotated[int, Meta(ge=1)] = 5
    queue: Annotated[int, Meta(ge=0)] = 95
    rate: Annotated[int, Meta(ge=0)] | None = 6_000
    window: Annotated[float, Meta(gt=0)] = 300
    wait: Annotated[float, Meta(ge=0, le=3_600)] = 480


class RequestLimiter:
    def __init__(self) -> None:
        self.peak = 0
        self._limits = RequestLimits()
        self._running = self._waiting = 0
        self._arrivals: deque[float] = deque()
        self._changed = threading.Condition()

    def configure(self, body: bytes) -> None:
        limits = decode_control_body(body, RequestLimits, "limits")
        with self._changed:
            self._limits = limits
            self._arrivals.clear()
            self._changed.notify_all()

    @contextmanager
    def admit(self) -> Iterator[None]:
        """Waits until the request may run. BC documents no Retry-After for its 429, so none is sent."""
        with self._changed:
            self._count_arrival()
            if not self._has_room() and self._waiting >= self._limits.queue:
                raise BcError(429, "Application_TooManyRequests", "Too many requests are waiting.")
            self._waiting += 1
            self.peak = max(self.peak, self._running + self._waiting)
            admitted = self._changed.wait_for(self._has_room, self._limits.wait)
            self._waiting -= 1
            if not admitted:
                raise BcError(503, "Internal_TenantUnavailable", "The request waited too long in the queue.", "1")
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _has_room(self) -> bool:
        return self._running < self._limits.concurrent

    def _count_arrival(self) -> None:
        if self._limits.rate is None:
            return
        now = monotonic()
        while self._arrivals and self._arrivals[0] <= now - self._limits.window:
            self._arrivals.popleft()
        if len(self._arrivals) >= self._limits.rate:
            raise BcError(429, "Application_TooManyRequests", "Too many requests reached the rate limit.")
        self._arrivals.append(now)
