"""Matching a project's company names to BC's companies, which a destination tracks by id."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

from bcdesk.mapping import sql_name
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import BcdeskError, Held, InputError
from bcdesk.model.hints import did_you_mean
from bcdesk.model.names import same_name
from bcdesk.model.tables import Company


@dataclass(frozen=True)
class Member:
    """A company of the project."""

    record: CompanyRecord
    company: Company | BcdeskError
    """Or why it cannot be read."""
    listed_as: str = ""

    def is_called(self, name: str) -> bool:
        record = self.record
        return any(
            same_name(name, each) for each in (self.listed_as, record.stored_name, record.present_name, record.id)
        )


@dataclass
class Membership:
    members: list[Member] = field(default_factory=list)
    changed: list[CompanyRecord] = field(default_factory=list)
    replaced: list[CompanyRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_company(name: str, companies: Sequence[Company]) -> Company:
    """Takes the name, also as it stands in a web address, the id or the display name."""
    for spelling in (name, unquote(name)):
        for attribute in ("name", "id", "display_name"):
            found = [company for company in companies if same_name(getattr(company, attribute), spelling)]
            if len(found) == 1:
                return found[0]
    names = [company.name for company in companies]
    raise InputError("company.unknown", f'Business Central has no company "{name}".', _choose_from(names, name))


def project_companies(wanted: Sequence[str], companies: Sequence[Company]) -> Sequence[str]:
    if wanted:
        return wanted
    if len(companies) == 1:
        return [companies[0].name]
    names = [company.name for company in companies]
    step = f"{_choose_from(names, '')} Name it as companies in [source] of bcdesk.toml, or on the Connection page."
    raise InputError("company.none", "The project names no company.", step if names else _choose_from(names, ""))


def _choose_from(names: Sequence[str], mistyped: str) -> str:
    if not names:
        return "Give the user or application access to a company in BC."
    listed = ", ".join(f'"{name}"' for name in names[:20])
    return f"{did_you_mean(mistyped, names)}The companies are {listed}."


def match_companies(
    wanted: Sequence[str],
    companies: Sequence[Company],
    records: Sequence[CompanyRecord],
    own_schemas: bool = False,
    confirmed: bool = False,
) -> Membership:
    result = Membership()
    by_id = {company.id: company for company in companies}
    known = {record.id: record for record in records}
    for name in project_companies(wanted, companies):
        record = recorded_company(name, list(known.values()))
        if record and any(same_name(each, record.present_name) and each != name for each in wanted):
            record = None  # That company is listed under its new name, so its old one now means another.
        if record and record.id not in by_id:
            namesake = next((each for each in companies if same_name(each.name, name)), None)
            if not (namesake and confirmed and namesake.id not in known):
                result.members.append(Member(record, _gone(record, namesake), name))
                continue
            result.replaced.append(known.pop(record.id))
            record = replace(record, id=namesake.id)
        company = by_id[record.id] if record else find_company(name, companies)
        record = record or known.get(company.id) or CompanyRecord(company.id, company.name, company.name)
        if any(each.id != record.id and same_name(each.stored_name, record.stored_name) for each in known.values()):
            result.members.append(Member(record, _reused(company), name))
            continue
        if record.present_name != company.name:
            result.notes.append(
                f'"{record.present_name}" is now called "{company.name}". Its rows keep "{record.stored_name}".'
            )
        schema = record.schema or (_schema(record, list(known.values())) if own_schemas else "")
        record = replace(record, present_name=company.name, schema=schema)
        if known.get(record.id) != record:
            known[record.id] = record
            result.changed.append(record)
        if all(member.record.id != record.id for member in result.members):
            result.members.append(Member(record if own_schemas else replace(record, schema=""), company, name))
    return result


def recorded_company(name: str, records: Sequence[CompanyRecord]) -> CompanyRecord | None:
    """A name means the company that it meant first, even if BC has since given it to another."""
    by_first_name = (record for record in records if same_name(record.stored_name, name))
    by_latest_name = (record for record in records if same_name(record.present_name, name))
    return next(by_first_name, None) or next(by_latest_name, None)


def _schema(record: CompanyRecord, others: Sequence[CompanyRecord]) -> str:
    schema = sql_name(record.stored_name).encode()[:50].decode(errors="ignore")
    return f"{schema}_{record.id[:8]}" if any(same_name(other.schema, schema) for other in others) else schema


def _gone(record: CompanyRecord, namesake: Company | None) -> BcdeskError:
    if namesake:
        return Held(
            "held.company",
            f'"{namesake.name}" in BC is not the company that was loaded under that name: it has another id.',
            "To replace the old company's rows with the new one's, run `bcdesk sync --confirm`, for all tables.",
        )
    return BcdeskError(
        "company.gone",
        f'The company "{record.present_name}" is no longer in Business Central, or may no longer be read.',
        "Its rows are kept. Take it out of companies in the project, or restore access to it.",
    )


def _reused(company: Company) -> BcdeskError:
    return BcdeskError(
        "company.name_taken",
        f'The database already holds another company\'s rows under the name "{company.name}".',
        "Give the new company another name in BC, or copy it to another schema with a project of its own.",
    )
