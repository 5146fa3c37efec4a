"""getdata while records are renamed in BC, and into a table that a project syncs."""

import pytest

from tests.bccl.test_existing_tables import GETDATA, create, mapped
from tests.support.databases import on
from tests.support.site import delete, insert, modify, rename

TRUNCATE = ' --sqlprecommand "TRUNCATE TABLE Customer"'


def after_the_first_page(site, *steps):
    site.before("Rows", lambda: site.steps(*steps), number=2)


@on("sqlite", "postgres", "sqlserver")
@pytest.mark.parametrize("precommand", ["", TRUNCATE], ids=["merged", "emptied"])
@pytest.mark.parametrize(
    "steps",
    [
        [rename(18, ["10000"], ["Z1"])],
        [rename(18, ["10000"], ["Z1"]), insert(18, {1: "10000", 2: "Another"})],
        [rename(18, ["10000"], ["Z1"]), rename(18, ["20000"], ["10000"]), rename(18, ["Z1"], ["20000"])],
    ],
    ids=["renamed", "key used again", "swapped"],
)
def test_a_record_that_is_renamed_during_the_read_is_there_once(here, bccl, precommand, steps):
    create(here, "No varchar(20) PRIMARY KEY, Name varchar(100)")
    mapped(here, [1, 2])
    bccl(GETDATA)
    before = here.bc.rows(18, [1, 2])
    after_the_first_page(here, *steps)

    bccl(GETDATA + precommand)

    assert here.bc.rows(18, [1, 2]) != before
    assert sorted(here.sql("SELECT No, Name FROM Customer")) == sorted(map(tuple, here.bc.rows(18, [1, 2])))


@on("sqlite", "postgres")
def test_a_read_that_ends_early_fails_though_as_many_rows_leave(here, bccl):
    create(here, "No varchar(20) PRIMARY KEY, Name varchar(100)")
    mapped(here, [1, 2])
    here.bc.faults([{"kind": "short", "operation": "Rows", "times": 1, "rows": 39}])
    after_the_first_page(here, delete(18, ["10000"]))

    assert "before the last of its rows" in bccl(GETDATA, expect=1).err
    assert here.sql("SELECT No FROM Customer") == []


@on("sqlite", "postgres")
def test_a_rename_leaves_another_companys_row_with_the_old_key(here, bccl):
    create(here, "_company varchar(30), No varchar(20), Name varchar(100)")
    here.sql("INSERT INTO Customer VALUES ('Other', '10000', 'Theirs')")
    mapped(here, [1, 2])
    after_the_first_page(here, rename(18, ["10000"], ["Z1"]))

    bccl(GETDATA)

    assert here.sql("SELECT Name FROM Customer WHERE No = '10000'") == [("Theirs",)]


@on("sqlite", "postgres")
@pytest.mark.parametrize(
    "line", ["-t getdata -s table=18 -o Customer", "-t getdata -s table=18 -o Customer" + TRUNCATE]
)
def test_a_line_for_one_company_leaves_the_others_bookmarks(here, bccl, line):
    first, second = here.bc.companies[:2]
    here.change("source", companies=(first, second))
    here.copy(here.customers())
    here.sync()

    bccl(f'{line} --company "{second}"')

    assert dict(here.sql('SELECT "company", "state" FROM "bcdesk_status"')) == {first: "ok", second: "pending"}
    here.steps(modify(18, ["10000"], {2: "Changed"}))
    figures = here.sync(companies=(first,)).row_counts
    assert (figures.updated, figures.unchanged) == (1, 0)
    here.sync()
    assert here.differences() == []


@on("sqlite", "postgres")
def test_after_a_precommand_that_may_change_any_row_every_company_is_loaded(here, bccl):
    here.change("source", companies=tuple(here.bc.companies[:2]))
    here.copy(here.table(18, "customer", [1, 2], {2: "name"}))
    here.sync()

    bccl("-t getdata -s table=18 -o customer --sqlprecommand \"UPDATE customer SET name = ''\"")
    here.sync()

    assert here.differences() == []
