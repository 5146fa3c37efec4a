"""Running one line: getdata, changelog or mapping."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bcdesk.bc.failures import OTHER_CAUSES_OF_401, CredentialsRefused
from bcdesk.bc.source import BusinessCentral
from bcdesk.bccl import connection
from bcdesk.bccl.changelog import read_log
from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.line import BcclLine
from bcdesk.bccl.sql_table import open_table
from bcdesk.destinations.exports import Options, Sheet, write_file
from bcdesk.destinations.writing.existing_table import ExistingTable
from bcdesk.destinations.writing.precommand import Precommand, split_name
from bcdesk.filters import parse_view, resolve_view
from bcdesk.mapping import MappingFile, build_layout, sql_name
from bcdesk.model.control import RunControl
from bcdesk.model.destination import RowCounts
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import Layout, Row
from bcdesk.model.tables import Company, Table
from bcdesk.planning.browsing import find_table
from bcdesk.planning.companies import company_names_to_copy, find_company
from bcdesk.planning.connect import open_source
from bcdesk.project import FILE_NAME, Project
from bcdesk.replication.snapshot import Snapshot

Say = Callable[[str], None]
_SECRET_FAULTS = ("sign_in.secret", "sign_in.secret_expired", "secret.missing", "secret.no_keyring")


def run_line(line: BcclLine, folder: Path, control: RunControl, say: Say) -> None:
    """`say` gets the lines that BCCL prints. Everything else goes to `control`."""
    if line.forget:
        say("The remembered connection is forgotten." if connection.forget() else "No connection was remembered.")
    given = ConnectionOptions.of_line(line)
    if line.remember:
        merged = given.over(connection.remembered())
        if given.url or given.auth or not given.connect:
            merged.settings()
        connection.remember(merged)
        say("The connection is remembered, in this account's keyring.")
    if not line.task:
        return
    parse_view(line.view)
    project = Project.open(folder) if (folder / FILE_NAME).exists() else None
    used = given.over(ConnectionOptions.of_project(project)) if project else given
    if not (used.url and used.secret and used.company and (used.connect or line.format != "sql")):
        used = used.over(connection.remembered())
    if project and len(project.settings.source.companies) > 1 and not given.company and not given.url:
        control.warn(f'Reading the project\'s first company, "{used.company}". Name another with --company.')
    if line.format == "sql" and line.task != "mapping" and not used.connect:
        raise InputError("bccl.no_connection", "It is not known which database to write.", "Give --sqlconnect.")
    place = Project(folder, used.settings(project))
    with _advice_on_secret(used, given, project), open_source(place, control, used.secret or None) as source:
        companies = source.companies()
        if not used.company and len(companies) > 1:
            listed = ", ".join(f'"{each.name}"' for each in companies[:20])
            raise InputError("company.none", "The line names no company.", f"Give --company with one of {listed}.")
        company = find_company(company_names_to_copy(place.settings.source.companies, companies)[0], companies)
        task = _Task(line, place, project, source, company, find_table(source, company, line.table), control, say)
        if task.table.endpoint and line.task != "mapping":
            what = f"{task.table} is an endpoint, and bccl reads only tables."
            raise InputError("table.unknown", what, "Give a table's number, or add the endpoint to a project.")
        control.info(f"Reading {task.table} in {company.name} at {used.url}.")
        if line.task == "mapping":
            task.write_mapping()
        elif line.task == "changelog":
            task.replay_change_log()
        elif line.format == "sql":
            task.copy_to_sql()
        else:
            task.copy_to_file()


@contextmanager
def _advice_on_secret(used: ConnectionOptions, given: ConnectionOptions, project: Project | None) -> Iterator[None]:
    """`bcdesk secret` stores a project's secret. It cannot correct one that is on the line or was remembered."""
    try:
        yield
    except BcdeskError as error:
        source = project.settings.source if project else None
        is_the_projects = source and (source.url, source.account) == (used.url, used.account) and not used.secret
        is_wrong_key = isinstance(error, CredentialsRefused) and used.auth == "basic"
        if is_the_projects or not (is_wrong_key or error.code in _SECRET_FAULTS):
            raise
        if used.auth == "basic":
            options = "-u and -p with the user and a valid web service access key"
        else:
            options = "--clientsecret with the Value, not the ID, of a secret that has not expired"
        if given.secret:
            step = f"Give {options}."
        elif used.secret:
            step = f"The secret was remembered. Run the --remember line again, and give {options}."
        else:
            step = f"Give {options}, on this line or once with --remember."
        if is_wrong_key:
            step += f" {OTHER_CAUSES_OF_401}"
        raise BcdeskError(error.code, error.what, step) from None


