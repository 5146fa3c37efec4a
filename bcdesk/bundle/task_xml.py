"""Task Scheduler's XML, in version 1.2 and in the order in which Windows itself exports it."""

import re

from bcdesk.bundle.scripts import ACCOUNT, EXPORTS, FIRST_RUN, LOADS, RUN
from bcdesk.bundle.server import TaskAccount, folder_on_server
from bcdesk.files.templates import render
from bcdesk.model.names import slug
from bcdesk.project import Project, ScheduleSettings
from bcdesk.project.durations import MINUTES_IN_A_DAY
from bcdesk.project.schedules import ACCOUNT_TEST, DAY_NAMES, FIRST_LOAD, format_time_of_day
from bcdesk.project.timetable import task_limit_minutes

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
ACCOUNT_MINUTES = 10


def task_path(project: Project) -> str:
    return f"\\bcdesk\\{slug(project.name)}\\"


def description(project: Project, schedule: ScheduleSettings) -> str:
    """What Task Scheduler shows for the schedule's task."""
    return _described(project, _about(schedule))


def _described(project: Project, about: str) -> str:
    return _NOT_IN_XML.sub(" ", f"bcdesk for {project.name}. {about}")


def _about(schedule: ScheduleSettings) -> str:
    about = f"{schedule.name}: {schedule.what}. {schedule.when}."
    if not schedule.enabled:
        # By these words, registering tells this from a task that someone has paused, and that must stay paused.
        about += " Switched off in the project."
    return about


def scheduled_task(project: Project, schedule: ScheduleSettings) -> str:
    limit = task_limit_minutes(project.settings.bundle, schedule)
    return _task(project, schedule.id, _about(schedule), RUN, schedule.id, limit, schedule)


def first_load_task(project: Project) -> str:
    work = EXPORTS if project.settings.has_only_exports else LOADS
    return _task(project, FIRST_LOAD, f"{work} It runs only when it is started.", FIRST_RUN, "", 0)


def account_task(project: Project, step: str) -> str:
    return _task(project, ACCOUNT_TEST, "Tests the account, and is then removed.", ACCOUNT, step, ACCOUNT_MINUTES)


def _task(
    project: Project,
    name: str,
    about: str,
    script: str,
    argument: str,
    limit: int,
    schedule: ScheduleSettings | None = None,
) -> str:
    folder, bundle = folder_on_server(project), project.settings.bundle
    return render(
        "task.xml",
        {"duration": _duration, "clock": format_time_of_day},
        uri=task_path(project) + name,
        description=_described(project, about),
        account=TaskAccount(bundle.account),
        highest=bundle.highest_privileges,
        folder=folder,
        # With /s, cmd takes off the outer quotes and leaves the inner ones, which protect & and parentheses.
        arguments=f'/d /s /c ""{folder / script}"{f" {argument}".rstrip()}"',
        limit=limit,
        schedule=schedule,
        repeats_for=_repeats_for(schedule) if schedule else 0,
        days=[DAY_NAMES[number] for number in schedule.weekdays] if schedule else [],
    )


def _repeats_for(schedule: ScheduleSettings) -> int:
    """Windows also starts a run at the very end of the duration, so that must not be a start that nobody asked for."""
    starts = schedule.starts
    if len(starts) == 1:
        return 0
    if len(starts) * starts.step == MINUTES_IN_A_DAY and not schedule.days:
        return MINUTES_IN_A_DAY
    span = starts[-1] - starts[0]
    return span + 1 if starts.step > 1 else span


def _duration(minutes: int) -> str:
    """Writes ISO 8601 without the parts that are zero, as Windows does."""
    days, rest = divmod(minutes, MINUTES_IN_A_DAY)
    text = re.sub(r"(?<!\d)0[DHM]", "", f"P{days}DT{rest // 60}H{rest % 60}M")
    return text.removesuffix("T") if minutes else "PT0S"
