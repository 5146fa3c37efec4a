"""getdata into tables as BCCL or a DBA made them."""

from decimal import Decimal
from functools import partial

import pytest

from bcdesk.destinations.schema.existing import examine_column
from bcdesk.destinations.tables import SqlColumn, SqlType, TableSchema, TypeKind
from bcdesk.model.errors import InputError
from bcdesk.model.tables import Field, FieldType
from tests.support.databases import on
from tests.support.site import insert, modify, problem

GETDATA = "-t getdata -s table=18 -o Customer -m map.json"


def mapped(site, fields, number=18, names=None):
    site.project.path(site.table(number, "x", fields, names).mapping).rename("map.json")


def create(site, columns, name="Customer"):
    """Names are not quoted, so PostgreSQL folds them."""
    if site.database.kind == "sqlserver":
        columns = columns.replace(" varchar", " nvarchar").replace("timestamp", "datetime").replace("boolean", "bit")
    site.sql(f"CREATE TABLE {name} ({columns})")


def test_rows_are_matched_on_bcs_key_and_nothing_is_added_to_the_database(here, bccl):
    create(here, "No varchar(20) PRIMARY KEY, Name varchar(100), Note varchar(10)")
    here.sql("INSERT INTO Customer VALUES ('10000', 'Stale', 'mine'), ('OTHER', 'Not from BC', NULL)")
    mapped(here, [1, 2])

    assert bccl(GETDATA).out == "Sql table [Customer], 39 inserted, 1 updated\n"

    assert here.sql("SELECT Name, Note FROM Customer WHERE No = '10000'") == [
        (dict(here.bc.rows(18, [1, 2]))["10000"], "mine")
    ]
    assert here.value("SELECT COUNT(*) FROM Customer") == 41
    assert {name.lower() for name in here.database.tables()} == {"customer"}


def test_with_no_mapping_the_columns_that_are_there_are_filled(here, bccl):
    create(here, 'No varchar(20), SearchName varchar(100), "Credit Limit (LCY)" decimal(38,20)')
    here.steps(insert(18, {1: "X", 3: "FIND ME", 20: "12.5"}))

    bccl("-t getdata -s table=18 -o dbo.Customer")

    (row,) = here.sql("SELECT * FROM Customer WHERE No = 'X'")
    assert (row[1], Decimal(row[2])) == ("FIND ME", Decimal("12.5"))


@pytest.mark.parametrize(
    ("held", "blank", "ship"), [(["ship", ""], "", "ship"), (["1", "0"], "0", "1"), ([], " ", "Ship")]
)
def test_options_are_written_the_way_the_table_holds_them(here, bccl, held, blank, ship):
    create(here, "No varchar(20), Blocked varchar(30)")
    for number, text in enumerate(held):
        here.sql("INSERT INTO Customer VALUES (?, ?)", f"H{number}", text)
    here.steps(insert(18, {1: "X0", 39: 0}), insert(18, {1: "X1", 39: 1}))
    mapped(here, [1, 39])

    bccl(GETDATA)

    assert here.sql("SELECT Blocked FROM Customer WHERE No LIKE 'X_' ORDER BY No") == [(blank,), (ship,)]


def test_a_key_that_holds_captions_is_refused_rather_than_doubled(here, bccl):
    create(here, "Document_Type varchar(30), No varchar(20)", "Sales")
    here.sql("INSERT INTO Sales VALUES ('Gutschrift', '1')")

    assert "Gutschrift" in bccl("-t getdata -s table=36 -o Sales", expect=2).err


@pytest.mark.parametrize(
    ("column", "field", "value", "says"),
    [
        ("Name varchar(100)", 2, "x" * 100, None),
        ("Name varchar(60)", 2, "x" * 61, "be cut"),
        ("Credit_Limit_LCY decimal(18,2)", 20, "1.25", None),
        ("Credit_Limit_LCY decimal(18,2)", 20, "1.255", "be rounded"),
        ("Credit_Limit_LCY decimal(18,2)", 20, "12345678901234567", "overflow"),
        ("Credit_Limit_LCY float", 20, "0.00000001", None),
        ("Credit_Limit_LCY float", 20, "999999999999999.99", "be rounded"),
        ("Credit_Limit_LCY varchar(30)", 20, "0.00000001", None),
    ],
)
@on("postgres", "sqlserver")
def test_a_value_is_stored_exactly_or_refused(here, bccl, column, field, value, says):
    create(here, f"No varchar(20), {column}")
    here.steps(insert(18, {1: "X", field: value}))
    mapped(here, [1, field])

    result = bccl(f'{GETDATA} "view=WHERE(No.=CONST(X))"', expect=1 if says else 0)

    stored = [str(cell) for _, cell in here.sql("SELECT * FROM Customer")]
    assert stored == ([] if says else ["1e-08" if "float" in column else value])
    assert not says or says in result.err
    assert ("Warning" in result.err) == (field == 20 and "decimal" not in column)


def test_dates_times_and_flags_go_into_other_types(here, bccl):
    create(here, "Entry_No int, Posting_Date timestamp NOT NULL, Reversed int, SystemModifiedAt timestamp", "Entries")
    here.steps(insert(17, {1: 5000, 4: "2024-03-05", 73: True}), insert(17, {1: 5001}))

    result = bccl("-t getdata -s table=17 -o Entries")

    rows = here.sql("SELECT Posting_Date, Reversed FROM Entries WHERE Entry_No >= 5000 ORDER BY Entry_No")
    assert [(str(day)[:10], flag) for day, flag in rows] == [("2024-03-05", 1), ("1753-01-01", 0)]
    assert "closing date" in result.err


