"""The way in which a long piece of work learns that it should stop, and reports what it is doing."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from bcdesk.model.errors import Cancelled
from bcdesk.model.events import Event, EventHandler, Message, Waiting
from bcdesk.model.limits import DEFAULT_LIMITS, RunLimits
from bcdesk.model.remedies import Wording, parts_of

T = TypeVar("T")


def start_daemon(work: Callable[[], T], name: str) -> Future[T]:
    """Unlike an executor's threads, this one does not keep the process from ending if it is stuck."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # A future that is running cannot be cancelled, so it can take the result.

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


class RunControl:
    """Carries events out of a run, and a request to cancel into it. All the threads of the run share one."""

    def __init__(
        self,
        report: EventHandler | None = None,
        stop: threading.Event | None = None,
        limits: RunLimits = DEFAULT_LIMITS,
    ) -> None:
        self.limits = limits
        self._report = report
        self._stop = stop or threading.Event()
        self._warned: set[Wording] = set()

    def cancel(self) -> None:
        self._stop.set()

    @property
    def cancelled(self) -> bool:
        return self._stop.is_set()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._stop.wait(seconds)
        self.check()

    def in_background(self, work: Callable[[], T]) -> T:
        """Lets a cancel end a wait that cannot be interrupted, such as a socket's, by leaving its thread behind."""
        future = start_daemon(work, "bcdesk-request")
        while not wait([future], timeout=0.1).done:
            self.check()
        return future.result()

    def wait(self, reason: str, seconds: float) -> None:
        """Sleeps where the user can see why."""
        self.report(Waiting(reason, seconds))
        self.sleep(seconds)

    def report(self, event: Event) -> None:
        if self._report:
            self._report(event)

    def info(self, text: str) -> None:
        self.report(Message("info", text))

    def warn(self, text: Wording) -> None:
        """Gives a warning once, however many companies it applies to."""
        if text not in self._warned:
            self._warned.add(text)
            self.report(Message("warning", str(text), remedy=parts_of(text)))
