"""The companies that a project can tick, and the names that it must then list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import InputError
from bcdesk.model.names import same_name
from bcdesk.model.tables import Company
from bcdesk.planning.companies import CompanyNames, company_called


@dataclass(frozen=True)
class CompanyChoice:
    key: str
    """The company's id. For a name that means no company, that name."""
    name: str
    note: str = ""
    is_problem: bool = False


@dataclass(frozen=True)
class CompanyChoices:
    companies: Sequence[Company] | None = None
    """BC's. None until they are fetched."""
    records: Sequence[CompanyRecord] | None = None
    """The database's. None until they are read, or if they cannot be."""

    def choices(self, listed: Sequence[str], earlier: Iterable[str]) -> list[CompanyChoice]:
        """BC's companies, and then whatever else the project lists or has listed `earlier`."""
        found = {company.id: self._choice(company) for company in self.companies or ()}
        for name in (*earlier, *listed):
            key = self._key(name, listed)
            if self.companies is None:
                found.setdefault(key, CompanyChoice(key, name))
            else:
                found.setdefault(key, CompanyChoice(key, name, "Not found in BC", is_problem=True))
        return list(found.values())

    def ticked(self, listed: Sequence[str]) -> set[str]:
        return {self._key(name, listed) for name in listed}

    def with_tick(self, listed: Sequence[str], earlier: Sequence[str], choice: CompanyChoice) -> tuple[str, ...]:
        """Keeps the spelling and order of `earlier`, which has every name that the project has listed.

        A name that means no company would stop every run, so it is refused, and dropped if it was listed.
        """
        if self._is_unknown(choice.key):
            what = f'Business Central has no company "{choice.name}".'
            raise InputError("company.unknown", what, "Tick it under its present name.")
        keys = {name: self._key(name, listed) for name in listed if not self._is_unknown(name)}
        spelling = next((name for name in earlier if self._key(name, listed) == choice.key), choice.name)
        keys[choice.key if spelling in keys else spelling] = choice.key
        return self._spelled({name: keys[name] for name in (*earlier, *keys) if name in keys})

    def without_tick(self, listed: Sequence[str], choice: CompanyChoice) -> tuple[str, ...]:
        keys = {name: self._key(name, listed) for name in listed}
        return self._spelled({name: key for name, key in keys.items() if key != choice.key})

    def _spelled(self, keys: dict[str, str]) -> tuple[str, ...]:
        """Gives the names, or the id in place of a name that a run would take for another company."""
        while wrong := [name for name, key in keys.items() if name != key and self._key(name, list(keys)) != key]:
            keys = {key if name in wrong else name: key for name, key in keys.items()}
        return tuple(keys)

    def _names(self, listed: Sequence[str]) -> CompanyNames:
        return CompanyNames(listed, self.companies or (), self.records or ())

    def _key(self, name: str, listed: Sequence[str]) -> str:
        names = self._names(listed)
        # A company that was deleted and made again under its name is shown as the new one.
        company = names.company(name) or company_called(name, names.companies)
        return company.id if company else names.id_of(name) or name

    def _is_unknown(self, name: str) -> bool:
        return self.companies is not None and self.records is not None and self._names(()).id_of(name) is None

    def _choice(self, company: Company) -> CompanyChoice:
        records = self.records or ()
        own = next((record for record in records if record.id == company.id), None)
        if own and not same_name(own.stored_name, company.name):
            return CompanyChoice(company.id, company.name, f'Renamed from "{own.stored_name}"')
        if not own and any(same_name(record.stored_name, company.name) for record in records):
            return CompanyChoice(
                company.id, company.name, "Another company was loaded under this name", is_problem=True
            )
        if company.display_name and not same_name(company.display_name, company.name):
            return CompanyChoice(company.id, company.name, f'Shown in BC as "{company.display_name}"')
        return CompanyChoice(company.id, company.name)
