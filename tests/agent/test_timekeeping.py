import time

import pytest

from bcdesk.agent.overview import AgentOverview
from bcdesk.agent.timekeeping import judge_timekeeping
from bcdesk.bundle.scheduler import ScheduledTask
from bcdesk.journal.agent import AgentState
from bcdesk.model.errors import Problem
from bcdesk.project import ScheduleSettings


def agent(status="never", service="", **state):
    return AgentOverview(AgentState(status=status, seen=time.time(), **state), service)


def task(name, state="ready", result=0):
    return ScheduledTask(name, state, "svc", "", "", result)


@pytest.mark.parametrize(
    ("overview", "tasks", "state", "runner", "words"),
    [
        (agent(), None, "stopped", "", "not running on this machine"),
        (agent(), [task("first-load")], "stopped", "", "not running"),
        (agent("died"), [], "stopped", "agent", "not running"),
        (agent("stopped", "bcdesk-x"), None, "stopped", "agent", "not running"),
        (agent("running"), None, "attention", "agent", "for now"),
        (agent("running", "bcdesk-x"), None, "running", "agent", "The agent runs"),
        (agent("running", "bcdesk-x", problem=Problem("x", "Broken.")), None, "attention", "agent", "Broken."),
        (agent("stopped"), [task("sync"), task("verify")], "running", "tasks", "Task Scheduler runs"),
        (agent(), [task("sync")], "attention", "tasks", "No task is installed for Verify."),
        (agent(), [task("sync", "disabled"), task("verify")], "attention", "tasks", "disabled Sync."),
        (agent(), [task("sync"), task("verify", result=0x8007052E)], "attention", "tasks", "Verify went wrong"),
        (agent(), [task("sync"), task("verify"), task("old")], "attention", "tasks", "here: old."),
    ],
)
def test_what_runs_the_schedules(project, overview, tasks, state, runner, words):
    found = judge_timekeeping(project.settings, overview, tasks)

    assert (found.state, found.runner) == (state, runner)
    assert words in found.what


def test_a_running_agent_is_not_enough(project):
    running, settings = agent("running", "bcdesk-x"), project.settings
    idle = settings.model_copy(update={"agent": settings.agent.model_copy(update={"run_schedules": False})})
    off = settings.model_copy(update={"schedules": (ScheduleSettings(name="Sync", every="1h", enabled=False),)})

    assert "set not to run them" in judge_timekeeping(idle, running, None).step
    assert judge_timekeeping(off, running, None).what == "Every schedule is switched off."
