"""What is wrong with a project's agent, and its state in a sentence."""

import time
from collections.abc import Iterator
from datetime import datetime

from bcdesk.health.concerns import Concern
from bcdesk.health.runs import COMMANDS_WITHOUT_STATUS, GRACE
from bcdesk.journal.agent import AgentState
from bcdesk.journal.files import UNWRITABLE
from bcdesk.model.errors import Problem
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.project import Settings


def local_time_text(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M:%S}" if seconds else ""


def describe_agent(state: AgentState) -> str:
    return {
        "never": "No agent has run in this folder.",
        "running": f'The agent "{state.name}" has been running on {state.host} since {local_time_text(state.started)}.',
        "stopping": "The agent is stopping.",
        "stopped": f"The agent was stopped at {local_time_text(state.seen)}.",
        "died": f"The agent ended without being stopped, and was last seen at {local_time_text(state.seen)}.",
    }[state.status]


def silent_agent_problem(state: AgentState, now: float = 0) -> Problem | None:
    """The problem of an agent whose process is alive, but has stopped updating its state."""
    if (now or time.time()) - state.seen <= GRACE.total_seconds():
        return None
    what = f"The agent has given no sign of life since {local_time_text(state.seen)}."
    return Problem("agent.silent", what, f"End process {state.pid} on {state.host}, and start it again.")


def concerns(settings: Settings, state: AgentState, now: datetime) -> Iterator[Concern]:
    """A restart or a single lost poll is no concern. Nor is a stopped agent, unless tasks in BC wait for it."""
    if state.is_alive:
        yield from _running_agent_concerns(settings, state, now.timestamp())
    elif now.timestamp() - state.seen > GRACE.total_seconds():
        if state.status == "died":
            what = sentences(describe_agent(state), state.problem.what if state.problem else "")
            yield Concern("agent.died", what, sentences(Remedy.START_AGENT, Remedy.STOP_AGENT), "agent")
        elif settings.agent.take_tasks:
            what = f"Nothing takes Business Central's tasks. {describe_agent(state)}"
            yield Concern("agent.stopped", what, Remedy.START_AGENT, "agent")


def _running_agent_concerns(settings: Settings, state: AgentState, now: float) -> Iterator[Concern]:
    if problem := silent_agent_problem(state, now):
        yield Concern.of(problem, "agent")
    if state.problem:
        yield Concern.of(state.problem, "agent", "The agent starts no run.")
    # Other failures of a schedule reach the status through the run's journal, or through the alerts' own state.
    unreported = {schedule.id for schedule in settings.timetable if schedule.command in COMMANDS_WITHOUT_STATUS}
    for schedule in state.schedules:
        if schedule.problem and (schedule.id in unreported or schedule.problem.code == UNWRITABLE):
            key = f"agent:schedule:{schedule.id}"
            yield Concern.of(schedule.problem, key, f'The schedule "{schedule.name}" failed.')
    if problem := state.poll_problem:
        has_lasted = now - max(state.polled, state.started) > GRACE.total_seconds()
        if has_lasted or not (problem.retryable or state.polled):
            yield Concern.of(problem, "agent:tasks", "The agent gets no tasks from Business Central.")
