"""Setting up a process that will hold pages of rows."""

import atexit
import gc
import importlib
import sys
from contextlib import suppress

_M_ARENA_MAX = -8
_ENGINE = "bcdesk.runs.runner"


def import_engine() -> None:
    """What the imports create lives as long as the process, so no collection need look at it, now or later."""
    if _ENGINE in sys.modules:
        return
    # httpx imports its own command line, and with it rich and pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.disable()
    try:
        importlib.import_module(_ENGINE)
    finally:
        gc.freeze()
        gc.enable()


def tune_memory() -> None:
    # A page is a hundred thousand objects with no cycle among them, and each collection would walk them all.
    gc.set_threshold(100_000)
    # On its way out the interpreter would walk every object several times, to free memory that ends with the process.
    atexit.register(gc.freeze)
    if sys.platform == "linux":
        import ctypes

        # glibc gives each thread a heap of its own, and each heap would stay as large as its largest page of rows.
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
