from collections import Counter
from decimal import Decimal

import pytest

from bcdesk.demo.reading.filters import parse_filter
from bcdesk.demo.reading.flowfields import value_getter
from bcdesk.demo.server import DemoServer
from bcdesk.demo.storage.state import initial_state


def by_account_and_day(postings):
    totals = Counter()
    for account, day, amount in postings:
        totals[account, day] += Decimal(amount)
    return {key: total for key, total in totals.items() if total}


def sub_ledger_postings(rows):
    for details, entries, groups in ((379, 21, 92), (380, 25, 93)):
        accounts, entry_groups = dict(rows(groups, [1, 2])), dict(rows(entries, [1, 22]))
        for entry, group, day, amount in rows(details, [2, 44, 4, 8]):
            yield accounts[group or entry_groups[entry]], day, amount
    accounts = dict(rows(277, [1, 3]))
    yield from ((accounts[group], day, amount) for group, day, amount in rows(271, [22, 4, 17]))
    accounts = {(location, group): both for location, group, *both in rows(5813, [1, 2, 6, 5800])}
    for location, group, day, *amounts in rows(5802, [8, 9, 3, 43, 151]):
        yield from zip(accounts[location, group], (day, day), amounts, strict=True)
    accounts = {(business, product): both for business, product, *both in rows(325, [1, 2, 9, 7])}
    for business, product, kind, day, amount in rows(254, [39, 40, 7, 4, 9]):
        yield accounts[business, product][kind - 1], day, amount


@pytest.mark.parametrize(
    ("size", "index"), [(0, 0), (5, 0), (7, 0), (100, 0), (1200, 0), (1200, 1), (1200, 2), (9000, 0)]
)
def test_every_sub_ledger_ties_to_its_accounts_on_every_day(size, index):
    demo = DemoServer(rows=size)

    def rows(table, fields):
        return demo.rows(table, fields, demo.companies[index])

    controlled = {"2130", "2135", "2140", "2310", "2930", "5410", "5610", "5630"}
    entries = [entry for entry in rows(17, [3, 4, 17]) if entry[0] in controlled]
    assert by_account_and_day(sub_ledger_postings(rows)) == by_account_and_day(entries)
    assert not by_account_and_day(("", day, amount) for day, amount in rows(17, [4, 17]))
    accounts = dict(rows(17, [1, 3]))
    assert {accounts[entry] for [entry] in rows(5823, [1])} <= {"2130", "2135", "2140"}
    assert {accounts[entry] for [entry] in rows(271, [1])} <= {"2930"}


def test_the_books_hold_the_cases_that_reports_get_wrong():
    demo = DemoServer(rows=1000)
    assert any(Decimal(debit) < 0 for [debit] in demo.rows(17, [53]))
    assert any(Decimal(credit) < 0 for [credit] in demo.rows(17, [54]))
    assert {number for [number] in demo.rows(17, [480])} == set(range(13))
    assert {10, 11} <= {number for [number] in demo.rows(113, [480])} & {number for [number] in demo.rows(5802, [480])}
    assert {code for [code] in demo.rows(21, [11])} == {"", "EUR", "USD"}
    assert {kind for [kind] in demo.rows(379, [3])} == {1, 2, 5, 6}
    posted = dict(demo.rows(21, [6, 4]))
    assert any(day > posted[document] for document, day in demo.rows(379, [6, 4]))
    assert [True] in demo.rows(379, [37])
    assert [1, True] in demo.rows(21, [5, 36])
    assert any(0 < Decimal(rest) < Decimal(amount) for amount, rest in demo.rows(21, [13, 14]))
    assert [True] in demo.rows(5802, [98])
    assert [True] in demo.rows(5802, [5818])


def test_fiscal_years_end_with_their_closing_entries():
    demo = DemoServer(rows=1000)
    _, july, without_periods = demo.companies
    assert [day for day, new in demo.rows(50, [1, 3], july) if new] == [f"{year}-07-01" for year in range(2022, 2027)]
    closings = {day for day, source in demo.rows(17, [4, 28], july) if source == "CLSINCOME"}
    assert closings == {"C2023-06-30", "C2024-06-30", "C2025-06-30"}
    assert demo.rows(50, [1], without_periods) == []


STATE = initial_state("standard", 1200, 1)


def calculated(table, field, filters):
    """The FlowField of every row, by the row's first field."""
    company, definition = STATE.companies[0], STATE.tables[table]
    parsed = [parse_filter(definition.fields[no], text) for no, text in filters.items()]
    value = value_getter(STATE, company, definition, definition.fields[field], parsed)
    return {row[1]: Decimal(value(row)) for row in STATE.store((company.id, table)).scan()}


def stored(table):
    return list(STATE.store((STATE.companies[0].id, table)).scan())


def in_2024(row):
    return row[4].startswith("2024")


@pytest.mark.parametrize(
    ("field", "filters", "amount", "counts"),
    [
        (32, {28: "2024-01-01..2024-12-31"}, 17, in_2024),
        (32, {28: "2024-01-01..C2024-12-31"}, 17, lambda row: "2024-" in row[4]),
        (32, {28: "C2024-12-31"}, 17, lambda row: row[4] == "C2024-12-31"),
        (31, {28: "2024-06-01..2024-12-31"}, 17, lambda row: row[4] < "2025" or row[4] == "C2023-12-31"),
        (36, {28: "2024-01-01..2024-12-31"}, 17, lambda row: True),
        (47, {28: "2024-01-01..2024-12-31"}, 53, in_2024),
        (48, {28: "2024-01-01..2024-12-31"}, 54, in_2024),
        (32, {29: "SALES", 30: "NORTH"}, 17, lambda row: (row[23], row[24]) == ("SALES", "NORTH")),
    ],
)
def test_an_accounts_sums_follow_its_flow_filters(field, filters, amount, counts):
    found, entries = calculated(15, field, filters), list(filter(counts, stored(17)))
    for account, first, last in (("6120", "6120", "6120"), ("6999", "6000", "6999"), ("9999", "6000", "8999")):
        assert found[account] == sum(Decimal(row[amount]) for row in entries if first <= row[3] <= last)
    assert found["9999"] != found["6000"] == 0


@pytest.mark.parametrize(
    ("table", "field", "date_filter", "details", "owner", "amount", "sign", "counts"),
    [
        (18, 59, 55, 379, 9, 8, 1, lambda row: True),
        (18, 60, 55, 379, 9, 7, 1, in_2024),
        (18, 67, 55, 379, 9, 8, 1, lambda row: row[20] < "2025"),
        (23, 58, 55, 380, 9, 7, -1, lambda row: True),
        (23, 61, 55, 380, 9, 8, -1, in_2024),
        (21, 16, 76, 379, 2, 8, 1, in_2024),
        (21, 17, 76, 379, 2, 8, 1, lambda row: in_2024(row) and row[3] != 2),
        (25, 13, 76, 380, 2, 7, 1, lambda row: in_2024(row) and row[3] != 2),
        (25, 14, 76, 380, 2, 7, 1, in_2024),
        (270, 59, 55, 271, 3, 17, 1, lambda row: True),
        (270, 96, 55, 271, 3, 17, 1, lambda row: row[4] < "2025"),
    ],
)
def test_a_sub_ledgers_sums_follow_the_date_filter(table, field, date_filter, details, owner, amount, sign, counts):
    found = calculated(table, field, {date_filter: "2024-01-01..2024-12-31"})
    expected = dict.fromkeys(found, 0)
    for row in filter(counts, stored(details)):
        expected[row[owner]] += sign * Decimal(row[amount])
    assert found == expected
    assert any(found.values())
