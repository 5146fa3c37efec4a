"""From everything that is known about a project to the states of its tables, and its concerns."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from bcdesk.health import agent, runs
from bcdesk.health.concerns import Concern, Health, TableHealth
from bcdesk.health.runs import ActiveRun, RunFacts
from bcdesk.health.tables import ListedTable, judge_table, why_unverified
from bcdesk.journal.agent import AgentState
from bcdesk.journal.wording import age, counted
from bcdesk.model.errors import Problem
from bcdesk.model.facts import AWAITS_UPGRADE, TableFacts, TableJudgement
from bcdesk.model.leftovers import Leftovers
from bcdesk.model.names import same_name
from bcdesk.model.remedies import Remedy, parts_of, sentences
from bcdesk.model.tables import Company
from bcdesk.model.values import time_of
from bcdesk.project import Settings

EXPIRY_DAYS = (30, 14, 7)
REPAIR_SHOWN_FOR = timedelta(days=7)
_MOST_NAMED = 6
_STATES_WITH_OWN_REASON = ("failed", "held", "different")


@dataclass(frozen=True)
class ProjectTable:
    """One company's part of one of the project's tables."""

    output: str
    company: str
    listed: ListedTable
    stored: TableFacts | None = None
    refusal: TableJudgement | None = None
    """Why this project cannot copy it, where its stored facts do not say: it is another project's, say."""


@dataclass(frozen=True)
class DatabaseFacts:
    parts: Sequence[ProjectTable] = ()
    companies: Mapping[str, str] = field(default_factory=dict)
    """Each company's present name in BC, by the name that `parts` give it."""
    new_companies: Sequence[Company] = ()
    """Those that BC has gained since the first run, and that no project copies into this database."""
    leftovers: Mapping[str, Leftovers] = field(default_factory=dict)
    """By output: values that no run keeps up, and that nobody has chosen to keep."""
    unlisted_companies: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By `_company`: the outputs that are no longer copied for it, and whose rows nobody has chosen to keep."""
    awaits_upgrade: bool = False
    """bcdesk's own tables lack columns that no run has been able to add."""


@dataclass(frozen=True)
class Backlog:
    rows: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """By `TableFacts.key`: the rows that have changed in BC, and by how many the table has shrunk."""
    held_for: timedelta | None = None
    """How long one transaction has held the bound."""


@dataclass(frozen=True)
class ProjectFacts:
    database: DatabaseFacts | Problem | None
    """None for classic scripts, which leave neither journals nor bookmarks."""
    backlog: Backlog | Problem | None
    """None if BC was not asked."""
    runs: RunFacts
    running: Sequence[ActiveRun]
    after_is_owed: bool
    agent: AgentState
    secret_expires: date | None
    failed_deliveries: Sequence[Concern]


def judge(name: str, settings: Settings, facts: ProjectFacts, now: datetime) -> Health:
    health = Health(name, now, checked={"project", "secret", "delivery", "run", "agent"})
    if facts.database is not None:
        health.concerns += runs.missed_starts(facts.runs, settings, facts.running, now)
        health.undecided |= runs.never_started(facts.runs, settings)
    causes_told, errors_told = set[str](), set[str]()
    for key, found in (("database", facts.database), ("source", facts.backlog)):
        if isinstance(found, Problem):
            health.concerns.append(Concern(found.code, found.what, found.step, key))
            causes_told.add(found.what)
    backlog = facts.backlog if isinstance(facts.backlog, Backlog) else None
    if isinstance(facts.database, DatabaseFacts):
        is_copying = any(each.is_copying(now) for each in facts.running)
        errors_told = _judge_tables(health, settings, facts.database, backlog or Backlog(), is_copying)
        health.concerns += _of_the_database(settings, facts.database)
    if backlog:
        _judge_backlog(health, settings, backlog)

    # A run that could not reach BC is also the failure of each of its tables, and is told once.
    for problem, concern in runs.failures(facts.runs, settings, now):
        health.undecided.add(concern.key)
        if problem.what not in causes_told and str(problem) not in errors_told:
            health.concerns.append(concern)
    is_loading = any(each.command == "load" and each.is_copying(now) for each in facts.running)
    health.concerns += runs.skipped(facts.runs, settings, is_loading=is_loading)
    if facts.after_is_owed:
        what = "The work in [after] has not been done, since another run held a table that it waits for."
        health.concerns.append(Concern("status.after_owed", what, Remedy.SYNC, "run:after"))
    health.concerns += agent.concerns(settings, facts.agent, now)
    health.concerns += _of_the_secret(settings, facts.secret_expires, now.astimezone().date())
    health.concerns += facts.failed_deliveries
    return health


