"""Turning BCCL scripts into projects that fill the same tables under the same names."""

from collections.abc import Sequence
from pathlib import Path

from bcdesk.bccl import connection
from bcdesk.bccl.batch import Reading
from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.draft import ImportDraft, ImportResult
from bcdesk.bccl.survey import Group, Survey
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.writing.precommand import own_schema
from bcdesk.files.paths import any_case
from bcdesk.mapping import sql_name
from bcdesk.model.errors import HeldBack, InputError
from bcdesk.project import FILE_NAME, Project

_SERVICE_FILE = "BCCL_Service.json"
_PLACES_SHOWN = 3


def import_scripts(
    scripts: Sequence[Path],
    folder: Path,
    given: ConnectionOptions,
    code_page: str | None = None,
    confirmed: bool = False,
) -> ImportResult:
    """`given` says what the scripts leave out. A project in `folder` gets the tables that go its own way.

    Unless `confirmed`, it raises `HeldBack` if that would change a table that the project already has.
    """
    reading = Reading(code_page)
    for script in scripts:
        reading.read(script)
    present = Project.open(folder) if (folder / FILE_NAME).exists() else None
    survey = Survey(folder, given, ConnectionOptions.of_project(present) if present else connection.remembered())
    survey.take(reading.calls)
    result = ImportResult([], [], reading.skipped + survey.skipped, survey.notes)
    if not survey.groups:
        raise InputError(
            "import.nothing",
            " ".join(["No line of the scripts copies a table to SQL.", *result.not_understood[:5]]),
            "Check that these are the scripts that call BCCL.",
        )
    for finding, places in survey.unsafe.items():
        result.unsafe.append(f"{finding} ({_listed(places)}).")
    for note, lines in reading.code_page_notes.items():
        result.notes.append(
            f"{note}, and values that are not ASCII depend on that ({_listed(list(lines))}). "
            "If they look wrong, import again with --code-page."
        )
    for service in filter(Path.exists, sorted({any_case(each / _SERVICE_FILE) for each in reading.folders})):
        result.unsafe.append(
            f"{service} makes BCCL hang when run from that folder. Its Service Tasks are not imported."
        )

    # Every project is worked out before any is written, so that a refusal leaves nothing half done.
    drafts: list[ImportDraft] = []
    for group in survey.groups.values():
        draft = ImportDraft(group, present if present and _goes_to(group, present) else None, result)
        taken = [each.folder for each in drafts]
        alone = not present and len(survey.groups) == 1
        draft.plan(folder if draft.present or alone else _free_folder(folder, group, taken), given.allow_http)
        drafts.append(draft)
    changes = [change for draft in drafts for change in draft.changes]
    if changes and not confirmed:
        raise HeldBack(
            "held.import",
            "The scripts write tables that the project already has, and importing them would change these settings:"
            + "".join(f"\n  - {change}" for change in changes)
            + "\n",
            "Nothing was imported. Take those lines out of the scripts, or run again with --confirm.",
        )
    result.notes += [f"Confirmed for {change}." for change in changes]
    result.projects = [draft.write() for draft in drafts]
    return result


def _listed(places: list[str]) -> str:
    shown = "; ".join(places[:_PLACES_SHOWN])
    if len(places) > _PLACES_SHOWN:
        return f"{shown} and {len(places) - _PLACES_SHOWN} more"
    return shown


def _goes_to(group: Group, project: Project) -> bool:
    ours, theirs = (
        server_of(each, project.folder) for each in (project.settings.destination.connect, group.connection.connect)
    )
    return (
        group.connection.url.casefold() == project.settings.source.url.casefold()
        and ours.host.casefold() == theirs.host.casefold()
        and group.schema.casefold() == own_schema(project.settings.destination.schema_name).casefold()
        and not project.settings.destination.schema_per_company
    )


def _free_folder(folder: Path, group: Group, taken: Sequence[Path]) -> Path:
    name = sql_name(f"{group.label.partition(' on ')[0].removesuffix('.db')} {group.schema}")
    candidates = (folder / (f"{name}_{number}" if number > 1 else name) for number in range(1, len(taken) + 2))
    return next(each for each in candidates if each not in taken)
