"""Tests every link from Business Central to the database, a line each. It changes no data."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

from bcdesk.bc.connector.client import watermark_of
from bcdesk.bc.failures import NO_CONNECTOR, NO_COUNT
from bcdesk.bc.source import BusinessCentral, no_connector_error
from bcdesk.destinations.database import SqlDestination
from bcdesk.diagnostics.catalog import endpoint_method
from bcdesk.diagnostics.change_log_advice import advice_for
from bcdesk.journal.wording import counted, duration
from bcdesk.model.checks import CheckLine
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, ExitCode, unwrap
from bcdesk.model.remedies import Wording
from bcdesk.model.source import Selection
from bcdesk.model.tables import Company
from bcdesk.model.tracking import require_stamp
from bcdesk.planning.companies import ProjectCompany, any_company, match_companies
from bcdesk.planning.connect import open_destination, open_source, with_few_retries
from bcdesk.planning.recorded_companies import with_listed_spellings
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.planning.unlogged_deletions import unlogged_deletions_problem
from bcdesk.project import Project, timetable
from bcdesk.runs.preparing import require_same_environment
from bcdesk.secrets.passwords import move_password_to_keyring

_CLOCK_SECONDS = 120


def check(project: Project, control: RunControl | None = None, secret: str | None = None) -> Iterator[CheckLine]:
    """Yields each line as soon as it is known. `secret` stands in for the source's stored one."""
    warnings: list[Wording] = []
    try:
        project = move_password_to_keyring(project, warnings.append)
    except BcdeskError as error:
        yield _failed("Database", error)
        return
    yield from (CheckLine("Password", "warning", str(warning)) for warning in warnings)
    project, source_settings = with_few_retries(project), project.settings.source
    with ExitStack() as stack:
        destination = None
        database_lines = []
        try:
            opened = stack.enter_context(open_destination(project, control))
            database_lines += _database(opened)
            opened.is_set_up()
            destination = opened
        except BcdeskError as error:
            database_lines.append(_failed("Database", error))
        step = "Secret"
        try:
            source = stack.enter_context(open_source(project, control, secret))
            if source_settings.secret_use == "required" and not source_settings.is_delegated:
                yield CheckLine(step, "ok", f"found for {source_settings.account}")
            step = "Sign-in"
            source.http.sign_in.header()
            step = "Business Central"
            companies = source.companies()
            yield CheckLine(
                "Sign-in",
                "ok",
                f"{source_settings.auth} as {getattr(source.http.sign_in, 'user', source_settings.account)}",
            )
            yield CheckLine(step, "ok", source_settings.url)
            step = "Companies"
            yield from _behind_sign_in(project, source, companies, destination)
        except BcdeskError as error:
            yield _failed("Sign-in" if error.code.startswith("sign_in.") else step, error)
        yield from database_lines
    yield from _unattended(project)


def _unattended(project: Project) -> Iterator[CheckLine]:
    settings = project.settings
    if expiring := timetable.secret_expiry_warning(settings.source):
        yield CheckLine.of("Secret's expiry", "warning", expiring)
    for each in timetable.mistakes(with_listed_spellings(project)):
        yield CheckLine.of("Schedules", "failed", each, ExitCode.BAD_INPUT)
    for each in timetable.gaps(settings):
        yield CheckLine.of("Schedules", "warning", each)


def _failed(name: str, error: BcdeskError) -> CheckLine:
    if isinstance(error, Cancelled):
        raise error
    return CheckLine.of(name, "failed", error.problem, error.exit_code)


def _database(destination: SqlDestination) -> list[CheckLine]:
    lines = [
        CheckLine(found.name, "warning" if found.advice else "ok", found.detail, found.advice)
        for found in destination.checks()
    ]
    if destination.may_create():
        return [*lines, CheckLine("Rights", "ok", "this account may create tables")]
    step = "Have the database's administrator run what `bcdesk ddl` prints."
    if all(map(destination.inspect, destination.metadata.schemas)):
        return [*lines, CheckLine("Rights", "ok", "this account may not create tables, and uses those that are there")]
    return [*lines, _failed("Rights", BcdeskError("sql.permission", "This account may not create tables.", step))]


def _behind_sign_in(
    project: Project, source: BusinessCentral, companies: Sequence[Company], destination: SqlDestination | None
) -> Iterator[CheckLine]:
    settings = project.settings
    books = destination if destination and destination.is_set_up() else None
    records = books.companies() if books else []
    members = match_companies(settings.source.companies, companies, records, settings.destination.schema_per_company)
    readable = [(each.record, each.company) for each in members.companies if isinstance(each.company, Company)]
    yield from (
        _failed("Companies", each.company) for each in members.companies if isinstance(each.company, BcdeskError)
    )
    if not readable:
        return
    yield CheckLine("Companies", "ok", f"{len(readable)} of {len(companies)}: {'; '.join(c.name for _, c in readable)}")
    step = "Connector"
    try:
        yield from _connector(project, source, readable[0][1])
        if books:
            step = "Environment"
            require_same_environment(source, books, confirmed=False)
        step = "Tables"
        if not settings.tables:
            yield CheckLine(step, "warning", "The project lists no tables yet.", "Add some before the first load.")
            return
        plans = plan_tables(project, source, readable[0][1], datetime.now(UTC))
        yield from _tables(plans, source, members.companies, destination)
    except BcdeskError as error:
        yield _failed(step, error)
        return
    numbered = [plan for plan in plans if isinstance(plan, TablePlan) and not plan.table.endpoint]
    for _, company in readable if numbered else ():
        yield from _change_log(project, source, company, numbered)


