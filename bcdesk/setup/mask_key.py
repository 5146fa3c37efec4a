"""Making a project's key for hashes, and going on with another after it was lost."""

from contextlib import ExitStack
from typing import Literal

from bcdesk.destinations.database import SqlDestination
from bcdesk.planning.connect import open_destination
from bcdesk.project import Project, Settings
from bcdesk.secrets.mask_key import KEY_SETTING, MaskKey, make_key_if_missing


def make_key_for_first_hash(before: Settings | None, project: Project) -> bool:
    """Call this after a person's change was saved. If there were hashes before, a missing key has been lost."""
    is_first = project.settings.has_hashes and not (before and before.has_hashes)
    return is_first and make_key_if_missing(project)


def settle_key(project: Project, *, accept_new: bool = False) -> Literal["made", "present", "replaced"]:
    """Makes sure that the project has the key of the database's hashes. With `accept_new`, any key will do."""
    if not project.settings.tables:
        return "made" if make_key_if_missing(project) else "present"
    with open_destination(project) as destination:
        stored = destination.setting(KEY_SETTING) if destination.is_set_up() else None
        if stored and not accept_new:
            MaskKey(project.folder).require_same(stored)
        was_made, check = make_key_if_missing(project), MaskKey(project.folder).check
        if stored and stored != check:
            _change_key(project, destination, check)
            return "replaced"
        return "made" if was_made else "present"


def _change_key(project: Project, destination: SqlDestination, check: str) -> None:
    """The hashed tables lose their bookmarks, so that none counts as current until a run has hashed it afresh."""
    session, metadata, settings = destination.session, destination.metadata, project.settings
    hashed = {entry.number for entry in settings.tables if "hash" in entry.mask.values()}
    tables = [row for row in session.read(lambda: metadata.tables.rows(session)) if row["table_no"] in hashed]

    def work() -> None:
        for row in tables:
            metadata.bookmarks.delete(session, table_key=row["table_key"])
        metadata.settings.put(session, name=KEY_SETTING, value=check)

    with ExitStack() as locks:
        for output in {row["output_key"] for row in tables}:
            locks.enter_context(destination.lock(output))
        session.write(work)
