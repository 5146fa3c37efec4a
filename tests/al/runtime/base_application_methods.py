"""The procedures of the base application that our apps call. The demo has the logic behind them."""

from bcdesk.demo.tables.collation import key_of
from tests.al.compiler.library import method
from tests.al.runtime.values import UnknownBehaviour, to_units

_DIMENSIONS = "Codeunit DimensionManagement"


def _buffer_of(record):
    if record.buffer is None or record.table.name != "Dimension Set Entry":
        raise UnknownBehaviour("A dimension set in anything but a temporary Dimension Set Entry")
    return record.buffer


@method(_DIMENSIONS, "GetDimensionSet(var Record, Integer)")
def load_set(session, codeunit, record, set_id):
    buffer, definition = _buffer_of(record), record.table.definition
    buffer.apply({key_of(definition, row): None for row in record.rows(forward=True)})
    for row in session.in_base_application(lambda application: application.set_entries(set_id)):
        buffer.apply({key_of(definition, row): row})
        record.show(row)


@method(_DIMENSIONS, "GetDimensionSetID(var Record) Integer")
def find_set(session, codeunit, record):
    """As in BC, the values are known by their ids, and a set id in the current entry hides the entries of others."""
    _buffer_of(record)
    current = record.stored(record.table.columns[1])
    entries = [row for row in record.rows(forward=True) if current in (0, row.get(1))]

    def find(application):
        if any(application.get(349, row[2], row[3]).get(12, 0) != row.get(4, 0) for row in entries):
            raise UnknownBehaviour("An entry without the id of its dimension value")
        return application.dimension_set_id({row[2]: row[3] for row in entries})

    session.require_no_try()
    return session.in_base_application(find)


@method(_DIMENSIONS, "UpdateGlobalDimFromDimSetID(Integer, var Code, var Code)")
def global_values(session, codeunit, set_id, first, second):
    values = session.in_base_application(lambda application: application.global_dimension_values(set_id))
    first[0], second[0] = map(to_units, values)
