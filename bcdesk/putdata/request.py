"""What is to be written, and where."""

from dataclasses import dataclass
from pathlib import Path

from bcdesk.mapping import MappingFile
from bcdesk.model.tables import Company, Table
from bcdesk.model.writing import Action
from bcdesk.putdata.readers.records import ReadOptions


@dataclass(frozen=True)
class WriteRequest:
    action: Action
    company: Company
    table: Table
    path: Path
    options: ReadOptions
    mapping: MappingFile | None = None
    restart: bool = False
    """Forgets which rows went in when this file was last left unfinished, so that all its rows are written."""
    fingerprint: str = ""
    """If it is given, a file with any other content is refused."""

    @property
    def triggers(self) -> tuple[bool, bool, bool]:
        """Whether the table's triggers run on an insert, a modification and a deletion."""
        mapping = self.mapping or MappingFile(self.table.name)
        return mapping.validate_on_insert, mapping.validate_on_modify, mapping.validate_on_delete
