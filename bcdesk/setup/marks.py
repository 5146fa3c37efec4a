"""How a copied table differs from a plain copy, and from the project as it is saved."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from bcdesk.mapping import MappingFile
from bcdesk.model.errors import BcdeskError
from bcdesk.project import TableSettings
from bcdesk.project.mappings import mapping_path
from bcdesk.setup.draft import ProjectDraft


class Mark(StrEnum):
    OWN_FIELDS = "Own fields"
    FILTER = "Filter"
    DIMENSIONS = "Dimensions"
    MASKS = "Masked fields"
    HISTORY = "History"
    UNSAVED = "Not saved"


def readable_mappings(folder: Path, paths: Iterable[str]) -> dict[str, MappingFile]:
    """A file that cannot be read is left out. Its table says why when it is opened or run."""
    found = {}
    for path in paths:
        with suppress(BcdeskError):
            found[path] = MappingFile.read(mapping_path(folder, path))
    return found


def table_marks(
    number: int, draft: ProjectDraft, saved: Sequence[TableSettings], files: Mapping[str, MappingFile]
) -> list[Mark]:
    """A table that is listed several times has the marks of all its entries."""
    entries = [entry for entry in draft.tables if entry.number == number]
    paths, unsaved = [entry.mapping for entry in entries if entry.mapping], draft.unsaved
    mappings = filter(None, (unsaved.get(path) or files.get(path) for path in paths))
    is_changed = entries != [entry for entry in saved if entry.number == number]
    applies = {
        Mark.OWN_FIELDS: bool(paths),
        Mark.FILTER: any(entry.view.strip() for entry in entries),
        Mark.DIMENSIONS: any(mapped.dimension for mapping in mappings for mapped in mapping.entries),
        Mark.MASKS: any(entry.mask for entry in entries),
        Mark.HISTORY: any(entry.history for entry in entries),
        Mark.UNSAVED: is_changed or any(path in unsaved for path in paths),
    }
    return [mark for mark in Mark if applies[mark]]
