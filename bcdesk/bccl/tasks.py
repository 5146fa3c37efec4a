"""Running one line: its connection, its journal and its task."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from bcdesk.bc.failures import OTHER_CAUSES_OF_401, CredentialsRefused
from bcdesk.bc.source import BusinessCentral
from bcdesk.bccl import connection
from bcdesk.bccl.changelog import read_log
from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.line import BcclLine
from bcdesk.bccl.putdata import run_writing_line
from bcdesk.destinations.exports.names import default_mapping
from bcdesk.destinations.exports.sheet import FileOptions
from bcdesk.destinations.writing.precommand import split_name
from bcdesk.files.writing import write_bytes
from bcdesk.filters import parse_view, resolve_view
from bcdesk.mapping import MappingFile, sql_name
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.events import EventHandler, Message, TableFinished
from bcdesk.model.limits import RunLimits
from bcdesk.model.tables import Company, Table
from bcdesk.planning.browsing import find_table
from bcdesk.planning.companies import company_names_to_copy, find_company
from bcdesk.planning.connect import open_source
from bcdesk.planning.tables import TablePlan, with_masks
from bcdesk.project import FILE_NAME, Project, TableSettings
from bcdesk.runs.single_table import announce, load_into, single_table_run
from bcdesk.sinks import SINKS
from bcdesk.sinks.base import SinkRequest
from bcdesk.sinks.sql_table import SqlTableSink

Print = Callable[[str], None]
_SECRET_FAULTS = ("sign_in.secret", "sign_in.secret_expired", "secret.missing", "secret.no_keyring")


def run_line(
    line: BcclLine, folder: Path, say: Print, listener: EventHandler, stop: threading.Event, limits: RunLimits
) -> None:
    """`say` gets the lines that BCCL prints. Everything else goes to `listener`."""
    given = ConnectionOptions.of_line(line)
    _forget_and_remember(line, given, say)
    if not line.task:
        return
    parse_view(line.view)
    project = Project.open(folder) if (folder / FILE_NAME).exists() else None
    used = given.filled_from(ConnectionOptions.of_project(project)) if project else given
    if not (used.url and used.secret and used.company and (used.connect or line.format != "sql")):
        used = used.filled_from(connection.remembered())
    if project and len(project.settings.source.companies) > 1 and not given.company and not given.url:
        if line.writes_to_bc and not project.settings.source.addressed_company:
            what = "The project has several companies, and the line does not say which one to write to."
            raise InputError("company.none", what, "Give --company.")
        listener(
            Message("warning", f'Reading the project\'s first company, "{used.company}". Name another with --company.')
        )
    if line.format == "sql" and line.task != "mapping" and not used.connect:
        raise InputError("bccl.no_connection", "It is not known which database to write.", "Give --sqlconnect.")
    # The line's connection takes the form of a project, which is never saved.
    unsaved = Project(folder, used.settings(project))
    command = "preview" if line.dry_run else line.task

    with (
        single_table_run(project, command, _name_in_alerts(line, used.company), listener, stop, limits) as control,
        _advice_on_secret(used, given, project),
        open_source(unsaved, control, used.secret or None) as source,
    ):
        company = _find_company(source, used.company)
        table = find_table(source, company, line.table)
        if table.endpoint and line.task != "mapping":
            what = f"{table} is an endpoint, and bccl works only with tables."
            raise InputError("table.unknown", what, "Give a table's number, or add the endpoint to a project.")
        if line.writes_to_bc:
            run_writing_line(line, unsaved, source, company, table, control, say)
            return
        control.info(f"Reading {table} in {company.name} at {used.url}.")
        if line.task == "mapping":
            _write_mapping(table, line.output, unsaved, say)
            return
        options = FileOptions(
            line.settings.get("options") == "names",
            line.settings.get("csv") == "raw",
            line.worksheet,
            line.separator or ",",
            line.allow_ftp,
            line.output_password,
        )
        plan, is_getdata = _plan(line, table, unsaved, project), line.task == "getdata"
        request = SinkRequest(unsaved, source, company, plan, control, options, line.precommand, is_getdata)
        if is_getdata:
            _get_data(request, line.format, say)
        else:
            _replay_change_log(request, line.view, say)


def _forget_and_remember(line: BcclLine, given: ConnectionOptions, say: Print) -> None:
    if line.forget:
        say("The remembered connection is forgotten." if connection.forget() else "No connection was remembered.")
    if line.remember:
        merged = given.filled_from(connection.remembered())
        if given.url or given.auth or not given.connect:
            merged.settings()  # This refuses a connection that could not be used.
        connection.remember(merged)
        say("The connection is remembered, in this account's keyring.")


def _name_in_alerts(line: BcclLine, company: str) -> str:
    """As much of the line as tells it from a script's other lines. It has no secret in it."""
    options = {"-t ": line.task, "-s table=": line.table, "view=": line.view, "-o ": line.output}
    options |= {"-i ": line.input, "--company ": company, "--": "dry-run" if line.dry_run else ""}
    return " ".join(f"{flag}{value}" for flag, value in options.items() if value)


