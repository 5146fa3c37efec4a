"""From everything that is known about a project to the states of its tables, and its concerns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from bcdesk.health import agent, runs
from bcdesk.health.bccl_lines import LineFailures, line_concerns
from bcdesk.health.concerns import Concern, Health, TableHealth
from bcdesk.health.exports import concern_key, judge_exports
from bcdesk.health.reconcile_concerns import reconcile_concerns
from bcdesk.health.runs import ActiveRun, RunFacts
from bcdesk.health.tables import ListedTable, judge_table, why_unverified
from bcdesk.journal.agent import AgentState
from bcdesk.journal.wording import age, counted, with_full_stop
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany
from bcdesk.model.facts import AWAITS_UPGRADE, TableFacts, TableJudgement
from bcdesk.model.leftovers import Leftovers
from bcdesk.model.names import is_among, join_first
from bcdesk.model.reconciliation import Reconciliation
from bcdesk.model.remedies import Remedy, Wording, parts_of, sentences
from bcdesk.model.tables import Company
from bcdesk.model.values import time_of
from bcdesk.project import Settings

EXPIRY_DAYS = (30, 14, 7)
REPAIR_SHOWN_FOR = timedelta(days=7)
_STATES_WITH_OWN_REASON = ("failed", "held", "different")


@dataclass(frozen=True)
class ProjectTable:
    """One company's rows of one of the project's tables: what the project asks for, and what is stored."""

    output: str
    company: str
    listed: ListedTable
    stored: TableFacts | None = None
    refusal: TableJudgement | None = None
    """Why this project cannot copy it, where the stored facts do not say. It may belong to another project."""


@dataclass(frozen=True)
class DatabaseFacts:
    tables: Sequence[ProjectTable] = ()
    companies: Mapping[str, str] = field(default_factory=dict)
    """Each company's present name in BC, by the name that `tables` give it."""
    new_companies: Sequence[Company] = ()
    """The companies that BC has gained since the first run, and that no project copies into this database."""
    leftovers: Mapping[str, Leftovers] = field(default_factory=dict)
    """For each output, the values that no run updates, and that nobody has chosen to keep."""
    unlisted_companies: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each `_company`, the outputs that are no longer copied for it, and whose rows nobody has chosen to keep."""
    awaits_upgrade: bool = False
    """bcdesk's own tables lack columns that no run has been able to add."""


@dataclass(frozen=True)
class Backlog:
    rows: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """For each `TableFacts.key`, the rows that have changed in BC, plus the rows by which the table has shrunk."""
    held_for: timedelta | None = None
    """How long one transaction has held back BC's high watermark."""


@dataclass(frozen=True)
class ProjectFacts:
    database: DatabaseFacts | Problem | None
    """This is None for classic scripts, which leave no bookmarks, and for a project that has only exports."""
    backlog: Backlog | Problem | None
    """This is None if BC was not asked."""
    runs: RunFacts
    active_runs: Sequence[ActiveRun]
    is_after_postponed: bool
    agent: AgentState
    secret_expires: date | None
    failed_deliveries: Sequence[Concern]
    line_failures: LineFailures
    reconciliation: Reconciliation | None = None


