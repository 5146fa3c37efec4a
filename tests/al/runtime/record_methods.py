"""The methods of Record, RecordRef, FieldRef and KeyRef."""

from decimal import Decimal, localcontext

from bcdesk.demo.reading.filters import filter_between
from bcdesk.demo.tables.schema import SYSTEM_FIELDS, SYSTEM_ID, VERSION
from bcdesk.demo.writing.base_application import BaseApplication
from tests.al.compiler import types
from tests.al.compiler.library import method
from tests.al.runtime import conversions, filters, formats
from tests.al.runtime.records import CLOSED, FieldRef, Record
from tests.al.runtime.values import AlError, Failure, UnknownBehaviour, to_units

_BOTH = "Record, RecordRef"
_UPDATE_LOCK = types.ordinal(types.SIMPLE["isolationlevel"], "UpdLock")


def _identified(record):
    listed = (f"{each.name}='{formats.written(each.type, record.read(each))}'" for each in record.table.key_columns)
    return f"Identification fields and values: {','.join(listed)}"


def _missing(record):
    return Failure(f"The {record.table.name} does not exist. {_identified(record)}")


def _require_found(record, is_found):
    if not is_found:
        within = "There is no {} within the filter." if record.filters else "The {} table is empty."
        raise Failure(within.format(record.table.name))


def _show_first(record, conditions):
    row = next(record.matching(conditions), None)
    if row is None:
        raise _missing(record)
    record.show(row)
    record.forget_position()


def _key_conditions(record):
    return [filter_between(each.field, record.stored(each), record.stored(each)) for each in record.table.key_columns]


def _run_trigger(record, name, is_wanted):
    if is_wanted and record.table.object and (trigger := record.table.object.procedure(name)):
        record.session.program.functions[trigger.function](record.session, record.enter())


def _is_demo_table(record):
    return not record.table.object and record.buffer is None


@method("Record", "Get(Any...) Ok")
def get(record, *key):
    """It ignores the filters."""
    if len(key) > len(record.table.key_columns):
        raise AlError(f"Too many key fields were specified, so {record.table.name} could not be retrieved.")
    wanted = Record(record.session, record.table)
    for column, value in zip(record.table.key_columns, key, strict=False):
        wanted.write(column, conversions.unwrap(value, column.type))
    try:
        _show_first(record, _key_conditions(wanted))
    except Failure:
        raise _missing(wanted) from None


@method("Record", "GetBySystemId(Guid) Ok", runtime=4.0)
def get_by_id(record, system_id):
    _show_first(record, [filter_between(SYSTEM_FIELDS[SYSTEM_ID], system_id, system_id)])


@method(_BOTH, "Find([Text]) Ok")
def find(record, which="="):
    if which in ("-", "+"):
        _require_found(record, record.start(which == "-"))
        return
    if not which or set(which) - set("=<>") or len(set(which)) < len(which):
        raise AlError(f"There is an invalid character in the Find expression '{which}'.")
    for direction in which:
        if direction != "=" and record.start(direction == ">", after_current=True):
            return
        if direction == "=" and (row := next(record.matching([*record.filters.values(), *_key_conditions(record)]), 0)):
            record.show(row)
            return
    raise _missing(record)


@method(_BOTH, "FindSet([Boolean]) Ok")
@method(_BOTH, "FindFirst() Ok")
def find_first(record, for_update=False):
    _require_found(record, record.start(forward=True))


@method(_BOTH, "FindLast() Ok")
def find_last(record):
    _require_found(record, record.start(forward=False))


@method(_BOTH, "Next([Integer]) ?Integer")
def next_row(record, steps=1):
    taken = 0
    while taken < abs(steps) and record.advance(steps > 0):
        taken += 1
    return taken if steps > 0 else -taken


@method(_BOTH, "Count() Integer")
def count(record):
    return record.count()


@method(_BOTH, "IsEmpty() Boolean")
def is_empty(record):
    return next(record.matching(list(record.filters.values())), None) is None


@method(_BOTH, "Init()")
def initialize(record):
    """The primary key keeps its values."""
    record.show({column.no: record.stored(column) for column in record.table.key_columns})
    for no, text in record.table.initial.items():
        record.write(record.table.columns[no], formats.evaluated(record.table.columns[no].type, text.strip("'")))


@method(_BOTH, "Insert([Boolean]) Ok")
def insert(record, with_trigger=False):
    _run_trigger(record, "OnInsert", with_trigger)
    if _is_demo_table(record):
        is_done = record.session.write_demo_row(record, BaseApplication.insert, with_trigger)
    else:
        is_done = record.session.insert(record)
    if not is_done:
        raise Failure(f"The record in table {record.table.name} already exists. {_identified(record)}")


