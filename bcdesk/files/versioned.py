"""Small JSON files that carry the version of their format. A state file is one that several processes rewrite."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import filelock
import msgspec

from bcdesk.files.paths import reason, retry_while_in_use
from bcdesk.files.writing import write_bytes
from bcdesk.model.errors import BcdeskError

FORMAT_VERSION = 1
_LOCK_TIMEOUT = 300


class VersionedFile(msgspec.Struct, kw_only=True):
    version: int = 0


N = TypeVar("N", bound=VersionedFile)
T = TypeVar("T")


def decode_versioned(data: bytes | str, kind: type[T], if_later: BcdeskError | None = None) -> T | None:
    """Returns None for damaged data. A later format raises `if_later`, or without that is read if it fits `kind`."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        if if_later and msgspec.json.decode(data, type=VersionedFile).version > FORMAT_VERSION:
            raise if_later
        return msgspec.json.decode(data, type=kind)
    return None


def read_versioned(path: Path, kind: type[T], code_if_later: str = "") -> T | None:
    """This is like `decode_versioned`, and also returns None if the file is missing or cannot be read."""
    try:
        data = retry_while_in_use(path.read_bytes)
    except (OSError, ValueError):
        return None
    later = BcdeskError(code_if_later, f"{path} was written by a later bcdesk.", "Upgrade bcdesk.")
    return decode_versioned(data, kind, later if code_if_later else None)


def read_state_file(path: Path, kind: type[N]) -> N:
    """A file that is missing or damaged reads as empty. At worst, something is then reported twice."""
    return read_versioned(path, kind, "journal.format") or kind()


@contextmanager
def editing_state_file(path: Path, kind: type[N]) -> Iterator[N]:
    """Yields the file's contents under a lock, and writes them back if the block ends well."""
    try:
        path.parent.mkdir(exist_ok=True)
        lock = filelock.FileLock(path.with_suffix(".lock"), timeout=_LOCK_TIMEOUT, mode=0o666).acquire()
    except OSError as error:
        step = "Give this account the right to write that folder."
        raise BcdeskError("file.unwritable", f"{path} cannot be written: {reason(error)}.", step) from None
    with lock:
        state = read_state_file(path, kind)
        yield state
        state.version = FORMAT_VERSION
        write_bytes(path, msgspec.json.encode(state))
