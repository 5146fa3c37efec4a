"""The lines of a script that write files, as a project's exports."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import ValidationError

from bcdesk.bccl.batch import BcclCall, find_file
from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.line import BcclLine
from bcdesk.filters import parse_view
from bcdesk.model.errors import InputError
from bcdesk.model.names import is_among, numbered_names
from bcdesk.model.remote import RemoteFile
from bcdesk.project import ExportSettings
from bcdesk.project.exports import target_key
from bcdesk.project.section import first_invalid_value

_NAME_LENGTH = 70


@dataclass(frozen=True)
class FileLine:
    settings: ExportSettings
    """They have no mapping yet, and the path of a file on this machine is absolute."""
    company: str
    mapping: Path | None
    connection: ConnectionOptions = field(compare=False)
    password: str = field(compare=False, repr=False)

    @classmethod
    def of(cls, call: BcclCall, line: BcclLine, table: int, connection: ConnectionOptions) -> "FileLine":
        parse_view(line.view)
        if line.uploads:
            RemoteFile.parse(line.output).require_allowed(line.allow_ftp)
        needs_folder = not (line.uploads or PureWindowsPath(line.output).drive)
        values: dict[str, Any] = {
            "name": PureWindowsPath(line.output).stem[:_NAME_LENGTH],
            "table": table,
            "view": line.view,
            "to": os.path.normpath(call.folder / line.output.replace("\\", "/")) if needs_folder else line.output,
            "format": "" if line.output.lower().endswith(f".{line.format}") else line.format,
            "option_names": line.settings.get("options") == "names",
            "allow_ftp": line.allow_ftp,
        }
        if line.format == "csv":
            values |= {"separator": line.separator, "raw_csv": line.settings.get("csv") == "raw"}
        elif line.format == "xlsx":
            values["worksheet"] = line.worksheet
        if "{" in line.output:
            raise InputError("import.line", "the name of its file has braces.", "`bccl` runs it unchanged.")
        mapping = find_file(line.mapping, call.folder) if line.mapping else None
        try:
            settings = ExportSettings.model_validate(values)
        except ValidationError as error:
            raise InputError("import.line", *first_invalid_value(error).about("its export")) from None
        return cls(settings, connection.company, mapping, connection, line.output_password)

    @property
    def key(self) -> str:
        """It is equal for lines that write the same file."""
        return target_key(self.settings.to)

    def entry(self, folder: Path, companies: Sequence[str], taken_names: Sequence[str]) -> dict[str, Any]:
        """The export for a project in `folder`. It writes the very file that the line wrote."""
        entry = self.settings.model_dump()
        entry["name"] = next(name for name in numbered_names(self.settings.name) if not is_among(name, taken_names))
        if (path := Path(self.settings.to)).is_relative_to(folder.absolute()):
            entry["to"] = path.relative_to(folder.absolute()).as_posix()
        if len(companies) > 1:
            entry["companies"] = tuple(name for name in companies if is_among(name, [self.company or companies[0]]))
        return entry