@method(_BOTH, "Modify([Boolean]) Ok")
def modify(record, with_trigger=False):
    _run_trigger(record, "OnModify", with_trigger)
    if _is_demo_table(record):
        is_done = record.session.write_demo_row(record, BaseApplication.modify, with_trigger)
    else:
        is_done = record.session.modify(record)
    if not is_done:
        raise _missing(record)


@method(_BOTH, "Delete([Boolean]) Ok")
def delete(record, with_trigger=False):
    _run_trigger(record, "OnDelete", with_trigger)
    if _is_demo_table(record):
        _show_first(record, _key_conditions(record))
        record.session.write_demo_row(record, BaseApplication.delete, with_trigger)
    elif not record.session.delete(record):
        raise _missing(record)


@method("Record", "DeleteAll([Boolean])")
def delete_all(record, with_trigger=False):
    record.session.require_write(record, "D")
    each = Record(record.session, record.table)
    for row in list(record.rows(forward=True)):
        each.show(row)
        delete(each, with_trigger)


@method("Record", "CalcFields(Field) Ok")
def calculate_field(record, column):
    record.calculate(column)


@method("Record", "TestField(Field)")
def require_value(record, column):
    if record.stored(column) == column.blank:
        raise AlError(f"{column.name} must have a value in {record.table.name}. It cannot be zero or empty.")


@method(_BOTH, "Reset()")
def reset(record):
    record.reset()


@method("Record", "SetRange(Field, [Value], [Value])")
def set_range(record, column, first=None, last=None):
    record.set_filter(column, first and filters.range_filter(column, first, last or first))


@method("Record", "SetFilter(Field, Text, Value...)")
def set_filter(record, column, text, *arguments):
    record.set_filter(column, filters.text_filter(column, text, arguments))


@method(_BOTH, "SetView(Text)")
def set_view(record, view):
    sorting, is_ascending, conditions = filters.read_view(record.table, view)
    record.key = tuple(column.no for column in sorting) or record.table.keys[0]
    record.is_ascending = is_ascending
    record.filters = {place: each for place, each in record.filters.items() if place[0] != record.group}
    record.forget_position()
    for column, condition in conditions.items():
        record.set_filter(column, condition)


@method("Record", "SetCurrentKey(Field, Field...) ?Boolean")
def set_key(record, *columns):
    wanted = tuple(column.no for column in columns)
    record.key = next((key for key in record.table.keys if key[: len(wanted)] == wanted), wanted)
    record.forget_position()
    return True


@method("RecordRef", "CurrentKeyIndex([Integer]) ?Integer")
def current_key(record, index=None):
    if index is not None:
        _, record.key = key_at(record, index)
        record.forget_position()
    return record.table.keys.index(record.key) + 1 if record.key in record.table.keys else -1


def _list_setting(name, attribute, kind, runtime=1.0):
    @method(_BOTH, f"{name}([{kind}]) ?{kind}", runtime)
    def setting(record, value=None):
        if value is not None:
            setattr(record, attribute, value)
            record.forget_position()
        return getattr(record, attribute)


_list_setting("FilterGroup", "group", "Integer")
_list_setting("Ascending", "is_ascending", "Boolean")
_list_setting("SecurityFiltering", "security", "SecurityFilter")
_list_setting("ReadIsolation", "isolation", "IsolationLevel", runtime=11.0)


@method(_BOTH, "LockTable()")
def lock_table(record):
    record.isolation = _UPDATE_LOCK
    record.session.locked.add(record.table.name)


@method(_BOTH, "ReadPermission() Boolean")
def may_read(record):
    return record.session.may_read(record)


@method("Record", "ChangeCompany(Text) Ok")
def change_company(record, name):
    found = [each for each in record.session.state.companies if to_units(each.name) == name]
    if not found:
        raise Failure(f"The company '{name}' does not exist.")
    record.company = found[0]


@method(_BOTH, "RecordId() RecordId")
def record_id(record):
    return record.record_id()


@method("RecordRef", "SetLoadFields(Integer...) ?Boolean", runtime=6.0)
def load_only(record, *numbers):
    record.loaded = {*record.table.definition.key, *SYSTEM_FIELDS} if numbers else None
    return load_also(record, *numbers)


@method("RecordRef", "AddLoadFields(Integer...) ?Boolean", runtime=6.0)
def load_also(record, *numbers):
    if any(field_at(record, no).column.field.kind != "Normal" for no in numbers):
        raise AlError("Only a normal field can be loaded.")
    if record.loaded is not None:
        record.loaded.update(numbers)
    return True


@method("RecordRef", "Open(Integer)")
def open_table(session, reference, number):
    reference.record = Record(session, session.table_numbered(number))


