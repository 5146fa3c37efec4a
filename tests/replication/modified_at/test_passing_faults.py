"""A fault in the middle of an endpoint's load costs none of the rows that have arrived."""

import pytest

from tests.support.databases import on
from tests.support.site import problem

pytestmark = on("sqlite")

PASSING = [
    {"status": 409, "code": "Request_EntityChanged", "message": "Another user has already changed the record."},
    {"status": 400, "code": "Internal_ServerError", "message": "Keine Verbindung zum SQL Server."},
    {"status": 404, "code": "Internal_TenantUnavailable", "message": "The tenant 'a' is not accessible."},
]
REFUSAL = {"status": 400, "code": "Unknown", "message": "No."}


@pytest.fixture
def entries(site, copy):
    copy("api/v2.0/generalLedgerEntries")
    site.configure("source", page_rows=50, retries=1)
    return site


def fail(site, fault, **when):
    site.bc.faults([{"kind": "status", "operation": "Entities"} | fault | when])


@pytest.mark.parametrize("fault", PASSING, ids=lambda fault: fault["code"])
def test_one_passing_fault_on_a_page_is_retried(entries, fault):
    fail(entries, fault, after=3, times=1)

    assert entries.load().row_counts.inserted == 300


@pytest.mark.parametrize("fault", [*PASSING, REFUSAL], ids=lambda fault: fault["code"])
def test_the_next_run_goes_on_from_the_staged_rows(entries, fault):
    fail(entries, fault, after=4)
    assert fault["message"] in problem(entries.load(expect=1)).what
    entries.bc.faults([])

    entries.load()

    assert "$skiptoken" in entries.requests("Entities")[0]
    assert entries.verify().is_equal


def test_a_saved_link_that_is_refused_again_starts_the_load_afresh(entries):
    fail(entries, REFUSAL, after=4)
    entries.load(expect=1)
    fail(entries, REFUSAL, times=1)

    state = entries.load()

    assert "cannot be resumed" in state.warnings[0]
    assert state.row_counts.inserted == 300
    assert entries.verify().is_equal
