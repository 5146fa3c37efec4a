"""Rows of companies that a project no longer lists for a table. They are known from stored facts, without BC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import msgspec

from bcdesk.destinations.database import SqlDestination
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.facts import TableFacts
from bcdesk.model.tables import Company
from bcdesk.model.values import time_of
from bcdesk.planning.companies import recorded_company
from bcdesk.planning.owners import is_owner
from bcdesk.project import Project, TableSettings

ABANDONED_AFTER = timedelta(days=8)
"""Long enough for another project with a weekly schedule to have had its turn."""


@dataclass(frozen=True)
class UnlistedRows:
    facts: TableFacts
    company: CompanyRecord
    is_ours: bool
    """Whether this project is the one to keep or remove the rows."""
    is_abandoned: bool
    """They have fallen `ABANDONED_AFTER` behind the newest rows of the table."""


def companies_with_current_schemas(project: Project, destination: SqlDestination) -> list[CompanyRecord]:
    """A company remembers its schema after `schema_per_company` is turned off, and these then have none."""
    records = destination.companies()
    if project.settings.destination.schema_per_company:
        return records
    return [replace(each, schema="") for each in records]


def find_unlisted_rows(
    project: Project,
    destination: SqlDestination,
    entry: TableSettings,
    stored: Sequence[TableFacts],
    records: Sequence[CompanyRecord],
) -> list[UnlistedRows]:
    """`stored` are the entry's own facts, and `records` come from `placed_companies`.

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
    parts = []
    for facts in stored:
        company = unlisted.get(facts.key[1])
        if company is None or facts.key != destination.key_of(facts.output, company):
            continue
        if facts.is_dropped or not (facts.rows or facts.as_of):
            continue
        renewed = _renewed_at(facts)
        is_abandoned = bool(newest and renewed and newest - renewed > ABANDONED_AFTER)
        is_ours = is_owner(project, facts.owner) if facts.owner else is_abandoned
        parts.append(UnlistedRows(facts, company, is_ours, is_abandoned))
    return parts


def _renewed_at(facts: TableFacts) -> datetime | None:
    return time_of(facts.as_of or facts.last_run_at)


_SEEN, _NEW = "companies_seen", "new_companies"


def new_companies(destination: SqlDestination) -> list[Company]:
    try:
        return msgspec.json.decode(destination.setting(_NEW) or "", type=list[Company])
    except msgspec.DecodeError:
        return []


def note_new_companies(destination: SqlDestination, companies: Sequence[Company]) -> list[Company]:
    """Call this once the run's own companies are saved. Returns those that no earlier run had seen."""
    seen, copied = destination.setting(_SEEN), {each.id for each in destination.companies()}
    earlier = {each.id for each in new_companies(destination)}
    uncopied = [each for each in companies if each.id not in copied]
    unseen = [each for each in uncopied if seen is not None and each.id not in seen]
    if unseen or earlier:
        still_new = [each for each in uncopied if each.id in earlier or each in unseen]
        destination.update_setting(_NEW, msgspec.json.encode(still_new).decode())
    destination.update_setting(_SEEN, " ".join(sorted(each.id for each in companies)))
    return unseen
