"""Starting a project from a profile, and taking a profile's changes."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bcdesk.mapping import sql_name
from bcdesk.mapping.editing import MappingEditor
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.planning.profiles import describe_tables, without_lacking
from bcdesk.profiles.building import profile_of
from bcdesk.profiles.lacking import Described
from bcdesk.profiles.link import Link
from bcdesk.profiles.merging import NOTHING, Merged, checked_against_bc, merged, refs_of
from bcdesk.profiles.profile import Profile
from bcdesk.profiles.scope import LISTS, SECTIONS
from bcdesk.profiles.tree import Trees
from bcdesk.profiles.wording import Change, described_conflict
from bcdesk.project import Project, TableSettings
from bcdesk.project.mappings import MappingEdit
from bcdesk.project.timetable import mistakes
from bcdesk.reporting.needs import NEEDS
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.mask_key import make_key_for_first_hash
from bcdesk.setup.profile_costs import changes_with_costs
from bcdesk.setup.saving import create_project


@dataclass(frozen=True)
class ProfileUpdate:
    """What an update would do. Nothing is written until `apply`."""

    name: str
    place: str
    from_revision: int | None
    """None if the project has no profile yet."""
    revision: int
    changes: list[Change]
    kept: list[Change]
    """What both the profile and the project have changed. The project's stays."""
    lacking: list[str]
    warnings: list[str]
    is_needed: bool
    """False if applying it would write nothing new, not even the link."""
    _merged: Merged = field(repr=False)

    def apply(self) -> Project:
        """Writes every file or none, and returns the project as it now is. The next run changes the database."""
        project = self._merged.write() if self.is_needed else self._merged.before
        with suppress(BcdeskError):  # The files are written. Without a keyring, the next run says how to give a key.
            make_key_for_first_hash(self._merged.before.settings, project)
        return project


def draft_from_profile(place: Path | str) -> ProjectDraft:
    """Saving the draft links the new project. Its first run, or `check_profile`, sets aside what BC lacks."""
    profile = Profile.read(place)
    complete = _with_report_tables(profile)
    trees = Trees(complete)
    taken = profile_of(trees.of(complete), trees, complete)
    link = Link.to(complete, taken, NOTHING)
    link.digest = profile.digest
    return ProjectDraft(
        mappings=tuple(MappingEdit(path, mapping, None) for path, mapping in taken.mappings.items()),
        profile=link,
        **{name: getattr(taken.settings, name) for name in (*SECTIONS, *LISTS)},
    )


def create_from_profile(folder: Path, values: dict[str, Any], draft: ProjectDraft) -> tuple[Project, list[str]]:
    """`values` has the form of bcdesk.toml, and its tables are added to the profile's. Also returns what BC lacks."""
    listed = {entry.ref for entry in draft.tables}
    own = [entry for entry in values["tables"] if (entry.get("table") or entry.get("endpoint")) not in listed]
    shared: dict[str, Any] = {name: dict(getattr(draft, name)) for name in SECTIONS}
    shared |= {name: [entry.model_dump() for entry in getattr(draft, name)] for name in LISTS}
    project = create_project(
        folder, shared | values | {"tables": shared["tables"] + own}, draft.mappings, draft.profile
    )
    with suppress(BcdeskError):  # Without a keyring, the first run says how to give a key.
        make_key_for_first_hash(None, project)
    # A new project seldom has its secret yet. Its first run then asks BC instead.
    return without_lacking(project)


def check_profile(project: Project, secret: str | None = None) -> tuple[Project, list[str]]:
    """Sets aside what BC lacks of a profile that was just taken. Returns the project, and what BC lacks."""
    return checked_against_bc(project, lambda refs: describe_tables(project, refs, secret))


def plan_update(project: Project, place: Path | str | None = None, secret: str | None = None) -> ProfileUpdate:
    """With `place`, it links the project to that profile. It asks BC, but does without if BC cannot be reached."""
    link = Link.read(project.folder)
    if place is not None:
        profile = Profile.read(place)
    elif link:
        profile = link.latest()
    else:
        step = "Name the profile to link it to: `bcdesk profile update DIR`."
        raise InputError("profile.none", f"The project {project.name} has no profile.", step)
    offered, warnings = _with_report_tables(profile), list[str]()
    found: Described | None = None
    try:
        found = describe_tables(project, refs_of(offered), secret)
    except Cancelled:
        raise
    except BcdeskError as error:
        warnings.append(f"Business Central could not be asked what it has, so the next run will ask. {error.what}")
    result = merged(project, link, offered, found)
    result.link.digest = profile.digest
    known = {problem.what for problem in mistakes(project.settings)}
    warnings += [f"{each.what} {each.step}" for each in mistakes(result.after.settings) if each.what not in known]
    for path, mapping in result.after.unsaved.items():
        errors = (finding for finding in MappingEditor(mapping).findings if finding.level == "error")
        warnings += [f"{path} will stop its table. {finding.text}" for finding in errors]
    return ProfileUpdate(
        profile.name,
        profile.place,
        link.revision if link else None,
        profile.revision,
        changes_with_costs(result, found or {}),
        [described_conflict(difference, result.old, Trees(project, offered).of(offered)) for difference in result.kept],
        result.link.lacking,
        warnings,
        result.link != link or result.new != result.old,
        result,
    )


def _with_report_tables(profile: Profile) -> Profile:
    """A shipped profile leaves it to the reports to say which tables they need."""
    settings = profile.settings
    if not (profile.is_shipped and settings.reports.enabled):
        return profile
    needs = (need for need in NEEDS.values() if all(entry.table != need.table for entry in settings.tables))
    tables = (*settings.tables, *(TableSettings(table=need.table, output=sql_name(need.name)) for need in needs))
    return replace(profile, settings=settings.model_copy(update={"tables": tables}))
