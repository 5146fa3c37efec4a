"""What is wrong with a project's agent, and its state in a sentence."""

import time
from collections.abc import Iterator
from datetime import datetime

from bcdesk.health.concerns import Concern
from bcdesk.health.runs import GRACE
from bcdesk.journal.agent import AgentState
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
    """Of one that is alive."""
    if (now or time.time()) - state.seen <= GRACE.total_seconds():
        return None
    what = f"The agent has given no sign of life since {local_time_text(state.seen)}."
    return Problem("agent.silent", what, f"End process {state.pid} on {state.host}, and start it again.")


def concerns(settings: Settings, state: AgentState, now: datetime) -> Iterator[Concern]:
    """A restart or a lost poll is none. Nor is a stopped agent, unless tasks in BC wait for it."""
    unseen, grace = now.timestamp() - state.seen, GRACE.total_seconds()
    if state.is_alive:
        if problem := silent_agent_problem(state, now.timestamp()):
            yield Concern(problem.code, problem.what, problem.step, "agent")
        if problem := state.problem:
            yield Concern(problem.code, f"The agent starts no run. {problem.what}", problem.step, "agent")
        yield from _without_journal(settings, state)
        problem, is_long = state.poll_problem, now.timestamp() - max(state.polled, state.started) > grace
        if problem and (is_long or not (problem.retryable or state.polled)):
            what = f"The agent gets no tasks from Business Central. {problem.what}"
            yield Concern(problem.code, what, problem.step, "agent:tasks")
    elif unseen > grace and state.status == "died":
        what = f"{describe_agent(state)} {state.problem.what if state.problem else ''}".strip()
        yield Concern("agent.died", what, sentences(Remedy.START_AGENT, Remedy.STOP_AGENT), "agent")
    elif unseen > grace and settings.agent.take_tasks:
        yield Concern(
            "agent.stopped",
            f"Nothing takes Business Central's tasks. {describe_agent(state)}",
            Remedy.START_AGENT,
            "agent",
        )


def _without_journal(settings: Settings, state: AgentState) -> Iterator[Concern]:
    """A status check or a push that fails says so itself."""
    chores = {each.id for each in settings.timetable if each.command in ("logcheck", "purge", "support")}
    for each in state.schedules:
        if (problem := each.problem) and (each.id in chores or problem.code == "journal.unwritable"):
            what = f'The schedule "{each.name}" failed. {problem.what}'
            yield Concern(problem.code, what, problem.step, f"agent:schedule:{each.id}")
