"""Companies that a project does not list: those whose rows are left in a table, and those that are new in BC.

Both are known from the database, so every status check can name them without asking BC.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.tables import decode_json, encode_json
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.facts import TableFacts
from bcdesk.model.tables import Company
from bcdesk.model.values import time_of
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.owners import is_owner
from bcdesk.project import Project, TableSettings

ABANDONED_AFTER = timedelta(days=8)
"""This is long enough for another project with a weekly schedule to have run."""
_SEEN_SETTING, _NEW_SETTING = "companies_seen", "new_companies"


@dataclass(frozen=True)
class UnlistedRows:
    facts: TableFacts
    company: CompanyRecord
    is_ours: bool
    """Whether this project is the one to keep or remove the rows."""
    is_abandoned: bool
    """The rows have fallen `ABANDONED_AFTER` behind the newest rows of the table."""


def companies_with_current_schemas(project: Project, destination: SqlDestination) -> list[CompanyRecord]:
    """A company remembers its schema after `schema_per_company` is turned off, and these then have none."""
    records = destination.companies()
    if project.settings.destination.schema_per_company:
        return records
    return [replace(record, schema="") for record in records]


def find_unlisted_rows(
    project: Project,
    destination: SqlDestination,
    entry: TableSettings,
    stored: Sequence[TableFacts],
    records: Sequence[CompanyRecord],
) -> list[UnlistedRows]:
    """`stored` are the entry's own facts, and `records` come from `companies_with_current_schemas`.

    Rows without an owner may be those of another project that has not run since its upgrade. Its next run would claim
    or renew them, so they count as ours only once they are abandoned.
    """
    listed = {record.id for record in records}
    for names in (project.settings.source.companies, entry.companies):
        meant = [recorded_company(name, records) for name in names]
        if None in meant:
            return []  # That may be a new name of any company. The next run finds out.
        if names:
            listed &= {record.id for record in meant if record}
    unlisted = {record.id: record for record in records if record.id not in listed}
    newest = max(filter(None, map(_renewed_at, stored)), default=None)
    found = []
    for facts in stored:
        company = unlisted.get(facts.key[1])
        if company is None or facts.key != destination.key_of(facts.output, company):
            continue
        if facts.is_dropped or not (facts.rows or facts.as_of):
            continue
        renewed = _renewed_at(facts)
        is_abandoned = bool(newest and renewed and newest - renewed > ABANDONED_AFTER)
        is_ours = is_owner(project, facts.owner) if facts.owner else is_abandoned
        found.append(UnlistedRows(facts, company, is_ours, is_abandoned))
    return found


def _renewed_at(facts: TableFacts) -> datetime | None:
    return time_of(facts.as_of or facts.last_run_at)


def new_companies(destination: SqlDestination) -> list[Company]:
    return decode_json(destination.setting(_NEW_SETTING), list[Company]) or []


def note_new_companies(destination: SqlDestination, companies: Sequence[Company]) -> list[Company]:
    """Call this once the run's own companies are saved. Returns those that no earlier run had seen."""
    seen, copied = destination.setting(_SEEN_SETTING), {company.id for company in destination.companies()}
    earlier = {company.id for company in new_companies(destination)}
    uncopied = [company for company in companies if company.id not in copied]
    unseen = [company for company in uncopied if seen is not None and company.id not in seen]
    if unseen or earlier:
        still_new = [company for company in uncopied if company.id in earlier or company in unseen]
        destination.update_setting(_NEW_SETTING, encode_json(still_new))
    destination.update_setting(_SEEN_SETTING, " ".join(sorted(company.id for company in companies)))
    return unseen
