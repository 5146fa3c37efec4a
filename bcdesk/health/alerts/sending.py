"""Telling each channel of a problem once, reminding it, and telling it of the recovery."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

from bcdesk.health.alerts import alert_state, channels, event_log
from bcdesk.health.alerts.alert_state import AlertState, ReportedProblem
from bcdesk.health.alerts.channels import Alert
from bcdesk.health.concerns import Concern, Health
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.project import Project

EVENT_LOG = "event log"


def _channels(project: Project) -> list[str]:
    configured = list(project.settings.alerts.channels)
    return [*configured, EVENT_LOG] if event_log.is_wanted(project) else configured


def failed_deliveries(project: Project) -> Iterator[Concern]:
    """Yields a concern for each channel whose last delivery failed, unless the project no longer uses it."""
    settings = project.settings
    is_switched_on = {"heartbeat": settings.alerts.heartbeat, "fleet": settings.monitor.fleet}
    for channel, problem in alert_state.read(project).failures.items():
        if channel in _channels(project) or is_switched_on.get(channel):
            step = sentences(problem.step, Remedy.PUSH if channel == "fleet" else Remedy.TEST_ALERTS)
            yield Concern("alert.failed", f"Nothing reaches {channel}. {problem.what}", step, f"delivery:{channel}")


def deliver(project: Project, channel: str, work: Callable[[], object]) -> Problem | None:
    """Does the work, and records for the status whether it failed."""
    with alert_state.editing(project) as state:
        return _attempt(state, channel, work)


def has_arrived(failure: Problem | None) -> bool:
    """A mail that some recipients got is not sent again for the sake of one that is refused."""
    return not failure or failure.code == "alert.partly"


def broadcast(project: Project, alert: Alert) -> dict[str, Problem | None]:
    return {name: deliver(project, name, partial(_send, project, name, alert)) for name in _channels(project)}


def send_test(project: Project) -> dict[str, Problem | None]:
    alert_state.save_settings(project)
    results = broadcast(project, Alert("test", "a test", ("Alerts about this project will come this way.",)))
    if project.settings.alerts.heartbeat:
        results["heartbeat"] = deliver(project, "heartbeat", partial(channels.call_webhook, project, "heartbeat"))
    if not results:
        raise InputError("alert.none", "The project has nowhere to send alerts.", Remedy.SET_UP_ALERTS)
    return results


def notify(project: Project, health: Health) -> None:
    """Each channel gets at most one message about problems, and one about repairs."""
    if not _channels(project):
        return
    remind_every = project.settings.alerts.remind_every.length or timedelta(days=1)
    with alert_state.editing(project) as state:
        for channel in _channels(project):
            problems: dict[str, list[Concern]] = defaultdict(list)
            for concern in health.concerns:
                if concern.key != f"delivery:{channel}" and not concern.is_under_way:
                    problems[concern.key].append(concern)
            alert, reported = _due_alert(health, problems, state.reported.get(channel, {}), remind_every)
            failure = _attempt(state, channel, partial(_send, project, channel, alert)) if alert else None
            if has_arrived(failure):
                state.reported[channel] = reported
                _report_repairs(project, health, state, channel)


def _report_repairs(project: Project, health: Health, state: AlertState, channel: str) -> None:
    if new := [notice for notice in health.notices if notice.key not in state.notices_sent.get(channel, ())]:
        alert = Alert("repair", "rows were repaired", (*(notice.what for notice in new), new[0].next_step))
        if has_arrived(_attempt(state, channel, partial(_send, project, channel, alert))):
            state.notices_sent[channel] = {notice.key for notice in health.notices}


def _due_alert(
    health: Health, problems: dict[str, list[Concern]], reported: dict[str, ReportedProblem], remind_every: timedelta
) -> tuple[Alert | None, dict[str, ReportedProblem]]:
    """Returns the alert that a channel is due, if any, and the problems that the channel then knows of.

    A problem counts as over only if its check could be made. If BC cannot be reached, for example, the waiting changes
    cannot be counted, so no recovery is reported for them until they can.
    """
    undecided = health.undecided | {concern.key for concern in health.concerns if concern.is_under_way}
    gone = (key for key in reported if key not in problems and key not in undecided)
    over = [key for key in gone if key.partition(":")[0] in health.checked]
    first = {key: concerns[0] for key, concerns in problems.items()}
    new = [key for key in problems if key not in reported or first[key].stage > reported[key].stage]
    older = [key for key in problems if key not in new]
    is_reminder_due = any(first[key].reminds and abs(health.at - reported[key].at) >= remind_every for key in older)
    if not (over or new or is_reminder_due):
        return None, reported

    def lines(keys: list[str], start: str) -> Iterator[str]:
        return (f"{start}{concern.what} {concern.next_step}".strip() for key in keys for concern in problems[key])

    text = (*lines(new, ""), *lines(older, "Still: "), *(f"Over: {reported[key].what}" for key in over))
    remaining = {key: problem for key, problem in reported.items() if key not in over}
    remaining |= {key: ReportedProblem(health.at, concern.stage, concern.what) for key, concern in first.items()}
    if new:
        return Alert("problem", "needs attention", text), remaining
    if over:
        return Alert("recovery", "partly recovered" if remaining else "recovered", text), remaining
    return Alert("reminder", "still needs attention", text), remaining


def _send(project: Project, channel: str, alert: Alert) -> None:
    if channel == EVENT_LOG:
        event_log.write(alert.kind, f"{project.name}: {alert.title}\n" + "\n".join(alert.shortened_lines))
    else:
        channels.send(project, channel, alert)


def _attempt(state: AlertState, channel: str, work: Callable[[], object]) -> Problem | None:
    try:
        work()
    except BcdeskError as error:
        state.failures[channel] = error.problem
    else:
        state.failures.pop(channel, None)
    return state.failures.get(channel)
