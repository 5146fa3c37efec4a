"""The part of bcdesk.toml that says what its agent does."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from bcdesk.model.errors import InvalidValue
from bcdesk.project.schedules import Length
from bcdesk.project.section import Number, Section, refuse_control_characters

LONGEST_NAME = 50
_POLLS_IN_A_LEASE = 3


class AgentSettings(Section):
    name: str = Field(default="", max_length=LONGEST_NAME)
    """What BC calls the agent, in up to 50 characters. By default it is made from the server's name and the
    project's."""
    run_schedules: bool = True
    """Whether the agent runs the project's schedules."""
    take_tasks: bool = False
    """Whether the agent asks BC for service tasks."""
    max_tasks: Number = Field(default=3, ge=1, le=20)
    """How many service tasks it works on at one time."""
    poll_seconds: Number = Field(default=10, ge=1, le=1200)
    """The pause between two requests for tasks."""
    lease_seconds: Number = Field(default=120, ge=3, le=3600)
    """How long BC waits for a silent agent before it offers its tasks to others. It must be at least three times
    `poll_seconds`."""
    task_limit: Length = "1d"
    """How long a service task may take before it is stopped and fails."""

    @field_validator("name")
    @classmethod
    def _printable(cls, name: str) -> str:
        refuse_control_characters(name)
        return " ".join(name.split())  # A pasted non-breaking space would make it another agent to BC.

    @model_validator(mode="after")
    def _outlasts_a_lost_poll(self) -> Self:
        if self.lease_seconds < (least := _POLLS_IN_A_LEASE * self.poll_seconds):
            raise InvalidValue("has a lease that one slow poll could lose", f"Set lease_seconds to {least} or more.")
        return self
