"""Compares what the AL answers and stores with what the demo's Python twin of it does."""

import copy
import re
import uuid
from dataclasses import replace

from msgspec import structs

from bcdesk.demo import connector
from bcdesk.demo.database import POLL
from bcdesk.demo.errors import BcError
from bcdesk.demo.service_tasks import TaskApp
from bcdesk.demo.tables.schema import VERSION
from bcdesk.demo.tables.values import blank_value
from bcdesk.demo.writing.operations import WRITER_OPERATIONS, WriterApp

_DECIMAL = re.compile(r"-?\d+\.\d*0")


def ids_from(random):
    """Gives the twin the SystemIds that the database is about to give the AL."""
    copied = copy.copy(random)
    return lambda: str(uuid.UUID(int=copied.getrandbits(128), version=4))


def answer(operation, text, call, new_id):
    """The twin's reply, or its error."""
    try:
        # The AL's clock stands still during a request, so the twin's must too.
        call = replace(call, request=connector.decode_request(text), seconds=lambda: 0)
        if operation == POLL:
            return TaskApp(call.state.service_tasks, call.now).poll(call.request)
        if operation in WRITER_OPERATIONS:
            return WriterApp(call.state, call.company, call.now, new_id).answer(operation, call.request)
        return connector.answer(operation, call)
    except BcError as error:
        return error


def require_same_reply(operation, request, reply, expected):
    ours, theirs = _comparable(reply), _comparable(expected)
    if ours != theirs:
        place, al, twin = _first_difference("the reply", ours, theirs)
        raise AssertionError(f"In {place}, the AL has {al!r:.500} and the twin {twin!r:.500}.\n{operation} {request}")


def keep_records(twins_state, state, reply, expected):
    """The twin worked on a copy of the database. What it stored is kept beside what the AL stored."""
    if not isinstance(reply, BcError):
        if "marker" in reply:
            twins_state.markers[reply["marker"]] = twins_state.markers.pop(expected["marker"])
        state.markers, state.service_tasks = twins_state.markers, twins_state.service_tasks
        state.batches = twins_state.batches


def require_same_rows(state, twins_state):
    """Row versions may differ, because the AL's own table takes some."""
    for place in state.stores.keys() | twins_state.stores.keys():
        table = state.tables.get(place[1])
        if table is None or state.store(place) is twins_state.store(place):
            continue
        ours, theirs = (each.store(place).written for each in (state, twins_state))
        assert ours.keys() == theirs.keys(), f"The AL and the twin have other rows in {table.name}."
        for key in (key for key, row in ours.items() if row is not theirs[key]):
            al, twin = (_filled(table, rows[key]) for rows in (ours, theirs))
            assert al == twin, f"In {table.name}, the AL has {al} and the twin {twin}"


def _filled(table, row):
    blanks = {no: _comparable(blank_value(field)) for no, field in table.fields.items() if no in row}
    values = {no: _comparable(value) for no, value in row.items() if no != VERSION}
    return {no: value for no, value in values.items() if value != blanks.get(no)}


def require_same_tasks(records, twins):
    """The twin's new runs take the AL's ids first, since both are random."""
    assert len(records.runs) == len(twins.runs)
    pairs = zip(records.runs, twins.runs.values(), strict=True)
    twins.runs = {run_id: structs.replace(run, id=run_id) for run_id, run in pairs}
    for name in ("tasks", "agents", "runs"):
        ours, theirs = getattr(records, name), getattr(twins, name)
        assert ours.keys() == theirs.keys()
        for key in ours:
            al, twin = (_plain(each[key]) for each in (ours, theirs))
            different = {field: (al[field], twin[field]) for field in al if al[field] != twin[field]}
            assert not different, f"In {name}, the AL and the twin have {different}"


def _plain(record):
    fields = structs.asdict(record)
    if "tables" in fields:
        fields["tables"] = set(fields["tables"])
    if "queued_again" in fields:
        fields["queued_again"] = fields["queued_again"] or fields["queued"]
    return fields


def _comparable(value):
    """Without what the protocol leaves open: the words of an error, a new marker, and a decimal's trailing zeros."""
    if isinstance(value, BcError):
        return value.code, _error_code(str(value))
    if isinstance(value, dict):
        plain = {"marker": bool, "message": bool, "error": _error_code}
        return {name: plain.get(name, _comparable)(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    if isinstance(value, str):
        return value.rstrip("0").removesuffix(".") if _DECIMAL.fullmatch(value) else value
    # So that true is not taken for 1.
    return type(value), value


def _error_code(text):
    return found[0] if (found := re.match(r"bcdesk\[\w+\]", text)) else "BC's own"


def _first_difference(place, ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = dict(enumerate(ours)), dict(enumerate(theirs))
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return place, ours, theirs
    key = next(key for key in (*ours, *theirs) if ours.get(key) != theirs.get(key))
    return _first_difference(f"{place}, at {key}", ours.get(key), theirs.get(key))
