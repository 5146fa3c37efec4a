"""The logs that the bundle's scripts and the agent write. Other files in logs/ are somebody else's."""

import re
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"(RunBCCL|FirstRunBCCL|Account|Agent)(-[a-z0-9-]+)?(\.second)?(\.old)?\.log")


def script_logs(logs: Path) -> list[Path]:
    """Oldest first."""
    found = []
    for path in logs.glob("*.log"):
        if (named := _NAME.fullmatch(path.name)) and not path.is_symlink():
            with suppress(OSError), path.open("rb") as file:
                if file.readline(200).startswith(f"==== {named[1]},".encode()):
                    found.append((path.stat().st_mtime, path))
    return [path for _, path in sorted(found)]
