"""BC's own figures, asked for through the client, against totals that the tests make from the rows."""

from collections import defaultdict
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest

from bcdesk.bc.http import BcHttp
from bcdesk.bc.source import BusinessCentral
from bcdesk.demo.server import DemoServer
from bcdesk.demo.storage.apps import CONNECTOR
from bcdesk.model.errors import BcdeskError
from bcdesk.model.source import RestoreMarkers
from bcdesk.model.sums import ClosingDate, SumRequest, ValueRange, equal_to
from bcdesk.project import SourceSettings
from tests.support.site import delete, insert, modify

AMOUNTS = (17, 53, 54)
OWNER = "00000000-0000-0000-0000-000000000001"


@contextmanager
def connected(server, **options):
    with closing(BcHttp(SourceSettings(url=server.url, auth="basic", user="demo"), "demo")) as http:
        source = BusinessCentral(http, **options)
        yield source, source.companies()[0]


@pytest.fixture(scope="module")
def books():
    with DemoServer(rows=1500) as server, connected(server, page_rows=3) as (source, company):
        yield server, source, company


def totals_by_account_and_day(server):
    totals = defaultdict(lambda: (0, 0, 0))
    for account, day, *amounts in server.rows(17, [3, 4, *AMOUNTS]):
        posted = ClosingDate(date.fromisoformat(day[1:])) if day.startswith("C") else date.fromisoformat(day)
        totals[account, posted] = tuple(map(sum, zip(totals[account, posted], map(Decimal, amounts), strict=True)))
    return totals


def requests_for(groups):
    return [SumRequest(17, AMOUNTS, [equal_to(3, account), equal_to(4, day)]) for account, day in groups]


def test_sums_are_exact_and_come_in_few_requests(books):
    server, source, company = books
    expected, before = totals_by_account_and_day(server), len(server.requests)
    assert len(expected) > 1000
    assert any(isinstance(day, ClosingDate) for _, day in expected)
    sums, _ = source.sums(company, requests_for(expected))
    assert sums == list(expected.values())
    assert {type(amount) for amounts in sums for amount in amounts} == {Decimal}
    assert len(server.requests) - before == 3


def test_sums_follow_changes_to_computed_entries(bc):
    with connected(bc) as (source, company):
        groups = totals_by_account_and_day(bc).keys()
        source.sums(company, requests_for(list(groups)[:1]))
        tiny = insert(17, {1: 999_999, 3: "2910", 4: "C2023-01-01", 17: "0.0000000001"})
        bc.steps([delete(17, [4]), modify(17, [8], {4: "2025-02-03", 17: "12.34"}), tiny])
        expected = dict.fromkeys(groups, (0, 0, 0)) | totals_by_account_and_day(bc)
        assert source.sums(company, requests_for(expected))[0] == list(expected.values())


def test_a_range_that_starts_blank_and_a_field_outside_every_key(books):
    server, source, company = books
    rows = server.rows(17, [1, 4, 53])
    early = sum(Decimal(debit) for _, day, debit in rows if day.lstrip("C") <= "2024-06-30")
    first = sum(Decimal(debit) for number, _, debit in rows if number <= 100)
    ranges = (ValueRange(4, None, ClosingDate(date(2024, 6, 30))), ValueRange(1, 1, 100), ValueRange(1, 2, 1))
    assert source.sums(company, [SumRequest(17, [53], [each]) for each in ranges])[0] == [(early,), (first,), (0,)]


def test_an_error_takes_the_place_of_one_sum_and_time_may_run_out(bc):
    bc.faults([{"kind": "time_up"}])
    requests = [SumRequest(5200, [1]), SumRequest(17, [17]), SumRequest(17, [7]), SumRequest(18, [59])]
    with connected(bc) as (source, company):
        denied, balance, text, calculated = source.sums(company, requests)[0]
        assert source.sums(company, [])[0] == []
    assert balance == (0,)
    assert [each.code for each in (denied, text, calculated)] == [
        "connector.no_permission",
        *["connector.no_field"] * 2,
    ]


def test_a_restore_between_two_sums_is_noticed(bc):
    markers = RestoreMarkers(OWNER)
    bc.steps([{"do": "backup"}])
    with connected(bc) as (source, company):
        source.sums(company, [SumRequest(17, [17])], markers)
        bc.steps([{"do": "restore"}])
        with pytest.raises(BcdeskError, match="restored"):
            source.sums(company, [SumRequest(17, [17])], markers)


@pytest.mark.parametrize(("table", "details", "sign"), [(18, 379, 1), (23, 380, -1)])
def test_balances_by_customer_and_vendor_come_in_pages(books, table, details, sign):
    server, source, company = books
    entries = server.rows(details, [9, 4, 8])

    def balance(party, last):
        return sign * sum(Decimal(amount) for no, day, amount in entries if no == party and day <= last)

    found, _ = source.flow_fields(company, table, 1, [61, 59], [ValueRange(55, None, date(2024, 6, 30))])
    assert found == {no: (balance(no, "2024-06-30"), balance(no, "9999")) for (no,) in server.rows(table, [1])}
    assert len(found) > 3
    assert any(then != now for then, now in found.values())


@pytest.mark.parametrize(("key", "field"), [(4, 32), (1, 2)], ids=["a key that repeats", "a text for an amount"])
def test_flow_fields_that_make_no_sense_are_an_error(books, key, field):
    _, source, company = books
    with pytest.raises(BcdeskError) as raised:
        source.flow_fields(company, 15, key, [field])
    assert raised.value.code == "bc.unreadable"


def test_the_released_connector_which_would_ignore_a_flow_filter_is_refused(bc):
    bc.steps([{"do": "install_app", "id": CONNECTOR, "name": "bcdesk", "publisher": "bcdesk", "version": "1.0.0.0"}])
    with connected(bc) as (source, company), pytest.raises(BcdeskError) as raised:
        source.flow_fields(company, 15, 1, [32], [equal_to(28, date(2024, 1, 1))])
    assert raised.value.code == "bc.connector_old"


def test_fields_have_their_relations_which_make_no_field_unequal(books):
    _, source, company = books
    fields = source.table(company, 17).by_number
    relations = [(fields[no].related_table, fields[no].related_field) for no in (3, 23, 480, 17)]
    assert relations == [(15, 0), (349, 2), (480, 0), (0, 0)]
    assert fields[3] == replace(fields[3], related_table=0)