def judge_project_table(settings: Settings, part: ProjectTable, now: datetime) -> TableJudgement:
    if part.refusal:
        return part.refusal
    return judge_table(settings, part.listed, part.stored, now) if part.stored else TableJudgement("unloaded")


def _judge_tables(
    health: Health, settings: Settings, database: DatabaseFacts, backlog: Backlog, is_copying: bool
) -> set[str]:
    """Returns the stored errors that its concerns tell of."""
    now = health.at
    errors: dict[tuple[str, str], str] = {}
    health.checked |= {"database", "behind", "table", "company"}
    health.companies = dict(database.companies)
    groups: dict[tuple[str, str], list[TableHealth]] = defaultdict(list)
    for part in database.parts:
        judged = judge_project_table(settings, part, now)
        table = _table_health(part, judged, backlog, now)
        health.tables.append(table)
        health.undecided.update(_hidden(part, judged, now))
        health.notices += _repairs(part, table, now)
        if table.state in _STATES_WITH_OWN_REASON:
            groups[table.state, table.output].append(table)
            error = part.stored.last_error if part.stored and not part.refusal else table.last_error
            errors.setdefault((table.state, table.output), error)
        elif table.state in ("behind", "unloaded", "changed"):
            groups[table.state, ""].append(table)
        elif table.state == "unproved" and part.stored and why_unverified(settings, part.listed, part.stored, now):
            if failure := part.stored.evidence.verify_failure:
                groups["verify_failed", table.output].append(table)
                errors.setdefault(("verify_failed", table.output), failure.error)
            else:
                groups["unverified", ""].append(table)
    health.concerns += (_concern(kind, output, tables, is_copying) for (kind, output), tables in groups.items())
    return set(errors.values())


def _table_health(part: ProjectTable, judged: TableJudgement, backlog: Backlog, now: datetime) -> TableHealth:
    stored, error, remedy = part.stored, str(judged.reason), parts_of(judged.reason)
    if not stored or stored.is_dropped:
        return TableHealth(part.output, part.company, judged.state, last_error=error, remedy=remedy)
    as_of, coverage = time_of(stored.as_of), stored.evidence.coverage
    return TableHealth(
        part.output,
        part.company,
        judged.state,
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
    )


def _hidden(part: ProjectTable, judged: TableJudgement, now: datetime) -> Iterator[str]:
    """A table shows only its worst state, which does not end the problems that it hides."""
    if judged.behind_after and now > judged.behind_after:
        yield "behind"
    if not (part.stored and part.stored.as_of):
        yield "table:unloaded"
    if judged.state in ("failed", "held"):
        yield from (f"table:{state}:{part.output}" for state in _STATES_WITH_OWN_REASON)
    if judged.state not in ("current", "unproved", "unloaded"):
        yield from ("table:changed", "table:unverified", f"table:verify_failed:{part.output}")


def _concern(kind: str, output: str, tables: list[TableHealth], is_copying: bool) -> Concern:
    code, key = f"status.{kind}", f"table:{kind}:{output}".removesuffix(":")
    named, reason = _named(tables), tables[0].reason
    sync = "Wait for the run that is going on." if is_copying else Remedy.SYNC
    match kind:
        case "different":
            return Concern(code, _sentence(f"{named} differs from BC: {reason}"), Remedy.REPAIR, key)
        case "behind":
            oldest = age(max(each.age_seconds or 0 for each in tables))
            what = _sentence(f"Behind, with data from {oldest}: {named}")
            return Concern(code, what, runs.LOOK_AT_THE_TASK, "behind")
        case "unloaded":
            return Concern(code, _sentence(f"Not loaded: {named}"), sync, key, is_under_way=is_copying)
        case "changed":
            what = _sentence(f"Not yet copied with the changed filter, mapping or fields: {named}")
            return Concern(code, what, sync, key, is_under_way=is_copying)
        case "verify_failed":
            return Concern(code, sentences(f"{named}:", reason), runs.VERIFY_AGAIN, key)
        case "unverified":
            step = Remedy.REPAIR_REGULARLY
            return Concern(code, sentences(f"{named}:", reason), step, key)
    return Concern(code, sentences(f"{named}:", reason), key=key)


