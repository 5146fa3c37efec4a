"""An agent's state in words, the same in the terminal and in the window."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from bcdesk.agent.service import installed_name
from bcdesk.health.agent import describe_agent, local_time_text, silent_agent_problem
from bcdesk.journal.agent import AgentFiles, AgentState, ScheduleState
from bcdesk.journal.wording import STATUS_WORDS
from bcdesk.model.errors import Problem
from bcdesk.project import Project


@dataclass(frozen=True)
class AgentOverview:
    SCHEDULE_COLUMNS: ClassVar = ("Schedule", "Next run", "Last run", "Result")
    TASK_COLUMNS: ClassVar = ("Task from BC", "Table", "Progress")

    state: AgentState
    service: str
    """Its name, if one is installed."""

    @property
    def is_healthy(self) -> bool:
        return self.state.status == "running" and not self.problems

    @property
    def summary(self) -> str:
        state, said = self.state, [describe_agent(self.state)]
        said += [f"Its service is {self.service}."] * bool(self.service)
        said += [f"Business Central last heard from it at {local_time_text(state.polled)}."] * bool(
            state.is_alive and state.polled
        )
        return " ".join(said)

    @property
    def problems(self) -> list[Problem]:
        state = self.state
        of_runs = [state.poll_problem, *(each.problem for each in state.schedules if each.last_status != "done")]
        found = (
            [silent_agent_problem(state), state.problem, *of_runs]
            if state.is_alive
            else [state.problem] * (state.status == "died")
        )
        return list(dict.fromkeys(each for each in found if each and each.code != "busy"))

    @property
    def schedules(self) -> list[tuple[str, ...]]:
        return [
            (each.name, _next(each), local_time_text(each.last_at), STATUS_WORDS.get(each.last_status, ""))
            for each in self.state.schedules
            if self.state.is_alive
        ]

    @property
    def tasks(self) -> list[tuple[str, ...]]:
        return [(each.action.capitalize(), each.table, each.message) for each in self.state.tasks]


def _next(schedule: ScheduleState) -> str:
    return "Running" if schedule.running else local_time_text(schedule.next_at)


def agent_overview(folder: Path) -> AgentOverview:
    return AgentOverview(AgentFiles(Project.logs_of(folder)).read(), installed_name(folder))
