"""The judgement's answer, which the terminal, the window, alerts, the fleet and reports all show."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from bcdesk.model.errors import Problem
from bcdesk.model.facts import HealthState
from bcdesk.model.remedies import AdviceParts, Wording, sentences, stored_wording

STATES: tuple[HealthState, ...] = get_args(HealthState)
ExportState = Literal["failed", "overdue", "unwritten", "written"]


@dataclass(frozen=True)
class Concern:
    code: str
    """The code is for programs. It names no company and quotes no data."""
    cause: Wording
    step: Wording = ""
    key: str = ""
    """Alerts treat the concerns with one key as one problem. The part before a colon names the check that saw it."""
    stage: int = 0
    """A problem that reaches a higher stage, such as a secret that is nearer its expiry, is alerted again."""
    reminds: bool = True
    """Whether the alert is repeated for as long as the problem lasts."""
    is_under_way: bool = False
    """A run that is going on may end it, so nobody is alerted yet."""
    tables: "tuple[TableHealth, ...]" = field(default=(), compare=False, repr=False)
    """The tables that `cause` names, where it is about their state."""

    @classmethod
    def of(cls, problem: Problem, key: str, introduction: str = "") -> "Concern":
        return cls(problem.code, sentences(introduction, problem.what), problem.step, key)

    @property
    def what(self) -> str:
        return str(self.cause)

    @property
    def next_step(self) -> str:
        return str(self.step)


@dataclass(frozen=True)
class TableHealth:
    """One company's rows of one table. The names of its fields are keys in the JSON of `bcdesk status`."""

    output: str
    company: str
    """The company's name as the project lists it. It is empty for a table that all companies share."""
    state: HealthState
    as_of: datetime | None = None
    age_seconds: int | None = None
    rows: int | None = None
    waiting: int | None = None
    """The number of changes in BC since `as_of`, if BC was asked and can tell."""
    last_error: str = ""
    """The reason for the state."""
    verified: datetime | None = None
    """When the last verify ended."""
    values_verified: datetime | None = None
    """Every value has been read from BC, or compared with it, at this time or later."""
    filter: str | None = None
    fields_left_out: tuple[str, ...] | None = None
    """This and `filter` are None until a run has recorded them."""
    remedy: AdviceParts = ()
    """`last_error` with its remedies, if it has any."""
    filling: tuple[str, ...] = ()
    """The columns that do not have all their values yet, whichever the state is."""

    @property
    def reason(self) -> Wording:
        return stored_wording(self.last_error, self.remedy)


@dataclass(frozen=True)
class ExportHealth:
    """The names of its fields are keys in the JSON of `bcdesk status`."""

    name: str
    to: str
    state: ExportState
    written: datetime | None = None
    """When it last succeeded, with `rows` rows."""
    rows: int | None = None
    last_error: str = ""


@dataclass
class Health:
    project: str
    at: datetime
    tables: list[TableHealth] = field(default_factory=list)
    concerns: list[Concern] = field(default_factory=list)
    notices: list[Concern] = field(default_factory=list)
    """What was wrong and has been put right. Each is alerted once, and none makes the project unhealthy."""
    companies: dict[str, str] = field(default_factory=dict)
    """Each company's present name in BC, by the name that `tables` give it."""
    checked: set[str] = field(default_factory=set)
    """The checks that could be made. Only they can say that a problem is over."""
    undecided: set[str] = field(default_factory=set)
    """These keys have no concern now, but get no recovery message either, because a worse problem may hide theirs."""
    exports: list[ExportHealth] = field(default_factory=list)

    @property
    def is_healthy(self) -> bool:
        return not self.concerns
