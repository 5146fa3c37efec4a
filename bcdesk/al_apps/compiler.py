"""Finds Microsoft's AL compiler, which bcdesk may not ship."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy

_TOOL_PACKAGE = "Microsoft.Dynamics.BusinessCentral.Development.Tools"
_HOW_TO_INSTALL = Remedy.INSTALL_COMPILER.of(_TOOL_PACKAGE)


def find_compiler(explicit: Path | None = None) -> list[str]:
    """The command that compiles, without its arguments."""
    if explicit is not None:
        program = shutil.which(str(explicit.absolute())) or shutil.which(str(explicit))
        if program is None:
            raise InputError("connector.no_compiler", f"{explicit} is not a program that can run.", _HOW_TO_INSTALL)
    else:
        program = next(filter(None, _candidates()), None)
        if program is None:
            raise BcdeskError("connector.no_compiler", "No AL compiler is installed.", _HOW_TO_INSTALL)
    # The compiler runs in another folder, where a relative entry of PATH would mean something else.
    program = str(Path(program).absolute())
    # The tool wraps the compiler and passes on whatever follows its compile command.
    return [program, "compile"] if Path(program).stem.lower() in ("al", "altool") else [program]


def _candidates() -> Iterator[str | None]:
    yield shutil.which("alc")
    for extension in _extensions():
        yield shutil.which("alc", path=extension / "bin" / sys.platform)
        yield shutil.which("alc", path=extension / "bin")
    # Not from PATH: there, al is more often the assembly linker of .NET Framework or Mono.
    dotnet_home = Path(os.environ.get("DOTNET_CLI_HOME") or Path.home())
    yield shutil.which("al", path=dotnet_home / ".dotnet" / "tools")


def _extensions() -> list[Path]:
    """The installed versions of the AL Language extension, newest first."""
    found = Path.home().glob(".vscode*/extensions/ms-dynamics-smb.al-[0-9]*")
    return sorted(found, key=lambda folder: [int(part) for part in re.findall(r"\d+", folder.name)], reverse=True)