@method("RecordRef", "Close()")
def close(reference):
    reference.record = CLOSED


@method("RecordRef", "GetTable(Record)")
def point_at(session, reference, other):
    record = reference.record = Record(session, other.table)
    record.assign(other)
    record.filters, record.key, record.is_ascending = other.filters.copy(), other.key, other.is_ascending


@method("RecordRef", "Number() Integer")
def table_number(reference):
    return 0 if reference.record is CLOSED else reference.record.table.id


@method("RecordRef", "Name() Text")
def table_name(record):
    return to_units(record.table.name)


@method("RecordRef", "SystemIdNo() Integer", runtime=4.0)
def system_id_number(record):
    return SYSTEM_ID


@method("RecordRef", "FieldExist(Integer) Boolean")
def has_field(record, no):
    return no in record.table.columns and no != VERSION and record.table.columns[no].field.usable


@method("RecordRef", "Field(Integer) FieldRef")
def field_at(record, no):
    column = record.table.columns.get(no)
    if column is None or column.field.state == "Removed":
        raise AlError(f"The supplied field number '{no}' cannot be found in the '{record.table.name}' table.")
    return FieldRef(record, column)


@method("RecordRef", "KeyIndex(Integer) KeyRef")
def key_at(record, index):
    if not 1 <= index <= len(record.table.keys):
        raise AlError("Index out of bounds.")
    return record, record.table.keys[index - 1]


@method("RecordRef", "KeyCount() Integer")
def key_count(record):
    return len(record.table.keys)


@method("KeyRef", "Active() Boolean")
def is_key_active(key):
    return True


@method("KeyRef", "FieldCount() Integer")
def key_length(key):
    return len(key[1])


@method("KeyRef", "FieldIndex(Integer) FieldRef")
def key_field(key, index):
    record, numbers = key
    if not 1 <= index <= len(numbers):
        raise AlError("Index out of bounds.")
    return FieldRef(record, record.table.columns[numbers[index - 1]])


@method("FieldRef", "Value() ?FieldValue")
def value_of(field):
    return field.read()


@method("FieldRef", "Value(Any)")
def set_value(field, value):
    field.record.write(field.column, conversions.unwrap(value, field.column.type))


@method("FieldRef", "Validate(Any)")
def validate(field, value):
    record = field.record
    if not _is_demo_table(record):
        raise UnknownBehaviour(f"Validating a field of {record.table.name}")
    set_value(field, value)
    table, row = record.table.definition, record.row | record.changes
    validated = record.session.in_base_application(lambda logic: logic.validate(table, row, field.column.field))
    record.changes |= {no: stored for no, stored in validated.items() if row.get(no) != stored}


@method("FieldRef", "CalcField() Ok")
def calculate(field):
    field.record.calculate(field.column)


@method("FieldRef", "CalcSum() Ok")
def calculate_sum(field):
    """It adds up the rows themselves, so the twin's indexes of sums are checked against them."""
    record, column = field.record, field.column
    if column.field.kind != "Normal":
        raise Failure(f"The {column.name} field in the {record.table.name} table cannot be summed.")
    if column.field.type != "Decimal":
        raise UnknownBehaviour(f"Summing a field of the type {column.field.type}")
    with localcontext(prec=60):
        total = sum(Decimal(row.get(column.no, 0)) for row in record.matching(list(record.filters.values())))
    record.changes[column.no] = format(Decimal(total), "f")


@method("FieldRef", "SetRange([Any], [Any])")
def set_field_range(field, first=None, last=None):
    set_range(field.record, field.column, first, last)


@method("FieldRef", "SetFilter(Text, Any...)")
def set_field_filter(field, text, *arguments):
    set_filter(field.record, field.column, text, *arguments)


method("FieldRef", "Number() Integer")(lambda field: field.column.no)
method("FieldRef", "Name() Text")(lambda field: to_units(field.column.name))
method("FieldRef", "Type() FieldType")(lambda field: field.column.field_type)
method("FieldRef", "Class() FieldClass")(lambda field: field.column.field_class)
method("FieldRef", "EnumValueCount() Integer", runtime=4.0)(lambda field: len(field.column.type.members))


def _member(field, index):
    if not 1 <= index <= len(field.column.type.members):
        raise AlError("Index out of bounds.")
    return field.column.type.members[index - 1]


@method("FieldRef", "GetEnumValueOrdinal(Integer) Integer", runtime=4.0)
def member_ordinal(field, index):
    return _member(field, index)[0]


@method("FieldRef", "GetEnumValueName(Integer) Text", runtime=4.0)
def member_name(field, index):
    return to_units(_member(field, index)[1])
