"""Work that waits. It runs as a coroutine on a `BackgroundWorker`, and passes whatever may block to `in_thread`."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar, cast

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from bcdesk.model.control import RunControl, start_daemon
from bcdesk.model.errors import BcdeskError, Cancelled, Problem
from bcdesk_ui.widgets.dialogs import show_problem

T = TypeVar("T")


async def in_thread(work: Callable[[RunControl], T]) -> T:
    """If the caller is cancelled, so is the `RunControl`, and the result is dropped.

    The thread is a daemon, unlike an executor's, so a request that never ends cannot keep the process alive.
    """
    control = RunControl()
    try:
        return await asyncio.wrap_future(start_daemon(lambda: work(control), "bcdesk-background"))
    except asyncio.CancelledError:
        control.cancel()
        raise


async def in_turn(work: Callable[[], T]) -> T:
    """Gives work that needs the window's thread, such as building widgets, a turn of the event loop to itself."""
    await asyncio.sleep(0)
    result = work()
    await asyncio.sleep(0)
    return result


def ask_from_thread(question: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop, control: RunControl) -> T:
    """Shows a question on the window's thread and waits for the answer. Cancelling `control` closes the question."""
    answer = asyncio.run_coroutine_threadsafe(question, loop)
    try:
        while not answer.done():
            control.sleep(0.05)
    finally:
        answer.cancel()
    return answer.result()


class BackgroundWorker(QObject):
    """Runs one coroutine at a time. Starting a new one cancels the one before, which never resumes.

    A `BcdeskError` goes to `on_problem`, or by default to a dialog over `owner`. Any other exception goes to the
    crash dialog.
    """

    busy_changed = Signal()

    def __init__(self, owner: QObject, on_problem: Callable[[Problem], object] | None = None) -> None:
        super().__init__(owner)
        self._on_problem = on_problem or partial(show_problem, cast("QWidget", owner))
        self._task: asyncio.Task[object] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None

    def start(self, coroutine: Coroutine[Any, Any, object]) -> None:
        if self._task:
            self._task.cancel()
        self._task = asyncio.get_event_loop().create_task(coroutine)
        self._task.add_done_callback(self._finished)
        self.busy_changed.emit()

    def start_if_idle(self, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        """Lets work that is under way finish. On a slow disk, each poll would otherwise cancel the one before."""
        if not self.busy:
            self.start(work())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None
            self.busy_changed.emit()

    def _finished(self, task: "asyncio.Task[object]") -> None:
        error = None if task.cancelled() else task.exception()
        is_current = task is self._task
        if is_current:
            self._task = None
            self.busy_changed.emit()
        if isinstance(error, BcdeskError):
            if is_current and not isinstance(error, Cancelled):
                self._on_problem(error.problem)
        elif error:
            sys.excepthook(type(error), error, error.__traceback__)


def cancel_workers(owner: QObject) -> None:
    for worker in owner.findChildren(BackgroundWorker):
        worker.cancel()


def call_every(
    owner: QObject, milliseconds: int, action: Callable[[], object], while_visible: QWidget | None = None
) -> None:
    timer = QTimer(owner)
    timer.timeout.connect(lambda: action() if while_visible is None or while_visible.isVisible() else None)
    timer.start(milliseconds)
