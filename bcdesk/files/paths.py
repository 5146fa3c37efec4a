"""What Windows does differently with files: brief locks, device names, long paths and names in any case."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bcdesk.model.errors import InputError

IN_USE_TIMEOUT = 3.0
_ON_WINDOWS = sys.platform == "win32"
_LONGEST_PATH = 259
_NAME_TOO_LONG = 206

T = TypeVar("T")


def retry_while_in_use(work: Callable[[], T]) -> T:
    """Windows refuses a file that a reader, a backup or a virus scanner has open, which is mostly for a moment.

    This does without tenacity, because packaging/release.py imports this module before any library is installed.
    """
    deadline = time.monotonic() + IN_USE_TIMEOUT
    while _ON_WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            return work()
        time.sleep(0.02)
    return work()


def refuse_device(path: Path) -> None:
    """Reading con.json would wait for the keyboard, and what is written to nul.db would be lost."""
    if not _ON_WINDOWS:
        return
    for part in (path, *path.parents):
        # Windows is asked, because its versions differ in which names they keep.
        if (full := os.path.abspath(part)).startswith("\\\\.\\") and ":" not in full:  # noqa: PTH100
            what = f"{path} cannot be used: Windows keeps names such as con, nul and com1 for devices."
            raise InputError("file.device", what, "Choose another name.")


def reason(error: OSError) -> str:
    """Why a file could not be used. Windows says of a path that is too long only that it was not found."""
    length = max(len(os.path.abspath(name or "")) for name in (error.filename, error.filename2))  # noqa: PTH100
    code = getattr(error, "winerror", None)
    if _ON_WINDOWS and isinstance(error, FileNotFoundError) and (length > _LONGEST_PATH or code == _NAME_TOO_LONG):
        return "its path is too long for Windows, so use a shorter folder or switch on long paths"
    return str(error.strerror or error)


def find_in_any_case(path: Path) -> Path:
    """The existing file whose path differs from this one only in case, or else this one."""
    with suppress(OSError, ValueError):
        if not path.exists() and path.parent != path:
            parent = find_in_any_case(path.parent)
            matches = (child for child in parent.iterdir() if child.name.lower() == path.name.lower())
            return next(matches, parent / path.name)
    return path
