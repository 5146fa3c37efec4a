"""Keeping the rpt_ views in step with what a run does to the tables."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bcdesk.destinations.database import SqlDestination
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Settings


@contextmanager
def views_kept_in_step(settings: Settings, destination: SqlDestination, control: RunControl) -> Iterator[None]:
    """A run that is stopped may have changed a table too. Its own error is then the one to report."""
    if not settings.reports.enabled:
        yield
        return
    # A project without reports should not wait for this to load.
    from bcdesk.reporting.views.updating import update_views

    try:
        yield
    except BcdeskError:
        with suppress(BcdeskError):
            update_views(settings, destination)
        raise
    for gap in update_views(settings, destination).gaps:
        control.warn(gap)