def _repairs(part: ProjectTable, table: TableHealth, now: datetime) -> Iterator[Concern]:
    if not (part.stored and (repair := part.stored.evidence.repair) and (at := time_of(repair.at))):
        return
    if abs(now - at) <= REPAIR_SHOWN_FOR:
        found = f"{repair.missing:,} missing, {repair.extra:,} extra and {repair.different:,} different rows"
        if repair.was_loaded:
            found = "it was gone or lacked a column, and was loaded again"
        what = f"A verify repaired {_named([table])} at {at:%Y-%m-%d %H:%M} UTC: {found}."
        step = "Reports that were made before then may be wrong. The window's Verify page lists the rows."
        yield Concern("status.repaired", what, step, f"repair:{' '.join(part.stored.key)} {repair.at}")


def _of_the_database(settings: Settings, database: DatabaseFacts) -> Iterator[Concern]:
    for output, leftovers in database.leftovers.items():
        kinds = [f"the values in {', '.join(leftovers.columns)}"] if leftovers.columns else []
        if leftovers.has_flagged_rows:
            kinds.append("deleted rows that keep_deleted kept")
        if leftovers.replaced_columns:
            columns = ", ".join(leftovers.replaced_columns)
            kinds.append(f"the deleted rows' values in {columns}, from before BC renamed or replaced that field")
        what = f"{output} still holds what no run keeps up: {'; '.join(kinds)}."
        step = "Run `bcdesk leftovers --keep` or `bcdesk leftovers --remove`."
        yield Concern("status.leftovers", what, step, f"table:leftovers:{output}")
    for name, outputs in database.unlisted_companies.items():
        what = f'The rows of "{name}" are no longer updated, and reports still see them, in {_some(outputs)}.'
        step = "Run `bcdesk leftovers` to keep or remove them, or list the company again."
        yield Concern("status.leftovers", what, step, f"table:unlisted:{name}")
    ignored = settings.monitor.ignore_companies
    for company in database.new_companies:
        names = ("*", company.id, company.name, company.display_name)
        if not any(same_name(one, other) for one in ignored for other in names):
            what = f'Business Central has a new company, "{company.name}", which is not copied.'
            yield Concern("company.new", what, Remedy.LIST_COMPANY, f"company:{company.id}", reminds=False)
    if database.awaits_upgrade:
        yield Concern(AWAITS_UPGRADE.code, AWAITS_UPGRADE.what, AWAITS_UPGRADE.step, "database:upgrade")


def _judge_backlog(health: Health, settings: Settings, backlog: Backlog) -> None:
    health.checked |= {"source", "waiting", "transaction"}
    monitor = settings.monitor
    over = [each for each in health.tables if (each.waiting or 0) > monitor.max_waiting]
    # A table that fails may not let its changes be counted either.
    if over or any(each.waiting is None and each.state == "failed" for each in health.tables):
        health.undecided.add("waiting")
    if over:
        key = "behind" if any(concern.key == "behind" for concern in health.concerns) else "waiting"
        what = _sentence(f"More than {monitor.max_waiting:,} changes are waiting in BC for {_named(over)}")
        health.concerns.append(Concern("status.waiting", what, Remedy.SYNC_MORE_OFTEN, key))
    if backlog.held_for and backlog.held_for > (monitor.transaction_limit.length or timedelta(minutes=30)):
        what = (
            f"A transaction in BC has been open since {age(backlog.held_for.total_seconds())}. Until it ends, each "
            "sync reads everything that has changed since then."
        )
        step = "Find the session on BC's page Database Locks or in the admin center, and end it if it hangs."
        health.concerns.append(Concern("status.transaction", what, step, "transaction"))


def _of_the_secret(settings: Settings, expires: date | None, today: date) -> Iterator[Concern]:
    if expires and (days := (expires - today).days) <= EXPIRY_DAYS[0]:
        kind = "certificate" if settings.source.auth == "certificate" else "secret"
        when = f"expires on {expires}, in {counted(days, 'day')}" if days >= 0 else f"expired on {expires}"
        step = Remedy.RENEW_SECRET
        stage = sum(days <= each for each in (*EXPIRY_DAYS, -1))
        what = f"The {kind} of {settings.source.account} {when}."
        yield Concern("secret.expiring", what, step, "secret", stage, reminds=days < 0)


def _sentence(text: str) -> str:
    """A company's name may end in a full stop of its own."""
    return text.removesuffix(".") + "."


def _named(tables: Sequence[TableHealth]) -> str:
    return _some([f"{each.output} in {each.company}" if each.company else each.output for each in tables])


def _some(names: Sequence[str]) -> str:
    listed = "; ".join(names[:_MOST_NAMED])
    return f"{listed} and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else listed
