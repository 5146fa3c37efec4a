from collections import defaultdict
from decimal import Decimal

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.values import BLANKS, from_wire

ID, MODIFIED_AT = 2000000000, 2000000003


def total(values):
    return sum(map(Decimal, values))


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 8, 100, 1201])
def test_the_ledger_has_exactly_the_size_asked_for_and_every_transaction_balances(start, size):
    entries = start(rows=size).rows(17, [1, 52, 17, 53, 54])
    assert [entry[0] for entry in entries] == list(range(1, size + 1))
    transactions = defaultdict(Decimal)
    for _, transaction, amount, debit, credit in entries:
        transactions[transaction] += Decimal(amount)
        assert Decimal(debit) - Decimal(credit) == Decimal(amount)
    assert not any(transactions.values())


@pytest.mark.parametrize("index", range(3))
def test_the_sub_ledgers_agree_with_the_general_ledger(bc, index):
    company = bc.server.companies[index]
    accounts = {no: Decimal(balance) for no, balance in bc.rows(15, [1, 36], company, view="WHERE(Field4=0(0))")}
    assert set(bc.column(17, 3, company)) <= set(accounts)
    assert sum(accounts.values()) == 0
    assert accounts["2310"] == total(bc.column(18, 59, company)) == total(bc.column(21, 16, company)) > 0
    assert -accounts["5410"] == total(bc.column(23, 59, company)) > 0
    assert accounts["5610"] + accounts["5630"] == total(bc.column(254, 9, company))
    assert -accounts["6110"] == total(bc.column(21, 18, company)) == total(bc.column(5802, 17, company))
    invoiced = {no: Decimal(amount) for no, amount in bc.rows(112, [3, 61], company)}
    invoiced |= {no: -Decimal(amount) for no, amount in bc.rows(114, [3, 61], company)}
    assert invoiced == {no: Decimal(amount) for no, kind, amount in bc.rows(21, [6, 5, 13], company) if kind != 1}
    assert all(is_open == bool(Decimal(rest)) for is_open, rest in bc.rows(21, [36, 14], company))


def test_every_table_has_rows_with_valid_values_and_distinct_versions(bc):
    versions = []
    for table in catalog().values():
        fields = [field for field in table.fields.values() if field.stored and field.type in BLANKS]
        fields += [table.readable_field(no) for no in (MODIFIED_AT, ID, 0)]
        rows = bc.server.rows(table.id, [field.no for field in fields])
        assert rows, table.name
        assert len({row[-2] for row in rows}) == len(rows)
        if table.name != "Integer":
            versions += [int(row[-1]) for row in rows]
        for field, values in zip(fields, zip(*rows, strict=True), strict=True):
            for value in set(values):
                assert from_wire(field, value) == value
                assert "\0" not in str(value)
    assert len(set(versions)) == len(versions)
    assert max(versions) < int(bc.call("Info")["bound"])


def test_the_ledger_has_closing_dates_and_old_rows_without_a_stamp(bc):
    entries = bc.rows(17, [4, MODIFIED_AT])
    assert {day for day, _ in entries if day.startswith("C")} == {"C2023-12-31", "C2024-12-31", "C2025-12-31"}
    assert entries[0][1] is None
    assert entries[-1][1].startswith("2025-12-")


def test_system_ids_repeat_in_a_copied_company_only(bc):
    first, copied, other = (set(bc.column(18, ID, company)) for company in bc.server.companies)
    assert first == copied
    assert not first & other


def test_the_collation_is_not_pythons_and_keeps_similar_codes_apart(bc):
    units, customers = bc.column(204, 1), bc.column(18, 1)
    assert {"M3", "M³", "MASSE", "MAßE"} <= set(units)
    assert customers[-4:] == ["ÅS 1", "K100", "K-900", "ZED"]
    assert bc.row(204, ["maße"], [1]) == ["MAßE"]


def test_the_sample_rows_hold_extreme_values(bc):
    assert set(bc.column(50102, 6)) >= {
        "0.00001",
        "0.33333333333333333333",
        "999999999999999.99",
        "-999999999999999999.99999999999999999999",
        "-76543.210",
    }
    assert set(bc.column(50102, 9)) >= {None, "9999-12-31", "C2024-12-31"}
    assert set(bc.column(50102, 12)) >= {"3456000000", "-3456000000"}


def test_the_wide_key_is_filled(bc):
    assert max(len("".join(key).encode("utf-16-le")) for key in bc.rows(50103, [1, 2, 3])) == 1040


def test_the_seed_decides_the_data():
    first, again, other = (DemoServer(rows=size, seed=seed) for size, seed in ((30, 5), (31, 5), (30, 6)))
    assert first.rows(17, [17, ID]) == again.rows(17, [17, ID])[:30] != other.rows(17, [17, ID])
    assert first.rows(18, [20, ID]) == again.rows(18, [20, ID]) != other.rows(18, [20, ID])


def test_a_change_to_one_server_does_not_reach_another(start):
    changed, untouched = start(), start()
    changed.steps({"do": "delete", "table": 18, "key": ["10000"]}, {"do": "delete", "table": 17, "key": [1]})
    assert (untouched.count(18) - changed.count(18), untouched.count(17) - changed.count(17)) == (1, 1)


@pytest.mark.parametrize(("options", "complaint"), [({"rows": -1}, "G/L entries"), ({"profile": "huge"}, "profile")])
def test_wrong_options_are_refused(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        DemoServer(**options)


@pytest.mark.parametrize(
    ("table", "key", "field", "detail"),
    [
        (18, "10000", 59, {"table": 379, "fields": {"9": "10000", "8": "12.5"}}),
        (27, "1000", 68, {"table": 32, "fields": {"2": "1000", "12": "12.5"}}),
        (15, "8110", 36, {"table": 17, "fields": {"3": "8110", "17": "12.5"}}),
    ],
)
def test_a_flowfield_follows_its_details_without_a_new_version(bc, table, key, field, detail):
    amount, version = bc.row(table, [key], [field, 0])
    bc.steps({"do": "insert", **detail})
    new_amount, new_version = bc.row(table, [key], [field, 0])
    assert (Decimal(new_amount) - Decimal(amount), new_version) == (Decimal("12.5"), version)


def test_an_account_balance_follows_a_deleted_entry(bc):
    account, amount = bc.row(17, [5], [3, 17])
    [before] = bc.row(15, [account], [36])
    bc.steps({"do": "delete", "table": 17, "key": [5]})
    assert Decimal(bc.row(15, [account], [36])[0]) == Decimal(before) - Decimal(amount)
