"""What a run reports. A journal stores these, and the window and the terminal both draw from them."""

from collections.abc import Callable
from typing import Literal

import msgspec

from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import Problem
from bcdesk.model.remedies import AdviceParts
from bcdesk.model.verdict import Verdict

Level = Literal["info", "warning", "error"]
TableStatus = Literal["done", "different", "failed", "held", "busy", "cancelled"]
RunStatus = Literal["done", "different", "partial", "failed", "busy", "cancelled"]

AFTER_RAN = "after.ran"
"""The code of the message that a step of [after] has succeeded."""


class TableCompany(msgspec.Struct, frozen=True):
    """One company's rows of one table. The company is empty for a table that all companies share."""

    output: str
    company: str

    def __str__(self) -> str:
        return f"{self.output} in {self.company}" if self.company else self.output


class _Event(msgspec.Struct, frozen=True, kw_only=True, tag_field="event"):
    at: float = 0.0
    """Seconds since 1970, set when the event is recorded."""


class RunStarted(_Event, frozen=True, tag="run_started"):
    version: int
    """The journal's format."""
    run: str
    command: str
    host: str
    pid: int
    schedule: str = ""
    repair: bool = False


class Planned(_Event, frozen=True, tag="planned"):
    source: str
    destination: str
    table_companies: tuple[TableCompany, ...] = msgspec.field(name="units")


class Counted(_Event, frozen=True, tag="counted"):
    """How many rows BC has in tables that are waiting to be loaded."""

    rows: tuple[tuple[TableCompany, int], ...]


class Progress(_Event, frozen=True, tag="progress"):
    table_company: TableCompany = msgspec.field(name="unit")
    phase: str
    rows: int
    total: int | None


class Waiting(_Event, frozen=True, tag="waiting"):
    reason: str
    seconds: float


class Message(_Event, frozen=True, tag="message"):
    level: Level
    text: str
    detail: str = ""
    code: str = ""
    """Only a message that code acts on has a code."""
    remedy: AdviceParts = ()
    """The text with its remedies, if it has any."""


class TableFinished(_Event, frozen=True, tag="unit_finished"):
    table_company: TableCompany = msgspec.field(name="unit")
    status: TableStatus
    rows: int = 0
    row_counts: RowCounts = msgspec.field(name="figures", default=RowCounts())
    problem: Problem | None = None
    summary: str = ""


class Verified(_Event, frozen=True, tag="verified"):
    table_company: TableCompany = msgspec.field(name="unit")
    verdict: Verdict


class RunFinished(_Event, frozen=True, tag="run_finished"):
    status: RunStatus
    exit_code: int
    problem: Problem | None = None


Event = RunStarted | Planned | Counted | Progress | Waiting | Message | Verified | TableFinished | RunFinished
EventHandler = Callable[[Event], None]
