"""An imported project takes over the tables that BCCL has filled."""

import json
from decimal import Decimal

import pytest

from bcdesk.project import Project
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

REPORT = "SELECT Nummer, Name, Blocked, Credit_Limit_LCY FROM Customer"


@pytest.fixture
def filled(here, cli):
    """A table with BCCL's shape and old rows, a report on it, and the project that importing its script gives."""
    text, amount = (
        here.database.pick(sqlserver="nvarchar", other="varchar"),
        here.database.pick(sqlite="text", other="decimal(18,2)"),
    )
    here.sql(
        f"CREATE TABLE Customer (Nummer {text}(20) PRIMARY KEY, Name {text}(100), "
        f"Blocked {text}(30), Credit_Limit_LCY {amount}, Note {text}(9))"
    )
    here.sql(
        "INSERT INTO Customer VALUES ('10000', 'Stale', 'Ship', 1, 'mine'), ('GHOST', 'Deleted in BC', '', 2, NULL)"
    )
    here.sql("CREATE VIEW Report AS SELECT Nummer FROM Customer WHERE Blocked = 'Ship'")
    here.project.path(here.table(18, "x", [1, 2, 20, 39], {1: "Nummer"}).mapping).replace("customer.json")
    window = "view=WHERE(Field2000000003=1({minutes(-30M)}..))"
    line = f"BCCL -t getdata -s table=18 {window} -f sql -o Customer -m customer.json"
    line += f' --sqlconnect "{here.database.connect}"'
    here.project.path("sync.cmd").write_text(line)
    assert cli("import", "sync.cmd").exit_code == 0
    here.project = Project.open()
    here.steps(modify(18, "WHERE(Field39=1(1))", {39: 0}), insert(18, {1: "X", 39: 1, 20: "12.5"}))
    return here


def as_bccl_had_it(site, company=None):
    names = ["", "Ship", "Invoice", "All"]
    return sorted(
        (no, name, names[blocked], Decimal(limit))
        for no, name, blocked, limit in site.bc.rows(18, [1, 2, 39, 20], company)
    )


def report(site, where=""):
    return sorted((*row[:3], Decimal(row[3])) for row in site.sql(REPORT + where))


def test_nothing_is_altered_before_the_preview_is_confirmed(filled, cli):
    before = filled.sql("SELECT * FROM Customer")

    held = problem(filled.load(expect=1))

    assert held.code == "held.adoption"
    assert held.what.count("ALTER TABLE") == 3
    assert filled.sql("SELECT * FROM Customer") == before
    assert cli("ddl").stdout.count("ALTER TABLE") == 3


def test_the_table_keeps_its_types_options_and_reports(filled):
    state = filled.load(confirm=True)

    assert (state.row_counts.inserted, state.row_counts.updated, state.row_counts.deleted) == (40, 1, 1)
    assert report(filled) == as_bccl_had_it(filled)
    assert filled.sql("SELECT * FROM Report") == [("X",)]
    assert filled.value("SELECT Note FROM Customer WHERE Nummer = '10000'") == "mine"


def test_later_runs_need_no_confirmation_and_keep_the_same_forms(filled, bccl):
    filled.load(confirm=True)
    assert filled.load().row_counts.unchanged == 41
    filled.steps(rename(18, ["X"], ["Y"]), modify(18, ["10000"], {39: 3}), insert(18, {1: "Z"}))
    filled.load()
    filled.steps(delete(18, ["Z"]))

    bccl("-t changelog -s table=18 -o Customer")

    assert report(filled) == as_bccl_had_it(filled)


@on("postgres", "sqlserver")
def test_a_value_that_a_kept_column_would_round_stops_the_table(filled):
    filled.load(confirm=True)
    filled.steps(modify(18, ["X"], {20: "0.125"}))

    assert "0.125" in problem(filled.load(expect=1)).what
    filled.sql('DROP VIEW "Customer_view"' if filled.database.kind == "sqlserver" else 'DROP VIEW "customer_view"')
    wider = filled.database.pick(postgres="TYPE decimal(18,5)", other="decimal(18,5)")
    filled.sql(f"ALTER TABLE Customer ALTER COLUMN Credit_Limit_LCY {wider}")
    filled.load()
    assert report(filled) == as_bccl_had_it(filled)


@on("postgres", "sqlserver")
def test_a_second_company_gets_room_in_the_primary_key(filled):
    filled.change("source", companies=tuple(filled.bc.companies[:2]))

    filled.load(confirm=True)

    for company in filled.bc.companies[:2]:
        assert report(filled, f" WHERE _company = N'{company}'") == as_bccl_had_it(filled, company)


def test_a_table_with_no_key_no_mapping_and_doubled_rows_is_put_right(site):
    text = site.database.pick(sqlserver="nvarchar", other="varchar")
    site.sql(f'CREATE TABLE "Sales" ("Document Type" {text}(30), "No." {text}(20))')
    site.steps(insert(36, {1: 3, 3: "S1"}))
    site.sql("""INSERT INTO "Sales" VALUES ('credit memo', 'S1'), ('credit memo', 'S1'), (NULL, NULL)""")
    site.copy(site.table(36, "Sales", adopt=True))

    site.load(confirm=True)

    assert site.sql("""SELECT "Document Type" FROM "Sales" WHERE "No." = 'S1'""") == [("credit memo",)]
    assert site.value('SELECT COUNT(*) FROM "Sales" WHERE "Currency_Code" IS NOT NULL') == len(site.bc.rows(36, [3]))


@on("sqlserver")
def test_a_change_in_an_adopted_varchar_column_of_another_code_page_arrives(site):
    site.sql(
        'CREATE TABLE "Customer" ("No" nvarchar(20) PRIMARY KEY, "Name" varchar(100) COLLATE Cyrillic_General_CI_AS)'
    )
    site.steps(insert(18, {1: "X", 2: "Иван"}))
    site.copy(site.customers([1, 2], adopt=True, view="WHERE(No.=FILTER(X))"))
    site.load(confirm=True)
    site.sql("""UPDATE "Customer" SET "Name" = N'Пётр'""")

    assert site.load().row_counts.updated == 1
    assert site.sql('SELECT "Name" FROM "Customer_view"') == [("Иван",)]


@on("sqlserver")
def test_a_date_in_an_adopted_datetime_key_is_found_whatever_the_logins_language(site, cli):
    if not site.database.is_babelfish:  # It has only English.
        site.change("destination", connect=f"{site.database.connect};Language=Deutsch")
    site.sql(
        'CREATE TABLE "Target" ("Salesperson_Code" nvarchar(20), "Channel" int, "Starting_Date" datetime, '
        '"Item_No" nvarchar(20), "Line_No" int)'
    )
    site.steps(insert(50101, {1: "X", 2: 0, 3: "2026-03-04", 4: "I", 5: 1}))
    site.copy(site.table(50101, "Target", adopt=True, view="WHERE(Salesperson Code=CONST(X))"))
    site.load(confirm=True)

    traced = cli("trace", "--json", "--project", site.project.folder, "Target", "X", 0, "2026-03-04", "I", 1)

    assert json.loads(traced.stdout)["status"] == "equal"
