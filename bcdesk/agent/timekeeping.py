"""Whether anything on this machine runs a project's schedules: an agent, or tasks in Task Scheduler."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bcdesk.agent.overview import AgentOverview, agent_overview
from bcdesk.bundle import scheduler
from bcdesk.bundle.building import Bundle, BundleFile
from bcdesk.bundle.scheduler import ScheduledTask, Scheduler
from bcdesk.bundle.task_xml import description, scheduled_task
from bcdesk.bundle.writing import plan_changes
from bcdesk.model.errors import BcdeskError
from bcdesk.model.names import join_first
from bcdesk.model.remedies import Wording
from bcdesk.project import Project, ScheduleSettings, Settings
from bcdesk.project.schedules import FIRST_LOAD

_NOT_RUNNING = "The schedules are not running."


@dataclass(frozen=True)
class Timekeeping:
    state: Literal["running", "attention", "stopped"]
    runner: Literal["agent", "tasks", ""] | None
    """What runs the schedules, or should. It is empty if one is still to be set up, and None if that would not help."""
    what: str
    step: Wording


def read_timekeeping(project: Project) -> Timekeeping:
    agent = agent_overview(project.folder)
    if not scheduler.is_available() or _agent_runs_them(project.settings, agent):
        return judge_timekeeping(project.settings, agent, None)
    tasks = Scheduler(project).status()
    return judge_timekeeping(project.settings, agent, tasks, _changed_schedules(project, tasks) if tasks else ())


def has_no_runner(project: Project) -> bool:
    """It is False where Task Scheduler gives no answer, since tasks may then exist."""
    try:
        return read_timekeeping(project).state == "stopped"
    except BcdeskError:
        return False


def _changed_schedules(project: Project, tasks: Sequence[ScheduledTask]) -> list[str]:
    """Names the schedules that differ from their task files, or from what their installed tasks say of themselves."""
    schedules = {f"tasks/{schedule.id}.xml": schedule for schedule in project.settings.timetable}
    files = [BundleFile(path, scheduled_task(project, schedule)) for path, schedule in schedules.items()]
    changes = plan_changes(Bundle(project, files))
    outdated = {change.path for change in changes if change.state == "outdated"}
    installed = {task.id: task.description for task in tasks}
    return [
        schedule.name
        for path, schedule in schedules.items()
        if path in outdated or (schedule.id in installed and installed[schedule.id] != description(project, schedule))
    ]


def judge_timekeeping(
    settings: Settings, agent: AgentOverview, tasks: Sequence[ScheduledTask] | None, changed: Sequence[str] = ()
) -> Timekeeping:
    """`tasks` is None where Task Scheduler was not asked. `changed` names the schedules whose tasks are out of date."""
    enabled = [schedule for schedule in settings.timetable if schedule.enabled]
    installed = [task for task in tasks or () if task.id != FIRST_LOAD]
    if _agent_runs_them(settings, agent) and enabled:
        return _of_agent(agent)
    if installed and (enabled or any(task.state != "disabled" for task in installed)):
        return _of_tasks(enabled, installed, changed)
    if not enabled:
        return Timekeeping("stopped", None, "Every schedule is switched off.", "Edit one, and switch it on.")
    if agent.state.is_alive:
        return Timekeeping("stopped", "agent", _NOT_RUNNING, "The agent is running, but is set not to run them.")
    if agent.service or agent.state.status == "died":
        return Timekeeping("stopped", "agent", _NOT_RUNNING, "The agent has stopped. Start it again.")
    if tasks is None:
        step = "Start the agent on this machine, or take the handover's zip file to a Windows server."
        return Timekeeping("stopped", "", "The schedules are not running on this machine.", step)
    step = "Install them as Windows tasks, or let the agent run them. Only an administrator sees other accounts' tasks."
    return Timekeeping("stopped", "", _NOT_RUNNING, step)


def _agent_runs_them(settings: Settings, agent: AgentOverview) -> bool:
    return agent.state.status == "running" and settings.agent.run_schedules


def _of_agent(agent: AgentOverview) -> Timekeeping:
    if agent.problems:
        problem = agent.problems[0]
        return Timekeeping("attention", "agent", f"The agent needs attention. {problem.what}", problem.step)
    if not agent.service:
        step = "It may end when you log off. To keep it running, install it as a service."
        return Timekeeping("attention", "agent", "The agent runs the schedules for now.", step)
    return Timekeeping("running", "agent", "The agent runs the schedules.", "It follows a change once you save it.")


def _of_tasks(
    enabled: Sequence[ScheduleSettings], installed: Sequence[ScheduledTask], changed: Sequence[str]
) -> Timekeeping:
    by_id, again = {task.id: task for task in installed}, "Install the tasks again."
    if missing := [schedule.name for schedule in enabled if schedule.id not in by_id]:
        return Timekeeping("attention", "tasks", f"No task is installed for {join_first(missing, ', ', 5)}.", again)
    if changed:
        what = f"Task Scheduler does not have the changes to {join_first(changed, ', ', 5)} yet."
        return Timekeeping("attention", "tasks", what, again)
    if paused := [schedule.name for schedule in enabled if by_id[schedule.id].state == "disabled"]:
        what = f"Task Scheduler has disabled {join_first(paused, ', ', 5)}."
        return Timekeeping("attention", "tasks", what, "Select the task, and enable it.")
    for schedule in enabled:
        if not (task := by_id[schedule.id]).is_healthy:
            return Timekeeping("attention", "tasks", f"The last run of {schedule.name} went wrong.", f"{task.outcome}.")
    wanted = {schedule.id for schedule in enabled}
    if extra := [task.id for task in installed if task.id not in wanted and task.state != "disabled"]:
        what = f"Task Scheduler still runs what was removed or switched off here: {join_first(extra, ', ', 5)}."
        return Timekeeping("attention", "tasks", what, again)
    step = "After you change a schedule, install the tasks again."
    return Timekeeping("running", "tasks", "Task Scheduler runs the schedules.", step)
