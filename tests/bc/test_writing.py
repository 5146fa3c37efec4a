"""The writer's client against the shipped AL: what it sends, and what it knows after a request has failed."""

import uuid
from contextlib import closing
from dataclasses import replace

import pytest

from bcdesk.bc import http
from bcdesk.bc.source import BusinessCentral
from bcdesk.bc.writing import open_writer
from bcdesk.demo.storage.apps import WRITER
from bcdesk.model.errors import BcdeskError, Cancelled, ExitCode, InputError
from bcdesk.model.writing import ABSENT, UNKNOWN_OUTCOME, Action, Batch, Outcome, RowFailure, RowResult, WriteColumn
from bcdesk.project import SourceSettings

pytestmark = pytest.mark.through_al

COLUMNS = [WriteColumn(1), WriteColumn(2, validate=True), WriteColumn(27, validate=True)]


@pytest.fixture
def source(bc, monkeypatch):
    monkeypatch.setattr(http, "FIRST_DELAY", 0)
    settings = SourceSettings(url=bc.url, auth="basic", user="demo", retries=2)
    with closing(http.BcHttp(settings, "demo")) as client:
        yield BusinessCentral(client)


@pytest.fixture
def writer(source):
    return open_writer(source, source.companies()[0])


def customers(*rows):
    return Batch(str(uuid.uuid4()), 18, Action.PUT, COLUMNS, rows, validate_on_insert=True)


def numbers_of(bc, name):
    return [number for number, stored in bc.rows(18, [1, 2]) if stored == name]


def refusal(work, *arguments):
    with pytest.raises(BcdeskError) as raised:
        work(*arguments)
    return raised.value


def test_a_preview_says_what_the_write_then_does(bc, writer):
    batch = customers([ABSENT, "New", ABSENT], ["10000", "Renamed", ABSENT], ["20000", ABSENT, ABSENT])
    rest = (RowResult(Outcome.MODIFIED, ("10000",), (1,)), RowResult(Outcome.UNCHANGED, ("20000",)))
    assert writer.preview(batch).rows == (RowResult(Outcome.INSERTED, ("",)), *rest)
    assert (writer.result_of(batch.id), numbers_of(bc, "Renamed")) == (None, [])
    result = writer.write(batch)
    assert result.rows == (RowResult(Outcome.INSERTED, ("C00010",)), *rest)
    assert (writer.result_of(batch.id), numbers_of(bc, "New")) == (result, ["C00010"])


def test_a_failure_names_the_row_and_column_and_nothing_goes_in(bc, writer):
    result = writer.write(customers(["A", "New", ""], ["B", "New", "NEVER"]))
    (failure,) = result.failures
    assert (result.rows, failure) == ((), RowFailure(1, 2, failure.message))
    assert "NEVER" in failure.message
    assert numbers_of(bc, "New") == []


@pytest.mark.parametrize("fault", [{"kind": "drop", "times": 1}, {"kind": "cut", "times": 2}, {"kind": "drop"}])
def test_a_lost_reply_never_writes_twice(bc, writer, fault):
    bc.faults([fault | {"operation": "Write"}])
    assert writer.write(customers(["", "New", ""])).rows == (RowResult(Outcome.INSERTED, ("C00010",)),)
    assert numbers_of(bc, "New") == ["C00010"]


@pytest.mark.parametrize("later", [{"kind": "drop"}, {"kind": "status", "status": 403}])
def test_an_outcome_that_cannot_be_learned_is_called_unknown(bc, writer, later):
    bc.faults([{"kind": "drop", "operation": "Write", "times": 1}, later | {"after": 1}])
    batch = customers(["", "New", ""])
    assert refusal(writer.write, batch).code == UNKNOWN_OUTCOME
    bc.faults([])
    assert writer.result_of(batch.id) == writer.write(batch)
    assert numbers_of(bc, "New") == ["C00010"]


def test_a_cancelled_write_has_an_unknown_outcome(bc, source, writer):
    bc.faults([{"kind": "drop", "operation": "Write"}])
    bc.before_request = lambda operation, _: operation == "Write" and source.http.control.cancel()
    error = refusal(writer.write, customers(["", "New", ""]))
    assert (error.code, error.exit_code) == (UNKNOWN_OUTCOME, ExitCode.CANCELLED)
    assert isinstance(refusal(writer.write, customers(["", "Other", ""])), Cancelled)


def test_an_id_cannot_serve_other_rows_or_another_company(source, writer):
    batch = customers(["A", "New", ""])
    writer.write(batch)
    assert refusal(writer.write, replace(batch, rows=[["B", "New", ""]])).code == "writer.batch_reused"
    assert refusal(open_writer(source, source.companies()[1]).write, batch).code == "writer.batch_reused"


def test_a_missing_app_or_permission_set_says_what_to_do(bc, writer):
    bc.management(needsPermissionSet=True)
    assert "permission set bcdesk Writer" in refusal(writer.write, customers()).next_step
    bc.steps([{"do": "uninstall_app", "id": WRITER}])
    error = refusal(writer.write, customers())
    assert (error.code, "connector install --writer" in error.next_step) == ("writer.no_app", True)


def test_posted_entries_are_refused_as_bad_input(writer):
    error = refusal(writer.write, Batch(str(uuid.uuid4()), 17, Action.DELETE, [WriteColumn(1)], [[1]]))
    assert (type(error), error.code) == (InputError, "writer.refused")
    assert "G/L Entry" in error.what
