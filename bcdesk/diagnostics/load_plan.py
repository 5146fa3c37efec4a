"""The plan before a load: its rows, time and disk. Nothing is written to the database, the project or BC."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from bcdesk.bc.source import BusinessCentral
from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.room import Room, room_of
from bcdesk.destinations.schema.target import TargetTable
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.sizing import RowSize, row_size
from bcdesk.diagnostics.load_sample import ReadSpeed, read_sample
from bcdesk.model.control import RunControl
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.errors import BcdeskError, ExitCode, InputError, Problem, result_or_error, unwrap
from bcdesk.planning.companies import ProjectCompany, any_company, chosen_companies, match_companies
from bcdesk.planning.connect import open_destination, open_source, require_same_environment, with_few_retries
from bcdesk.planning.counting import CountedCopy, count_in_view, count_whole_tables, known_count
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.planning.version_keys import NeededKey, needed_keys
from bcdesk.project import Project
from bcdesk.project.timetable import find_schedule
from bcdesk.replication.job import LARGE_READS_AT_ONCE
from bcdesk.replication.reading import integer_key_field
from bcdesk.runs.request import RunRequest
from bcdesk.runs.scheduled import as_scheduled

# bcdesk's own time, to decode and write a value and to set up one company's table. SQL Server's is a guess.
_VALUE_SECONDS = {"SQLite": 0.5e-6, "PostgreSQL": 0.4e-6, "SQL Server": 2e-6}
_TABLE_SECONDS = 0.03
_SHARE_AFTER_READING = 1 / 3
"""This part of bcdesk's own time goes to indexes and the checksum, which have to wait for the last page."""
_POSTGRES_LOG_BYTES = 2**30
"""PostgreSQL logs every row, but reuses its log even within a transaction. This is the default of max_wal_size."""
_OTHER_REQUESTS = 4
"""Besides its pages, a load counts the rows before and after, and checks its last row and any changes."""


@dataclass
class TableEstimate:
    """One company's part of a table. The field names are JSON keys, and a figure that is not known is None."""

    output: str
    company: str
    first_load: bool = True
    rows: int | None = None
    before_filter: bool = False
    """The rows are those of the whole endpoint, because counting within its filter would take BC too long."""
    seconds: float | None = None
    """The time if nothing else is loaded beside it."""
    bytes: int | None = None
    problem: Problem | None = None


@dataclass
class LoadPlan:
    """The field names are the JSON keys of `load --dry-run`. The totals leave out what is not known."""

    destination: str
    database: str
    """The kind of database."""
    tables: list[TableEstimate] = field(default_factory=list)
    rows: int = 0
    sampled_rows: int = 0
    seconds: float = 0
    longest_seconds: float = 0
    """The time if BC turns out to be no faster with several requests at once than with one."""
    time_limit_seconds: int | None = None
    bytes: int = 0
    """By how much the tables and their indexes grow."""
    peak_bytes: int = 0
    """The same, with the most that staging holds at one time."""
    log_bytes: int = 0
    """The most that the database's log holds at one time."""
    room: list[Room] = field(default_factory=list)
    version_keys: list[NeededKey] = field(default_factory=list)
    exit_code: int = ExitCode.DONE

    def needed_in(self, room: Room) -> int:
        """The log counts towards no limit of the data files, but is taken to lie on the same disk."""
        return {"log_files": self.log_bytes, "disk": self.peak_bytes + self.log_bytes}.get(room.kind, self.peak_bytes)

    @property
    def exceeded(self) -> list[Room]:
        return [room for room in self.room if self.needed_in(room) > room.free]


def plan_load(
    project: Project,
    request: RunRequest,
    control: RunControl | None = None,
    timer: Callable[[], float] = time.monotonic,
) -> LoadPlan:
    """For a sync, the plan holds only the tables and companies that have never been loaded."""
    project, control = with_few_retries(project), control or RunControl(limits=request.limits)
    with (
        as_scheduled(project.settings, request, control) as scheduled,
        open_source(project, control) as source,
        open_destination(project, control, create=False) as destination,
    ):
        return _Planner(project, scheduled, source, destination, timer).plan()


@dataclass(frozen=True)
class _Table:
    """A table to load, with what the database says about it."""

    copies: Sequence[CountedCopy]
    target: TargetTable
    loaded_rows: Sequence[int | None]
    """For each copy, the rows that the database holds from an earlier load."""
    is_promoted: Sequence[bool]
    """For each copy, whether its staging table becomes the table itself, so that its rows are written only once."""
    has_history: bool
    """Whether the history table is there already."""


@dataclass(frozen=True)
class _Count:
    rows: int | None
    search_seconds: float = 0
    """How long BC took to look through the table for the rows within its filter."""
    before_filter: bool = False


@dataclass(frozen=True)
class _Measurement:
    counts: Sequence[_Count]
    speed: ReadSpeed | None = None
    size: RowSize | None = None
    sampled_rows: int = 0


