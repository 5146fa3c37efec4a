"""The shape of the views: their columns, keys and references. test_figures.py checks their amounts."""

import re
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from bcdesk.destinations.sqlite import SqliteDialect
from bcdesk.reporting.catalog import VIEWS, Kind
from bcdesk.reporting.views.expressions import expressions_for

TYPES = {Kind.KEY: str, Kind.TEXT: str, Kind.INTEGER: int, Kind.FLAG: int, Kind.DATE: date, Kind.QUANTITY: float}


def test_every_view_has_its_columns_a_distinct_key_and_references_that_resolve(reported):
    database = reported.database
    types = TYPES | {Kind.AMOUNT: Decimal} | ({Kind.DATE: str, Kind.AMOUNT: float} if database.kind == "sqlite" else {})
    rows = {view.name: database.records(f"SELECT * FROM {view.name}") for view in VIEWS}
    keys = {view.name: {row[view.key] for row in rows[view.name]} for view in VIEWS}
    for view in VIEWS:
        assert list(rows[view.name][0]) == list(view.by_name)
        assert len({str(key).casefold().rstrip() for key in keys[view.name] - {None}}) == len(rows[view.name]), (
            view.name
        )
        for column in view.columns:
            values = {row[column.name] for row in rows[view.name]}
            if column.name == "period_end" or (view.name, column.name[:8]) == ("rpt_balance_sheet", "account_"):
                values.discard(None)
            assert set(map(type, values)) == {types[column.kind]}, (view.name, column.name)
            assert not column.refers_to or values <= keys[column.refers_to], (view.name, column.name)


def test_the_calendars_have_whole_years_without_gaps(reported):
    rows = reported.database.records("SELECT * FROM rpt_date ORDER BY 1")
    first = date(rows[0]["year"], 1, 1)
    days = [first + timedelta(n) for n in range((date(rows[-1]["year"], 12, 31) - first).days + 1)]
    assert [(str(row["date"]), row["weekday"], row["year_month"], row["quarter"]) for row in rows] == [
        (str(day), day.isoweekday(), f"{day:%Y-%m}", (day.month + 2) // 3) for day in days
    ]
    counts = reported.database.sql("SELECT COUNT(*) FROM rpt_fiscal_calendar GROUP BY company")
    assert counts == [(len(days),)] * 2


def test_the_manuals_queries_run_and_agree_with_each_other(reported):
    page = (Path(__file__).parents[2] / "docs" / "guide" / "reports.md").read_text("utf-8")
    queries = [query for query in re.findall(r"```sql\n(.*?);\n```", page, re.DOTALL) if "rpt_" in query]
    results = [reported.database.records(query) for query in queries]
    assert all(results)
    trial_balance, _, balance_sheet, aged, *_ = results
    open_then = reported.database.records(queries[4].replace("2024-11-15", "2024-12-31"))

    def total(rows, column, company):
        return sum(Decimal(str(row[column])) for row in rows if row["company"] == company)

    for company in reported.bc.companies[:2]:
        assets = total(
            [row for row in balance_sheet if row["category"] in ("Assets", "Uncategorised")], "amount", company
        )
        assert total(trial_balance, "balance", company) == 0
        assert total(balance_sheet, "amount", company) == 2 * assets != 0
        assert total(aged, "owed", company) == total(open_then, "owed", company) != 0


def test_the_last_month_that_bc_allows_has_an_end_in_sqlite():
    month_end = expressions_for(SqliteDialect()).month_end("9999 * 12 + 11")
    with closing(sqlite3.connect(":memory:")) as connection:
        assert connection.execute(f"SELECT {month_end}").fetchall() == [("9999-12-31",)]
