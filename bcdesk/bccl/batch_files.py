"""The text of a script, and the files that it names."""

import codecs
import os
import re
from pathlib import Path, PureWindowsPath

from bcdesk.files.paths import any_case
from bcdesk.files.reading import read_bytes, read_text
from bcdesk.model.errors import InputError


def read_script(script: Path, code_page: str | None) -> tuple[list[str], list[str]]:
    """Its lines, and a note if the code page had to be guessed."""
    data, notes = read_bytes(script, "script"), []
    asked = re.search(rb"(?im)^[^\w\n]*chcp\s+(?!65001)(\d+)", data)
    page = code_page or (asked[1].decode() if asked else "")
    if not page:
        page = _likely_page(data)
        if "\ufffd" in data.decode(errors="replace") and data[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            notes.append(f"{script.name} was read in code page {page}. If names look wrong, give --code-page.")
    try:
        codec = codecs.lookup(f"cp{page}" if page.isdecimal() else page).name
    except LookupError:
        raise InputError("import.code_page", f"The code page {page} is not known.", "Give one like 850.") from None
    text = read_text(script, "script", code_page=codec).replace("\xa0", " ").rstrip("\x1a")
    # A space after a continuation's caret breaks the line in cmd.exe, but there is no doubt what it means.
    text = re.sub(r"(?m)(?<=\s\^)[ \t]+$", "", text)
    return [line.lstrip("@ \t") if line.lstrip().startswith("@") else line for line in text.split("\n")], notes


def _likely_page(data: bytes) -> str:
    # The accented letters lie below 0xA6 in the console's code pages, and above 0xBF in Notepad's.
    high = [byte for byte in data if byte > 0x7F and byte != 0xA0]
    return "850" if high and 2 * sum(byte < 0xA6 for byte in high) >= len(high) else "1252"


def find_file(text: str, folder: Path) -> Path:
    """Scripts are often imported away from their server, so an absolute path is also tried beside the script."""
    parts = PureWindowsPath(text).parts
    tails = [folder.joinpath(*parts[start:]) for start in range(1, len(parts))] if PureWindowsPath(text).drive else []
    candidates = [any_case(path) for path in (folder / text.replace("\\", "/"), *tails)]
    return next((path for path in candidates if os.path.exists(path)), candidates[0])  # noqa: PTH110 - never raises
