"""Steps that an administrator takes: on companies, permissions and whole tables."""

from collections.abc import Callable
from dataclasses import replace

from bcdesk.demo import steps
from bcdesk.demo.errors import StepError
from bcdesk.demo.storage.apps import BcApp
from bcdesk.demo.storage.state import SHARED, BcCompany, DatabaseState, store_id_of
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables.schema import VERSION, BcField, BcTable, Key, Row
from bcdesk.demo.tables.values import BLANKS, blank_value, from_step

_NOT_IN_KEYS = ("Blob", "Media", "MediaSet", "TableFilter")


def truncate(state: DatabaseState, company: BcCompany, table: BcTable) -> None:
    """Empties the table without a trace in the Change Log, and restarts its numbering."""
    state.stores[store_id_of(company, table)] = RowStore()
    state.counters.pop(store_id_of(company, table), None)


def set_permission(state: DatabaseState, company: BcCompany, step: steps.Permission) -> None:
    if step.company is None:
        state.permissions = {place: access for place, access in state.permissions.items() if place[1] != step.table}
    state.permissions[SHARED if step.company is None else company.id, step.table] = step.access


def rename_company(state: DatabaseState, company: BcCompany, name: str) -> None:
    _require_free(state, name)
    state.companies[state.companies.index(company)] = BcCompany(company.id, name, name)


def set_display_name(state: DatabaseState, company: BcCompany, display_name: str) -> None:
    """Unlike a name, it may be empty or another company's."""
    state.companies[state.companies.index(company)] = BcCompany(company.id, company.name, display_name)


def copy_company(state: DatabaseState, company: BcCompany, copy: BcCompany) -> None:
    """The copy keeps every SystemId and audit stamp. Its rows are new to the database, so their versions are too."""
    _require_free(state, copy.name)
    state.companies.append(copy)
    for table in state.tables.values():
        if table.per_company:
            source = state.store(store_id_of(company, table))
            ledger = source.ledger and source.ledger.rebased(state.version)
            state.version += ledger.size if ledger else 0
            rows = [(key, row | {VERSION: str(state.next_version())}) for key, row in source.written.items()]
            store = state.stores[store_id_of(copy, table)] = RowStore(rows, ledger)
            store.hidden = source.hidden.copy()


def _require_free(state: DatabaseState, name: str) -> None:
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


def add_table(state: DatabaseState, step: steps.AddTable) -> None:
    if step.table in state.tables or any(each.name == step.name for each in state.tables.values()):
        raise StepError("There is already a table with that number or name.")
    table = BcTable(step.table, step.name, tuple(step.key), {}, step.per_company)
    for described in step.fields:
        table = _with_new_field(table, described)
    if len(set(table.key)) < len(table.key):
        raise StepError("The key names a field twice.")
    for no in table.key:
        field = _existing(table, no)
        if field.type in _NOT_IN_KEYS or field.type not in BLANKS:
            raise StepError(f"A {field.type} field cannot be part of the key.")
    state.tables[table.id] = table
    # A deleted table may have had this number, and its rows must not come back.
    for company in state.companies:
        state.stores[store_id_of(company, table)] = RowStore()
        state.counters.pop(store_id_of(company, table), None)


def add_field(state: DatabaseState, table: BcTable, step: steps.AddField) -> None:
    extended = _with_new_field(table, step)
    _require_held(state, table, step.field)
    state.tables[table.id] = extended


def alter_field(state: DatabaseState, table: BcTable, step: steps.AlterField) -> None:
    old = _existing(table, step.field)
    if step.name != old.name and step.name in table.named:
        raise StepError(f"{table.name} already has a field named {step.name}.")
    type_name = step.type or old.type
    members = dict(old.members if type_name == "Option" else ()) | dict(step.members)
    length = step.length or (old.length if type_name in ("Text", "Code") else 0)
    new = replace(
        old, name=step.name or old.name, type=type_name, length=length, members=tuple(sorted(members.items()))
    )
    _checked(new)
    if new.type != old.type and (old.no in table.key or old.kind != "Normal"):
        raise StepError("The type of a key field or a calculated field cannot be changed.")
    if new.type != old.type or new.length < old.length:
        _require_held(state, table, old.no)
        _rewrite(state, table, old.no, lambda row: _converted(row, old, new))
    state.tables[table.id] = table.with_field(new)


def remove_field(state: DatabaseState, table: BcTable, step: steps.RemoveField) -> None:
    field = _existing(table, step.field)
    if step.how == "obsolete":
        state.tables[table.id] = table.with_field(replace(field, state="Removed"))
    elif step.how == "disable":
        state.tables[table.id] = table.with_field(replace(field, enabled=False))
    elif field.no in table.key:
        raise StepError("A key field can be made obsolete, but not deleted.")
    else:
        _rewrite(state, table, field.no, lambda row: _without(row, field.no))
        state.tables[table.id] = replace(
            table, fields={no: each for no, each in table.fields.items() if no != field.no}
        )


def add_version_key(state: DatabaseState, table: BcTable) -> None:
    state.tables[table.id] = replace(table, version_key=True)


def remove_table(state: DatabaseState, table: BcTable, step: steps.RemoveTable) -> None:
    if step.how == "obsolete":
        state.tables[table.id] = replace(table, removed=True)
    else:
        del state.tables[table.id]


def _with_new_field(table: BcTable, new: steps.AddField | steps.NewField) -> BcTable:
    if new.field in table.fields or new.name in table.named:
        raise StepError(f"{table.name} already has a field with that number or name.")
    field = BcField(new.field, new.name, new.type, new.length or 0, members=tuple(sorted(dict(new.members).items())))
    return table.with_field(_checked(field))


def _existing(table: BcTable, no: int) -> BcField:
    if no not in table.fields:
        raise StepError(f"{table.name} has no field {no}.")
    return table.fields[no]


def _checked(field: BcField) -> BcField:
    if (field.type in ("Text", "Code")) != bool(field.length):
        raise StepError('A Text or Code field needs a "length", and no other type has one.')
    if (field.type == "Option") != bool(field.members):
        raise StepError('An Option field needs "members", and no other type has them.')
    return field


def _require_held(state: DatabaseState, table: BcTable, no: int) -> None:
    ledgers = (state.store(store_id_of(company, table)).ledger for company in state.companies)
    if any(ledger and ledger.filling(no) for ledger in ledgers):
        raise StepError(f"Field {no} of {table.name} is computed on demand, so its values cannot be converted.")


def _without(row: Row, no: int) -> Row:
    return {other: value for other, value in row.items() if other != no}


def _converted(row: Row, old: BcField, new: BcField) -> Row:
    value = row[old.no]
    if value == blank_value(old):
        return _without(row, old.no)
    return row | {new.no: from_step(new, int(value) if isinstance(value, bool) else value)}


def _rewrite(state: DatabaseState, table: BcTable, no: int, change: Callable[[Row], Row]) -> None:
    for place in {store_id_of(company, table) for company in state.companies}:
        store = state.stores[place] = state.store(place).copy()
        changes: dict[Key, Row | None] = {key: change(row) for key, row in store.written.items() if no in row}
        store.apply(changes)
