"""Steps that an administrator takes: on companies, permissions, apps and the definitions of tables.

A change to a definition moves no row version, as in BC.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bcdesk.demo import steps
from bcdesk.demo.errors import StepError
from bcdesk.demo.storage.apps import BASE_APPLICATION, BcApp
from bcdesk.demo.storage.state import SHARED, BcCompany, DatabaseState, store_id_of
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables.schema import VERSION, BcField, BcTable, Row
from bcdesk.demo.tables.values import BLANKS, blank_value, from_step

_NOT_IN_KEYS = ("Blob", "Media", "MediaSet", "TableFilter")


def truncate(state: DatabaseState, company: BcCompany, table: BcTable) -> None:
    """Empties the table without a trace in the Change Log, and restarts its numbering."""
    state.stores[store_id_of(company, table)] = RowStore()
    state.counters.pop(store_id_of(company, table), None)


def set_permission(state: DatabaseState, company: BcCompany, step: steps.Permission) -> None:
    if step.company is None:
        state.permissions = {key: access for key, access in state.permissions.items() if key[1] != step.table}
    state.permissions[SHARED if step.company is None else company.id, step.table] = step.access


def rename_company(state: DatabaseState, company: BcCompany, name: str) -> None:
    _require_free_name(state, name)
    state.companies[state.companies.index(company)] = BcCompany(company.id, name, name)


def set_display_name(state: DatabaseState, company: BcCompany, display_name: str) -> None:
    """Unlike a name, a display name may be empty or the same as another company's."""
    state.companies[state.companies.index(company)] = BcCompany(company.id, company.name, display_name)


def copy_company(state: DatabaseState, company: BcCompany, copy: BcCompany) -> None:
    """The copy keeps every SystemId and audit stamp. Its rows are new to the database, so their versions are too."""
    _require_free_name(state, copy.name)
    state.companies.append(copy)
    for table in state.tables.values():
        if table.per_company:
            source = state.store(store_id_of(company, table))
            ledger = source.ledger and source.ledger.with_base_version(state.version)
            state.version += ledger.size if ledger else 0
            rows = [(key, row | {VERSION: str(state.next_version())}) for key, row in source.written.items()]
            store = state.stores[store_id_of(copy, table)] = RowStore(rows, ledger)
            store.superseded = source.superseded.copy()


def _require_free_name(state: DatabaseState, name: str) -> None:
    if state.company(name):
        raise StepError(f"There is already a company named {name!r}.")


def install_app(state: DatabaseState, step: steps.InstallApp) -> None:
    app_id = step.id.lower()
    installed = state.apps.get(app_id)
    if installed:
        state.apps[app_id] = BcApp(step.name or installed.name, step.publisher or installed.publisher, step.version)
    elif step.name and step.publisher:
        state.apps[app_id] = BcApp(step.name, step.publisher, step.version)
    else:
        raise StepError('An app that is not installed yet needs a "name" and a "publisher".')


def uninstall_app(state: DatabaseState, step: steps.UninstallApp) -> None:
    if step.id.lower() == BASE_APPLICATION or not state.apps.pop(step.id.lower(), None):
        raise StepError("That app is not installed, or is the base application.")


def add_table(state: DatabaseState, step: steps.AddTable) -> None:
    if step.table in state.tables or any(other.name == step.name for other in state.tables.values()):
        raise StepError("There is already a table with that number or name.")
    table = BcTable(step.table, step.name, tuple(step.key), {}, step.per_company)
    for new_field in step.fields:
        table = _with_new_field(table, new_field)
    if len(set(table.key)) < len(table.key):
        raise StepError("The key names a field twice.")
    for no in table.key:
        field = _require_field(table, no)
        if field.type in _NOT_IN_KEYS or field.type not in BLANKS:
            raise StepError(f"A {field.type} field cannot be part of the key.")
    state.tables[table.id] = table
    # A deleted table may have had this number, and its rows must not come back.
    for company in state.companies:
        truncate(state, company, table)


