"""The tables of the app for service tasks. Records are immutable, so that a backup can share them."""

from dataclasses import dataclass, field
from datetime import datetime

from msgspec import Struct


class AgentRow(Struct, frozen=True, rename="camel"):
    name: str
    host: str
    version: str
    tables: tuple[str, ...]
    heartbeat: datetime
    available_until: datetime


class TaskRow(Struct, frozen=True):
    code: str
    action: str
    table: str
    agent: str
    automation: bool
    enabled: bool


class RunLogRow(Struct, frozen=True):
    at: datetime
    level: str
    text: str


class RunRow(Struct, frozen=True, rename="camel"):
    id: str
    task: str
    action: str
    table: str
    for_agent: str
    queued: datetime
    status: str = "queued"
    agent: str = ""
    instance: str = ""
    queued_again: datetime | None = None
    lease_ends: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    attempts: int = 0
    lapses: int = 0
    cancel: bool = False
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    skipped: int = 0
    message: str = ""
    last_line: int = 0
    logs: tuple[RunLogRow, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.status in ("queued", "running")


@dataclass
class TaskRecords:
    agents: dict[str, AgentRow] = field(default_factory=dict)
    tasks: dict[str, TaskRow] = field(default_factory=dict)
    runs: dict[str, RunRow] = field(default_factory=dict)
    """The oldest run comes first."""

    def __copy__(self) -> "TaskRecords":
        return TaskRecords(self.agents.copy(), self.tasks.copy(), self.runs.copy())
