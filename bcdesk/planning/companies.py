"""Matching a project's company names to BC's companies, which a destination tracks by id.

Companies can be renamed in BC, and a name can pass from one company to another. A name in the project goes on meaning
the company that it meant first, so that one company's rows are never written over another's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar
from urllib.parse import unquote

from bcdesk.mapping import sql_name
from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import BcdeskError, HeldBack, InputError, unwrap
from bcdesk.model.names import did_you_mean, is_among, same_name
from bcdesk.model.tables import Company
from bcdesk.project import SourceSettings, TableSettings

C = TypeVar("C", Company, CompanyRecord)
_Names = Callable[[CompanyRecord], Sequence[str]]
_LASTING_NAMES: Sequence[_Names] = (
    lambda record: [record.id],
    lambda record: record.listed_names,
    lambda record: [record.stored_name],
    lambda record: [record.present_name],
)
"""The kinds of name that stay with a company when BC gives them to another, the strongest first."""
_OTHER_NAMES: Sequence[_Names] = (lambda record: [record.display_name], lambda record: record.former_names)


@dataclass(frozen=True)
class ProjectCompany:
    """A company that the project lists, as the database and BC know it."""

    record: CompanyRecord
    company: Company | BcdeskError
    """This is an error if the company cannot be read."""
    listed_as: str = ""
    all_records: tuple[CompanyRecord, ...] = field(default=(), compare=False, repr=False)
    """Every company of the database, since a name that two of them have had means only one."""

    def is_called(self, name: str) -> bool:
        if same_name(name, self.listed_as):
            return True
        meant = recorded_company(name, self.all_records or [self.record])
        return meant is not None and meant.id == self.record.id


@dataclass
class ProjectCompanies:
    """The project's companies, with the records that a run must save and those whose id a new company takes over."""

    companies: list[ProjectCompany] = field(default_factory=list)
    changed: list[CompanyRecord] = field(default_factory=list)
    replaced: list[CompanyRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class CompanyNames:
    """What names mean to a run, given the names in [source], BC's companies and the database's."""

    listed: Sequence[str] = ()
    companies: Sequence[Company] = ()
    records: Sequence[CompanyRecord] = ()

    def id_of(self, name: str) -> str | None:
        """The id of the company that the name means, which BC may no longer have."""
        in_bc = company_called(name, self.companies)
        record = _first_match(name, self.records, _LASTING_NAMES)
        if record is None:
            found = in_bc or recorded_company(name, self.records)
            return found.id if found else None
        if in_bc and in_bc.id != record.id and self._is_listed_by_present_name(record):
            # That company is listed under its new name, so its old one means the company that has it now.
            return in_bc.id
        return record.id

    def company(self, name: str) -> Company | None:
        company_id = self.id_of(name)
        return next((company for company in self.companies if company.id == company_id), None)

    def present_name(self, name: str) -> str:
        """A name that means none of BC's companies stays as it is."""
        company = self.company(name)
        return company.name if company else name

    def are_same(self, first: str, second: str) -> bool:
        return same_name(self.id_of(first) or first, self.id_of(second) or second)

    def is_listed(self, name: str) -> bool:
        return any(self.are_same(name, listed) for listed in self.listed)

    def _is_listed_by_present_name(self, record: CompanyRecord) -> bool:
        for name in self.listed:
            in_bc = company_called(name, self.companies)
            if in_bc and in_bc.id == record.id and _first_match(name, self.records, _LASTING_NAMES) in (None, record):
                return True
        return False


def company_called(name: str, companies: Sequence[Company]) -> Company | None:
    """Takes the name, also as it stands in a web address, the id or the display name."""
    return _first_match(name, companies, (lambda bc: [bc.name], lambda bc: [bc.id], lambda bc: [bc.display_name]))


def find_company(name: str, companies: Sequence[Company]) -> Company:
    """Works like `company_called`, and raises where there is no such company."""
    if company := company_called(name, companies):
        return company
    names = [company.name for company in companies]
    raise InputError("company.unknown", f'Business Central has no company "{name}".', _choice_hint(names, name))


def company_names_to_copy(wanted: Sequence[str], companies: Sequence[Company]) -> Sequence[str]:
    if wanted:
        return wanted
    if len(companies) == 1:
        return [companies[0].name]
    names = [company.name for company in companies]
    step = f"{_choice_hint(names, '')} Name it as companies in [source] of bcdesk.toml, or in the window's Settings."
    raise InputError("company.none", "The project names no company.", step if names else _choice_hint(names, ""))


def _choice_hint(names: Sequence[str], mistyped: str) -> str:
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
) -> ProjectCompanies:
    """`wanted` are the names in [source]. Several that mean one company count once."""
    result = ProjectCompanies()
    by_id = {company.id: company for company in companies}
    before = {record.id: record for record in records}
    current = dict(before)
    matches: dict[str, ProjectCompany] = {}
    names = company_names_to_copy(wanted, companies)
    meanings = CompanyNames(names, companies, records)
    for name in names:
        company_id = meanings.id_of(name) or find_company(name, companies).id
        record = before.get(company_id)
        if record and company_id not in by_id:
            # BC no longer has this id. A new company of the same name takes over its rows only if that is confirmed.
            namesake = company_called(name, companies) or company_called(record.present_name, companies)
            if not (namesake and confirmed and namesake.id not in before):
                matches.setdefault(record.id, ProjectCompany(record, _company_gone_error(record, namesake), name))
                continue
            if record.id in current:
                result.replaced.append(current.pop(record.id))
            company_id = namesake.id
            record = replace(record, id=company_id)
        company = by_id[company_id]
        record = current.get(company.id) or record or CompanyRecord(company.id, company.name, company.name)
        if any(old.id != record.id and same_name(old.stored_name, record.stored_name) for old in current.values()):
            matches.setdefault(record.id, ProjectCompany(record, _name_taken_error(company), name))
            continue
        if record.present_name != company.name:
            result.notes.append(
                f'"{record.present_name}" is now called "{company.name}". Its rows keep "{record.stored_name}".'
            )
        if own_schemas and not record.schema:
            record = replace(record, schema=_new_schema_name(record, list(current.values())))
        current[record.id] = _with_names_of(company, record)
        _keep_listed_name(name, record.id, current)
        matches.setdefault(record.id, ProjectCompany(record, company, name))

    result.changed = [record for record in current.values() if before.get(record.id) != record]
    for match in matches.values():
        record = current.get(match.record.id, match.record)
        if not own_schemas:
            record = replace(record, schema="")
        result.companies.append(replace(match, record=record, all_records=tuple(current.values())))
    return result


