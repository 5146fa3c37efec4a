import pytest

from bcdesk.demo.reading.selection import ScanCounter
from bcdesk.demo.seed.ledger import ACCOUNT_DAYS, Ledger
from bcdesk.demo.tables.schema import SYSTEM_ID
from bcdesk.demo.web.faults import FaultRule, FiredFaults

KEY = {"do": "add_version_key", "table": 17}
ENTRIES = "api/v2.0/generalLedgerEntries"


def rows_scanned(bc, operation, **members):
    before = bc.server.scanned_rows
    bc.call(operation, **members)
    return bc.server.scanned_rows - before


def page_cost(bc, table=17, **members):
    return rows_scanned(bc, "Rows", table=table, fields=[1], **members)


def count_cost(bc, table=17, **members):
    return rows_scanned(bc, "Counts", selections=[{"table": table, **members}])


def odata_cost(bc, path, **options):
    before = bc.server.scanned_rows
    query = {f"${name}": value for name, value in options.items()} | {"company": bc.server.companies[0]}
    bc.http.get(f"{bc.server.url}/{path}", params=query).raise_for_status()
    return bc.server.scanned_rows - before


def between(field, first, last):
    return [{"field": field, "from": first, "to": last}]


def modify_entries(bc, *numbers):
    """Returns the version window of the changes."""
    first = bc.call("Info")["bound"]
    bc.steps(*({"do": "modify", "table": 17, "key": [number], "fields": {"7": "New"}} for number in numbers))
    return between(0, first, bc.call("Info")["bound"])


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({}, 1200),
        ({"maxRows": 100}, 101),
        ({"maxRows": 100, "order": "keyDescending"}, 101),
        ({"cursor": "[1150]"}, 50),
        ({"cursor": "[51]", "order": "keyDescending"}, 50),
        ({"ranges": between(1, 101, 300)}, 200),
        ({"ranges": between(1, 300, 101)}, 0),
        ({"ranges": between(1, -5, 5000)}, 1200),
        ({"ranges": between(1, 101, 300), "cursor": "[250]"}, 50),
        ({"view": "WHERE(Field1=1(5|900|5000))"}, 2),
        ({"view": "WHERE(Field7=0(Nothing))"}, 1200),
        ({"order": "version", "maxRows": 10}, 1200),
    ],
)
def test_a_page_reads_its_part_of_the_key(bc, members, expected):
    assert page_cost(bc, **members) == expected


def test_deleted_rows_are_not_read_and_changed_ones_only_once(bc):
    assert page_cost(bc) == 1200
    modify_entries(bc, 3, 4)
    bc.steps({"do": "delete", "table": 17, "view": "WHERE(Field1=1(11..20))"})
    assert (page_cost(bc), count_cost(bc, ranges=between(1, 4, 15))) == (1190, 7)


def test_only_leading_key_fields_narrow_a_scan(bc):
    keys = bc.server.rows(37, [1, 3])
    kind, number = keys[-1]
    assert count_cost(bc, 37, ranges=between(1, kind, kind) + between(3, number, number)) == keys.count([kind, number])
    assert count_cost(bc, 37, ranges=between(3, number, number)) == len(keys) > keys.count([kind, number])


def test_a_lookup_reads_a_row_for_each_value(bc):
    ids = bc.server.rows(17, [SYSTEM_ID])[:3]
    assert rows_scanned(bc, "Lookup", table=17, fields=[1], by=[SYSTEM_ID], values=ids) == 3
    assert rows_scanned(bc, "Lookup", table=17, fields=[1], by=[1], values=[[1], [5000]]) == 2


def test_a_version_key_spares_all_but_the_window(bc):
    window = modify_entries(bc, 900, 100, 500)

    def costs():
        asked = ({}, {"maxRows": 1}, {"order": "version"}, {"order": "version", "maxRows": 1})
        return [*(page_cost(bc, ranges=window, **members) for members in asked), count_cost(bc, ranges=window)]

    assert costs() == [1200, 500, 1200, 1200, 1200]
    bc.steps(KEY)
    assert costs() == [3, 3, 3, 2, 3]


def test_a_count_below_the_high_watermark_gains_nothing_from_the_key(bc):
    bc.steps(KEY)
    below = between(0, "0", bc.call("Info")["bound"])
    assert (count_cost(bc, ranges=below), count_cost(bc, ranges=below + between(1, 1, 10))) == (1200, 10)


def test_odata_follows_the_same_model(bc):
    (first,), (second,) = bc.server.rows(17, [SYSTEM_ID])[:2]
    assert [odata_cost(bc, ENTRIES, top=top) for top in (0, 10)] == [0, 10]
    assert odata_cost(bc, ENTRIES, filter="entryNumber gt 1100") == 101
    assert odata_cost(bc, ENTRIES, filter=f"id eq {first} or id eq {second}") == 2
    assert odata_cost(bc, ENTRIES, filter="lastModifiedDateTime gt 2100-01-01T00:00:00Z") == 1200
    assert odata_cost(bc, f"{ENTRIES}/$count") == 1200