def _find_company(source: BusinessCentral, name: str) -> Company:
    companies = source.companies()
    if not name and len(companies) > 1:
        listed = ", ".join(f'"{company.name}"' for company in companies[:20])
        raise InputError("company.none", "The line names no company.", f"Give --company with one of {listed}.")
    return find_company(company_names_to_copy([name] if name else [], companies)[0], companies)


def _plan(line: BcclLine, table: Table, unsaved: Project, project: Project | None) -> TablePlan:
    """If the project has an entry with the same table and output, that entry gives what the line leaves out."""
    entries = [entry for entry in (project.settings.tables if project else ()) if entry.table == table.id]
    output = line.output or (entries[0].output if entries else "") or sql_name(table.name)
    name = split_name(output)[1].casefold()
    same_output = [entry for entry in entries if (entry.output or sql_name(table.name)).casefold() == name]
    entry = same_output[0] if same_output else TableSettings(table=table.id)
    mapping_path = line.mapping or entry.mapping
    mapping = MappingFile.read(unsaved.existing_path(mapping_path)) if mapping_path else None
    # A changelog line's view filters the log. Without the entry's, the log would bring in rows from outside the copy.
    view = entry.view if line.task == "changelog" else line.view
    plan = TablePlan(entry, output, table, mapping, resolve_view(view, table, datetime.now(UTC), unsaved.settings.zone))
    return with_masks(project, plan) if project else plan


def _write_mapping(table: Table, output: str, unsaved: Project, say: Print) -> None:
    mapping = default_mapping(table)
    if output:
        write_bytes(unsaved.path(output), mapping.dumps().rstrip().encode("utf-8-sig"))
        say(f"Mapping file [{output}], {len(mapping.entries)} fields")
    else:
        say(mapping.dumps().rstrip())


def _get_data(request: SinkRequest, sink_name: str, say: Print) -> None:
    if request.plan.view.text:
        request.control.info(f"Only rows with {request.plan.view.description}.")
    with ExitStack() as stack:
        sink = SINKS[sink_name](request, stack)
        written = load_into(sink)
    say(sink.summary(written))
    if isinstance(sink, SqlTableSink):
        request.control.info(f"Of the updated rows, {written.unchanged:,} were already right and were not written.")


def _replay_change_log(request: SinkRequest, log_view: str, say: Print) -> None:
    source, company, plan, control = request.source, request.company, request.plan, request.control
    started, name = time.monotonic(), announce(request)
    log = read_log(source, company, plan.table, log_view, datetime.now(UTC), request.project.settings.zone, control)
    with closing(log), ExitStack() as stack:
        sink = SqlTableSink(request, stack)
        if sink.table.is_empty():
            control.warn(f"{sink.table.schema} has no rows yet, and gets only the logged ones. Run getdata first.")
        written, skipped = log.apply(source.table_reader(company, sink.layout, plan.view.text), sink)
        control.report(TableFinished(name, "done", sink.staging.count(), written))
    say(f"{sink.summary(written)}, {written.deleted} deleted, {skipped} skipped")
    say(f"Time {time.monotonic() - started:.1f} s, status Success")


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
