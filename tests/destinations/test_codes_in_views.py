"""Grouping a view by a code outside the key never adds M3 to M³, and a sync seldom reads the table to know that."""

import uuid

import pytest
import sqlalchemy as sa

from bcdesk.cli.bccl import run_line
from bcdesk.destinations.schema.codes import MAX_STORED_CODES
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.model.errors import BcdeskError
from tests.support.databases import on
from tests.support.site import delete, insert

pytestmark = on("sqlite", "sqlserver")
UNIT = 50_100


@pytest.fixture
def units(site, use_collation):
    """SQLite plays SQL Server, with a collation of that name which ignores case and takes ³ for 3."""

    def compare(*texts):
        left, right = (text.replace("³", "3").upper() for text in texts)
        return (left > right) - (left < right)

    if site.database.kind == "sqlite":
        use_collation(compare)
        site.sql("SELECT 1")
        site.database._connection.create_collation("DATABASE_DEFAULT", compare)
    site.steps({"do": "add_field", "table": 18, "field": UNIT, "name": "Unit", "type": "Code", "length": 10})
    site.copy(site.customers([1, UNIT]))
    return site


@pytest.fixture
def scans():
    """The queries that read a table to find its codes outside ASCII."""
    queries = []

    def record(connection, cursor, statement, *_):
        if "[^ -~]" in statement and "max(" in statement:
            queries.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", record)
    yield queries
    sa.event.remove(sa.Engine, "before_cursor_execute", record)


def add(site, number, unit):
    site.steps(insert(18, {1: f"U{number}", UNIT: unit}))


def add_to_another_company(site, codes):
    """Writes straight to the table, since loading thousands of rows takes seconds. SQL Server takes 1,000 at once."""
    columns = '"_company", "No", "Unit", "SystemId", "SystemRowVersion"'
    rows = [f"('Other', '{code}', '{code}', '{uuid.uuid4()}', 1)" for code in codes]
    for start in range(0, len(rows), 1000):
        site.sql(f'INSERT INTO "Customer" ({columns}) VALUES {", ".join(rows[start : start + 1000])}')


def groups(site):
    return sorted(unit for (unit,) in site.sql('SELECT "Unit" FROM "Customer_view" GROUP BY "Unit"') if unit)


def ignores_case(site):
    return bool(site.value("""SELECT COUNT(*) FROM "Customer_view" WHERE "Unit" = 'm3'"""))


@pytest.mark.parametrize("command", ["sync", "load"])
@pytest.mark.parametrize("pair", [("M3", "M³"), ("M³", "M3")])
def test_two_codes_stay_apart_whichever_comes_second(units, pair, command):
    add(units, 1, pair[0])
    assert units.load().warnings == []
    assert ignores_case(units)
    add(units, 2, pair[1])

    (warning,) = units.run(command).warnings

    assert "shows Unit exactly" in warning
    assert groups(units) == ["M3", "M³"]
    units.steps(delete(18, ["U2"]))
    assert units.load().warnings == []
    assert ignores_case(units)


def test_codes_of_different_companies_stay_apart(units):
    first, second = units.bc.companies[:2]
    units.change("source", companies=(first, second))
    units.steps(insert(18, {1: "U1", UNIT: "M³"}), insert(18, {1: "U2", UNIT: "M3"}) | {"company": second})

    units.load()

    assert groups(units) == ["M3", "M³"]


def test_a_sync_reads_the_column_only_for_a_new_code_outside_ascii(units, scans):
    add(units, 1, "STÜCK")
    units.load()
    scans.clear()

    for number, (unit, scanned) in enumerate([("M3", 0), ("STÜCK", 0), ("KØB", 1), ("KØB", 1), ("KG", 1)], 2):
        add(units, number, unit)
        assert (units.sync().warnings, len(scans)) == ([], scanned)

    assert ignores_case(units)


def test_a_sync_that_stops_before_the_check_leaves_it_to_the_next(units, monkeypatch):
    def stop(*_):
        raise BcdeskError("killed", "Killed.")

    add(units, 1, "M3")
    units.load()
    add(units, 2, "M³")
    with monkeypatch.context() as patch:
        patch.setattr(SqlTable, "keep_codes_apart", stop)
        units.sync(expect=1)
    assert len(groups(units)) == 1

    units.sync()

    assert groups(units) == ["M3", "M³"]


def test_a_column_with_too_many_such_codes_is_shown_exactly_and_not_read_again(units, scans):
    add(units, 1, "M3")
    units.load()
    add_to_another_company(units, [f"Ø0{number}" for number in range(MAX_STORED_CODES - 1)])
    add(units, 2, "Ø2")
    assert units.sync().warnings == []
    add(units, 3, "Ø3")
    assert len(units.sync().warnings) == 1
    scans.clear()

    add(units, 4, "Ø4")

    assert (units.sync().warnings, scans, ignores_case(units)) == ([], [], False)


def test_a_bccl_line_that_writes_the_table_keeps_codes_apart_too(units, monkeypatch):
    add(units, 1, "M3")
    units.load()
    add(units, 2, "M³")
    monkeypatch.chdir(units.project.folder)
    mapping = units.project.settings.tables[0].mapping

    assert run_line(["-t", "getdata", "-s", "table=18", "-f", "sql", "-o", "Customer", "-m", mapping]) == 0

    assert groups(units) == ["M3", "M³"]
