"""A project's health as a person is told it: one verdict, and what needs attention, worst first, in short words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from bcdesk.health.concerns import Concern, Health, TableHealth
from bcdesk.health.tables import next_due_time
from bcdesk.journal.wording import age, counted, with_full_stop
from bcdesk.model.names import join_first
from bcdesk.model.remedies import Remedy, StoredRemedy, Wording, parts_of
from bcdesk.project import ScheduleSettings, Settings

Gravity = Literal["wrong", "risk", "notice"]
"""Something is wrong now, or it will be if nobody acts, or it has been put right."""

# Each title has the words for one table and for several.
_TABLE_TITLES = {
    "status.failed": ("could not be copied", "could not be copied"),
    "status.different": ("differs from BC", "differ from BC"),
    "status.held": ("is held back", "are held back"),
    "status.behind": ("is out of date", "are out of date"),
    "status.verify_failed": ("could not be verified", "could not be verified"),
    "status.waiting": ("has many changes waiting in BC", "have many changes waiting in BC"),
    "status.unloaded": ("is not loaded yet", "are not loaded yet"),
    "status.changed": ("has new settings to apply", "have new settings to apply"),
    "status.filling": ("has columns still being filled", "have columns still being filled"),
    "status.unverified": ("is due to be verified", "are due to be verified"),
    "status.repaired": ("was repaired", "were repaired"),
}
_TITLES = {
    "reconcile.copy": "The copy's figures differ from BC's",
    "reconcile.books": "BC's own books do not agree",
    "status.not_started": "A schedule did not start",
    "status.skipped": "A schedule had to skip tables",
    "status.export_overdue": "An export is overdue",
    "agent.stopped": "The agent is not running",
    "alert.failed": "Alerts do not arrive",
    "secret.expiring": "The sign-in must be renewed",
    "status.transaction": "A transaction in BC is still open",
    "status.after_owed": "The work after a run is still to do",
    "reconcile.unchecked": "Some figures could not be reconciled",
    "company.new": "BC has a new company",
    "status.leftovers": "Old data is left in the database",
}
_TITLES_BY_CHECK = {
    "database": "The database cannot be used",
    "source": "Business Central cannot be asked",
    "run": "A run failed",
    "export": "An export failed",
    "agent": "The agent needs attention",
}
_WRONG = ("status.failed", "status.different", "reconcile.copy")
_ONE_FOR_ALL = ("status.different", "status.repaired")
_ORDER = list(dict.fromkeys([*_WRONG, *_TABLE_TITLES, *_TITLES]))


@dataclass(frozen=True)
class Matter:
    """One concern, or several that have one cause."""

    code: str
    check: str
    """The check that saw it, such as "database" or "export"."""
    gravity: Gravity
    title: str
    where: str
    """The tables and companies, as far as the title does not name them."""
    cause: Wording
    step: Wording
    tables: tuple[TableHealth, ...]
    is_under_way: bool

    @property
    def outputs(self) -> tuple[str, ...]:
        return _outputs(self.tables)

    @property
    def remedies(self) -> list[Remedy]:
        parts = (*parts_of(self.cause), *parts_of(self.step))
        return [Remedy[part.name] for part in parts if isinstance(part, StoredRemedy)]


@dataclass(frozen=True)
class Briefing:
    verdict: str
    matters: list[Matter]
    as_of: datetime | None
    """Every table that is loaded has all of BC's changes up to this time."""
    proved: datetime | None
    """Every table that is loaded has been verified at this time or later."""

    @property
    def open_matters(self) -> list[Matter]:
        return [matter for matter in self.matters if matter.gravity != "notice"]