def test_a_mapped_column_that_is_missing_is_named(here, bccl):
    create(here, "No varchar(20)")
    mapped(here, [1, 2])

    assert "no column for Name" in bccl(GETDATA, expect=2).err


@pytest.mark.parametrize("precommand", ["TRUNCATE TABLE [dbo].[customer];", "DELETE FROM Customer WHERE 1 = 1"])
@pytest.mark.parametrize("made_by", ["a DBA", "bccl"])
def test_a_failed_load_does_not_leave_the_table_emptied(here, bccl, precommand, made_by):
    if made_by == "a DBA":
        create(here, "No varchar(20), Name varchar(100)")
    mapped(here, [1, 2])
    here.change("source", page_rows=10, retries=0)
    bccl(GETDATA)
    count = "SELECT COUNT(*) FROM " + ("Customer" if made_by == "a DBA" else '"Customer"')

    for fault in ({"kind": "short"}, {"kind": "status", "status": 500}):
        here.bc.faults([fault | {"operation": "Rows", "after": 2}])
        bccl(f'{GETDATA} --sqlprecommand "{precommand}"', expect=1)
        assert here.value(count) == 40

    here.bc.faults([])
    assert "40 inserted" in bccl(f'{GETDATA} --sqlprecommand "{precommand}"').out


@on("postgres", "sqlserver")
def test_the_precommand_is_undone_with_the_rows(here, bccl):
    create(here, "No varchar(20), Name varchar(100) CHECK (Name <> 'Refused')")
    mapped(here, [1, 2])
    bccl(GETDATA)
    here.steps(modify(18, ["10000"], {2: "Refused"}))

    bccl(f'{GETDATA} --sqlprecommand "TRUNCATE TABLE Customer"', expect=1)

    assert here.value("SELECT COUNT(*) FROM Customer") == 40


def test_emptying_a_shared_table_spares_the_other_companies(here, bccl):
    mapped(here, [1, 2])
    for company in here.bc.companies[:2]:
        bccl(f'{GETDATA} --company "{company}" --sqlprecommand "TRUNCATE TABLE Customer"')

    assert here.value('SELECT COUNT(*) FROM "Customer"') == 80


@on("sqlite", "postgres")
def test_a_table_that_bccl_made_is_one_that_a_project_can_load(here, bccl):
    bccl("-t getdata -s table=18 -o Customer")
    here.copy(here.table(18, "Customer"))

    assert here.load().row_counts.unchanged == 40


@on("sqlite")
def test_a_project_never_loads_a_dbas_table_unasked(here):
    create(here, "No varchar(20)")
    here.copy(here.customers())

    assert "adopt = true" in problem(here.load(expect=2)).next_step


@on("postgres")
def test_a_schema_on_the_line_wins_over_the_projects(here, bccl):
    create(here, "No varchar(20)")
    here.change("destination", schema_name="bc")

    bccl("-t getdata -s table=18 -o dbo.Customer")

    assert here.value("SELECT COUNT(*) FROM public.Customer") == 40


@on("postgres")
def test_emptying_by_the_full_name_also_spares_the_other_companies(here, bccl):
    mapped(here, [1, 2])
    for company in here.bc.companies[:2]:
        bccl(f'{GETDATA} --company "{company}" --sqlprecommand "TRUNCATE TABLE public.Customer"')

    assert here.value('SELECT COUNT(*) FROM "Customer"') == 80


@pytest.mark.parametrize(
    ("kind", "ours", "theirs"),
    [
        (FieldType.DATE, "2024-03-05", "2024-03-05T00:00:00"),
        (FieldType.GUID, "0a000000-0000-0000-0000-000000000000", "{0A000000-0000-0000-0000-000000000000}"),
        (FieldType.DECIMAL, "1.5", "1.50"),
    ],
)
def test_a_text_key_in_another_form_is_refused_rather_than_doubled(kind, ours, theirs):
    slot = SqlColumn("Part", SqlType(TypeKind.TEXT))
    keep = partial(examine_column, Field(1, "Part", kind), True, TableSchema("", "Theirs", (slot,)), slot, False)

    assert keep(lambda _: [ours]).conversion.write(ours) == ours
    with pytest.raises(InputError, match="could not be matched"):
        keep(lambda _: [theirs])


@pytest.mark.parametrize(
    ("rest", "says"),
    [
        ('-o Customer --sqlconnect ""', "--sqlconnect is empty"),
        ('-o Customer -m ""', "-m is empty"),
        ("-o customers.cvs", ".cvs is not known"),
        ("-o out\\customers", "names a file"),
        ("-f sql -o customers.csv", "names a file"),
        ("-o BCData.dbo.Customer", "names a database"),
        ("-m customer.json -o Customer.json", "overwrite the mapping"),
        ("\u2013o Customer", "long dash"),
    ],
)
@on("sqlite")
def test_a_slip_on_the_line_writes_no_table(here, bccl, rest, says):
    assert says in bccl(f"-t getdata -s table=18 {rest}", expect=2).err
    assert not here.database.tables()


@on("sqlite")
def test_columns_that_no_field_fills_are_named(here, bccl):
    create(here, "No varchar(20), Kreditlimit decimal(38,20)")

    assert "are not written: Kreditlimit." in bccl("-t getdata -s table=18 -o Customer").err


@on("sqlite")
def test_another_tables_copy_is_refused_before_any_warning(here, bccl):
    bccl("-t getdata -s table=18 -o Customer")

    assert bccl("-t getdata -s table=23 -o Customer", expect=2).err.startswith("Error: Customer holds BC's table 18")


@on("sqlite")
def test_a_line_without_a_company_is_told_how_to_name_one(here, bccl):
    here.change("source", companies=())

    assert "Give --company" in bccl("-t getdata -s table=18 -o Customer", expect=2).err
