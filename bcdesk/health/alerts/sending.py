"""Telling each channel of a problem once, reminding it, and telling it of the recovery."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

from bcdesk.health.alerts import alert_state, channels, event_log, last_settings
from bcdesk.health.alerts.alert_state import AlertState, ReportedProblem
from bcdesk.health.alerts.channels import Alert
from bcdesk.health.concerns import Concern, Health
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.project import Project

EVENT_LOG = "event log"


def _channels(project: Project) -> list[str]:
    return [*project.settings.alerts.channels, *[EVENT_LOG] * event_log.is_wanted(project)]


def failed_deliveries(project: Project) -> Iterator[Concern]:
    settings = project.settings
    in_use = {
        *_channels(project),
        *["heartbeat"] * settings.alerts.heartbeat,
        *["fleet"] * bool(settings.monitor.fleet),
    }
    for channel, problem in alert_state.read(project).failures.items():
        if channel in in_use:
            step = sentences(problem.step, Remedy.PUSH if channel == "fleet" else Remedy.TEST_ALERTS)
            yield Concern("alert.failed", f"Nothing reaches {channel}. {problem.what}", step, f"delivery:{channel}")


def deliver(project: Project, channel: str, work: Callable[[], object]) -> Problem | None:
    """Does the work, and notes for the status how it went."""
    with alert_state.editing(project) as state:
        return _attempt(state, channel, work)


def has_arrived(failure: Problem | None) -> bool:
    """A mail that some recipients got is not sent again for the sake of one that is refused."""
    return not failure or failure.code == "alert.partly"


def tell(project: Project, notice: Alert) -> dict[str, Problem | None]:
    return {each: deliver(project, each, partial(_send, project, each, notice)) for each in _channels(project)}


def send_test(project: Project) -> dict[str, Problem | None]:
    last_settings.keep(project)
    results = tell(project, Alert("test", "a test", ("Alerts about this project will come this way.",)))
    if project.settings.alerts.heartbeat:
        results["heartbeat"] = deliver(project, "heartbeat", partial(channels.call, project, "heartbeat"))
    if not results:
        raise InputError("alert.none", "The project has nowhere to send alerts.", Remedy.SET_UP_ALERTS)
    return results


def notify(project: Project, health: Health) -> None:
    """Each channel gets at most one message about problems, and one about repairs."""
    if not _channels(project):
        return
    pause = project.settings.alerts.remind_every.length or timedelta(days=1)
    with alert_state.editing(project) as state:
        for channel in _channels(project):
            problems: dict[str, list[Concern]] = defaultdict(list)
            for concern in health.concerns:
                if concern.key != f"delivery:{channel}" and not concern.is_under_way:
                    problems[concern.key].append(concern)
            notice, told = _news(health, problems, state.told.get(channel, {}), pause)
            failure = _attempt(state, channel, partial(_send, project, channel, notice)) if notice else None
            if has_arrived(failure):
                state.told[channel] = told
                _tell_of_repairs(project, health, state, channel)


def _tell_of_repairs(project: Project, health: Health, state: AlertState, channel: str) -> None:
    if new := [each for each in health.notices if each.key not in state.noticed.get(channel, ())]:
        notice = Alert("repair", "rows were repaired", (*(each.what for each in new), new[0].next_step))
        if has_arrived(_attempt(state, channel, partial(_send, project, channel, notice))):
            state.noticed[channel] = {each.key for each in health.notices}


def _news(
    health: Health, problems: dict[str, list[Concern]], told: dict[str, ReportedProblem], pause: timedelta
) -> tuple[Alert | None, dict[str, ReportedProblem]]:
    """What to say, and what the channel then knows."""
    undecided = health.undecided | {each.key for each in health.concerns if each.is_under_way}
    gone = (key for key in told if key not in problems and key not in undecided)
    over = [key for key in gone if key.partition(":")[0] in health.checked]
    new = [key for key, each in problems.items() if key not in told or each[0].stage > told[key].stage]
    due = [
        key
        for key, each in problems.items()
        if key not in new and each[0].reminds and abs(health.at - told[key].at) >= pause
    ]
    if not (over or new or due):
        return None, told

    def lines(keys: list[str], start: str) -> Iterator[str]:
        return (f"{start}{concern.what} {concern.next_step}".strip() for key in keys for concern in problems[key])

    older = [key for key in problems if key not in new]
    text = (*lines(new, ""), *lines(older, "Still: "), *(f"Over: {told[key].what}" for key in over))
    after = {key: each for key, each in told.items() if key not in over}
    after |= {key: ReportedProblem(health.at, each[0].stage, each[0].what) for key, each in problems.items()}
    if new:
        return Alert("problem", "needs attention", text), after
    if over:
        return Alert("recovery", "partly recovered" if after else "recovered", text), after
    return Alert("reminder", "still needs attention", text), after


def _send(project: Project, channel: str, notice: Alert) -> None:
    if channel == EVENT_LOG:
        event_log.write(notice.kind, f"{project.name}: {notice.title}\n" + "\n".join(notice.shown))
    else:
        channels.send(project, channel, notice)


def _attempt(state: AlertState, channel: str, work: Callable[[], object]) -> Problem | None:
    try:
        work()
    except BcdeskError as error:
        state.failures[channel] = error.problem
    else:
        state.failures.pop(channel, None)
    return state.failures.get(channel)
