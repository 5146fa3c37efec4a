"""What reports find in the views on SQL Server, and how the views of an earlier release are brought up to date."""

from dataclasses import replace
from decimal import Decimal

import pytest

from bcdesk.destinations.schema.changes import plan_changes
from bcdesk.destinations.sqlserver.dialect import SqlServerDialect
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.mapping import build_layout
from bcdesk.model.layout import Adoption
from bcdesk.model.tables import SYSTEM_FIELDS, Field, Table
from bcdesk.model.values import digest
from tests.support.databases import on, quoted
from tests.support.site import delete, insert

FIELDS = (
    Field(1, "Name", "Text", length=50),
    Field(2, "Country", "Code", length=10),
    Field(3, "City", "Text", length=30),
    Field(4, "Amount", "Decimal"),
    Field(5, "Factor", "Decimal"),
)
LAYOUT = build_layout(Table(1, "T", (1,), (*FIELDS, *SYSTEM_FIELDS)), "T")[0]


def view_columns(layout, existing=None):
    dialect = SqlServerDialect()
    (statement,) = plan_changes(dialect, layout, TableSchema("dbo", "T", ()), existing, None, lambda _: []).view(
        dialect
    )
    return [line.strip("\t,") for line in statement.splitlines()[2:-1]]


def test_exact_text_takes_the_databases_collation_and_decimals_fit_dotnet():
    assert view_columns(LAYOUT)[:5] == [
        "[_company] COLLATE DATABASE_DEFAULT AS [_company]",
        "[Name] COLLATE DATABASE_DEFAULT AS [Name]",
        "[Country] COLLATE DATABASE_DEFAULT AS [Country]",
        "[City]",
        "CAST([Amount] AS decimal(29,10)) /* rounded; the table is exact */ AS [Amount]",
    ]


@on("sqlserver")
def test_a_currency_factor_keeps_all_its_places_in_the_view(site):
    factor = "0.00006289308176100629"
    site.steps({"do": "add_field", "table": 18, "field": 50_100, "name": "Currency Factor", "type": "Decimal"})
    site.steps(insert(18, {1: "X", 50_100: factor}))
    site.copy(site.customers([1, 50_100]))

    site.load()

    assert site.value("""SELECT "Currency_Factor" FROM "Customer_view" WHERE "No" = 'X'""") == Decimal(factor)


def test_adopted_columns_are_shown_as_they_are_unless_dotnet_could_not_read_them():
    cyrillic = SqlType(TypeKind.TEXT, 50, declared="varchar(50) COLLATE Cyrillic_General_CI_AS", encoding="cp1251")
    columns = (
        SqlColumn("Name", cyrillic),
        SqlColumn("Amount", SqlType(TypeKind.DECIMAL, 38, 20, declared="decimal(38,20)")),
        SqlColumn("Factor", SqlType(TypeKind.DECIMAL, 28, 15, declared="decimal(28,15)")),
    )

    shown = view_columns(replace(LAYOUT, adoption=Adoption("CRONUS", False, True)), TableSchema("dbo", "T", columns))

    assert [column.partition(" /*")[0] for column in shown[:3]] == [
        "[Name]",
        "CAST([Amount] AS decimal(29,10))",
        "[Factor]",
    ]


@on("sqlserver")
def test_every_amount_can_be_read_through_the_view_and_fits_96_bits(site):
    rounded = {
        "792281625.15": "792281625.15",
        "0.00006289308176100629": "0.0000628931",
        "-" + "9" * 18 + "." + "9" * 20: "-1" + "0" * 18,
    }
    site.steps(*(insert(18, {1: f"D{number}", 20: text}) for number, text in enumerate(rounded)))
    site.copy(site.customers())

    site.load()

    shown = site.sql(
        """SELECT "Credit_Limit_LCY" FROM "Customer_view" WHERE "No" IN ('D0', 'D1', 'D2') ORDER BY "No" """
    )
    assert [value for (value,) in shown] == list(map(Decimal, rounded.values()))
    assert all(int("".join(map(str, value.as_tuple().digits))) < 2**96 for (value,) in shown)


@on("sqlserver")
def test_a_report_can_join_the_views_to_its_own_tables_and_to_the_status(site):
    site.steps(insert(18, {1: "SAME", 2: "SAME"}))
    site.copy(site.customers())
    site.load()
    site.sql("CREATE TABLE Budget (Company nvarchar(30), Customer nvarchar(20))")
    site.sql("INSERT INTO Budget VALUES (?, 'same')", site.bc.companies[0])

    joined = site.sql("""SELECT c."No" FROM "Customer_view" c
        JOIN Budget b ON b.Company = c._company AND b.Customer = c."No"
        JOIN bcdesk_status s ON s.company = c._company WHERE c."No" = c."Name" """)

    assert joined == [("SAME",)]


def units_found(site, code):
    return [found for (found,) in site.sql('SELECT "Code" FROM "Unit_view" WHERE "Code" = ?', code)]


