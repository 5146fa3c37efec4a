"""Each view against the same report in plain Python, row by row and to the cent."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.reporting.catalog import BY_NAME, VIEWS, Kind
from tests.reporting import expected
from tests.reporting.conftest import create_reports, signed_in
from tests.reporting.postings import CUSTOMER, VENDOR, Poster
from tests.support.databases import KINDS, Database, new_database
from tests.support.site import delete, insert, modify

# Each view has the columns that tell its rows apart in a company, and the report that it must equal.
REPORTS = {
    "rpt_company": ((), lambda books: books.companies()),
    "rpt_account": (("account_no",), lambda books: books.accounts()),
    "rpt_item": (("item_no",), lambda books: books.items()),
    "rpt_dimension_set": (("dimension_set_id",), lambda books: books.dimension_sets()),
    "rpt_dimension_set_entry": (("dimension_set_id", "dimension_code"), lambda books: books.dimension_set_entries()),
    "rpt_gl_entry": (("entry_no",), lambda books: books.gl_entries()),
    "rpt_trial_balance": (("account_no", "month"), lambda books: books.trial_balance()),
    "rpt_income_statement": (("account_no", "month"), lambda books: books.income_statement()),
    "rpt_balance_sheet": (("account_no", "month"), lambda books: books.balance_sheet()),
    "rpt_sales": (("entry_no",), lambda books: books.sales()),
    "rpt_inventory_movement": (("entry_no",), lambda books: books.inventory_movements()),
    "rpt_inventory_value": (("item_no", "location_code", "month"), lambda books: books.inventory_value()),
    "rpt_customer": (("customer_no",), lambda books: books.parties("customer")),
    "rpt_customer_open": (("entry_no",), lambda books: books.open_entries("customer")),
    "rpt_customer_aging": (("entry_no", "month"), lambda books: books.aging("customer")),
    "rpt_customer_movement": (("detail_no",), lambda books: books.movements("customer")),
    "rpt_vendor": (("vendor_no",), lambda books: books.parties("vendor")),
    "rpt_vendor_open": (("entry_no",), lambda books: books.open_entries("vendor")),
    "rpt_vendor_aging": (("entry_no", "month"), lambda books: books.aging("vendor")),
    "rpt_vendor_movement": (("detail_no",), lambda books: books.movements("vendor")),
}
# What a row and the row that it refers to must agree on.
SHARED_COLUMNS = ("company", "account_no", "customer_no", "vendor_no", "item_no", "dimension_set_id")


def post_awkward_general_ledger(demo):
    post = Poster(demo)
    post.journal("2024-02-29", {"8110": "0.10", "8120": "0.20", "2910": "-0.30"})
    post.journal("2024-03-01", {"2910": "98765432109.87", "3110": "-98765432109.87"})
    post.journal("2024-03-02", {"8110": "-12.34", "2910": "12.34"}, correction=True, dimension_set=11)
    # A closing date in the middle of a month counts in that month's balance.
    post.journal("C2024-05-15", {"6210": "77.70", "3120": "-77.70"})
    post.journal("2024-12-31", {"6210": "-5.55", "2910": "5.55"})
    post.journal("2022-11-30", {"NO CARD": "9.99", "3110": "-9.99"})
    demo.steps([insert(15, {1: no, 2: "No category", 9: 0}) for no in ("MASSE", "MAßE", "M3", "M³")])
    post.journal("2025-06-30", {"MASSE": "1", "MAßE": "20", "M3": "300", "M³": "-321"})
    # Three decimals are usual in dinars.
    post.journal("2025-06-30", {"8110": "0.001", "8120": "1234.567", "2910": "-1234.568"})


def post_awkward_invoices(demo):
    post = Poster(demo)
    for side in (CUSTOMER, VENDOR):
        for days in (-1, 0, 1, 30, 31, 60, 61, 90, 91):
            due = date(2025, 10, 31) - timedelta(days)
            invoice = post.invoice("2025-07-01", f"{100 + days}.01", side=side, due=due.isoformat())
            post.payment("2025-11-01", f"{100 + days}.01", side=side, invoice=invoice)
        invoice = post.invoice("2025-01-31", "500", side=side, due="")
        post.payment("2025-02-28", "200", side=side, invoice=invoice, applied_on="2025-04-01")
        post.invoice("2025-03-03", "80", "NO CARD", side=side, due="9999-12-31", currency="USD", foreign_amount="99.99")
        # An exchange adjustment can leave a local amount on an entry that has no foreign amount left.
        post.invoice("2025-03-04", "0.01", side=side, currency="USD", foreign_amount="0")
        excluded = {2: invoice, 3: "Application", 4: "2025-05-05", 7: "-7", 8: "-7", 9: "10000", 7000004: True}
        demo.steps([insert(side.details, excluded)])


def post_awkward_values(demo):
    sale = {2: "1000", 3: "2025-08-31", 4: "Sale", 8: "MAIN", 9: "RESALE"}
    demo.steps(
        [
            insert(
                5802, sale | {5: "10000", 41: "Customer", 13: "-0.125", 14: "-0.125", 17: "9.5", 23: "-0.5", 152: "-2"}
            ),
            insert(5802, sale | {2: "NO CARD", 5: "10000", 41: "Vendor", 14: "-1", 17: "3"}),
            # Capacity has no item ledger entry, and is no part of the inventory.
            insert(5802, sale | {4: " ", 43: "444"}),
            # An item that is sold out has no rows until it is bought again.
            *(
                insert(5802, sale | {3: day, 4: "Purchase", 8: "", 13: quantity, 43: quantity})
                for day, quantity in (
                    ("2024-01-10", "0.1"),
                    ("2024-01-11", "0.2"),
                    ("2024-03-01", "-0.3"),
                    ("2024-07-31", "1"),
                )
            ),
        ]
    )


def post_ahead(demo):
    """Postings in the future extend the calendar and the monthly views, but not the aging."""
    post, day = Poster(demo, demo.companies[1]), f"{datetime.now(UTC) + timedelta(70):%Y-%m-%d}"
    post.payment(day, "3", invoice=post.invoice(day, "10"))
    post.journal(f"C{day}", {"6110": "10", "3120": "-10"})
    demo.steps([insert(5802, {2: "1000", 3: day, 4: "Sale", 8: "MAIN", 13: "-1", 43: "-2"}, company=post.company)])


def change_setup(demo):
    _, july, without_periods = demo.companies
    demo.steps(
        [
            # A period of five weeks follows one of less than four, and the last year has a single, endless period.
            delete(50, ["2024-02-01"], company=july),
            insert(50, {1: "2024-01-27", 2: "Weeks 5-9"}, company=july),
            modify(98, [""], {71: "", 79: "AREA", 80: "DEPARTMENT", 83: "", 88: "CONTRACT"}, company=without_periods),
            modify(349, ["AREA", "NORTH"], {3: "Nord"}, company=july),
            insert(349, {1: "CONTRACT", 2: "NORTH", 3: "The same code in another dimension"}),
        ]
    )


@pytest.fixture(scope="module")
def demo():
    with DemoServer(rows=450) as server:
        for change in (
            post_awkward_general_ledger,
            post_awkward_invoices,
            post_awkward_values,
            post_ahead,
            change_setup,
        ):
            change(server)
        yield server


@dataclass
class Shown:
    database: Database
    books: list[expected.Books]
    rows: dict[str, list[dict]]


@cache
def books_of(demo, today):
    return [expected.Books(demo, company, today) for company in demo.companies]


def today_in(database):
    clock = database.pick(sqlite="date('now', 'localtime')", postgres="CURRENT_DATE", other="CAST(GETDATE() AS date)")
    return date.fromisoformat(str(database.value(f"SELECT {clock}")))


def typed(kind, value):
    """SQLite gives dates as text and amounts as floats, whose shortest form must be the exact amount."""
    if value is None or kind not in (Kind.DATE, Kind.AMOUNT, Kind.QUANTITY):
        return value
    return date.fromisoformat(str(value)) if kind == Kind.DATE else Decimal(str(value))


def read_view(database, view):
    rows = database.records(f"SELECT * FROM {view.name}")
    return [{name: typed(view.by_name[name].kind, value) for name, value in row.items()} for row in rows]


@pytest.fixture(scope="module", params=KINDS)
def shown(request, demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    with new_database(request.param, request, folder) as database:
        with signed_in(database):
            create_reports(demo, folder / "project", database, demo.companies)
        today = None
        # The views are read again if midnight passed meanwhile.
        while today != (now := today_in(database)):
            today, rows = now, {view.name: read_view(database, view) for view in VIEWS}
        yield Shown(database, books_of(demo, today), rows)


def assert_same(rows, wanted, identity):
    """Compares the columns that both have. A key's meaning is checked by following it."""
    found = {tuple(row[name] for name in identity): row for row in rows}
    due = {tuple(row[name] for name in identity): row for row in wanted}
    assert len(rows) == len(found)
    assert (list(due.keys() - found.keys())[:5], list(found.keys() - due.keys())[:5]) == ([], []), "missing, and extra"
    wrong = [
        (key, name, found[key][name], value)
        for key, row in due.items()
        for name, value in row.items()
        if name in found[key] and found[key][name] != value
    ]
    assert wrong[:5] == []
    assert {name for name in rows[0] if not name.endswith("_key")} <= {name for row in wanted for name in row}


