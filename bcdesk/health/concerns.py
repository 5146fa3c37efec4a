"""The judgement's answer, which the terminal, the window, alerts, the fleet and reports all show."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args

from bcdesk.model.facts import HealthState
from bcdesk.model.remedies import AdviceParts, Wording, stored_wording

STATES: tuple[HealthState, ...] = get_args(HealthState)


@dataclass(frozen=True)
class Concern:
    code: str
    """For programs. It names no company and quotes no data."""
    cause: Wording
    step: Wording = ""
    key: str = ""
    """Concerns with one key are one problem to whoever is alerted. Its part before a colon says which check saw it."""
    stage: int = 0
    """A problem that reaches a higher stage is told again."""
    reminds: bool = True
    is_under_way: bool = False
    """A run that is going on may end it, so nobody is alerted yet."""

    @property
    def what(self) -> str:
        return str(self.cause)

    @property
    def next_step(self) -> str:
        return str(self.step)


@dataclass(frozen=True)
class TableHealth:
    output: str
    company: str
    """As the project lists it. Empty for a table that all companies share."""
    state: HealthState
    as_of: datetime | None = None
    age_seconds: int | None = None
    rows: int | None = None
    waiting: int | None = None
    """Changes in BC since then, if it was asked and can tell."""
    last_error: str = ""
    """The reason for the state."""
    verified: datetime | None = None
    """When the last verify ended."""
    values_verified: datetime | None = None
    """Since when the value that has gone longest without being compared with BC has done so."""
    filter: str | None = None
    fields_left_out: tuple[str, ...] | None = None
    """Like `filter`, None until a run has recorded it."""
    remedy: AdviceParts = ()
    """`last_error` with its remedies, if it has any."""

    @property
    def reason(self) -> Wording:
        return stored_wording(self.last_error, self.remedy)


@dataclass
class Health:
    project: str
    at: datetime
    tables: list[TableHealth] = field(default_factory=list)
    concerns: list[Concern] = field(default_factory=list)
    notices: list[Concern] = field(default_factory=list)
    """What was wrong and has been put right. Each is told once, and none makes the project unhealthy."""
    companies: dict[str, str] = field(default_factory=dict)
    """Each company's present name in BC, by the name that `tables` give it."""
    checked: set[str] = field(default_factory=set)
    """The checks that could be made. Only they can say that a problem is over."""
    undecided: set[str] = field(default_factory=set)
    """Keys that have no concern for now, though nothing says that they are over: a worse one hides them, say."""

    @property
    def is_healthy(self) -> bool:
        return not self.concerns
