"""Reading the files that people edit."""

import logging
from pathlib import Path
from typing import NamedTuple

from bcdesk.files.paths import refuse_device, retry_while_in_use
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Wording

MAX_FILE_BYTES = 4_000_000

# The library logs a warning for every empty text, and it would appear in the terminal.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes, code_page: str = "windows-1252") -> Decoded:
    """A byte order mark decides the encoding. Without one, UTF-8 is tried first, and then the code page."""
    from bs4.dammit import UnicodeDammit  # It is slow to load, and some commands read no file.

    decoded = UnicodeDammit(data, user_encodings=["utf-8", code_page])
    return Decoded(decoded.unicode_markup or "", decoded.original_encoding or "utf-8")


def read_bytes(path: Path, kind: str, if_missing: Wording = "Check the path.") -> bytes:
    refuse_device(path)
    try:
        with retry_while_in_use(lambda: path.open("rb")) as file:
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


def read_text(path: Path, kind: str, if_missing: Wording = "Check the path.", code_page: str = "windows-1252") -> str:
    """The text of a file in any encoding that Notepad offers, with plain line feeds."""
    text = decode(read_bytes(path, kind, if_missing), code_page).text
    if "\0" in text:
        raise InputError("file.not_text", f"The {kind} {path} is not a text file.", "Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