@pytest.mark.parametrize("name", REPORTS)
def test_a_view_equals_its_report(shown, name):
    identity, report = REPORTS[name]
    wanted = [{"company": books.company, **row} for books in shown.books for row in report(books)]
    assert_same(shown.rows[name], wanted, ("company", *identity))


def test_the_calendars_equal_theirs(shown):
    assert_same(shown.rows["rpt_date"], expected.calendar_rows(shown.books), ("date",))
    days = expected.days_of(shown.books)
    wanted = [{"company": books.company, **row} for books in shown.books for row in books.fiscal_calendar(days)]
    assert_same(shown.rows["rpt_fiscal_calendar"], wanted, ("company", "date"))


def test_every_view_has_a_report():
    assert BY_NAME.keys() == {*REPORTS, "rpt_date", "rpt_fiscal_calendar"}


def test_keys_stay_distinct_where_case_and_trailing_spaces_are_ignored(shown):
    for view in VIEWS:
        keys = [row[view.key] for row in shown.rows[view.name]]
        assert None not in keys, view.name
        assert len({str(key).rstrip().casefold() for key in keys}) == len(keys), view.name


def test_every_reference_leads_to_the_right_row(shown):
    by_key = {view.name: {row[view.key]: row for row in shown.rows[view.name]} for view in VIEWS}
    for view in VIEWS:
        for column in (column for column in view.columns if column.refers_to):
            target = BY_NAME[column.refers_to]
            shared = [name for name in SHARED_COLUMNS if name in view.by_name and name in target.by_name]
            for row in shown.rows[view.name]:
                if column.name == "account_key" and row["account_no"] is None:
                    continue
                other = by_key[target.name].get(row[column.name])
                assert other, (view.name, column.name, row)
                assert [other[name] for name in shared] == [row[name] for name in shared], (view.name, column.name)
                if column.name == "fiscal_day_key":
                    assert other["date"] == row.get("month_end", row.get("posting_date")), view.name


