"""From a project to its written bundle in one step, and to a zip file that can be carried to the server."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from bcdesk.bundle.building import build_bundle
from bcdesk.bundle.scripts import FIRST_RUN, RUN
from bcdesk.bundle.writing import MANIFEST, FileResult, OnEdit, write_bundle
from bcdesk.destinations.servers import server_of
from bcdesk.files.reading import read_bytes
from bcdesk.files.writing import atomic_replacement, require_writable
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Wording
from bcdesk.model.remote import HOST_KEYS_FILE
from bcdesk.project import FILE_NAME, Project, document
from bcdesk.secrets.passwords import move_password_to_keyring


@dataclass(frozen=True)
class BundleUpdate:
    project: Project
    files: list[FileResult]
    warnings: list[Wording]
    dictionary_warnings: Sequence[str] = ()
    """These are among `warnings`."""


def with_options(project: Project, options: Mapping[str, Any]) -> Project:
    """The project with other keys in [bundle], not yet saved. None leaves a key as it is."""
    values = project.settings.model_dump()
    values["bundle"] |= {key: value for key, value in options.items() if value is not None}
    return replace(project, settings=document.validate(values, "The options"))


def update_bundle(
    project: Project,
    options: Mapping[str, Any] | None = None,
    on_edit: OnEdit = "stop",
    zip_file: Path | None = None,
    control: RunControl | None = None,
) -> BundleUpdate:
    """The options are saved only together with the files that follow from them."""
    if zip_file:
        if zip_file.suffix.lower() != ".zip":
            raise InputError("bundle.zip", f"{zip_file} is not the name of a zip file.", "Give one that ends in .zip.")
        require_writable(zip_file)
    warnings: list[Wording] = []
    saved = move_password_to_keyring(project, warnings.append)
    bundle = build_bundle(with_options(saved, options or {}), control, describe_tables=True)
    files = write_bundle(bundle, on_edit)
    settings = bundle.project.settings.model_copy(update={"tables": bundle.tables})
    if settings != saved.settings:
        saved = saved.save(settings)
    warnings += [*bundle.warnings, *_script_warnings(saved, files)]
    if zip_file:
        warnings += _write_zip(saved, files, zip_file)
    return BundleUpdate(saved, files, warnings, bundle.dictionary_warnings)


def _script_warnings(project: Project, files: Sequence[FileResult]) -> Iterator[str]:
    written = [file.path for file in files if file.status == "written"]
    if project.settings.bundle.style == "classic" and any(path.endswith(FIRST_RUN) for path in written):
        yield f"Run {FIRST_RUN} before the next {RUN}, which copies only what changes from then on."
    if FileResult(RUN, "kept") in files:
        script = read_bytes(project.existing_path(RUN), "script").lower()
        for schedule in project.settings.timetable:
            if f'"{schedule.id}"'.encode() not in script:
                yield f'Your own {RUN} does not know the argument {schedule.id}, so "{schedule.name}" cannot run.'


def _write_zip(project: Project, written: Sequence[FileResult], target: Path) -> list[str]:
    """Packs the project and the bundle as they are on disk, with any edits, and returns warnings.

    The zip holds no log, no data and no secret.
    """
    settings = project.settings
    if server_of(settings.destination.connect, project.folder).password:
        what = f"{FILE_NAME} holds the database's password, which must not be handed over."
        raise InputError("bundle.zip", what, "Take it out of connect, and run `bcdesk secret destination`.")
    named = [
        settings.source.ca_file,
        *(entry.mapping for entries in (settings.tables, settings.exports) for entry in entries),
    ]
    paths = [FILE_NAME, MANIFEST, *(file.path for file in written if file.status != "removed")]
    if project.path(HOST_KEYS_FILE).exists():
        paths.append(HOST_KEYS_FILE)
    warnings = ["The certificate is a secret, and is not in the zip."] if settings.source.certificate else []
    for path in map(PureWindowsPath, filter(None, named)):
        if path.anchor or ".." in path.parts:
            warnings.append(f"{path} lies outside the project, and is not in the zip.")
        else:
            paths.append(path.as_posix())
    with atomic_replacement(target) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in dict.fromkeys(paths):
            archive.writestr(name, read_bytes(project.existing_path(name), "file"))
    return warnings
