"""A written bundle as one zip file, with the project that it runs. It holds no log, no data and no secret."""

import zipfile
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from bcdesk.bundle.writing import MANIFEST, Written
from bcdesk.destinations.servers import server_of
from bcdesk.files.reading import read_bytes
from bcdesk.files.writing import replacing, require_writable
from bcdesk.model.errors import InputError
from bcdesk.project import FILE_NAME, Project


def require_zip_name(target: Path) -> None:
    if target.suffix.lower() != ".zip":
        raise InputError("bundle.zip", f"{target} is not the name of a zip file.", "Give one that ends in .zip.")
    require_writable(target)


def write_zip(project: Project, written: Sequence[Written], target: Path) -> list[str]:
    """Takes the files as they are on disk, with any edits. Returns warnings."""
    settings = project.settings
    if server_of(settings.destination.connect, project.folder).password:
        what = f"{FILE_NAME} holds the database's password, which must not be handed over."
        raise InputError("bundle.zip", what, "Take it out of connect, and run `bcdesk secret destination`.")
    named = map(PureWindowsPath, filter(None, [settings.source.ca_file, *(each.mapping for each in settings.tables)]))
    paths = [FILE_NAME, MANIFEST, *(each.path for each in written if each.status != "removed")]
    warnings = ["The certificate is a secret, and is not in the zip."] * bool(settings.source.certificate)
    for path in named:
        if path.anchor or ".." in path.parts:
            warnings.append(f"{path} lies outside the project, and is not in the zip.")
        else:
            paths.append(path.as_posix())
    with replacing(target) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in dict.fromkeys(paths):
            archive.writestr(name, read_bytes(project.existing_path(name), "file"))
    return warnings
