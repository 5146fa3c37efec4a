"""One project owns each company's rows in a table. Two that select different rows would delete each other's."""

import os
import socket
from collections.abc import Callable

from bcdesk.model.destination import ALL_COMPANIES, Owner
from bcdesk.model.errors import BcdeskError, HeldBack
from bcdesk.model.values import digest
from bcdesk.project import Project, TableSettings

_NOT_ABOUT_ROWS = {"output", "mapping", "companies", "adopt"}


def as_owner(project: Project, entry: TableSettings) -> Owner:
    """A project is known by its machine and folder, since a copy of the folder has all else in common with it."""
    settings = project.settings
    mapping = project.mapping(entry.mapping).dumps() if entry.mapping else ""
    definition = (entry.model_dump_json(exclude=_NOT_ABOUT_ROWS, exclude_defaults=True), mapping, settings.time_zone)
    return project_as_owner(project, digest(repr(definition)))


def project_as_owner(project: Project, definition: str = "") -> Owner:
    return Owner(
        name=project.name,
        host=socket.gethostname(),
        folder=os.path.realpath(project.folder),
        definition=definition,
        takes_tasks=project.settings.agent.take_tasks,
    )


def is_owner(project: Project, owner: Owner) -> bool:
    if socket.gethostname().casefold() != owner.host.casefold():
        return False
    if os.path.normcase(os.path.realpath(project.folder)) == os.path.normcase(owner.folder):
        return True
    # A folder can have several real paths, as through a share or a bind mount. The recorded one may now be a symlink.
    try:
        return project.folder.samefile(owner.folder)
    except OSError:
        return False


def may_write(project: Project, entry: TableSettings, theirs: Owner, *, is_shared_table: bool) -> bool:
    """Besides the owner, a project that defines the table just as it does may write it in two set-ups.

    Agents that compete for BC's tasks each have a copy of the project. And projects for different companies may each
    list a table that all companies share.
    """
    if is_owner(project, theirs):
        return True
    ours = as_owner(project, entry)
    return ours.definition == theirs.definition and (is_shared_table or (ours.takes_tasks and theirs.takes_tasks))


def write_permission_check(project: Project, entry: TableSettings) -> Callable[[Owner, str], bool]:
    """Returns `may_write` as a test of an owner and a company id. It says no if the mapping cannot be read."""

    def is_permitted(theirs: Owner, company_id: str) -> bool:
        try:
            return may_write(project, entry, theirs, is_shared_table=company_id == ALL_COMPANIES.id)
        except BcdeskError:
            return False

    return is_permitted


def ownership_error(theirs: Owner, what: str) -> HeldBack:
    return HeldBack(
        "held.owner",
        f"{what} belongs to the project {theirs}.",
        "Give the table another output, or use another database or schema. If this project replaces that one, as "
        "after a move to another folder or server, run `bcdesk sync --confirm` here.",
    )
