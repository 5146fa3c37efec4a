"""Starting the application."""

import asyncio
import gc
import signal
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication
from qasync import QEventLoop

from bcdesk import __version__
from bcdesk_ui.background import call_every
from bcdesk_ui.frame.crashes import catching_crashes
from bcdesk_ui.frame.window import MainWindow
from bcdesk_ui.limits import WindowLimits
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.theme import Theme, app_icon

_RARELY = 10_000
"""Collections of younger objects before a full one is forced, which bounds the memory if the user never leaves."""
_COLLECT_MILLISECONDS = 300_000


def run_window(folder: Path | None) -> int:
    """Shows the window until it is closed, on the project in `folder` if one is given."""
    existing = QApplication.instance()
    app = existing if isinstance(existing, QApplication) else QApplication(sys.argv[:1])
    app.setApplicationName("bcdesk")
    app.setApplicationVersion(__version__)
    app.setWindowIcon(app_icon())
    # Python's own handler would turn a Ctrl+C in the terminal into a crash dialog.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with QEventLoop(app) as loop:
        asyncio.set_event_loop(loop)
        window = MainWindow(Theme(app), Preferences(), WindowLimits())
        with catching_crashes(window, loop):
            window.show()
            keep_responsive(app)
            if folder:
                window.opener.open(folder)
            return int(loop.run_forever())


def keep_responsive(app: QApplication) -> None:
    # Qt gives up Python's lock at every call, and by default waits 5 ms to get it back from a busy thread.
    sys.setswitchinterval(0.0002)
    # The collector would otherwise walk every loaded library, for a tenth of a second at a time.
    gc.freeze()
    # A full collection still takes as long with a large project open, so it waits until the user is in another program.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, _RARELY)
    call_every(app, _COLLECT_MILLISECONDS, lambda: gc.collect() if app.activeWindow() is None else None)
