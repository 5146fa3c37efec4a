"""Names stay names, columns grow with their fields, and nothing is dropped or cut."""

from contextlib import closing

import pytest

from tests.support.databases import on, quoted
from tests.support.site import insert, modify, problem

ODD_NAMES = [
    "select",
    "Two Words",
    "a.b",
    "it's",
    'say "hi"',
    "why?",
    "100%",
    "%s",
    "%(c1)s",
    ":name",
    "東京",
    "{d}",
    "--;",
]


def columns_of(site, table):
    with closing(site.database.open()) as connection, closing(connection.cursor()) as cursor:
        cursor.execute(f"SELECT * FROM {quoted(table)}")
        return [column[0] for column in cursor.description]


def text_fields(site, count):
    site.copy(site.table(18, "Customer"))
    return [c.field.no for c in site.layouts()[0].columns if c.field.type == "Text"][:count]


def skip_brackets_on_babelfish(site):
    if site.database.is_babelfish:
        pytest.xfail("Babelfish cannot parse ]] inside a name")


@pytest.mark.parametrize("names", [ODD_NAMES, ["a]b", "[c]"]], ids=["odd", "brackets"])
def test_names_with_any_character_stay_names(site, names):
    if "a]b" in names:
        skip_brackets_on_babelfish(site)
    fields = text_fields(site, len(names))
    output = " ".join(names[:8])
    site.change("destination", schema_name=names[1])
    site.copy(site.table(18, output, [1, *fields], dict(zip(fields, names, strict=True))))
    site.load()
    site.steps(modify(18, ["10000"], {2: "Changed"}))

    assert site.load().row_counts.updated == 1

    schema, table = quoted(names[1]), quoted(output)
    table = quoted(f"{names[1]}_{output}") if site.database.kind == "sqlite" else f"{schema}.{table}"
    rows = site.sql(f"""SELECT {", ".join(map(quoted, names))} FROM {table} WHERE "No" = '10000'""")
    assert list(rows[0]) == site.bc.rows(18, fields)[[no for (no,) in site.bc.rows(18, [1])].index("10000")]


def test_fields_whose_names_collide_get_columns_of_their_own_for_good(site):
    site.copy(site.table(50102, "Sample"))
    site.load()
    before = columns_of(site, "Sample")
    assert {"Profit", "Profit_Percent", "No", "Order", "Company", "Größe", "A_B"} <= set(before)
    numbers = {field.no for field in site.layouts()[0].table.fields}
    free = min(set(range(1, 1000)) - numbers)
    profit = next(field.no for field in site.layouts()[0].table.fields if field.name == "Profit")
    site.steps(
        {"do": "alter_field", "table": 50102, "field": profit, "name": "Margin"},
        {"do": "add_field", "table": 50102, "field": free, "name": "Profit", "type": "Text", "length": 10},
    )

    site.load()

    assert columns_of(site, "Sample") == [*before, f"Profit_{free}"]


def test_a_wider_field_widens_its_column(site):
    site.copy(site.customers())
    site.load()
    city = "😀" * 20 + "x" * 60
    site.steps({"do": "alter_field", "table": 18, "field": 7, "length": 100}, modify(18, ["10000"], {7: city}))

    site.load()

    assert site.value("""SELECT "City" FROM "Customer_view" WHERE "No" = '10000'""") == city


@pytest.mark.parametrize("length", [50, 500, 1000], ids=["clustered", "nonclustered", "too wide for an index"])
def test_a_wider_key_field_widens_its_column(site, length):
    if site.database.is_babelfish and length < 1000:
        pytest.xfail("Babelfish resets the collation of a widened column, and takes no COLLATE there")
    site.copy(site.table(204, "Unit"))
    site.load()
    site.steps({"do": "alter_field", "table": 204, "field": 1, "length": length}, insert(204, {1: "Å" * length}))

    assert site.load().row_counts.inserted == 1
    assert site.load().row_counts.updated == 0
    assert site.differences() == []


def test_a_key_too_wide_for_any_index_still_replicates(site):
    site.copy(site.table(204, "Unit"))
    wide = "".join(chr(0x4E00 + 7 * number) for number in range(2000))
    site.steps(
        {"do": "alter_field", "table": 204, "field": 1, "length": 2048},
        insert(204, {1: wide}),
        insert(204, {1: wide + "2"}),
    )
    site.load()
    site.steps(modify(204, [wide], {2: "Changed"}))

    assert site.load().row_counts.updated == 1
    assert site.differences() == []


