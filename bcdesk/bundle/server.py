"""The Windows server that will run a bundle: the project's folder there, the programs, and the tasks' account."""

import getpass
import ntpath
import os
import re
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from bcdesk.model.errors import InputError
from bcdesk.model.names import slug
from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.project import Project
from bcdesk.secrets.machine_store import on_windows

_BUILT_IN = {"system": "S-1-5-18", "localsystem": "S-1-5-18", "localservice": "S-1-5-19", "networkservice": "S-1-5-20"}
_MAX_FOLDER = 200
"""Task Scheduler and cmd take paths of 260 characters, and the journals lie below."""


@dataclass(frozen=True)
class TaskAccount:
    name: str
    """An empty name stands for whoever registers the tasks."""

    @property
    def built_in_sid(self) -> str:
        """Windows' own accounts go by SID, since their names differ between languages. Any other has none here."""
        name = self.name.lower().removeprefix("nt authority\\").replace(" ", "")
        return name.upper() if name.upper() in _BUILT_IN.values() else _BUILT_IN.get(name, "")

    @property
    def is_service(self) -> bool:
        """A service's own account, such as SQL Server Agent's, can run jobs but no tasks."""
        return self.name.lower().startswith("nt service\\")

    @property
    def has_password(self) -> bool:
        """Windows itself keeps the password of a group managed service account, whose name ends in $."""
        return not (self.built_in_sid or self.is_service or self.name.endswith("$"))

    @property
    def local_name(self) -> str:
        """Without a name, the account is the present user of this machine."""
        return self.name or ntpath.join(os.environ.get("USERDOMAIN", ""), getpass.getuser())


def folder_on_server(project: Project) -> PureWindowsPath:
    """Elsewhere than on Windows this is a guess, which registering the tasks corrects."""
    named = project.settings.bundle.folder
    # A task cannot see a mapped drive, and resolving gives the share behind it.
    default = project.folder.resolve() if on_windows() else f"C:\\bcdesk\\{slug(project.name)}"
    folder = PureWindowsPath(named or default)
    if len(str(folder)) > _MAX_FOLDER:
        what = f"has over {_MAX_FOLDER} characters, which leaves too few for its files"
    elif re.search(r"%.*%|\$\(", str(folder)):
        what = "holds two % signs or $(, which Task Scheduler and SQL Server Agent take for a variable"
    else:
        return folder
    raise InputError("bundle.folder", f"The folder {folder} {what}.", "Move the project to another folder.")


def program_command(project: Project, name: str, warn: Callable[[Wording], None]) -> str:
    """Returns the ASCII text with which a script starts `bcdesk` or `bccl`."""
    path = _program_path(project, name)
    if path is None:
        warn(sentences(f"The scripts look for {name} on the PATH of the tasks' account.", Remedy.NAME_PROGRAM))
        return name
    spellings, folder = [str(path)], folder_on_server(project)
    if path.is_absolute() and path.drive.lower() == folder.drive.lower():
        spellings.append(".\\" + ntpath.relpath(path, folder))
    if spelling := next(filter(str.isascii, spellings), None):
        if path.parts[1:2] and path.parts[1].lower() == "users":
            warn(f"{path} lies in a user's profile, which other accounts cannot read. Install it for all users.")
        return spelling
    warn(f"A script cannot spell {path}, so it looks for {name} on the PATH. Add that folder to the system's PATH.")
    return name


def _program_path(project: Project, name: str) -> PureWindowsPath | None:
    if named := project.settings.bundle.program:
        path = PureWindowsPath(named)
        is_file = path.suffix.lower() == ".exe" or named.lower() in ("bcdesk", "bccl")
        return (path.parent if is_file else path) / f"{name}.exe"
    folder = Path(sys.executable).parent if getattr(sys, "frozen", False) else Path(sysconfig.get_path("scripts"))
    own = folder / f"{name}.exe"
    return PureWindowsPath(own) if on_windows() and own.exists() else None
