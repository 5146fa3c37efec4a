"""`bcdesk check`: it tests every step from Business Central to the database, a line each, and changes no data.

It also gives advice on the Change Log, which bcdesk does not need and never purges.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

from bcdesk.bc.connector import change_log
from bcdesk.bc.connector.client import Connector, watermark_of
from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.bc.source import BusinessCentral, no_connector_error
from bcdesk.destinations.database import SqlDestination
from bcdesk.diagnostics.catalog import endpoint_method
from bcdesk.diagnostics.export_check import check_exports
from bcdesk.journal.wording import counted, duration
from bcdesk.model.checks import CheckLine
from bcdesk.model.control import RunControl
from bcdesk.model.dimensions import check_dimensions
from bcdesk.model.errors import BcdeskError, Cancelled, ExitCode, Problem, unwrap
from bcdesk.model.limits import RunLimits
from bcdesk.model.remedies import Remedy, Wording
from bcdesk.model.tables import Company
from bcdesk.model.tracking import require_modified_at
from bcdesk.model.values import time_of
from bcdesk.planning.companies import ProjectCompany, any_company
from bcdesk.planning.connect import open_destination, open_source, require_same_environment, with_few_retries
from bcdesk.planning.counting import CountedCopy, count_in_view, count_whole_tables, known_count
from bcdesk.planning.recorded_companies import copied_companies, match_project_companies, with_listed_spellings
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.planning.unlogged_deletions import unlogged_deletions_problem
from bcdesk.planning.version_keys import NO_VERSION_KEY, needed_keys
from bcdesk.project import ExportSettings, Project, TableSettings, timetable
from bcdesk.reporting.views.rules import checked_for_reports
from bcdesk.secrets.passwords import move_password_to_keyring

_CLOCK_TOLERANCE_SECONDS = 120
_LONGEST_NEEDED_DAYS = 30
_ADVICE_ON_RETENTION = (
    "Keeping 7 days is enough for runs every few minutes, 14 for hourly and 30 for daily ones, unless auditors want "
    "more: set it on BC's page Retention Policies, for Change Log Entry."
)
_ADVICE_TO_ACTIVATE = (
    "Syncs find deletions without it. It makes that quicker in large tables, and BCCL's changelog task needs it: on "
    "BC's page Change Log Setup, tick Change Log Activated, choose Tables, and set Log Deletion."
)
_ADVICE_TO_LOG_LESS = (
    "Replication needs no insertions or modifications logged, and of a deletion only the key: to shrink the log, "
    "choose Tables on the page Change Log Setup. Users must sign in again before a change counts."
)


def check(project: Project, control: RunControl | None = None, secret: str | None = None) -> Iterator[CheckLine]:
    """Yields each line as soon as it is known. `secret` stands in for the source's stored one."""
    warnings: list[Wording] = []
    try:
        if not project.settings.has_only_exports:
            project = move_password_to_keyring(project, warnings.append)
    except BcdeskError as error:
        yield _failure_line("Database", error)
        return
    yield from (CheckLine("Password", "warning", str(warning)) for warning in warnings)
    project, source_settings = with_few_retries(project), project.settings.source
    with ExitStack() as stack:
        destination = None
        database_lines = []
        try:
            if project.settings.has_only_exports:
                database_lines.append(CheckLine("Database", "ok", "not needed: the project has only exports"))
            else:
                opened = stack.enter_context(open_destination(project, control))
                database_lines += _check_database(opened)
                opened.is_set_up()  # It raises if bcdesk's own tables have a later format.
                destination = opened
        except BcdeskError as error:
            database_lines.append(_failure_line("Database", error))
        step = "Secret"
        try:
            source = stack.enter_context(open_source(project, control, secret))
            if source_settings.secret_use == "required" and not source_settings.is_delegated:
                yield CheckLine(step, "ok", f"found for {source_settings.account}")
            step = "Sign-in"
            source.http.sign_in.header()
            step = "Business Central"
            companies = source.companies()
            user = getattr(source.http.sign_in, "user", source_settings.account)
            yield CheckLine("Sign-in", "ok", f"{source_settings.auth} as {user}")
            yield CheckLine(step, "ok", source_settings.url)
            step = "Companies"
            yield from _check_companies(project, source, companies, destination)
            step = "Exports"
            if project.settings.exports:
                yield from check_exports(project, source)
        except BcdeskError as error:
            yield _failure_line("Sign-in" if error.code.startswith("sign_in.") else step, error)
        yield from database_lines
    yield from _check_schedules(project)


