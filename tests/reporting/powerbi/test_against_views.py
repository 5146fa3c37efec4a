"""What would fail a refresh, or lose rows in it, checked on the views in each kind of database."""

import re
from datetime import date
from decimal import Decimal

import pytest

from bcdesk.reporting.powerbi import write_project
from bcdesk.reporting.powerbi.star import build_model

MODEL = build_model()
TABLES = {table.name: table for table in MODEL.tables}
_rows = {}


@pytest.fixture
def model_rows(reported):
    """The model's rows by table and column, read once for each database."""
    database = reported.database
    if database.kind not in _rows:
        _rows[database.kind] = {table.name: read(database, table) for table in MODEL.tables}
    return _rows[database.kind]


def read(database, table):
    names = ", ".join(f'"{column.source}"' for column in table.imported)
    rows = database.sql(f"SELECT {names} FROM {table.view}")
    assert rows, table.view
    return dict(zip((column.name for column in table.imported), zip(*rows, strict=True), strict=True))


def as_power_bi_compares(value):
    return str(value).rstrip().casefold()


def test_each_column_has_values_of_its_type(reported, model_rows):
    is_sqlite = reported.database.kind == "sqlite"
    fits = {
        "text": lambda value: type(value) is str,
        "integer": lambda value: type(value) is int,
        "flag": lambda value: value in (0, 1),
        "number": lambda value: type(value) is float,
        "amount": lambda value: (
            type(value) is (float if is_sqlite else Decimal) and Decimal(str(value)).as_tuple().exponent >= -4
        ),
        "date": lambda value: (
            type(value) is (str if is_sqlite else date) and date.fromisoformat(str(value)).year >= 1900
        ),
    }
    misfits = {
        (table.name, column.name): value
        for table in MODEL.tables
        for column in table.imported
        for value in set(model_rows[table.name][column.name]) - {None}
        if not fits[column.data_type](value)
    }
    assert misfits == {}


def test_each_relationship_finds_exactly_one_row(model_rows):
    for each in MODEL.relationships:
        keys = model_rows[each.one_table][each.one_column]
        assert None not in keys, each
        assert len(set(map(as_power_bi_compares, keys))) == len(keys), each
        # Only the line for profit that is not yet closed has no account.
        allowed = {None} if (each.many_table, each.one_table) == ("Balance Sheet", "Account") else set()
        assert set(model_rows[each.many_table][each.many_column]) - set(keys) == allowed, each


def test_the_calendars_have_every_day_of_whole_years(model_rows):
    days = sorted(date.fromisoformat(str(day)) for day in model_rows["Date"]["Date"])
    assert (days[0].strftime("%m-%d"), days[-1].strftime("%m-%d")) == ("01-01", "12-31")
    assert len(days) == (days[-1] - days[0]).days + 1
    fiscal = model_rows["Fiscal Calendar"]
    assert sorted(zip(fiscal["Company Key"], fiscal["Date"], strict=True)) == sorted(
        (company, day) for company in model_rows["Company"]["Company Key"] for day in model_rows["Date"]["Date"]
    )


def test_a_value_has_one_place_in_its_sort_order(model_rows):
    columns = [(model_rows[table.name], column) for table in MODEL.tables for column in table.columns if column.sort_by]
    assert columns
    for rows, column in columns:
        assert len(set(zip(rows[column.name], rows[column.sort_by], strict=True))) == len(set(rows[column.name]))


def test_dax_compares_only_with_texts_that_occur(model_rows):
    pattern = r"""'Account'\[([^]]+)] = "([^"]*)\""""
    compared = {found for measure in MODEL.measures for found in re.findall(pattern, measure.dax)}
    assert ("Statement", "Income Statement") in compared
    assert [(column, text) for column, text in compared if text not in model_rows["Account"][column]] == []


@pytest.mark.parametrize("reported", ["sqlite"], indirect=True)
def test_the_odbc_queries_give_every_amount_to_the_cent(reported, model_rows, tmp_path):
    written = write_project(reported.project, tmp_path)
    query = next(tmp_path.rglob("GL Entry.tmdl")).read_text("utf-8")
    start, end = re.search(r'"(SELECT .*)" & Text.Replace\(.*\) & "(.*)"\),', query).groups()

    rows = reported.database.records((start + end).replace('""', '"'))

    amounts = model_rows["GL Entry"]["Row Net Change"]
    assert sorted(Decimal(row["net_change"]) for row in rows) == sorted(Decimal(str(amount)) for amount in amounts)
    assert len(written.notes) == 1
