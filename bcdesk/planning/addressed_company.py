"""Refusing to copy one company from an address that names another."""

from collections.abc import Sequence

from bcdesk.model.errors import InputError
from bcdesk.planning.companies import CompanyNames
from bcdesk.project import SourceSettings, TableSettings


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
    for each in copied or [company.id for company in names.companies]:
        if not names.are_same(named, each):
            return names.present_name(each)
    return ""
