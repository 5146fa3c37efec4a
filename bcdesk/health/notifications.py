"""What follows a run or a status check: the event log, the heartbeat, alerts and the fleet. None can fail a run."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bcdesk.health import fleet
from bcdesk.health.alerts import channels, event_log, last_settings, logs_folder, sending
from bcdesk.health.concerns import Concern, Health
from bcdesk.health.database_facts import update_status_view
from bcdesk.health.status import check_status
from bcdesk.journal import RunState, wording
from bcdesk.journal.files import UNWRITABLE
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, as_bcdesk_error
from bcdesk.project import Project
from bcdesk.secrets.scrubbing import Scrubber


def after_run(place: Path | Project, state: RunState, warn: Callable[[str], object], update_view: bool = False) -> None:
    """Reports the run. With `update_view`, it also brings bcdesk_status up to date."""
    project = place if isinstance(place, Project) else None
    with suppress(BcdeskError):
        if isinstance(place, Path):
            project = open_monitored_project(place)
    try:
        if event_log.is_wanted(project) and state.status in event_log.EVENTS:
            heading = f"{project.name if project else place}: {state.command}. {wording.summary(state)}"
            with suppress(BcdeskError):
                event_log.write(state.status, "\n".join([heading, *map(str, state.problems[:20])]))
        if project and update_view and not _status_check_reads_database(project, state):
            update_status_view(project)
        if project and state.status != "cancelled":
            for problem in _tell_others(project, state, update_view):
                warn(problem)
    except Exception as error:
        warn(f"Alerts were not sent. {as_bcdesk_error(error)}")


def open_monitored_project(folder: Path) -> Project:
    """Opens the project. If that fails, it alerts by the last good settings before it raises."""
    try:
        project = Project.open(folder)
    except BcdeskError as error:
        with suppress(BcdeskError):
            if earlier := last_settings.recall(Project.folder_of(folder)):
                what = f"Nothing is copied, since the project cannot be opened. {Scrubber(earlier)(error.what)}"
                concern = Concern(error.code, what, error.step, "project")
                send_notifications(earlier, Health(earlier.name, datetime.now(UTC), concerns=[concern]))
        raise
    last_settings.keep(project)
    return project


def send_recovery_alerts(project: Project) -> None:
    """For a chore that makes no status check, which would say so itself."""
    sending.notify(project, Health(project.name, datetime.now(UTC), checked={"project"}))


def send_notifications(project: Project, health: Health) -> None:
    """Sends the alerts that are due, and pushes to the fleet."""
    logs_folder.check(project, health)
    sending.notify(project, health)
    if project.settings.monitor.fleet:
        sending.deliver(project, "fleet", partial(fleet.push, project, health))


def check_and_notify(project: Project, *, ask_bc: bool = True, control: RunControl | None = None) -> Health:
    """A scheduled status check, which tells everyone: bcdesk_status, the alerts' channels and the fleet."""
    health = check_status(project, ask_bc=ask_bc, control=control, update_view=True)
    send_notifications(project, health)
    others = [concern for concern in health.concerns if concern.code != "alert.failed"]
    health.concerns = [*others, *sending.failed_deliveries(project)]
    return health


def push_now(project: Project) -> fleet.FleetReport:
    fleet.fleet_location(project)
    health = check_status(project)
    health.concerns = [concern for concern in health.concerns if concern.key != "delivery:fleet"]
    if problem := sending.deliver(project, "fleet", partial(fleet.push, project, health)):
        raise BcdeskError(problem.code, problem.what, problem.step)
    return fleet.report_of(project, health)


def _status_check_reads_database(project: Project, state: RunState) -> bool:
    """Whether the run is followed by a status check, whose one reading of the database then serves the view too."""
    settings = project.settings
    has_recipients = bool(settings.alerts.channels or settings.monitor.fleet)
    return has_recipients and state.status != "cancelled" and settings.bundle.style != "classic"


def _tell_others(project: Project, state: RunState, update_view: bool) -> list[str]:
    settings = project.settings
    if (
        settings.alerts.heartbeat
        and state.command != "verify"
        and all(u.status == "done" for u in state.tables.values())
        and state.status == "done"
    ):
        sending.deliver(project, "heartbeat", partial(channels.call, project, "heartbeat"))
    if settings.alerts.channels or settings.monitor.fleet:
        health = check_status(project, ask_bc=False, update_view=update_view)
        if (problem := state.problem) and problem.code == UNWRITABLE:
            health.concerns.append(Concern(problem.code, problem.what, problem.step, logs_folder.KEY))
        send_notifications(project, health)
    return [concern.what for concern in sending.failed_deliveries(project)]