def require_usable_database(project: Project, control: RunControl | None = None) -> None:
    """Raises unless the database opens and this account can keep the copy in it."""
    with open_destination(project, control) as destination:
        for line in _check_database(destination):
            if line.status == "failed":
                raise BcdeskError(line.code, line.detail, line.step)
        destination.is_set_up()  # It raises if bcdesk's own tables have a later format.


def _check_schedules(project: Project) -> Iterator[CheckLine]:
    settings = project.settings
    if expiring := timetable.secret_expiry_warning(settings.source):
        yield CheckLine.of("Secret's expiry", "warning", expiring)
    for problem in timetable.mistakes(with_listed_spellings(project)):
        yield CheckLine.of("Schedules", "failed", problem, ExitCode.BAD_INPUT)
    for problem in timetable.gaps(settings):
        yield CheckLine.of("Schedules", "warning", problem)


def _failure_line(name: str, error: BcdeskError) -> CheckLine:
    if isinstance(error, Cancelled):
        raise error
    return CheckLine.of(name, "failed", error.problem, error.exit_code)


def _check_database(destination: SqlDestination) -> list[CheckLine]:
    lines = [
        CheckLine(found.name, "warning" if found.advice else "ok", found.detail, found.advice)
        for found in destination.checks()
    ]
    if destination.may_create():
        return [*lines, CheckLine("Rights", "ok", "this account may create tables")]
    step = "Have the database's administrator run what `bcdesk ddl` prints."
    if all(map(destination.inspect, destination.metadata.schemas)):
        return [*lines, CheckLine("Rights", "ok", "this account may not create tables, and uses those that are there")]
    return [*lines, _failure_line("Rights", BcdeskError("sql.permission", "This account may not create tables.", step))]


def _check_companies(
    project: Project, source: BusinessCentral, bc_companies: Sequence[Company], destination: SqlDestination | None
) -> Iterator[CheckLine]:
    """Checks the companies, and then everything that needs one: the connector, the tables and the Change Log."""
    companies = match_project_companies(project, bc_companies, destination)
    found = [matched.company for matched in companies]
    yield from (_failure_line("Companies", error) for error in found if isinstance(error, BcdeskError))
    readable = [company for company in found if isinstance(company, Company)]
    if not readable:
        return
    names = "; ".join(company.name for company in readable)
    yield CheckLine("Companies", "ok", f"{len(readable)} of {len(bc_companies)}: {names}")
    step = "Connector"
    try:
        yield from _check_connector(project, source, readable[0])
        if destination and destination.is_set_up():
            step = "Environment"
            require_same_environment(source, destination, confirmed=False)
        step = "Tables"
        if project.settings.has_only_exports:
            return
        if not project.settings.tables:
            yield CheckLine(step, "warning", "The project lists no tables yet.", "Add some before the first load.")
            return
        plans = plan_tables(project, source, readable[0], datetime.now(UTC))
        plans = checked_for_reports(project.settings, plans, companies)
        yield from _check_tables(project, plans, source, companies, destination)
    except BcdeskError as error:
        yield _failure_line(step, error)
        return
    if numbered := _connector_plans(plans):
        for company in readable:
            yield from _check_change_log(project, source, company, numbered)