def judge(name: str, settings: Settings, facts: ProjectFacts, now: datetime) -> Health:
    health = Health(name, now, checked={"project", "secret", "delivery", "run", "agent", "export", "reconcile"})
    if facts.database is not None:
        health.concerns += runs.missed_starts(facts.runs, settings, facts.active_runs, now)
        health.undecided |= runs.keys_of_unstarted_schedules(facts.runs, settings)
    reported_causes, reported_errors = set[str](), set[str]()
    for key, found in (("database", facts.database), ("source", facts.backlog)):
        if isinstance(found, Problem):
            health.concerns.append(Concern.of(found, key))
            reported_causes.add(found.what)
    backlog = facts.backlog if isinstance(facts.backlog, Backlog) else None
    if isinstance(facts.database, DatabaseFacts):
        is_copying = any(run.is_copying(now) for run in facts.active_runs)
        reported_errors = _judge_tables(health, settings, facts.database, backlog or Backlog(), is_copying)
        health.concerns += _database_concerns(settings, facts.database)
    if backlog:
        _judge_backlog(health, settings, backlog)

    # A run that could not reach BC is also the failure of each of its tables, and is reported once.
    for problem, concern in runs.failure_concerns(facts.runs, settings, now):
        health.undecided.add(concern.key)
        if problem.what not in reported_causes and str(problem) not in reported_errors:
            health.concerns.append(concern)
    is_loading = any(run.command == "load" and run.is_copying(now) for run in facts.active_runs)
    health.concerns += runs.skipped_table_concerns(facts.runs, settings, is_loading=is_loading)
    _judge_exports(health, settings, facts)
    health.concerns += reconcile_concerns(facts.reconciliation)
    health.concerns += line_concerns(facts.line_failures, now)
    if facts.is_after_postponed:
        what = "The work after a run has not been done, since another run held a table that it waits for."
        health.concerns.append(Concern("status.after_owed", what, Remedy.SYNC, "run:after"))
    health.concerns += agent.concerns(settings, facts.agent, now)
    health.concerns += _secret_concerns(settings, facts.secret_expires, now.astimezone().date())
    health.concerns += facts.failed_deliveries
    return health


def _judge_exports(health: Health, settings: Settings, facts: ProjectFacts) -> None:
    is_exporting = any(run.is_exporting(health.at) for run in facts.active_runs)
    for export, concern in judge_exports(
        facts.runs.by_export, settings, health.at, runs.GRACE, is_exporting=is_exporting
    ):
        health.exports.append(export)
        if concern:
            health.concerns.append(concern)
        elif is_exporting:
            health.undecided.add(concern_key(export.name))


def judge_project_table(settings: Settings, table: ProjectTable, now: datetime) -> TableJudgement:
    if table.refusal:
        return table.refusal
    return judge_table(settings, table.listed, table.stored, now) if table.stored else TableJudgement("unloaded")


def _judge_tables(
    health: Health, settings: Settings, database: DatabaseFacts, backlog: Backlog, is_copying: bool
) -> set[str]:
    """Adds the tables and their concerns to `health`, and returns the stored errors that those concerns quote.

    Tables share one concern if they have the same state, unless each has a reason of its own.
    """
    now = health.at
    errors: dict[tuple[str, str], str] = {}
    health.checked |= {"database", "behind", "table", "company"}
    health.companies = dict(database.companies)
    groups: dict[tuple[str, str], list[TableHealth]] = defaultdict(list)
    for table in database.tables:
        judged = judge_project_table(settings, table, now)
        shown = _table_health(table, judged, backlog, now)
        health.tables.append(shown)
        health.undecided.update(_hidden_keys(table, judged, now))
        health.notices += _repair_notices(table, shown, now)
        if shown.state in _STATES_WITH_OWN_REASON:
            groups[shown.state, shown.output].append(shown)
            error = table.stored.last_error if table.stored and not table.refusal else shown.last_error
            errors.setdefault((shown.state, shown.output), error)
        elif shown.state in ("behind", "unloaded", "changed", "filling"):
            groups[shown.state, ""].append(shown)
        elif shown.state == "unproved" and table.stored and why_unverified(settings, table.listed, table.stored, now):
            if failure := table.stored.evidence.verify_failure:
                groups["verify_failed", shown.output].append(shown)
                errors.setdefault(("verify_failed", shown.output), failure.error)
            else:
                groups["unverified", ""].append(shown)
    for (kind, output), tables in groups.items():
        health.concerns.append(replace(_group_concern(kind, output, tables, is_copying), tables=tuple(tables)))
    return set(errors.values())