def test_expanded_lines_are_counted(bc):
    orders, lines = (bc.count(table, view="WHERE(Field1=0(1))") for table in (36, 37))
    assert odata_cost(bc, "api/v2.0/salesOrders", expand="salesOrderLines") == orders + lines > orders


def test_the_estimate_computes_no_entries(start, monkeypatch):
    bc = start(rows=1_000_000_000)
    window = modify_entries(bc, 5)
    monkeypatch.setattr(Ledger, "entry", None)
    assert page_cost(bc, ranges=window) == count_cost(bc, ranges=window) == 1_000_000_000
    assert count_cost(bc) == ACCOUNT_DAYS + 1


def test_only_a_count_with_no_filter_is_answered_from_an_index_of_sums(start):
    bc = start(rows=90_000)
    account_days = len({tuple(row) for row in bc.server.rows(17, [3, 4])})
    assert 0.9 * ACCOUNT_DAYS < account_days <= count_cost(bc) == ACCOUNT_DAYS
    assert count_cost(bc, view="WHERE(Field3=0(2920))") == bc.server.rows(17, [3]).count(["2920"])
    assert count_cost(bc, 21) == len({tuple(row) for row in bc.server.rows(21, [3, 11])}) < bc.count(21)
    assert count_cost(bc, 113) == bc.count(113)


def test_a_secondary_key_is_sought_by_its_leading_fields(bc):
    bc.steps(
        *({"do": "modify", "table": 17, "key": [no], "fields": {"3": "2920", "4": "2024-03-05"}} for no in (2, 1199))
    )
    bc.steps({"do": "delete", "table": 17, "view": "WHERE(Field1=1(480..490))"})
    spring = [row for row in bc.server.rows(17, [1, 3, 4]) if "2024-03-01" <= row[2].lstrip("C") <= "2024-05-30"]
    banked = [number for number, account, _ in spring if account == "2920"]
    dates = between(4, "2024-03-01", "2024-05-30")
    both = between(3, "2920", "2920") + dates
    assert (page_cost(bc, ranges=dates), page_cost(bc, ranges=both)) == (len(spring), len(banked))
    assert bc.column(17, 1, ranges=both, maxRows=4) == banked
    assert bc.column(17, 1, ranges=both + between(1, 3, 1200), maxRows=4, order="keyDescending") == banked[:0:-1]
    assert page_cost(bc, view="WHERE(Field3=1(<>2920))") == 1189


def test_a_sum_reads_an_index_of_sums_only_if_that_has_all_its_fields(start):
    def cost(ranges, *fields):
        return rows_scanned(bc, "Sums", selections=[{"table": 17, "fields": fields, "ranges": ranges}])

    bc = start(rows=12_000)
    rows = bc.server.rows(17, [3, 4])
    days = [day for account, day in rows if account == "2920" and day.lstrip("C").startswith("2024")]
    year = between(3, "2920", "2920") + between(4, "2024-01-01", "C2024-12-31")
    assert (cost(year, 17), cost(year, 17, 53, 54)) == (len(set(days)), 3 * len(set(days)))
    assert cost(year + between(0, "0", str(2**62)), 17) == len(days) > len(set(days))
    assert cost([], 53) == len(set(map(tuple, rows)))
    assert cost(between(28, "SALES", "SALES"), 17) == 12_000
    account = {
        "table": 15,
        "ranges": between(1, "2920", "2920"),
        "flowFilters": between(28, "2024-01-01", "C2024-12-31"),
    }
    assert rows_scanned(bc, "Rows", fields=[32, 47], **account) == 1 + 2 * len(set(days))
    earlier = {day for account, day in rows if account == "2920" and day.lstrip("C") < "2025"}
    assert rows_scanned(bc, "Rows", fields=[31], **account) == 1 + len(earlier)


def test_a_customers_net_change_reads_that_customers_entries(bc):
    dated = {"table": 18, "fields": [61], "flowFilters": between(55, "2024-01-01", "2024-01-31")}
    assert rows_scanned(bc, "Rows", **dated) == bc.count(18) + bc.count(379)


def test_the_total_outlives_a_restore_and_leaves_out_refused_requests(bc):
    bc.steps({"do": "backup"})
    bc.count(17)
    bc.steps({"do": "restore"})
    bc.faults({"kind": "status", "status": 503})
    bc.post("Rows", table=17, fields=[1])
    assert bc.http.get(f"{bc.server.url}/demo/scanned", auth=None).json() == {"scannedRows": 1200}


def test_latency_charges_for_scanned_rows(start):
    assert FiredFaults([FaultRule("latency", per_row_us=50, per_scanned_us=2)], ScanCounter(1000)).delay(
        10
    ) == pytest.approx(0.0025)
    waits = []
    bc = start(sleep=waits.append)
    bc.faults({"kind": "latency", "perScannedUs": 1000})
    bc.count(17)
    assert waits == [pytest.approx(1.2)]


def test_a_key_needs_its_table(bc):
    assert "no table 999" in bc.control("steps", [KEY | {"table": 999}]).text