def brief(health: Health) -> Briefing:
    matters = [_matter(health, concern, tables) for concern, tables in _merged(health.concerns)]
    count = len(matters)
    matters += [_matter(health, notice, tables, is_notice=True) for notice, tables in _merged(health.notices)]
    matters.sort(key=_rank)
    loaded = [table for table in health.tables if table.as_of]
    verified = [table.verified for table in loaded if table.verified]
    proved = min(verified, default=None) if len(verified) == len(loaded) else None
    # Only a verify can tell that the copy is right. Without one, all that is known is that nothing is behind.
    all_well = "Everything is right" if proved else "Everything is up to date"
    return Briefing(
        f"{counted(count, 'thing')} {'needs' if count == 1 else 'need'} attention" if count else all_well,
        matters,
        min((table.as_of for table in loaded if table.as_of), default=None),
        proved,
    )


def next_run(settings: Settings, now: datetime) -> tuple[datetime, ScheduleSettings] | None:
    """The schedule that is due first, of those that work on the data."""
    schedules = [each for each in settings.timetable if each.enabled and each.command not in ("status", "purge")]
    return min(((next_due_time(each, now), each) for each in schedules), key=lambda due: due[0], default=None)


def _rank(matter: Matter) -> tuple[int, int]:
    """A failure of the whole project comes before those of its tables, which it often explains."""
    return get_args(Gravity).index(matter.gravity), _ORDER.index(matter.code) if matter.code in _ORDER else -1


def _merged(concerns: Sequence[Concern]) -> Iterator[tuple[Concern, tuple[TableHealth, ...]]]:
    """Tables that fail for one reason are one thing to do, and so are all that differ or were repaired."""
    groups: dict[object, list[Concern]] = {}
    for number, concern in enumerate(concerns):
        reason = concern.tables[0].last_error if concern.tables and concern.code not in _ONE_FOR_ALL else ""
        groups.setdefault((concern.code, reason) if concern.tables else number, []).append(concern)
    for group in groups.values():
        yield group[0], tuple(table for concern in group for table in concern.tables)


def _matter(health: Health, concern: Concern, tables: tuple[TableHealth, ...], *, is_notice: bool = False) -> Matter:
    code, check = concern.code, concern.key.partition(":")[0]
    gravity: Gravity = "notice" if is_notice else "wrong" if code in _WRONG or code not in _ORDER else "risk"
    title, where, cause = _TITLES.get(code) or _TITLES_BY_CHECK.get(check, "A check failed"), "", concern.cause
    if tables:
        outputs, (one, many) = _outputs(tables), _TABLE_TITLES[code]
        name = f"Table {outputs[0]}" if outputs[0].isdigit() else outputs[0]
        title = f"{name} {one}" if len(outputs) == 1 else f"{len(outputs)} tables {many}"
        where, cause = _where(health, tables), _cause(code, tables)
    return Matter(code, check, gravity, title, where, cause, concern.step, tables, concern.is_under_way)


def _outputs(tables: Sequence[TableHealth]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(table.output for table in tables))


def _where(health: Health, tables: Sequence[TableHealth]) -> str:
    outputs = _outputs(tables)
    names = join_first(outputs, ", ", 3) if len(outputs) > 1 else ""
    companies = list(dict.fromkeys(table.company for table in tables if table.company))
    if companies and len(companies) < len(health.companies):
        place = health.companies.get(companies[0], companies[0])
        place = place if len(companies) == 1 else f"{len(companies)} companies"
        return with_full_stop(f"{names}, in {place}" if names else f"In {place}")
    return with_full_stop(names) if names else ""


def _cause(code: str, tables: Sequence[TableHealth]) -> Wording:
    match code:
        case "status.behind":
            return f"The oldest data is from {age(max(table.age_seconds or 0 for table in tables))}."
        case "status.different":
            return with_full_stop(f"The last verify found: {tables[0].last_error}") if len(tables) == 1 else ""
        case "status.repaired":
            return "A verify in the last week mended rows. Reports that were made before it may be wrong."
        case "status.changed":
            return "A filter or the choice of fields has changed since the last sync."
        case "status.unloaded" | "status.waiting":
            return ""
    return tables[0].reason
