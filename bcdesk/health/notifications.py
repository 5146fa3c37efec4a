"""What follows a run or a status check: the event log, the heartbeat, alerts and the fleet. None can fail a run."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bcdesk.files.paths import reason
from bcdesk.health import fleet
from bcdesk.health.alerts import alert_state, channels, event_log, sending
from bcdesk.health.concerns import Concern, Health
from bcdesk.health.database_facts import update_status_view
from bcdesk.health.status import check_status
from bcdesk.journal import RunState
from bcdesk.journal.files import UNWRITABLE
from bcdesk.journal.outcome import summary
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, as_bcdesk_error
from bcdesk.project import Project
from bcdesk.secrets.scrubbing import Scrubber

_LOGS_KEY = "logs"
_TRIAL_BYTES = 16_384
_CONSEQUENCES = (UNWRITABLE, "run.interrupted", "status.not_started", "status.behind")
"""If logs/ cannot be written, the status concludes these from missing journals and from runs that cannot start."""


def after_run(place: Path | Project, state: RunState, warn: Callable[[str], object], update_view: bool = False) -> None:
    """Reports the run. With `update_view`, it also brings bcdesk_status up to date."""
    project = None
    with suppress(BcdeskError):
        project = place if isinstance(place, Project) else open_monitored_project(place)
    try:
        if event_log.is_wanted(project) and state.status in event_log.EVENTS:
            heading = f"{project.name if project else place}: {state.command}. {summary(state)}"
            with suppress(BcdeskError):
                event_log.write(state.status, "\n".join([heading, *map(str, state.problems[:20])]))
        if project and update_view and not _status_check_reads_database(project, state):
            update_status_view(project)
        if project and state.status != "cancelled":
            for problem in _send_heartbeat_and_alerts(project, state, update_view):
                warn(problem)
    except Exception as error:
        warn(f"Alerts were not sent. {as_bcdesk_error(error)}")


def open_monitored_project(folder: Path) -> Project:
    """Opens the project. If that fails, it alerts by the last good settings before it raises."""
    try:
        project = Project.open(folder)
    except BcdeskError as error:
        with suppress(BcdeskError):
            if earlier := alert_state.load_settings(Project.folder_of(folder)):
                what = f"Nothing is copied, since the project cannot be opened. {Scrubber(earlier)(error.what)}"
                concern = Concern(error.code, what, error.step, "project")
                send_notifications(earlier, Health(earlier.name, datetime.now(UTC), concerns=[concern]))
        raise
    alert_state.save_settings(project)
    return project


def send_recovery_alerts(project: Project) -> None:
    """Reports that the project can be opened again, for a command that makes no status check."""
    sending.notify(project, Health(project.name, datetime.now(UTC), checked={"project"}))


def send_notifications(project: Project, health: Health) -> None:
    """Sends the alerts that are due, and pushes to the fleet."""
    _check_logs_folder(project, health)
    sending.notify(project, health)
    if project.settings.monitor.fleet:
        sending.deliver(project, "fleet", partial(fleet.push, project, health))


def check_and_notify(project: Project, *, ask_bc: bool = True, control: RunControl | None = None) -> Health:
    """Makes a scheduled status check, whose result goes to bcdesk_status, the alerts' channels and the fleet."""
    health = check_status(project, ask_bc=ask_bc, control=control, update_view=True)
    send_notifications(project, health)
    others = [concern for concern in health.concerns if concern.code != "alert.failed"]
    health.concerns = [*others, *sending.failed_deliveries(project)]
    return health


def push_now(project: Project) -> fleet.FleetReport:
    fleet.fleet_location(project)  # It raises before the check is made if the project names no fleet.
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


def _send_heartbeat_and_alerts(project: Project, state: RunState, update_view: bool) -> list[str]:
    """Returns a sentence for each channel that could not be reached."""
    settings = project.settings
    is_done = state.status == "done" and all(table.status == "done" for table in state.tables.values())
    # Where there are tables, an export's heartbeat would hide that their syncs have stopped.
    commands = ("export",) if settings.has_only_exports else ("load", "sync")
    if settings.alerts.heartbeat and is_done and state.command in commands:
        sending.deliver(project, "heartbeat", partial(channels.call_webhook, project, "heartbeat"))
    if settings.alerts.channels or settings.monitor.fleet:
        health = check_status(project, ask_bc=False, update_view=update_view)
        if state.problem and state.problem.code == UNWRITABLE:
            health.concerns.append(Concern.of(state.problem, _LOGS_KEY))
        send_notifications(project, health)
    return [concern.what for concern in sending.failed_deliveries(project)]


def _check_logs_folder(project: Project, health: Health) -> None:
    """Reports a logs/ that this account cannot write as one concern, in place of all its consequences.

    The test writes a file, so it is made only before alerts are sent, and not by every status check.
    """
    health.checked.add(_LOGS_KEY)
    if cause := _why_unwritable(project.logs):
        what = f"{project.logs} cannot be written: {cause}. Runs cannot keep their journals, and may not start."
        step = "Give the account that runs bcdesk the right to write that folder, and check the disk's free space."
        others = [concern for concern in health.concerns if concern.code not in _CONSEQUENCES]
        health.undecided.update(concern.key for concern in health.concerns if concern.code in _CONSEQUENCES)
        health.concerns = [Concern(UNWRITABLE, what, step, _LOGS_KEY), *others]
        # With no journals to go by, nothing shows that a run's failure is over.
        health.checked.discard("run")
    else:
        health.concerns = [replace(old, key=_LOGS_KEY) if old.code == UNWRITABLE else old for old in health.concerns]


def _why_unwritable(logs: Path) -> str:
    trial = logs / f".bcdesk-{uuid.uuid4().hex[:12]}.tmp"
    try:
        logs.mkdir(exist_ok=True)
        trial.write_bytes(b" " * _TRIAL_BYTES)
    except OSError as error:
        return reason(error)
    finally:
        with suppress(OSError):
            trial.unlink()
    return ""