def add_field(state: DatabaseState, table: BcTable, step: steps.AddField) -> None:
    extended = _with_new_field(table, step)
    _require_not_computed(state, table, step.field)
    state.tables[table.id] = extended


def alter_field(state: DatabaseState, table: BcTable, step: steps.AlterField) -> None:
    old = _require_field(table, step.field)
    if step.name != old.name and step.name in table.by_name:
        raise StepError(f"{table.name} already has a field named {step.name}.")
    type_name = step.type or old.type
    members = [*old.members, *step.members] if type_name == "Option" else step.members
    length = step.length or (old.length if type_name in ("Text", "Code") else 0)
    new = replace(old, name=step.name or old.name, type=type_name, length=length, members=_sort_members(members))
    _validate_field(new)
    if new.type != old.type and (old.no in table.key or old.kind != "Normal"):
        raise StepError("The type of a key field or a calculated field cannot be changed.")
    if new.type != old.type or new.length < old.length:
        _require_not_computed(state, table, old.no)
        _rewrite(state, table, old.no, lambda row: _convert_value(row, old, new))
    state.tables[table.id] = table.with_field(new)


def remove_field(state: DatabaseState, table: BcTable, step: steps.RemoveField) -> None:
    field = _require_field(table, step.field)
    if step.how == "obsolete":
        state.tables[table.id] = table.with_field(replace(field, state="Removed"))
    elif step.how == "disable":
        state.tables[table.id] = table.with_field(replace(field, enabled=False))
    elif field.no in table.key:
        raise StepError("A key field can be made obsolete, but not deleted.")
    else:
        _rewrite(state, table, field.no, lambda row: _without_field(row, field.no))
        state.tables[table.id] = replace(table, fields=_without_field(table.fields, field.no))


def remove_table(state: DatabaseState, table: BcTable, step: steps.RemoveTable) -> None:
    if step.how == "obsolete":
        state.tables[table.id] = replace(table, removed=True)
    else:
        del state.tables[table.id]


def _with_new_field(table: BcTable, new: steps.AddField | steps.NewField) -> BcTable:
    if new.field in table.fields or new.name in table.by_name:
        raise StepError(f"{table.name} already has a field with that number or name.")
    field = BcField(new.field, new.name, new.type, new.length or 0, members=_sort_members(new.members))
    return table.with_field(_validate_field(field))


def _sort_members(members: list[tuple[int, str]]) -> tuple[tuple[int, str], ...]:
    """If an ordinal is given twice, the later name counts."""
    return tuple(sorted(dict(members).items()))


def _require_field(table: BcTable, no: int) -> BcField:
    if no not in table.fields:
        raise StepError(f"{table.name} has no field {no}.")
    return table.fields[no]


def _validate_field(field: BcField) -> BcField:
    if (field.type in ("Text", "Code")) != bool(field.length):
        raise StepError('A Text or Code field needs a "length", and no other type has one.')
    if (field.type == "Option") != bool(field.members):
        raise StepError('An Option field needs "members", and no other type has them.')
    return field


def _require_not_computed(state: DatabaseState, table: BcTable, no: int) -> None:
    ledgers = (state.store(store_id_of(company, table)).ledger for company in state.companies)
    if any(ledger and ledger.entries_with(no) for ledger in ledgers):
        raise StepError(f"Field {no} of {table.name} is computed on demand, so its values cannot be converted.")


def _without_field(by_number: Mapping[int, Any], no: int) -> dict[int, Any]:
    return {other: value for other, value in by_number.items() if other != no}


def _convert_value(row: Row, old: BcField, new: BcField) -> Row:
    value = row[old.no]
    if value == blank_value(old):
        return _without_field(row, old.no)
    return row | {new.no: from_step(new, int(value) if isinstance(value, bool) else value)}


def _rewrite(state: DatabaseState, table: BcTable, no: int, change: Callable[[Row], Row]) -> None:
    for store_id in {store_id_of(company, table) for company in state.companies}:
        store = state.stores[store_id] = state.store(store_id).copy()
        store.apply({key: change(row) for key, row in store.written.items() if no in row})
