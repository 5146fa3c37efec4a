"""Where a run stands, worked out from its events."""

from collections import deque
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from bcdesk.model import events
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import ExitCode, Problem
from bcdesk.model.verdict import Verdict

_RATE_SAMPLES = 40
_PACE_SAMPLES = 300
_ROW_PHASES = ("reading", "comparing", "writing")
"""The phases whose rows say how far a table has come. The others go over the same rows again."""


@dataclass
class TableState:
    table_company: events.TableCompany
    status: events.TableStatus | Literal["queued", "running", "interrupted"] = "queued"
    phase: str = ""
    rows: int = 0
    total: int | None = None
    row_counts: RowCounts = field(default_factory=RowCounts)
    problem: Problem | None = None
    summary: str = ""
    verdict: Verdict | None = None
    started: float | None = None
    ended: float | None = None
    rows_read: int = 0
    """Unlike `rows`, this does not begin again with each phase."""
    rows_to_read: int | None = None
    _samples: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=_RATE_SAMPLES), repr=False)

    @property
    def is_over(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def has_result(self) -> bool:
        """Whether a verify got as far as comparing the table, or failing on it."""
        return bool(self.verdict or self.problem)

    @property
    def rate(self) -> float | None:
        """The rows per second over the latest pages."""
        if self.is_over or len(self._samples) < 2:
            return None
        (start, first), (end, last) = self._samples[0], self._samples[-1]
        return (last - first) / (end - start) if end > start and last > first else None

    @property
    def seconds_left(self) -> float | None:
        rate = self.rate
        return max(0, self.total - self.rows) / rate if rate and self.total is not None else None

    def advance(self, event: events.Progress) -> None:
        if event.phase != self.phase:
            self._samples.clear()
        self._samples.append((event.at, event.rows))
        self.started = self.started or event.at
        self.status, self.phase, self.rows, self.total = "running", event.phase, event.rows, event.total
        if event.phase in _ROW_PHASES and event.total is not None:
            self.rows_read = max(self.rows_read, event.rows)
            self.rows_to_read = max(self.rows_read, event.total)

    def finish(self, event: events.TableFinished) -> None:
        self.status, self.phase, self.ended = event.status, "", event.at
        self.row_counts, self.problem, self.summary = event.row_counts, event.problem, event.summary
        if event.status in ("done", "different"):
            self.rows = self.total = event.rows
            self.rows_read = self.rows_to_read or 0
        self.rows_to_read = self.rows_read


@dataclass
class RunState:
    run: str = ""
    command: str = ""
    source: str = ""
    destination: str = ""
    status: events.RunStatus | Literal["running", "interrupted"] = "running"
    exit_code: int | None = None
    problem: Problem | None = None
    """What stopped the whole run. A table's own problem is in its `TableState`."""
    started: float = 0.0
    latest: float = 0.0
    tables: dict[events.TableCompany, TableState] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    schedule: str = ""
    is_repair: bool = False
    has_counted_loads: bool = False
    pace: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=_PACE_SAMPLES), repr=False)
    """Recent times, a second or more apart, each with the rows that this run had read by then."""
    _rows_moved: int = 0
    _waiting: events.Waiting | None = None

    @property
    def kind(self) -> str:
        """The command, except that a verify that repairs is a repair."""
        return "repair" if self.is_repair else self.command

    @property
    def is_over(self) -> bool:
        return self.status != "running"

    @property
    def row_counts(self) -> RowCounts:
        counts = [table.row_counts for table in self.tables.values()]
        return RowCounts(*(sum(getattr(each, kind.name) for each in counts) for kind in fields(RowCounts)))

    @property
    def problems(self) -> list[Problem]:
        """Each problem once, however many tables it stopped."""
        found = [self.problem, *(table.problem for table in self.tables.values())]
        return [problem for problem in dict.fromkeys(found) if problem]

    def waiting_for(self, now: float) -> str:
        """Why the run is pausing, such as "throttled", or an empty text."""
        waiting = self._waiting
        return waiting.reason if waiting and not self.is_over and now < waiting.at + waiting.seconds else ""

    def apply(self, event: events.Event) -> None:
        self.latest = event.at
        match event:
            case events.RunStarted():
                self.run, self.command, self.started = event.run, event.command, event.at
                self.schedule, self.is_repair = event.schedule, event.repair
            case events.Planned():
                self.source, self.destination = event.source, event.destination
                self.tables = {table: TableState(table) for table in event.table_companies}
            case events.Counted():
                self._count(event)
            case events.Progress() | events.TableFinished():
                self._advance(event)
            case events.Verified():
                self._table(event.table_company).verdict = event.verdict
                # The journals of the first release do not say at their start that the run is a repair.
                self.is_repair |= event.verdict.repaired
            case events.Waiting():
                self._waiting = event
            case events.Message(level="warning"):
                self.warnings.append(event.text)
            case events.RunFinished():
                self.status, self.exit_code, self.problem = event.status, event.exit_code, event.problem

    def _count(self, event: events.Counted) -> None:
        self.has_counted_loads = True
        for name, rows in event.rows:
            if (table := self._table(name)).rows_to_read is None:
                table.rows_to_read = rows

    def _advance(self, event: events.Progress | events.TableFinished) -> None:
        table = self._table(event.table_company)
        earlier, was_reading = table.rows_read, table.phase in _ROW_PHASES
        if isinstance(event, events.Progress):
            table.advance(event)
        else:
            table.finish(event)
        # A resumed load starts at the rows that it already has, which took no time in this run.
        moved = table.rows_read - earlier if was_reading else 0
        self._rows_moved += moved
        if (moved and event.at - self.pace[-1][0] >= 1) if self.pace else table.phase in _ROW_PHASES:
            self.pace.append((event.at, self._rows_moved))

    def _table(self, name: events.TableCompany) -> TableState:
        return self.tables.get(name) or self.tables.setdefault(name, TableState(name))

    def interrupt(self) -> None:
        """Notes that the run's process is gone, though the run had not ended."""
        self.status, self.exit_code = "interrupted", ExitCode.FAILED
        self.problem = Problem(
            "run.interrupted",
            "The run's process ended before the run did.",
            "Start it again: it goes on where it stopped.",
            retryable=True,
        )
        for table in self.tables.values():
            if not table.is_over:
                table.status, table.phase = "interrupted", ""

    def as_json(self) -> dict[str, Any]:
        tables = []
        for key, table in self.tables.items():
            values = {"output": key.output, "company": key.company, "status": table.status, "rows": table.rows}
            values |= asdict(table.row_counts) | {"problem": table.problem}
            tables.append(values | {"verdict": table.verdict} if self.command == "verify" else values)
        return {
            "run": self.run,
            "command": self.command,
            "status": self.status,
            "exit_code": self.exit_code,
            "seconds": round(self.latest - self.started, 3),
            "problem": self.problem,
            "warnings": self.warnings,
            "tables": tables,
        }