def _table_health(table: ProjectTable, judged: TableJudgement, backlog: Backlog, now: datetime) -> TableHealth:
    stored, error, remedy = table.stored, str(judged.reason), parts_of(judged.reason)
    if not stored or stored.is_dropped:
        return TableHealth(table.output, table.company, judged.state, last_error=error, remedy=remedy)
    as_of, coverage = time_of(stored.as_of), stored.evidence.coverage
    return TableHealth(
        table.output,
        table.company,
        "filling" if judged.is_filling else judged.state,
        as_of=as_of,
        age_seconds=max(0, int((now - as_of).total_seconds())) if as_of else None,
        rows=stored.rows,
        waiting=backlog.rows.get(stored.key),
        last_error=error,
        remedy=remedy,
        verified=time_of(stored.last_verified_at),
        values_verified=time_of(stored.evidence.values_verified) if as_of else None,
        filter=coverage.filter if coverage else None,
        fields_left_out=coverage.fields_left_out if coverage else None,
        filling=stored.evidence.filling.columns if as_of and stored.evidence.filling else (),
    )


def _hidden_keys(table: ProjectTable, judged: TableJudgement, now: datetime) -> Iterator[str]:
    """A table shows only its worst state. These problems may lie behind that one, so they do not count as over."""
    if judged.behind_after and now > judged.behind_after:
        yield "behind"
    if not (table.stored and table.stored.as_of):
        yield "table:unloaded"
    if judged.state in ("failed", "held"):
        yield from (f"table:{state}:{table.output}" for state in _STATES_WITH_OWN_REASON)
    if judged.state not in ("current", "unproved", "unloaded"):
        yield from ("table:unverified", f"table:verify_failed:{table.output}")
        if not judged.is_filling:
            yield "table:changed"
    if table.stored and table.stored.evidence.filling:
        yield "table:filling"


def _still_being_filled(tables: list[TableHealth]) -> str:
    columns = list(dict.fromkeys(name for table in tables for name in table.filling))
    return with_full_stop(f"Still being filled: {join_first(columns, ', ', 5)}")


def _group_concern(kind: str, output: str, tables: list[TableHealth], is_copying: bool) -> Concern:
    code, key = f"status.{kind}", f"table:{kind}:{output}".removesuffix(":")
    named, reason = _table_names(tables), tables[0].reason
    sync = "Wait for the run that is going on." if is_copying else Remedy.SYNC
    match kind:
        case "different":
            return Concern(code, with_full_stop(f"{named} differs from BC: {reason}"), Remedy.REPAIR, key)
        case "behind":
            oldest = age(max(table.age_seconds or 0 for table in tables))
            what = with_full_stop(f"Behind, with data from {oldest}: {named}")
            return Concern(code, what, runs.LOOK_AT_THE_TASK, "behind")
        case "unloaded":
            return Concern(code, with_full_stop(f"Not loaded: {named}"), sync, key, is_under_way=is_copying)
        case "changed":
            what = with_full_stop(f"Not yet copied with the changed filter, mapping or fields: {named}")
            if any(table.filling for table in tables):
                what += f" {_still_being_filled(tables)}"
            return Concern(code, what, sync, key, is_under_way=is_copying)
        case "filling":
            what = f"{with_full_stop(f'Some rows still lack values in {named}')} {_still_being_filled(tables)}"
            step = "Each sync fills more, and changes still arrive. Until then, do not rely on those columns."
            return Concern(code, what, step, key, is_under_way=is_copying)
    # The reason of a failed or held table already ends in its next step.
    steps: dict[str, Wording] = {"verify_failed": Remedy.VERIFY_AGAIN, "unverified": Remedy.REPAIR_REGULARLY}
    return Concern(code, sentences(f"{named}:", reason), steps.get(kind, ""), key)


def _repair_notices(table: ProjectTable, shown: TableHealth, now: datetime) -> Iterator[Concern]:
    if not (table.stored and table.stored.evidence.repair):
        return
    repair = table.stored.evidence.repair
    at = time_of(repair.at)
    if at and abs(now - at) <= REPAIR_SHOWN_FOR:
        found = f"{repair.missing:,} missing, {repair.extra:,} extra and {repair.different:,} different rows"
        if repair.was_loaded:
            found = "it was gone or lacked a column, and was loaded again"
        what = f"A verify repaired {_table_names([shown])} at {at:%Y-%m-%d %H:%M} UTC: {found}."
        step = "Reports that were made before then may be wrong. The window's Verify page lists the rows."
        yield Concern(
            "status.repaired", what, step, f"repair:{' '.join(table.stored.key)} {repair.at}", tables=(shown,)
        )


