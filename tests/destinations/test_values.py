"""Every value arrives exactly, in every database."""

from decimal import Decimal

import pytest

from tests.support.databases import on, quoted
from tests.support.site import insert, modify, problem


def table_definition(site, number):
    site.copy(site.table(number, "Sample"))
    return site.layouts()[0].table


def field_of(table, kind):
    return next(f.no for f in table.fields if f.type == kind and not f.why_left_out and f.no not in table.key)


def test_whole_tables_arrive_with_every_value_in_every_company(site):
    site.change("source", companies=tuple(site.bc.companies))
    tables = {18: "Customer", 50100: "Port", 50101: "Target", 50102: "Sample", 50103: "Archive", 204: "Unit"}
    site.copy(*(site.table(number, output) for number, output in tables.items()))

    state = site.load()

    assert site.differences() == []
    assert all(unit.rows for unit in state.tables.values())
    assert [unit.company for unit in state.tables if unit.output == "Port"] == [""]


def test_blobs_media_and_flow_fields_arrive_when_mapped(site):
    table = table_definition(site, 50102)
    site.copy(site.table(50102, "Sample", [field.no for field in table.fields if not field.why_unavailable]))

    site.load()

    assert {"Blob", "Media", "MediaSet"} <= {column.field.type for column in site.layouts()[0].columns}
    assert site.differences() == []


DECIMALS = [
    "0.00001",
    "0.33333333333333333333",
    "999999999999999.99",
    "0.087",
    "0.00000001",
    "-" + "9" * 18 + "." + "9" * 20,
]


def test_decimals_stay_exact(site):
    site.copy(site.customers())
    site.steps(*(insert(18, {1: f"D{number}", 20: text}) for number, text in enumerate(DECIMALS)))

    site.load()

    stored = site.sql("""SELECT "Credit_Limit_LCY" FROM "Customer" WHERE "No" LIKE 'D_' ORDER BY "No" """)
    assert [Decimal(value) for (value,) in stored] == list(map(Decimal, DECIMALS))
    if site.database.kind == "sqlite":
        assert [value for (value,) in stored] == DECIMALS


def test_blank_dates_are_null_except_in_a_key_and_the_last_day_survives(site):
    sample = table_definition(site, 50102)
    date, moment = field_of(sample, "Date"), field_of(sample, "DateTime")
    site.steps(insert(50102, {1: 9001}), insert(50102, {1: 9002, date: "9999-12-31"}))
    site.copy(
        site.table(50102, "Sample", [1, date, moment], {1: "Id", date: "Day", moment: "At"}),
        site.table(50101, "Target"),
    )

    site.load()

    blank, last = site.sql('SELECT "Day", "At" FROM "Sample" WHERE "Id" > 9000 ORDER BY "Id"')
    assert blank == (None, None)
    assert str(last[0]) == "9999-12-31"
    layout = site.layouts()[1]
    (key_date,) = [c.name for c in layout.columns if c.field.type == "Date" and c.field.no in layout.table.key]
    keys = {str(value) for (value,) in site.sql(f'SELECT {quoted(key_date)} FROM "Target"')}
    assert any(key.startswith("1753-01-01") for key in keys)
    assert any(key.endswith("23:59:59") for key in keys)


def test_an_ordinal_added_after_set_up_loads_and_gets_its_name(site):
    site.copy(site.customers())
    site.load()
    site.steps(
        {"do": "alter_field", "table": 18, "field": 39, "members": [[5048250, "Partner's Hold"]]},
        insert(18, {1: "E1", 39: 5048250}),
        insert(18, {1: "E2", 39: 1}),
    )

    site.load()

    query = """SELECT "Blocked" FROM {} WHERE "No" IN ('E1', 'E2') ORDER BY "No" """
    assert site.sql(query.format('"Customer"')) == [(5048250,), (1,)]
    assert site.sql(query.format('"Customer_view"')) == [("Partner's Hold",), ("Ship",)]


def test_the_view_compares_decimals_as_numbers(site):
    site.copy(site.customers())
    site.steps(insert(18, {1: "N1", 20: "9.5"}), insert(18, {1: "N2", 20: "100"}))

    site.load()

    assert site.sql("""SELECT "No" FROM "Customer_view" WHERE "No" LIKE 'N_' AND "Credit_Limit_LCY" > 50""") == [
        ("N2",)
    ]


def test_durations_are_milliseconds_and_date_formulas_are_text(site):
    sample = table_definition(site, 50102)
    duration, formula = field_of(sample, "Duration"), field_of(sample, "DateFormula")
    site.steps(
        insert(50102, {1: 9001, duration: "3456000000", formula: "1M+CM"}), insert(50102, {1: 9002, duration: "-1000"})
    )
    site.copy(site.table(50102, "Sample", [1, duration, formula], {1: "Id", duration: "Length", formula: "Due"}))

    site.load()

    stored = site.sql('SELECT "Length", "Due" FROM "Sample" WHERE "Id" > 9000 ORDER BY "Id"')
    assert stored == [(3_456_000_000, "1M+CM"), (-1000, "")]


def test_keys_that_a_collation_would_merge_stay_apart(site):
    site.copy(site.table(204, "Unit"))

    site.load()

    assert {"M3", "M³", "MASSE", "MAßE"} <= {code for (code,) in site.sql('SELECT "Code" FROM "Unit"')}


def test_a_code_can_be_joined_to_the_key_that_it_refers_to(site):
    site.copy(site.entries(), site.table(15, "Account", [1, 2]))

    site.load()

    joined = """SELECT COUNT(*) FROM "GL_Entry" e JOIN "Account" a
        ON a."_company" = e."_company" AND a."No" = e."GL_Account_No" """
    assert site.value(joined) == 1000


@pytest.mark.parametrize(
    ("before", "after"),
    [("Alpha", "ALPHA"), ("Alpha", "Alpha "), ("東京", "京都"), ("Maße", "Masse"), ("😀", "😁"), ("", " ")],
)
def test_the_smallest_change_is_seen_even_under_the_same_row_version(site, before, after):
    site.copy(site.customers())
    site.steps(insert(18, {1: "X", 2: before}))
    site.load()
    site.sql("""UPDATE "Customer" SET "Name" = ? WHERE "No" = 'X'""", after)

    state = site.load()

    assert (state.row_counts.updated, state.row_counts.unchanged) == (1, 40)
    assert site.differences() == []


def test_null_and_empty_differ(site):
    site.copy(site.customers())
    site.steps(insert(18, {1: "X"}))
    site.load()
    site.sql("""UPDATE "Customer" SET "Name" = NULL WHERE "No" = 'X'""")

    assert site.load().row_counts.updated == 1
    assert site.value("""SELECT "Name" FROM "Customer" WHERE "No" = 'X'""") == ""


def test_text_that_looks_like_sql_stays_text(site):
    site.copy(site.customers())
    text = '\'); DROP TABLE "Customer"; -- \\N %s ? {x}\t\r\n'
    site.steps(insert(18, {1: "O'X;--", 2: text}))

    site.load()

    assert site.value('SELECT "Name" FROM "Customer" WHERE "No" = ?', "O'X;--") == text


@on("postgres")
def test_a_nul_character_is_refused_by_name_where_it_cannot_be_stored(site):
    site.copy(site.customers())
    site.steps(modify(18, ["10000"], {2: "A\0B"}))

    refused = problem(site.load(expect=1))

    assert "Name" in refused.what
    assert "'10000'" in refused.what
    assert "Customer" not in site.database.tables()
