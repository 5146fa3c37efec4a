"""The value that a variable starts with."""

from decimal import Decimal

from bcdesk.demo.tables.values import NULL_GUID
from tests.al.compiler import types
from tests.al.runtime.json_values import JsonArray, JsonObject
from tests.al.runtime.records import NO_FIELD, Record, RecordRef

BLANKS = {
    **dict.fromkeys(("Integer", "BigInteger", "Duration", "Char", "Option", "Enum", "Date", "Time", "DateTime"), 0),
    **dict.fromkeys((kind.kind for kind in types.PLATFORM_ENUMS.values()), 0),
    **dict.fromkeys(("Text", "Code", "DateFormula", "RecordId"), ""),
    **dict.fromkeys(("JsonToken", "JsonValue", "KeyRef", "ModuleInfo", "OutStream"), None),
    "Boolean": False,
    "Decimal": Decimal(0),
    "Guid": NULL_GUID,
    "Variant": (types.NOTHING, None),
    "FieldRef": NO_FIELD,
    "InStream": b"",
    "Version": "0.0.0.0",
}
_EMPTY = {"List": list, "Dictionary": dict, "JsonObject": JsonObject, "JsonArray": JsonArray, "RecordRef": RecordRef}


class Instance:
    """A codeunit or page, whose global variables are made when it is first called."""

    def __init__(self, session, owner):
        self._session, self._owner = session, owner
        self._globals = None

    def enter(self):
        if self._globals is None:
            self._session.require(self._owner.kind, self._owner.name, "X")
            record = self._owner.table and Record(self._session, self._owner.table)
            self._globals = globals_of(self._session, self._owner, record)
        return self._globals


def globals_of(session, owner, record):
    return [*([initial(session, each.type)] for each in owner.variables), [record]]


def initial(session, kind):
    if kind.kind in BLANKS:
        return BLANKS[kind.kind]
    if kind.kind == "Record":
        return Record(session, session.table_named(kind.name), kind.is_temporary)
    if kind.kind == "Codeunit":
        return Instance(session, session.program.symbols.find("codeunit", kind.name))
    if kind.kind == "Array":
        return [[initial(session, kind.items[0])] for _ in range(kind.length)]
    # A TextBuilder and the System Application's codeunits keep what they hold in a list.
    return _EMPTY.get(kind.kind, list)()


def copied(value):
    """A record or array that is passed without var."""
    if isinstance(value, list):
        return [[copied(item) if isinstance(item, Record) else item] for (item,) in value]
    record = Record(value.session, value.table)
    record.assign(value)
    return record
