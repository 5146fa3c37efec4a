"""Reading the files that people edit, and replacing files without ever leaving half of one."""

import os
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from bcdesk.model.errors import BcdeskError, InputError

MAX_FILE_BYTES = 4_000_000
PATIENCE_SECONDS = 3.0
_ON_WINDOWS = sys.platform == "win32"
_LONGEST_PATH = 259
_NAME_TOO_LONG = 206

T = TypeVar("T")


def patiently(work: Callable[[], T]) -> T:
    """Windows refuses a file that a reader, a backup or a virus scanner has open, which is mostly for a moment."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while _ON_WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            return work()
        time.sleep(0.02)
    return work()


def refuse_device(path: Path) -> None:
    """Reading con.json would wait for the keyboard, and what is written to nul.db would be lost."""
    for each in (path, *path.parents) if _ON_WINDOWS else ():
        # Windows is asked, because its versions differ in which names they keep.
        if (full := os.path.abspath(each)).startswith("\\\\.\\") and ":" not in full:  # noqa: PTH100
            what = f"{path} cannot be used: Windows keeps names such as con, nul and com1 for devices."
            raise InputError("file.device", what, "Choose another name.")


def reason(error: OSError) -> str:
    """Windows says of a path that is too long only that it was not found."""
    said = str(error.strerror or error)
    length = max(len(os.path.abspath(name or "")) for name in (error.filename, error.filename2))  # noqa: PTH100
    code = getattr(error, "winerror", None)
    if _ON_WINDOWS and isinstance(error, FileNotFoundError) and (length > _LONGEST_PATH or code == _NAME_TOO_LONG):
        return "its path is too long for Windows, so use a shorter folder or switch on long paths"
    return said


def any_case(path: Path) -> Path:
    """The existing file whose path differs from this one only in case, or else this one."""
    with suppress(OSError, ValueError):
        if not path.exists() and path.parent != path:
            parent = any_case(path.parent)
            return next(
                (each for each in parent.iterdir() if each.name.lower() == path.name.lower()), parent / path.name
            )
    return path


def read_bytes(path: Path, kind: str, if_missing: str = "Check the path.") -> bytes:
    refuse_device(path)
    try:
        with patiently(lambda: path.open("rb")) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("file.missing", f"The {kind} {path} does not exist.", if_missing) from None
    except OSError as error:
        raise InputError(
            "file.unreadable",
            f"The {kind} {path} cannot be read: {error.strerror}.",
            "Check that it is a file, and that this account may read it.",
        ) from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(
            "file.too_large",
            f"{path} is larger than the {MAX_FILE_BYTES // 1_000_000} MB that a {kind} may have.",
            "Check that it is the right file.",
        )
    return data


def read_text(path: Path, kind: str, if_missing: str = "Check the path.", code_page: str = "windows-1252") -> str:
    """The text of a file in any encoding that Notepad offers, with plain line feeds."""
    data = read_bytes(path, kind, if_missing)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        from bs4.dammit import UnicodeDammit  # Slow to load, and few files need it.

        text = UnicodeDammit(data, user_encodings=["utf-8", code_page]).unicode_markup or ""
    if "\0" in text:
        raise InputError("file.not_text", f"The {kind} {path} is not a text file.", "Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` if the block ends well."""
    refuse_device(path)
    scratch = _scratch_in(path.parent)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with patiently(lambda: scratch.open("rb+")) as file:
                os.fsync(file.fileno())
            if path.is_file():
                shutil.copymode(path, scratch)
            patiently(lambda: scratch.replace(path))
        finally:
            _discard(scratch)
    except OSError as error:
        raise BcdeskError(
            "file.unwritable",
            f"{path} cannot be written: {reason(error)}.",
            "Close any program that has it open, and check the folder's permissions and free space.",
        ) from None


def _scratch_in(folder: Path) -> Path:
    return folder / f".bcdesk-{uuid.uuid4().hex[:12]}.tmp"


def _discard(scratch: Path) -> None:
    with suppress(OSError):  # The error that left it behind is the one to report.
        scratch.chmod(stat.S_IREAD | stat.S_IWRITE)  # Windows deletes no read-only file.
    with suppress(OSError):
        patiently(scratch.unlink)


def require_writable(path: Path) -> None:
    """For a file that is only written after hours of work."""
    refuse_device(path)
    folder = next((each for each in path.absolute().parents if os.path.lexists(each)), path)
    if os.path.isdir(path) or not _takes_files(folder):  # noqa: PTH112 - never raises
        raise InputError("file.unwritable", f"{path} cannot be written.", "Name a file in a folder that you may write.")


def _takes_files(folder: Path) -> bool:
    """By trying, because on Windows os.access ignores access lists."""
    try:
        (scratch := _scratch_in(folder)).touch(exist_ok=False)
    except OSError:
        return False
    _discard(scratch)
    return True


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
