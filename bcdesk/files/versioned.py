"""A small file under logs/ that several processes read and rewrite."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import filelock
import msgspec

from bcdesk.files.paths import patiently, reason
from bcdesk.files.writing import write_bytes
from bcdesk.model.errors import BcdeskError

FORMAT_VERSION = 1
_PATIENCE = 300


class Note(msgspec.Struct, kw_only=True):
    version: int = 0


N = TypeVar("N", bound=Note)


def read_note(path: Path, kind: type[N]) -> N:
    """One that is missing or damaged reads as empty: at worst, something is then told twice."""
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        data = patiently(path.read_bytes)
        if msgspec.json.decode(data, type=Note).version > FORMAT_VERSION:
            raise BcdeskError("journal.format", f"{path} was written by a later bcdesk.", "Upgrade bcdesk.")
        return msgspec.json.decode(data, type=kind)
    return kind()


@contextmanager
def editing_note(path: Path, kind: type[N]) -> Iterator[N]:
    try:
        path.parent.mkdir(exist_ok=True)
        held = filelock.FileLock(path.with_suffix(".lock"), timeout=_PATIENCE, mode=0o666).acquire()
    except OSError as error:
        step = "Give this account the right to write that folder."
        raise BcdeskError("file.unwritable", f"{path} cannot be written: {reason(error)}.", step) from None
    with held:
        note = read_note(path, kind)
        yield note
        note.version = FORMAT_VERSION
        write_bytes(path, msgspec.json.encode(note))
