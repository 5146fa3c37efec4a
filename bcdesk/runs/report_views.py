"""Keeping the rpt_ views in step with what a run does to the tables."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bcdesk.destinations.database import SqlDestination
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project
from bcdesk.reporting.views import STATE_SETTING


@contextmanager
def views_kept_in_step(project: Project, destination: SqlDestination, control: RunControl) -> Iterator[None]:
    """A run that is stopped may have changed a table too. Its own error is then the one to report."""
    is_enabled = project.settings.reports.enabled
    if not (is_enabled or destination.setting(STATE_SETTING)):
        yield
        return
    # A project without reports should not wait for this to load.
    from bcdesk.reporting.views.updating import is_maker, stored_state, update_views

    if not is_enabled:
        # Views that this project has left behind are stopped before the run can change their tables.
        if is_maker(project, stored_state(destination)):
            for gap in update_views(project, destination).gaps:
                control.warn(gap.wording)
        yield
        return

    try:
        yield
    except BcdeskError:
        with suppress(BcdeskError):
            update_views(project, destination)
        raise
    for gap in update_views(project, destination).gaps:
        control.warn(gap.wording)
