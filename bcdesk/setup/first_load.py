"""Which of a project's tables have no copy yet, so that a change to them can lose nothing."""

from bcdesk.destinations.facts import stored_facts
from bcdesk.health.runs import active_runs
from bcdesk.health.tables import facts_of_entry
from bcdesk.model.control import RunControl
from bcdesk.planning.connect import open_destination
from bcdesk.project import Project, TableSettings


def never_loaded(project: Project, control: RunControl | None = None) -> list[TableSettings]:
    """Only those of which it is certain. It raises if the database cannot be read.

    Classic scripts record nothing, an adopted table has rows from elsewhere, and a run may be loading any table.
    """
    settings = project.settings
    if settings.bundle.style == "classic" or active_runs(project):
        return []
    with open_destination(project, control, create=False) as destination:
        stored = stored_facts(destination) if destination.is_set_up() else []
    return [entry for entry in settings.tables if not entry.adopt and not facts_of_entry(settings, entry, stored)]
