"""The text of a script, and the files that it names."""

import codecs
import os
import re
from pathlib import Path, PureWindowsPath

from bcdesk.files.paths import any_case
from bcdesk.files.reading import decode, read_bytes, read_text
from bcdesk.model.errors import InputError


def read_script(script: Path, code_page: str | None) -> tuple[list[str], str | None]:
    """Its lines, and the code page in which they were read. That is None for a script in Unicode."""
    data = read_bytes(script, "script")
    chcp = re.search(rb"(?im)^[^\w\n]*chcp\s+(?!65001)(\d+)", data)
    page = code_page or (chcp[1].decode() if chcp else "1252")
    try:
        codec = codecs.lookup(f"cp{page}" if page.isdecimal() else page).name
    except LookupError:
        raise InputError("import.code_page", f"The code page {page} is not known.", "Give one like 850.") from None
    text = read_text(script, "script", code_page=codec).replace("\xa0", " ").rstrip("\x1a")
    # A space after a continuation's caret breaks the line in cmd.exe, but there is no doubt what it means.
    text = re.sub(r"(?m)(?<=\s\^)[ \t]+$", "", text)
    lines = [line.lstrip("@ \t") if line.lstrip().startswith("@") else line for line in text.split("\n")]
    encoding = decode(data, codec).encoding
    if encoding.startswith("utf"):
        return lines, None
    if encoding != codec:
        what = f"{script.name} is neither in Unicode nor in code page {page}."
        raise InputError("import.code_page", what, "Give its code page with --code-page, such as 850 or 865.")
    return lines, page


def find_file(text: str, folder: Path) -> Path:
    """Scripts are often imported away from their server, so an absolute path is also tried beside the script."""
    parts = PureWindowsPath(text).parts
    tails = [folder.joinpath(*parts[start:]) for start in range(1, len(parts))] if PureWindowsPath(text).drive else []
    candidates = [any_case(path) for path in (folder / text.replace("\\", "/"), *tails)]
    return next((path for path in candidates if os.path.exists(path)), candidates[0])  # noqa: PTH110 - never raises
