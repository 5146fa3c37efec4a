"""Steps that an administrator takes: on companies, permissions and whole tables."""

from bcdesk.demo import steps
from bcdesk.demo.errors import StepError
from bcdesk.demo.schema import VERSION, Table
from bcdesk.demo.state import SHARED, Company, State, place_of
from bcdesk.demo.store import Store


def truncate(state: State, company: Company, table: Table) -> None:
    """Empties the table without a trace in the Change Log, and restarts its numbering."""
    state.stores[place_of(company, table)] = Store()
    state.counters.pop(place_of(company, table), None)


def set_permission(state: State, company: Company, step: steps.Permission) -> None:
    if step.company is None:
        state.permissions = {place: access for place, access in state.permissions.items() if place[1] != step.table}
    state.permissions[SHARED if step.company is None else company.id, step.table] = step.access


def rename_company(state: State, company: Company, name: str) -> None:
    _require_free(state, name)
    state.companies[state.companies.index(company)] = Company(company.id, name, name)


def set_display_name(state: State, company: Company, display_name: str) -> None:
    """Unlike a name, it may be empty or another company's."""
    state.companies[state.companies.index(company)] = Company(company.id, company.name, display_name)


def copy_company(state: State, company: Company, copy: Company) -> None:
    """The copy keeps every SystemId and audit stamp. Its rows are new to the database, so their versions are too."""
    _require_free(state, copy.name)
    state.companies.append(copy)
    for table in state.tables.values():
        if table.per_company:
            source = state.store(place_of(company, table))
            ledger = source.ledger and source.ledger.rebased(state.version)
            state.version += ledger.size if ledger else 0
            rows = [(key, row | {VERSION: str(state.next_version())}) for key, row in source.held.items()]
            store = state.stores[place_of(copy, table)] = Store(rows, ledger)
            store.hidden = source.hidden.copy()


def _require_free(state: State, name: str) -> None:
    if state.company(name):
        raise StepError(f"There is already a company named {name!r}.")