def _check_connector(project: Project, source: BusinessCentral, company: Company) -> list[CheckLine]:
    """Returns a line on the connector and one on the clock, which is set against the connector's if there is one."""
    entries: list[TableSettings | ExportSettings] = [*project.settings.tables, *project.settings.exports]
    numbers = [entry.table for entry in entries if entry.table]
    if entries and not numbers:
        line = CheckLine("Connector", "ok", "not needed: the project reads only endpoints")
        return [line, _check_clock(source.http.server_time)]
    try:
        info = source.info(company)
    except BcdeskError as error:
        if error.code != NO_CONNECTOR:
            raise
        line = _failure_line("Connector", no_connector_error(*numbers) if numbers else error)
        return [line if numbers else _as_warning(line), _check_clock(source.http.server_time)]
    line = CheckLine("Connector", "ok", f"version {info.connector} in Business Central {info.application}")
    return [line, _check_clock(watermark_of(info).time)]


def _as_warning(line: CheckLine) -> CheckLine:
    return replace(line, status="warning", exit_code=ExitCode.DONE)


def _check_change_log(
    project: Project, source: BusinessCentral, company: Company, plans: Sequence[TablePlan]
) -> list[CheckLine]:
    try:
        lines = list(_change_log_advice(source, company, plans))
        if problem := unlogged_deletions_problem(project.settings, source, company, plans):
            lines.append(CheckLine.of("Change Log", "failed", problem, ExitCode.FAILED))
        return lines
    except BcdeskError as error:
        return [_as_warning(_failure_line("Change Log", error))]


def _check_clock(bc_time: str) -> CheckLine:
    apart = abs((datetime.fromisoformat(bc_time).replace(tzinfo=UTC) - datetime.now(UTC)).total_seconds())
    if apart < _CLOCK_TOLERANCE_SECONDS:
        return CheckLine("Clock", "ok", "agrees with Business Central's")
    advice = "Set it right: filters with {today} or {minutes} use this machine's clock."
    return CheckLine("Clock", "warning", f"This machine's clock is {duration(apart)} off Business Central's.", advice)


def _check_tables(
    project: Project,
    plans: Sequence[TablePlan | BrokenTable],
    source: BusinessCentral,
    companies: Sequence[ProjectCompany],
    destination: SqlDestination | None,
) -> Iterator[CheckLine]:
    first = any_company(companies)
    planned = [(plan, plan.companies_among(companies, first)) for plan in plans if isinstance(plan, TablePlan)]
    readable = [(plan, matched) for plan, own in planned for matched in own if isinstance(matched.company, Company)]
    copies = count_whole_tables(source, readable, project.settings.source.max_requests)
    counts: dict[str, list[int | BcdeskError]] = defaultdict(list)
    for copy in copies:
        count = count_in_view(source, unwrap(copy.company.company), copy.plan.table, copy.plan.view.text, copy.whole)
        counts[copy.plan.output].append(count)
    bookmarks = destination.live_bookmarks() if destination and destination.is_set_up() else {}
    # A missing connector has already had its line.
    broken = (plan for plan in plans if isinstance(plan, BrokenTable) and plan.error.code != NO_CONNECTOR)
    yield from (_failure_line(plan.output, plan.error) for plan in broken)
    for plan, own in planned:
        try:
            found = [known_count(count) for count in counts[plan.output]]
            rows = f", {counted(sum(filter(None, found)), 'row')}" if found and None not in found else ""
            layout, warnings = plan.layout(destination, own)
            plan.require_same_key(destination)
            for company in (matched.company for matched in own if isinstance(matched.company, Company)):
                warnings += check_dimensions(source, company, layout)
            if destination:
                for location in dict.fromkeys(destination.location(plan.output, matched.record) for matched in own):
                    warnings += destination.plan_changes(layout, location).warnings
                for matched in own:
                    if bookmark := bookmarks.get(destination.key_of(plan.output, matched.record)):
                        require_modified_at(plan.table, plan.tracking, bookmark.stamp)
            if plan.table.endpoint:
                reader = source.endpoint_reader(any_company(own), layout, plan.view.text)
                # The tracker's warning is among the layout's warnings already.
                method = endpoint_method(reader, replace(plan.tracking, warning=""), found[0])
                warnings += filter(None, [method.warning])
                rows += f". {method}"
        except BcdeskError as error:
            yield _failure_line(plan.output, error)
        else:
            detail = f"{plan.table.endpoint or f'table {plan.table.id}'}, {counted(len(layout.columns), 'field')}{rows}"
            yield CheckLine(plan.output, "warning" if warnings else "ok", detail, " ".join(warnings))
    yield from _check_version_keys(project, copies, source.http.control.limits)


