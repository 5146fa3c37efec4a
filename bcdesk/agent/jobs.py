"""Work that goes on beside the agent's loop, so that nothing can hold that up."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from bcdesk.model.errors import BcdeskError, Cancelled, Problem, as_bcdesk_error

T = TypeVar("T")

STUCK_SECONDS = 600.0
FIRST_PAUSE = 5.0
LONGEST_PAUSE = 300.0


class Job(Generic[T]):
    """Once it is over, it has a result or a problem."""

    def __init__(self, title: str, work: Callable[[threading.Event], T], seconds: float, wake: threading.Event) -> None:
        """`work` is to end when its event is set, which happens after `seconds` unless that is 0."""
        self.title = title
        self.stop = threading.Event()
        self.result: T | None = None
        self.problem: Problem | None = None
        self.is_over = self.is_late = False
        self._deadline = time.monotonic() + (seconds or float("inf"))
        self._stopped_at: float | None = None
        threading.Thread(target=self._do, args=(work, wake), name="bcdesk-job", daemon=True).start()

    @property
    def was_cancelled(self) -> bool:
        return self.problem == Cancelled().problem

    def watch(self) -> None:
        """Keeps it to its time. Only the end of the process can end a thread that is stuck in a driver."""
        now = time.monotonic()
        if now > self._deadline and not self.stop.is_set():
            self.is_late = True
            self.stop.set()
        if self.stop.is_set() and not self.is_over:
            self._stopped_at = self._stopped_at or now
            if now - self._stopped_at > STUCK_SECONDS:
                raise BcdeskError(
                    "agent.stuck",
                    f"{self.title} was told to stop and has not, so the agent ends.",
                    "Its service starts it again. If this repeats, report it with `bcdesk support`.",
                    retryable=True,
                )

    def _do(self, work: Callable[[threading.Event], T], wake: threading.Event) -> None:
        try:
            self.result = work(self.stop)
        except Exception as error:
            self.problem = as_bcdesk_error(error).problem
        finally:
            self.is_over = True
            wake.set()


class Backoff:
    """Each failure in a row doubles the pause. One that will not pass, such as a wrong password, gets the longest."""

    def __init__(self) -> None:
        self._pause = self._until = 0.0

    @property
    def seconds_left(self) -> float:
        return max(0, self._until - time.monotonic())

    def fail(self, may_pass: bool, longest: float = float("inf")) -> None:
        self._pause = min(max(FIRST_PAUSE, 2 * self._pause) if may_pass else LONGEST_PAUSE, LONGEST_PAUSE, longest)
        self._until = time.monotonic() + self._pause

    def clear(self) -> None:
        self._pause = self._until = 0.0