@dataclass
class _Task:
    line: BcclLine
    place: Project
    """The connection, as a project that is never saved."""
    project: Project | None
    source: BusinessCentral
    company: Company
    table: Table
    control: RunControl
    say: Say

    def __post_init__(self) -> None:
        self._started, self._now = time.monotonic(), datetime.now(UTC)
        entries = [
            each for each in (self.project.settings.tables if self.project else ()) if each.table == self.table.id
        ]
        self._output = self.line.output or (entries[0].output if entries else "") or sql_name(self.table.name)
        called = split_name(self._output)[1].casefold()
        entry = next((e for e in entries if (e.output or sql_name(self.table.name)).casefold() == called), None)
        self._mapping_path = self.line.mapping or (entry.mapping if entry else "")
        self._table_view = entry.view if entry else ""

    def _mapping(self) -> MappingFile | None:
        return MappingFile.read(self.place.existing_path(self._mapping_path)) if self._mapping_path else None

    def write_mapping(self) -> None:
        mapping = MappingFile.for_table(self.table)
        if not self.line.output:
            self.say(mapping.dumps().rstrip())
            return
        mapping.write(self.place.path(self.line.output))
        self.say(f"Mapping file [{self.line.output}], {len(mapping.entries)} fields")

    def _snapshot(self, layout: Layout, repeats: bool) -> Snapshot:
        view = resolve_view(self.line.view, self.table, self._now, self.place.settings.zone)
        if view.text:
            self.control.info(f"Only rows with {view.description}.")
        reader = self.source.table_reader(self.company, layout, view.text)
        return Snapshot(reader, repeats=repeats, counts_prove=not view.on_flow_field)

    def _pages(self, snapshot: Snapshot) -> Iterator[list[Row]]:
        done = 0
        for rows in snapshot:
            done += len(rows)
            self.control.info(f"{done:,} of {snapshot.total:,} rows read.")
            yield rows

    def copy_to_file(self) -> None:
        line, mapping = self.line, self._mapping()
        layout, warnings = build_layout(self.table, self._output, mapping)
        for warning in warnings:
            self.control.warn(warning)
        options = Options(line.settings.get("options") == "names", line.settings.get("csv") == "raw", line.worksheet)
        sheet = Sheet(layout, {entry.no for entry in mapping.entries} if mapping else None, options, self.control.warn)
        snapshot = self._snapshot(layout, repeats=False)
        if line.format == "xlsx":
            from bcdesk.destinations.exports.excel import require_fits

            require_fits(snapshot.total)
        rows = write_file(self.place.path(line.output), line.format, sheet, self._pages(snapshot))
        self.say(f"File [{line.output}], {rows} records written")

    def copy_to_sql(self) -> None:
        resolve_view(self.line.view, self.table, self._now, self.place.settings.zone)
        with self._open_table() as table, table.staging() as staging:
            for rows in self._pages(self._snapshot(table.layout, repeats=True)):
                staging.add(rows)
            figures = staging.commit(self._precommand())
        self.say(_written(table, figures))
        self.control.info(f"Of the updated rows, {figures.unchanged:,} were already right and were not written.")

    def replay_change_log(self) -> None:
        log = read_log(
            self.source, self.company, self.table, self.line.view, self._now, self.place.settings.zone, self.control
        )
        with closing(log), self._open_table() as table:
            if table.is_empty():
                self.control.warn(f"{table.shape} has no rows yet, and gets only the logged ones. Run getdata first.")
            # The line's view filters the log. Without the project's, the log would bring in rows from outside it.
            view = resolve_view(self._table_view, self.table, self._now, self.place.settings.zone)
            reader = self.source.table_reader(self.company, table.layout, view.text)
            figures, skipped = log.apply(reader, table, self._precommand())
        self.say(f"{_written(table, figures)}, {figures.deleted} deleted, {skipped} skipped")
        self.say(f"Time {time.monotonic() - self._started:.1f} s, status Success")

    def _precommand(self) -> Precommand | None:
        return Precommand(self.line.precommand) if self.line.precommand.strip() else None

    def _open_table(self) -> AbstractContextManager[ExistingTable]:
        return open_table(
            self.place, self.source, self.company, self.table, self._output, self._mapping(), self.control
        )


def _written(table: ExistingTable, figures: RowCounts) -> str:
    # BCCL counts every row that it sends again as updated.
    updated = figures.updated + figures.unchanged
    return f"Sql table [{table.layout.output}], {figures.inserted} inserted, {updated} updated"
