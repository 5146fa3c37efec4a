"""The mapping files of a project: finding a place for a new one, and saving an edit without losing another's."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bcdesk.files.paths import find_in_any_case
from bcdesk.files.reading import read_bytes
from bcdesk.mapping import MappingFile, sql_name
from bcdesk.model.errors import InputError
from bcdesk.model.names import numbered_names, slug


@dataclass(frozen=True)
class MappingEdit:
    path: str
    mapping: MappingFile
    base: bytes | None
    """The file that the edit started from, or None if there was none."""
    dropped_columns: tuple[str, ...] = ()
    """The columns that the next run will empty, because the edit takes their fields out."""

    def conflicts_with(self, on_disk: bytes | None) -> bool:
        return on_disk not in (self.base, self.mapping.dumps().encode())


def mapping_path(folder: Path, relative: str) -> Path:
    return find_in_any_case(folder / relative.replace("\\", "/"))


def mapping_bytes(path: Path) -> bytes | None:
    return read_bytes(path, "mapping file") if path.exists() else None


def require_unchanged(folder: Path, edit: MappingEdit) -> None:
    path = mapping_path(folder, edit.path)
    if edit.conflicts_with(mapping_bytes(path)):
        raise InputError(
            "mapping.changed",
            f"{path} was changed by something else after it was opened.",
            "On the Data page, choose which of the two to keep.",
        )


def free_path(folder: Path, output: str, taken: Iterable[str]) -> str:
    """Returns an unused path for a new mapping. It is in ASCII, so that a script can name it."""
    name, used = sql_name(output), {path.replace("\\", "/").casefold() for path in taken}
    if slug(name) != name.lower().replace("_", "-"):
        name = slug(output)
    paths = (f"mapping/{stem}.mapping.json" for stem in numbered_names(name))
    return next(path for path in paths if path.casefold() not in used and not mapping_path(folder, path).exists())