def _check_version_keys(project: Project, copies: Sequence[CountedCopy], limits: RunLimits) -> Iterator[CheckLine]:
    """One step adds all the keys, so only the last line gives it."""
    needed = needed_keys(project, copies, limits)
    for key in needed:
        step = Remedy.INSTALL_VERSION_KEYS if key is needed[-1] else ""
        yield CheckLine.of("Version key", "warning", Problem.of(NO_VERSION_KEY, str(key), step))
    if keyed := dict.fromkeys(copy.plan.table.name for copy in copies if copy.plan.table.has_version_key):
        yield CheckLine("Version key", "ok", f"installed for {', '.join(keyed)}")


def project_advice(project: Project, control: RunControl) -> list[CheckLine]:
    with open_source(with_few_retries(project), control) as source:
        companies = copied_companies(project, source.companies())
        plans = _connector_plans(plan_tables(project, source, companies[0], datetime.now(UTC)))
        if not plans:
            return [CheckLine("Change Log", "ok", "Only tables that the connector reads have any use for it.")]
        return [line for company in companies for line in _change_log_advice(source, company, plans)]


def _connector_plans(plans: Sequence[TablePlan | BrokenTable]) -> list[TablePlan]:
    return [plan for plan in plans if isinstance(plan, TablePlan) and not plan.table.endpoint]


def _change_log_advice(source: Connector, company: Company, plans: Sequence[TablePlan]) -> Iterator[CheckLine]:
    """Yields a line on the whole log, and then one for each group of tables that are logged alike."""
    setup = change_log.read_setup(source, company)
    total, by_table, oldest = change_log.log_size(source, company, [plan.table.id for plan in plans])
    size = f"{total:,} entries, the oldest from {oldest[:10]}" if oldest else f"{total:,} entries"
    if not setup.activated:
        since = time_of(oldest or "")
        is_old = since and (datetime.now(UTC) - since).days > _LONGEST_NEEDED_DAYS
        advice = f"{_ADVICE_TO_ACTIVATE} {_ADVICE_ON_RETENTION}" if is_old else _ADVICE_TO_ACTIVATE
        yield CheckLine("Change Log", "ok", f"{company.name}: not activated, {size}", advice)
        return
    yield CheckLine("Change Log", "ok", f"{company.name}: activated, {size}", _ADVICE_ON_RETENTION)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for plan, entries in zip(plans, by_table, strict=True):
        groups[_logging_of(setup, plan.table.id)].append(f"{plan.output} ({entries:,})" if entries else plan.output)
    for (logged, advice), tables in groups.items():
        detail = f"{company.name} logs {logged} for {counted(len(tables), 'table')}: {', '.join(tables)}"
        yield CheckLine("Change Log", "ok", detail, advice)


def _logging_of(setup: change_log.ChangeLogSetup, table: int) -> tuple[str, str]:
    """Returns what BC logs for the table, in words, and the advice on that."""
    names = change_log.CHANGE_KINDS
    extents = {
        kind: "all" if setup.logs_all_fields(table, kind) else "some"
        for kind in range(len(names))
        if setup.logs(table, kind)
    }
    logged = ", ".join(f"{names[kind]} ({extent} fields)" for kind, extent in extents.items()) or "nothing"
    if len(extents) > 1 or "all" in extents.values():
        return logged, _ADVICE_TO_LOG_LESS
    return logged, "" if change_log.DELETION in extents else _ADVICE_TO_ACTIVATE
