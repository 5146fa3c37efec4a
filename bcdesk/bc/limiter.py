"""Keeps all the requests of a run inside Business Central's limits."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from bcdesk.model.control import RunControl

# BC allows 6,000 requests in any five minutes. The rest is left for whatever else uses the same account.
WINDOW_REQUESTS = 5_500
WINDOW_SECONDS = 300.0


class Limiter:
    def __init__(
        self, slots: int, control: RunControl, requests: int = WINDOW_REQUESTS, seconds: float = WINDOW_SECONDS
    ) -> None:
        self._slots = threading.Semaphore(slots)
        self._control = control
        self._seconds = seconds
        self._sent: deque[float] = deque(maxlen=requests)
        self._paused_until = 0.0
        self._lock = threading.Lock()

    def pause(self, seconds: float) -> None:
        """Holds back every thread: BC throttles the account, not the request."""
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    @contextmanager
    def slot(self) -> Iterator[None]:
        while not self._slots.acquire(timeout=0.1):
            self._control.check()
        try:
            while (delay := self._admit()) > 0:
                self._control.wait("throttled", delay)
            self._control.check()
            yield
        finally:
            self._slots.release()

    def _admit(self) -> float:
        with self._lock:
            now = time.monotonic()
            window_opens = self._sent[0] + self._seconds if len(self._sent) == self._sent.maxlen else 0.0
            delay = max(self._paused_until, window_opens) - now
            if delay <= 0:
                self._sent.append(now)
            return delay
