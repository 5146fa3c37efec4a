"""Keeps all the requests of a run inside Business Central's limits."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bcdesk.model.control import RunControl

# BC allows 6,000 requests in any five minutes. The rest is left for whatever else uses the same account.
_MAX_REQUESTS = 5_500
_WINDOW_SECONDS = 300.0


class RateLimiter:
    def __init__(
        self, parallel: int, control: RunControl, limit: int = _MAX_REQUESTS, now: Callable[[], float] = time.monotonic
    ) -> None:
        self._in_flight = threading.Semaphore(parallel)
        self._control = control
        self._now = now
        self._sent: deque[float] = deque(maxlen=limit)
        self._paused_until = 0.0
        self._lock = threading.Lock()

    def pause(self, seconds: float) -> None:
        """Holds back every thread: BC throttles the account, not the request."""
        with self._lock:
            self._paused_until = max(self._paused_until, self._now() + seconds)

    @contextmanager
    def admit_request(self) -> Iterator[None]:
        while not self._in_flight.acquire(timeout=0.1):
            self._control.check()
        try:
            while (delay := self._try_to_admit()) > 0:
                self._control.wait("throttled", delay)
            self._control.check()
            yield
        finally:
            self._in_flight.release()

    def _try_to_admit(self) -> float:
        """Returns how long the request must still wait. If it need not, it is counted as sent."""
        with self._lock:
            now = self._now()
            window_opens = self._sent[0] + _WINDOW_SECONDS if len(self._sent) == self._sent.maxlen else 0.0
            delay = max(self._paused_until, window_opens) - now
            if delay <= 0:
                self._sent.append(now)
            return delay