@pytest.mark.parametrize("name", [name for name in REPORTS if "dimension_set_key" in BY_NAME[name].by_name])
def test_a_row_has_the_dimension_set_of_its_entry(shown, name):
    identity, report = REPORTS[name]
    numbers = {row["dimension_set_key"]: row["dimension_set_id"] for row in shown.rows["rpt_dimension_set"]}
    rows = [{**row, "dimension_set_id": numbers[row["dimension_set_key"]]} for row in shown.rows[name]]
    wanted = [{"company": books.company, **row} for books in shown.books for row in report(books)]
    assert_same(rows, wanted, ("company", *identity))


def test_each_months_balance_sheet_balances(shown):
    sums = Counter()
    for row in shown.rows["rpt_balance_sheet"]:
        sums[row["company"], row["month"]] += row["balance"]
    assert set(sums.values()) == {0}


@pytest.mark.parametrize("party", ["customer", "vendor"])
@pytest.mark.parametrize("day", [date(2024, 2, 29), date(2025, 3, 15)])
def test_movements_add_up_to_what_was_open_on_any_day(shown, party, day):
    rows = shown.database.sql(
        f"SELECT company, entry_no, ROUND(SUM(owed_lcy), 4) FROM rpt_{party}_movement WHERE posting_date <= '{day}' "
        "GROUP BY company, entry_no"
    )
    found = {(company, no): Decimal(str(owed)) for company, no, owed in rows if owed}
    assert found == {
        (books.company, no): owed for books in shown.books for no, owed in books.owed_on(party, day).items()
    }
    today = {(row["company"], row["entry_no"]): row["owed_lcy"] for row in shown.rows[f"rpt_{party}_open"]}
    assert found != today