def _database_concerns(settings: Settings, database: DatabaseFacts) -> Iterator[Concern]:
    for output, leftovers in database.leftovers.items():
        kinds = [f"the values in {', '.join(leftovers.columns)}"] if leftovers.columns else []
        if leftovers.has_flagged_rows:
            kinds.append("deleted rows that keep_deleted kept")
        if leftovers.has_history:
            kinds.append("its history, which is turned off")
        if leftovers.replaced_columns:
            columns = ", ".join(leftovers.replaced_columns)
            kinds.append(f"the deleted rows' values in {columns}, from before BC renamed or replaced that field")
        what = f"{output} still holds what no run keeps up: {'; '.join(kinds)}."
        step = "Run `bcdesk leftovers --keep` or `bcdesk leftovers --remove`."
        yield Concern("status.leftovers", what, step, f"table:leftovers:{output}")
    for name, outputs in database.unlisted_companies.items():
        tables = join_first(outputs, "; ")
        what = f'The rows of "{name}" are no longer updated, and reports still see them, in {tables}.'
        step = "Run `bcdesk leftovers` to keep or remove them, or list the company again."
        yield Concern("status.leftovers", what, step, f"table:unlisted:{name}")
    ignored = settings.monitor.ignore_companies
    for company in database.new_companies:
        if not (is_company_among(company, ignored) or is_among("*", ignored)):
            what = f'Business Central has a new company, "{company.name}", which is not copied.'
            yield Concern("company.new", what, Remedy.LIST_COMPANY, f"company:{company.id}", reminds=False)
    if database.awaits_upgrade:
        yield Concern.of(AWAITS_UPGRADE, "database:upgrade")


def is_company_among(company: Company, names: Iterable[str]) -> bool:
    return any(is_among(name, (company.id, company.name, company.display_name)) for name in names)


def _judge_backlog(health: Health, settings: Settings, backlog: Backlog) -> None:
    health.checked |= {"source", "waiting", "transaction"}
    monitor = settings.monitor
    overdue = [table for table in health.tables if (table.waiting or 0) > monitor.max_waiting]
    # A table that fails may not let its changes be counted either.
    if overdue or any(table.waiting is None and table.state == "failed" for table in health.tables):
        health.undecided.add("waiting")
    if overdue:
        key = "behind" if any(concern.key == "behind" for concern in health.concerns) else "waiting"
        names = _table_names(overdue)
        what = with_full_stop(f"More than {monitor.max_waiting:,} changes are waiting in BC for {names}")
        health.concerns.append(Concern("status.waiting", what, Remedy.SYNC_MORE_OFTEN, key, tables=tuple(overdue)))
    if backlog.held_for and backlog.held_for > (monitor.transaction_limit.length or timedelta(minutes=30)):
        what = (
            f"A transaction in BC has been open since {age(backlog.held_for.total_seconds())}. Until it ends, each "
            "sync reads everything that has changed since then."
        )
        step = "Find the session on BC's page Database Locks or in the admin center, and end it if it hangs."
        health.concerns.append(Concern("status.transaction", what, step, "transaction"))


def _secret_concerns(settings: Settings, expires: date | None, today: date) -> Iterator[Concern]:
    if expires and (days := (expires - today).days) <= EXPIRY_DAYS[0]:
        kind = "certificate" if settings.source.auth == "certificate" else "secret"
        when = f"expires on {expires}, in {counted(days, 'day')}" if days >= 0 else f"expired on {expires}"
        # Each of these thresholds that is passed gives a new alert. The last one is the expiry itself.
        stage = len([threshold for threshold in (*EXPIRY_DAYS, -1) if days <= threshold])
        what = f"The {kind} of {settings.source.account} {when}."
        yield Concern("secret.expiring", what, Remedy.RENEW_SECRET, "secret", stage, reminds=days < 0)


def _table_names(tables: Sequence[TableHealth]) -> str:
    return join_first([str(TableCompany(table.output, table.company)) for table in tables], "; ")
