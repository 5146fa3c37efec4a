"""The time, as schedules and time limits see it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime

from bcdesk.model.control import RunControl


def local_now() -> datetime:
    """The server's local time, without a zone. Schedules go by it, as those of Task Scheduler do."""
    return datetime.now().astimezone().replace(tzinfo=None)


class SystemClock:
    """Runs and agents take a clock as an argument, so that a test can decide when time passes."""

    def now(self) -> datetime:
        return local_now()

    def monotonic(self) -> float:
        return time.monotonic()

    @contextmanager
    def timer(self, seconds: float, action: Callable[[], object]) -> Iterator[None]:
        """Calls `action` in another thread if the block lasts that long."""
        timer = threading.Timer(seconds, action)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextmanager
    def time_limit(self, seconds: float, control: RunControl) -> Iterator[threading.Event]:
        """Cancels the block's work after that time, unless it is 0. Only that kind of cancel sets the event."""
        was_reached = threading.Event()

        def cancel() -> None:
            if not control.cancelled:
                was_reached.set()
                control.cancel()

        with self.timer(seconds, cancel) if seconds else nullcontext():
            yield was_reached


SYSTEM_CLOCK = SystemClock()