def recorded_company(name: str, records: Sequence[CompanyRecord]) -> CompanyRecord | None:
    """The company that a name in the project meant at the last run. BC is not asked.

    A name means the company that it meant first, even if BC has since given it to another.
    """
    return _first_match(name, records, _LASTING_NAMES) or _first_match(name, records, _OTHER_NAMES)


def _first_match(name: str, records: Sequence[C], kinds: Sequence[Callable[[C], Sequence[str]]]) -> C | None:
    """Tries each kind of name in turn. One that several companies share means none of them."""
    for spelling in (name, unquote(name)):
        for names_of in kinds:
            found = [record for record in records if is_among(spelling, names_of(record))]
            if len(found) == 1:
                return found[0]
    return None


def _with_names_of(company: Company, record: CompanyRecord) -> CompanyRecord:
    """Takes over what BC calls the company now, and remembers what it was called."""
    former = list(record.former_names)
    for name in (record.present_name, record.display_name):
        if name and not is_among(name, [company.name, company.display_name, *former]):
            former.append(name)
    return replace(record, present_name=company.name, display_name=company.display_name, former_names=tuple(former))


def _keep_listed_name(name: str, company_id: str, current: dict[str, CompanyRecord]) -> None:
    """Changes `current` so that the name goes on meaning this company, and no other."""
    for record in list(current.values()):
        if record.id != company_id:
            kept = tuple(listed for listed in record.listed_names if not same_name(listed, name))
            current[record.id] = replace(record, listed_names=kept)
        elif not is_among(name, [record.id, record.stored_name, *record.listed_names]):
            current[record.id] = replace(record, listed_names=(*record.listed_names, name))


def _new_schema_name(record: CompanyRecord, others: Sequence[CompanyRecord]) -> str:
    schema = sql_name(record.stored_name).encode()[:50].decode(errors="ignore")
    return f"{schema}_{record.id[:8]}" if any(same_name(other.schema, schema) for other in others) else schema


def _company_gone_error(record: CompanyRecord, namesake: Company | None) -> BcdeskError:
    if namesake:
        return HeldBack(
            "held.company",
            f'"{namesake.name}" in BC is not the company that was loaded under that name: it has another id.',
            "To replace the old company's rows with the new one's, run `bcdesk sync --confirm`, for all tables.",
        )
    return BcdeskError(
        "company.gone",
        f'The company "{record.present_name}" is no longer in Business Central, or may no longer be read.',
        "Its rows are kept. Take it out of companies in the project, or restore access to it.",
    )


def _name_taken_error(company: Company) -> BcdeskError:
    return BcdeskError(
        "company.name_taken",
        f'The database already holds another company\'s rows under the name "{company.name}".',
        "Give the new company another name in BC, or copy it to another schema with a project of its own.",
    )


def any_company(companies: Sequence[ProjectCompany]) -> Company:
    """The first company that can be read. If none can, it raises the first one's error."""
    readable = (matched.company for matched in companies if isinstance(matched.company, Company))
    return next(readable, None) or unwrap(companies[0].company)


def require_company_of_url(source: SourceSettings, names: CompanyNames) -> None:
    named = source.addressed_company
    if named and not names.is_listed(named):
        raise InputError(
            "company.unknown",
            f'The url in [source] names the company "{names.present_name(named)}", which is not among its companies.',
            f'Add it to companies, or set url = "{source.url}" to copy only those that are listed.',
        )


def require_company_of_endpoint(entry: TableSettings, copied: Sequence[str], names: CompanyNames) -> None:
    """`copied` are the companies that the entry is set to be copied for."""
    if other := other_company(entry.addressed_company, copied, names):
        name = names.present_name(entry.addressed_company)
        raise InputError(
            "company.unknown",
            f'The address of {entry.title} names the company "{name}", but it would be copied for "{other}".',
            f'To copy only "{name}", list it in companies, both in [source] and for the table. '
            f'To copy the project\'s companies, set endpoint = "{entry.endpoint}".',
        )


def other_company(named: str, copied: Sequence[str], names: CompanyNames) -> str:
    """One of `copied` that is not the `named` one, or an empty text. A project that lists none copies BC's only one."""
    if not named:
        return ""
    for name in copied or [company.id for company in names.companies]:
        if not names.are_same(named, name):
            return names.present_name(name)
    return ""


def chosen_companies(companies: Sequence[ProjectCompany], names: Sequence[str]) -> list[ProjectCompany]:
    for name in names:
        if not any(company.is_called(name) for company in companies):
            listed = [company.record.present_name for company in companies]
            raise InputError(
                "company.unknown",
                f'The project has no company "{name}".',
                f"{did_you_mean(name, listed)}Its companies are: {'; '.join(listed)}",
            )
    return [company for company in companies if not names or any(company.is_called(name) for name in names)]
