"""Setting up a process that will hold pages of rows."""

import gc
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def tune_memory() -> None:
    # A page is a hundred thousand objects with no cycle among them, and each collection would walk them all.
    gc.set_threshold(100_000)
    if sys.platform == "linux":
        import ctypes

        # glibc gives each thread a heap of its own, and each heap would stay as large as its largest page of rows.
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
