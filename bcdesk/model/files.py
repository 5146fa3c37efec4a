"""Reading the files that people edit, and replacing files without ever leaving half of one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bcdesk.model.errors import BcdeskError, InputError

MAX_FILE_BYTES = 4_000_000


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
    try:
        with path.open("rb") as file:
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
    scratch = path.with_name(f".bcdesk-{uuid.uuid4().hex[:12]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if path.is_file():
                shutil.copymode(path, scratch)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise BcdeskError(
            "file.unwritable",
            f"{path} cannot be written: {error.strerror or error}.",
            "Close any program that has it open, and check the folder's permissions and free space.",
        ) from None


def require_writable(path: Path) -> None:
    """For a file that is only written after hours of work."""
    folder = next((each for each in path.absolute().parents if os.path.lexists(each)), path)
    if os.path.isdir(path) or not (folder.is_dir() and os.access(folder, os.W_OK)):  # noqa: PTH112 - never raises
        raise InputError("file.unwritable", f"{path} cannot be written.", "Name a file in a folder that you may write.")


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
