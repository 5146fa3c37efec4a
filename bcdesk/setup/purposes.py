"""Choosing a project's tables by what they are for."""

from collections.abc import Iterable, Mapping, Sequence

from bcdesk.files.writing import write_all
from bcdesk.mapping.standard_tables import closest_api, presets
from bcdesk.model.endpoints import Endpoint
from bcdesk.model.tables import TableSummary
from bcdesk.planning.browsing import new_entry
from bcdesk.profiles.link import LINK_FILE, Link
from bcdesk.profiles.profile import shipped_name
from bcdesk.project import Project, TableSettings
from bcdesk.setup.profiles import plan_update


def tables_for(purposes: Iterable[str], offered: Mapping[int, TableSummary]) -> list[TableSummary]:
    """The presets' tables among those that BC offers, or else the APIs that stand in for them."""

    def find(number: int) -> TableSummary | None:
        path = closest_api(number)
        return offered.get(number) or (offered.get(Endpoint.parse(path).number) if path else None)

    found = (find(number) for purpose in purposes for number in presets().get(purpose, ()))
    return list(dict.fromkeys(filter(None, found)))


def with_tables(
    listed: Sequence[TableSettings], added: Iterable[TableSummary], removed: Iterable[TableSummary] = ()
) -> tuple[TableSettings, ...]:
    """An entry that stays keeps its settings. A table that is both added and removed stays."""
    added = list(added)
    gone = {table.id for table in removed} - {table.id for table in added}
    entries = [entry for entry in listed if entry.number not in gone]
    for table in added:
        if all(entry.number != table.id for entry in entries):
            entries.append(new_entry(table, entries))
    return tuple(entries)


def followed_purpose(purposes: Iterable[str], link: Link | None) -> str:
    """A project has one profile. A profile's folder wins, and otherwise it is the purpose that was chosen first."""
    if link and not shipped_name(link.place):
        return ""
    return next((name for name in purposes if name in presets()), "")


def link_to_purpose(project: Project, purposes: Iterable[str]) -> Project:
    """Links the project to its purpose's profile. Its settings stay, so what was ticked otherwise is an override."""
    link = Link.read(project.folder)
    name = followed_purpose(purposes, link)
    if name and not (link and link.place == name):
        return plan_update(project, name).apply().save(project.settings)
    if link and not name and shipped_name(link.place):
        write_all({project.folder / LINK_FILE: None})
    return project