@on("sqlserver")
def test_keys_that_the_collation_would_merge_stay_apart_in_the_view_for_as_long_as_both_exist(site):
    site.steps(delete(204, ["M³"]), delete(204, ["MAßE"]))
    site.copy(site.table(204, "Unit"))
    assert site.load().warnings == []
    assert units_found(site, "m3") == ["M3"]

    site.steps(insert(204, {1: "M³"}))
    (warning,) = site.sync().warnings
    assert "Unit_view shows them exactly" in warning
    assert (units_found(site, "M3"), units_found(site, "M³")) == (["M3"], ["M³"])

    site.steps(insert(204, {1: "NEW"}))
    assert site.sync().warnings == []
    assert units_found(site, "M3") == ["M3"]

    site.steps(delete(204, ["M³"]))
    site.load()
    assert units_found(site, "m3") == ["M3"]


@on("sqlserver")
def test_updating_a_view_never_merges_the_keys_of_any_company(site):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.steps(delete(204, ["M³"]), delete(204, ["MAßE"]))
    site.copy(site.table(204, "Unit"))
    site.load()
    site.sql(
        """UPDATE bcdesk_tables SET view_digest = 'earlier', fields = REPLACE(fields, ',"exact_in_view":true', '')"""
    )

    site.sync(companies=(first,))

    assert units_found(site, "M³") == ["M³"]


@on("sqlite")
def test_the_check_for_such_keys_is_t_sql_and_is_made_only_after_rows_were_written(site, use_collation):
    """SQLite plays SQL Server, with a collation of that name which also takes ³ for 3."""
    compared = []

    def compare(*texts):
        left, right = (text.replace("³", "3") for text in texts)
        compared.append(texts)
        return (left > right) - (left < right)

    use_collation(compare)
    site.steps(delete(204, ["M³"]))
    site.copy(site.table(204, "Unit"))
    definition = "SELECT sql FROM sqlite_master WHERE name = 'Unit_view'"

    site.load()
    assert '"Code" COLLATE DATABASE_DEFAULT' in site.value(definition)

    compared.clear()
    site.sync()
    assert compared == []

    site.steps(insert(204, {1: "M³"}))
    assert len(site.sync().warnings) == 1
    assert '"Code" COLLATE' not in site.value(definition)
    assert site.load().warnings == []
    assert '"Code" COLLATE' not in site.value(definition)


def replace_view(site, name, query):
    site.sql(f"DROP VIEW {quoted(name)}")
    site.sql(f"CREATE VIEW {quoted(name)} AS {query}")


@on("sqlserver")
@pytest.mark.parametrize("command", ["sync", "load"])
def test_the_next_run_brings_a_view_of_the_last_release_up_to_date(site, command):
    site.steps(insert(18, {1: "X", 20: "0.123456789012"}))
    site.copy(site.customers([1, 20]))
    site.load()
    columns = ",\n\t".join(f"[{name}]" for name in ("_company", *site.layouts()[0].names))
    earlier = f"SELECT\n\t{columns}\nFROM [dbo].[Customer]"
    replace_view(site, "Customer_view", earlier)
    site.sql("UPDATE bcdesk_tables SET view_digest = ?", digest(earlier))
    query = """SELECT "Credit_Limit_LCY" FROM "Customer_view" WHERE "No" = 'X'"""
    assert site.value(query) == Decimal("0.123456789012")

    state = site.run(command)

    assert site.value(query) == Decimal("0.123456789")
    assert (state.row_counts.inserted, state.row_counts.updated, state.warnings) == (0, 0, [])


def test_the_next_sync_replaces_views_that_were_made_by_another_definition(site):
    site.copy(site.customers())
    site.load()
    replace_view(site, "Customer_view", 'SELECT "_company" FROM "Customer" WHERE 1 = 0')
    replace_view(site, "bcdesk_status", 'SELECT "table_name" FROM "bcdesk_results" WHERE 1 = 0')
    site.sql("""UPDATE "bcdesk_tables" SET "view_digest" = 'earlier'""")
    site.sql("""DELETE FROM "bcdesk_settings" WHERE "name" = 'status_view'""")

    site.sync()

    assert site.requests("Rows") == []
    assert site.value('SELECT COUNT("No") FROM "Customer_view"') == 40
    assert site.sql('SELECT "table_name", "state" FROM "bcdesk_status"') == [("Customer", "ok")]


def test_views_that_are_up_to_date_are_not_made_again(site):
    site.copy(site.customers())
    site.load()
    replace_view(site, "Customer_view", 'SELECT 1 AS "untouched"')
    replace_view(site, "bcdesk_status", 'SELECT 1 AS "untouched"')

    site.sync()

    for view in ("Customer_view", "bcdesk_status"):
        assert site.database.records(f"SELECT * FROM {quoted(view)}") == [{"untouched": 1}]
