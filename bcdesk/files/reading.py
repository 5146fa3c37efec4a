"""Reading the files that people edit."""

from pathlib import Path

from bcdesk.files.paths import patiently, refuse_device
from bcdesk.model.errors import InputError

MAX_FILE_BYTES = 4_000_000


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