class _Planner:
    def __init__(
        self,
        project: Project,
        request: RunRequest,
        source: BusinessCentral,
        destination: SqlDestination,
        timer: Callable[[], float],
    ) -> None:
        self._project, self._request, self._timer = project, request, timer
        self._source, self._destination = source, destination
        self._dialect = destination.session.dialect
        self._limits = source.http.control.limits
        self._requests_at_once = project.settings.source.max_requests
        self._bookmarks = destination.live_bookmarks() if destination.is_set_up() else {}
        self._plan = LoadPlan(destination.label, self._dialect.title)
        self._errors: list[BcdeskError] = []
        self._bc_seconds = self._own_seconds = self._slowest_table_seconds = 0.0
        self._staging_bytes: list[int] = []

    def plan(self) -> LoadPlan:
        plan, project, started = self._plan, self._project, self._timer()
        tables = self._tables()
        # A run begins with the same steps.
        preparing = self._timer() - started
        for table, measured in zip(tables, self._measure_all(tables), strict=True):
            if isinstance(measured, BcdeskError):
                self._add_error(table.copies[0].plan.output, "", measured)
            else:
                self._add_table(table, measured)
        all_tables = max(self._bc_seconds / self._requests_at_once, self._own_seconds)
        plan.seconds = preparing + max(all_tables, self._slowest_table_seconds)
        plan.longest_seconds = preparing + self._bc_seconds + self._own_seconds
        if self._request.schedule:
            plan.time_limit_seconds = 60 * find_schedule(project.settings, self._request.schedule).limit_minutes or None
        plan.peak_bytes = plan.bytes + sum(sorted(self._staging_bytes)[-LARGE_READS_AT_ONCE:])
        if self._dialect.title == "PostgreSQL":
            plan.log_bytes = min(plan.peak_bytes, _POSTGRES_LOG_BYTES)
        plan.room = room_of(server_of(project.settings.destination.connect, project.folder), self._destination.session)
        plan.version_keys = needed_keys(project, [copy for table in tables for copy in table.copies], self._limits)
        if self._errors:
            is_input = all(isinstance(error, InputError) for error in self._errors)
            plan.exit_code = ExitCode.BAD_INPUT if is_input else ExitCode.FAILED
        elif plan.exceeded:
            plan.exit_code = ExitCode.DIFFERENT
        return plan

    def _tables(self) -> list[_Table]:
        """Chooses the tables and companies as a run does, and counts their rows without any filter."""
        settings, request, destination = self._project.settings, self._request, self._destination
        records = []
        if destination.is_set_up():
            require_same_environment(self._source, destination, request.may_replace_all_data)
            records = destination.companies()
        own_schemas, may_replace = settings.destination.schema_per_company, request.may_replace_all_data
        in_bc = self._source.companies()
        companies = match_companies(settings.source.companies, in_bc, records, own_schemas, may_replace).companies
        chosen = chosen_companies(companies, request.companies)
        first = any_company(chosen)
        plans = plan_tables(self._project, self._source, first, request.now or datetime.now(UTC), request.tables)
        pairs: list[tuple[TablePlan, ProjectCompany]] = []
        for plan in plans:
            if isinstance(plan, BrokenTable):
                self._add_error(plan.output, ALL_COMPANIES.stored_name, plan.error)
            else:
                pairs += [(plan, company) for company in plan.companies_among(chosen, first)]
        if not (pairs or self._errors):
            raise InputError("company.unknown", "None of those tables is copied for those companies.", "Choose others.")
        if request.command == "sync":
            pairs = [pair for pair in pairs if self._loaded_rows(*pair) is None]

        by_output: dict[str, list[CountedCopy]] = defaultdict(list)
        for copy in count_whole_tables(self._source, pairs, self._requests_at_once):
            if isinstance(error := result_or_error(partial(known_count, copy.whole)), BcdeskError):
                self._add_error(copy.plan.output, copy.company.record.stored_name, error)
            else:
                by_output[copy.plan.output].append(copy)
        tables = []
        for output, copies in by_output.items():
            table = result_or_error(partial(self._inspect, copies, copies[0].plan.companies_among(companies, first)))
            if isinstance(table, BcdeskError):
                self._add_error(output, "", table)
            else:
                tables.append(table)
        return tables

    def _loaded_rows(self, plan: TablePlan, company: ProjectCompany) -> int | None:
        bookmark = self._bookmarks.get(self._destination.key_of(plan.output, company.record))
        return bookmark.rows if bookmark else None

    def _inspect(self, copies: Sequence[CountedCopy], all_companies: Sequence[ProjectCompany]) -> _Table:
        destination, plan = self._destination, copies[0].plan
        layout, _ = plan.layout(destination, all_companies)
        locations = [destination.location(plan.output, copy.company.record) for copy in copies]
        target = destination.plan_changes(layout, locations[0]).target
        can_promote = bool(self._dialect.promote(target.staging, target.live))
        is_promoted = [
            can_promote and location not in locations[:at] and not destination.inspect(location)
            for at, location in enumerate(locations)
        ]
        loaded_rows = [self._loaded_rows(plan, copy.company) for copy in copies]
        has_history = layout.history and destination.inspect_history(target) is not None
        return _Table(copies, target, loaded_rows, is_promoted, has_history)

    def _measure_all(self, tables: Sequence[_Table]) -> list[_Measurement | BcdeskError]:
        """The large tables decide the time, so each of them is timed while no other request is under way."""

        def measure(table: _Table) -> _Measurement | BcdeskError:
            return result_or_error(partial(self._measure, table))

        sizes = [sum(known_count(copy.whole) or 0 for copy in table.copies) for table in tables]
        small = [at for at, rows in enumerate(sizes) if rows < self._limits.large_table_rows]
        with ThreadPoolExecutor(self._requests_at_once) as pool:
            measured = dict(zip(small, pool.map(measure, (tables[at] for at in small)), strict=True))
        return [measured.get(at) or measure(table) for at, table in enumerate(tables)]

    def _measure(self, table: _Table) -> _Measurement:
        """Counts the rows within the filter, and samples the company that has the most."""
        counts = [self._count(copy) for copy in table.copies]
        rows = [count.rows or 0 for count in counts]
        if not any(rows):
            return _Measurement(counts)
        copy = table.copies[rows.index(max(rows))]
        # BC might look through most of a large table before it had found a page of rows within the filter.
        view = copy.plan.view.text if unwrap(copy.whole) <= self._limits.count_rows else ""
        company = unwrap(copy.company.company)
        sample, speed = read_sample(self._source, company, table.target.layout, view, sum(rows), self._timer)
        name = copy.company.record.stored_name
        size = row_size(self._dialect, table.target, name, sample) if sample else None
        return _Measurement(counts, speed, size, len(sample))

    def _count(self, copy: CountedCopy) -> _Count:
        plan, whole, started = copy.plan, known_count(copy.whole), self._timer()
        if not (whole and plan.view.text):
            return _Count(whole)
        rows = known_count(count_in_view(self._source, unwrap(copy.company.company), plan.table, plan.view.text, whole))
        return _Count(whole, before_filter=True) if rows is None else _Count(rows, self._timer() - started)

    def _add_error(self, output: str, company: str, error: BcdeskError) -> None:
        self._errors.append(error)
        self._plan.tables.append(TableEstimate(output, company, problem=error.problem))

    def _add_table(self, table: _Table, measured: _Measurement) -> None:
        plan, size, table_seconds, staging_bytes = self._plan, measured.size, 0.0, 0
        plan.sampled_rows += measured.sampled_rows
        for copy, loaded, is_promoted, count in zip(
            table.copies, table.loaded_rows, table.is_promoted, measured.counts, strict=True
        ):
            company, rows = copy.company.record.stored_name, count.rows
            estimate = TableEstimate(copy.plan.output, company, loaded is None, rows, count.before_filter)
            plan.tables.append(estimate)
            if rows is None:
                continue
            plan.rows += rows
            estimate.seconds = self._add_time(table, measured.speed, rows, count.search_seconds)
            table_seconds += estimate.seconds
            estimate.bytes = 0
            if size:
                row_bytes = (size.live if is_promoted else size.merged) + size.history
                estimate.bytes = round(rows * row_bytes)
                growth = round(max(0, rows - (loaded or 0)) * row_bytes)
                if loaded and not table.has_history:
                    growth += round(min(rows, loaded) * size.history)
                plan.bytes += growth
                # Publishing is one transaction. It writes all the new rows, or just an index if staging is promoted.
                plan.log_bytes = max(
                    plan.log_bytes, round(rows * (size.indexes + size.history)) if is_promoted else growth
                )
                if not is_promoted:
                    staging_bytes = max(staging_bytes, round(rows * size.staged))
        # A table's companies are loaded one after another.
        self._slowest_table_seconds = max(self._slowest_table_seconds, table_seconds)
        self._staging_bytes.append(staging_bytes)

    def _add_time(self, table: _Table, speed: ReadSpeed | None, rows: int, search_seconds: float) -> float:
        """Adds one company's rows to the totals of time, and returns how long they take by themselves."""
        layout = table.target.layout
        # With a filter, both counts and the read each make BC look through the table.
        reading, asking = search_seconds, 2 * search_seconds
        if speed:
            reading += speed.seconds_to_read(rows)
            asking += _OTHER_REQUESTS * speed.request_seconds
        own = _TABLE_SECONDS + rows * len(layout.columns) * _VALUE_SECONDS[self._dialect.title]
        self._bc_seconds += reading + asking
        self._own_seconds += own
        is_partitioned = rows >= self._limits.parallel_rows and integer_key_field(layout)
        reading /= self._requests_at_once if is_partitioned else 1
        return asking + max(reading + _SHARE_AFTER_READING * own, own)
