"""An exception that nothing expected becomes a dialog, and the application lives on."""

import asyncio
import platform
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Qt, Signal, qVersion
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from bcdesk import __version__
from bcdesk_ui.widgets.controls import Button
from bcdesk_ui.widgets.dialogs import MessageDialog
from bcdesk_ui.widgets.layout import STRETCH, row


def versions() -> str:
    return f"bcdesk {__version__}, Python {platform.python_version()}, Qt {qVersion()}, {platform.system()}"


class _Reporter(QObject):
    crashed = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._is_showing = False
        # The signal is queued, because the exception may come from another thread or from the middle of a repaint.
        self.crashed.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def report(self, error: BaseException | None) -> None:
        if error:
            self.crashed.emit("".join(traceback.format_exception(error)))

    def _show(self, trace: str) -> None:
        # A fault in a timer repeats several times a second.
        if self._is_showing:
            return
        self._is_showing = True
        details = QPlainTextEdit(f"{versions()}\n\n{trace}", readOnly=True)
        details.setAccessibleName("Details")
        details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        copy = Button("Copy details", lambda: QGuiApplication.clipboard().setText(details.toPlainText()))
        dialog = MessageDialog(
            self._window,
            "bad",
            "bcdesk met an error that it does not know",
            "You can go on working, and a run is not affected. If it happens again, report it with these details.",
            dismiss="Close",
            extra=[(details, 100), row(copy, STRETCH)],
        )
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.finished.connect(self._dismissed)
        dialog.resize(720, 420)
        dialog.open()

    def _dismissed(self) -> None:
        self._is_showing = False


@contextmanager
def catching_crashes(window: QWidget, loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    reporter = _Reporter(window)
    earlier = sys.excepthook, threading.excepthook
    sys.excepthook = lambda _kind, error, _trace: reporter.report(error)
    threading.excepthook = lambda arguments: reporter.report(arguments.exc_value)
    loop.set_exception_handler(lambda _, context: reporter.report(context.get("exception")))
    try:
        yield
    finally:
        sys.excepthook, threading.excepthook = earlier
        loop.set_exception_handler(None)