def _connector(project: Project, source: BusinessCentral, company: Company) -> Iterator[CheckLine]:
    tables = project.settings.tables
    if tables and not any(each.table for each in tables):
        yield CheckLine("Connector", "ok", "not needed: the project reads only endpoints")
    else:
        try:
            info = source.info(company)
        except BcdeskError as error:
            if error.code != NO_CONNECTOR:
                raise
            numbers = [each.table for each in tables if each.table]
            line = _failed("Connector", no_connector_error(*numbers) if numbers else error)
            yield line if tables else replace(line, status="warning", exit_code=ExitCode.DONE)
        else:
            yield CheckLine("Connector", "ok", f"version {info.connector} in Business Central {info.application}")
            yield _clock(watermark_of(info).time)
            return
    yield _clock(source.http.server_time)


def _change_log(
    project: Project, source: BusinessCentral, company: Company, plans: Sequence[TablePlan]
) -> list[CheckLine]:
    try:
        lines = [CheckLine("Change Log", "ok", detail, advice) for detail, advice in advice_for(source, company, plans)]
        if off := unlogged_deletions_problem(project.settings, source, company, plans):
            lines.append(CheckLine.of("Change Log", "failed", off, ExitCode.FAILED))
        return lines
    except BcdeskError as error:
        return [replace(_failed("Change Log", error), status="warning", exit_code=ExitCode.DONE)]


def _clock(bc_time: str) -> CheckLine:
    apart = abs((datetime.fromisoformat(bc_time).replace(tzinfo=UTC) - datetime.now(UTC)).total_seconds())
    if apart < _CLOCK_SECONDS:
        return CheckLine("Clock", "ok", "agrees with Business Central's")
    advice = "Set it right: filters with {today} or {minutes} use this machine's clock."
    return CheckLine("Clock", "warning", f"This machine's clock is {duration(apart)} off Business Central's.", advice)


def _tables(
    plans: Sequence[TablePlan | BrokenTable],
    source: BusinessCentral,
    members: Sequence[ProjectCompany],
    destination: SqlDestination | None,
) -> Iterator[CheckLine]:
    first = any_company(members)
    sound = [(plan, plan.companies_among(members, first)) for plan in plans if isinstance(plan, TablePlan)]
    counts: dict[str, list[int | BcdeskError]] = {plan.output: [] for plan, _ in sound}
    for company in (member.company for member in members if isinstance(member.company, Company)):
        if asked := [plan for plan, own in sound if any(member.company == company for member in own)]:
            found, _ = source.count(company, [Selection(plan.table.ref, plan.view.text) for plan in asked])
            for plan, count in zip(asked, found, strict=True):
                counts[plan.output].append(count)
    bookmarks = destination.live_bookmarks() if destination and destination.is_set_up() else {}
    broken = (plan for plan in plans if isinstance(plan, BrokenTable) and plan.error.code != NO_CONNECTOR)
    yield from (_failed(plan.output, plan.error) for plan in broken)
    for plan, own in sound:
        try:
            counted_rows = [each for each in counts[plan.output] if getattr(each, "code", "") != NO_COUNT]
            rows = f", {counted(sum(map(unwrap, counted_rows)), 'row')}" if counted_rows else ""
            layout, warnings = plan.layout(destination, own)
            for where in (
                dict.fromkeys(destination.location(plan.output, each.record) for each in own) if destination else ()
            ):
                warnings += destination.plan_changes(layout, where).warnings if destination else []
            for each in own:
                if destination and (last := bookmarks.get(destination.key_of(plan.output, each.record))):
                    require_stamp(plan.table, plan.tracking, last.stamp)
            if plan.table.endpoint:
                method = endpoint_method(
                    source.endpoint_reader(any_company(own), layout, plan.view.text), replace(plan.tracking, doubt="")
                )
                warnings += filter(None, [method.warning])
                rows += f". {method}"
        except BcdeskError as error:
            yield _failed(plan.output, error)
        else:
            detail = f"{plan.table.endpoint or f'table {plan.table.id}'}, {counted(len(layout.columns), 'field')}{rows}"
            yield CheckLine(plan.output, "warning" if warnings else "ok", detail, " ".join(warnings))
