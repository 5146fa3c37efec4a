"""An agent's state in words, the same in the terminal and in the window."""

from dataclasses import dataclass
from pathlib import Path

from bcdesk.agent.service import installed_name
from bcdesk.health.agent import describe_agent, local_time_text, silent_agent_problem
from bcdesk.journal.agent import AgentFiles, AgentState
from bcdesk.model.errors import Problem
from bcdesk.project import Project


@dataclass(frozen=True)
class AgentOverview:
    state: AgentState
    service: str
    """The name of the agent's service, if one is installed."""

    @property
    def is_healthy(self) -> bool:
        return self.state.status == "running" and not self.problems

    @property
    def summary(self) -> str:
        sentences = [describe_agent(self.state)]
        if self.service:
            sentences.append(f"Its service is {self.service}.")
        if self.state.is_alive and self.state.polled:
            sentences.append(f"Business Central last heard from it at {local_time_text(self.state.polled)}.")
        return " ".join(sentences)

    @property
    def problems(self) -> list[Problem]:
        state = self.state
        if state.is_alive:
            of_runs = (schedule.problem for schedule in state.schedules if schedule.last_status != "done")
            found = [silent_agent_problem(state), state.problem, state.poll_problem, *of_runs]
        else:
            found = [state.problem] if state.status == "died" else []
        return list(dict.fromkeys(problem for problem in found if problem and problem.code != "busy"))


def agent_overview(folder: Path) -> AgentOverview:
    return AgentOverview(AgentFiles(Project.logs_of(folder)).read(), installed_name(folder))
