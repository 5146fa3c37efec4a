"""Replacing files without ever leaving half of one."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bcdesk.files.paths import reason, refuse_device, retry_while_in_use
from bcdesk.model.errors import BcdeskError, InputError


@contextmanager
def atomic_replacement(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` if the block ends well."""
    refuse_device(path)
    scratch = _scratch_in(path.parent)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with retry_while_in_use(lambda: scratch.open("rb+")) as file:
                os.fsync(file.fileno())
            if path.is_file():
                shutil.copymode(path, scratch)
            retry_while_in_use(lambda: scratch.replace(path))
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
        retry_while_in_use(scratch.unlink)


def require_writable(path: Path) -> None:
    """Raises now if a file cannot be written, for one that is only written after hours of work."""
    refuse_device(path)
    folder = next(filter(os.path.lexists, path.absolute().parents), path)
    if os.path.isdir(path) or not _takes_files(folder):  # noqa: PTH112 - never raises
        raise InputError("file.unwritable", f"{path} cannot be written.", "Name a file in a folder that you may write.")


def _takes_files(folder: Path) -> bool:
    """It creates a file to find out, because on Windows os.access ignores access lists."""
    scratch = _scratch_in(folder)
    try:
        scratch.touch(exist_ok=False)
    except OSError:
        return False
    _discard(scratch)
    return True


def write_bytes(path: Path, data: bytes) -> None:
    with atomic_replacement(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_all(files: Mapping[Path, bytes | None]) -> None:
    """Writes the files in order, and deletes those given as None. If one fails, the earlier ones are put back."""
    done: dict[Path, bytes | None] = {}
    try:
        for path, data in files.items():
            earlier = retry_while_in_use(path.read_bytes) if path.is_file() else None
            if data != earlier:
                _write_or_delete(path, data)
                done[path] = earlier
    except BaseException:
        for path, earlier in reversed(done.items()):
            _write_or_delete(path, earlier)
        raise


def _write_or_delete(path: Path, data: bytes | None) -> None:
    if data is None:
        retry_while_in_use(path.unlink)
    else:
        write_bytes(path, data)