def test_an_integer_that_becomes_a_big_integer_is_widened(site):
    site.steps({"do": "add_field", "table": 204, "field": 50, "name": "Uses", "type": "Integer"})
    site.copy(site.table(204, "Unit"))
    site.load()
    site.steps(
        {"do": "alter_field", "table": 204, "field": 50, "type": "BigInteger"}, modify(204, ["M3"], {50: str(2**62)})
    )

    site.load()

    assert site.value("""SELECT "Uses" FROM "Unit_view" WHERE "Code" = 'M3'""") == 2**62


def test_a_field_of_another_type_is_refused_before_any_row_is_read(site):
    site.steps({"do": "add_field", "table": 204, "field": 50, "name": "Uses", "type": "Integer"})
    site.copy(site.table(204, "Unit"))
    site.load()
    site.steps({"do": "alter_field", "table": 204, "field": 50, "type": "Text", "length": 20})

    refused = problem(site.load(expect=2))

    assert refused.code == "sql.column_type"
    assert "Uses" in refused.what
    assert site.requests("Rows") == []


@pytest.mark.parametrize("declared", ["float", "decimal(18,2)", "varchar(10)"])
def test_an_amount_column_that_is_not_exact_is_reported_before_loading(site, declared):
    if (site.database.kind, declared) == ("sqlite", "varchar(10)"):
        declared = "numeric"
    site.copy(site.customers([1, 2]))
    site.load()
    site.sql(f'ALTER TABLE "Customer" ADD "Credit_Limit_LCY" {declared}')
    site.copy(site.customers([1, 2, 20]))

    refused = problem(site.load(expect=2))

    assert "Credit_Limit_LCY" in refused.what
    assert site.requests("Rows") == []


def test_a_field_that_leaves_the_mapping_leaves_an_empty_column(site):
    site.copy(site.customers())
    site.load()
    site.copy(site.customers([1, 2]))
    site.steps(modify(18, ["10000"], {2: "Changed", 7: "Elsewhere"}))

    site.load()

    assert site.sql("""SELECT "Name", "City" FROM "Customer_view" WHERE "No" = '10000'""") == [("Changed", None)]


def test_a_new_name_in_the_mapping_renames_the_column(site):
    site.copy(site.customers())
    site.load()
    site.copy(site.customers(names={1: "Number", 7: "Town"}))

    assert site.load().row_counts.unchanged == 40
    assert columns_of(site, "Customer_view")[1:4] == ["Number", "Name", "Town"]
    assert site.differences() == []


def test_someone_elses_table_is_left_alone(site):
    site.sql('CREATE TABLE "customer" ("No" varchar(20))')
    site.sql("""INSERT INTO "customer" VALUES ('mine')""")
    site.copy(site.customers())

    assert problem(site.load(expect=2)).code == "sql.table_taken"
    assert site.sql('SELECT * FROM "customer"') == [("mine",)]


def test_an_output_is_not_reused_for_another_table(site):
    site.copy(site.customers())
    site.load()
    site.copy(site.table(23, "Customer", [1, 2]))

    assert problem(site.load(expect=2)).code == "sql.table_taken"
    assert site.value('SELECT COUNT(*) FROM "Customer"') == 40


@on("postgres", "sqlserver")
def test_a_name_that_the_database_would_cut_is_refused(site):
    site.copy(site.customers(names={2: "N" * 129}))

    assert problem(site.load(expect=2)).code == "sql.limit"
    assert site.requests("Rows") == []


def test_each_company_can_have_its_own_schema(site):
    site.change("source", companies=tuple(site.bc.companies))
    site.change("destination", schema_name="bc", schema_per_company=True)
    site.copy(site.customers(), site.table(50100, "Port"))

    site.load()

    customers, ports = site.layouts()
    schemas = ["CRONUS_International_Ltd", "Müller_Söhne_GmbH", "O_Neill_Łódź_Sp_z_o_o"]
    for company, schema in zip(site.bc.companies, schemas, strict=True):
        assert site.differences({company: company}, [customers], schema=schema) == []
    assert site.differences(layouts=[ports], schema="bc") == []
