"""A field that is no longer copied leaves no values behind, unless they may be the only copy."""

import itertools
import json
import threading

import pytest

from bcdesk.destinations.facts import undecided_leftovers
from bcdesk.health.status import check_status
from bcdesk.model.leftovers import Leftovers
from bcdesk.planning.connect import open_destination
from tests.destinations.test_ddl import restricted_user, run_script  # noqa: F401
from tests.histories.machine import kill_at
from tests.planning.test_owners import copy_of
from tests.support.databases import on
from tests.support.site import delete, insert, modify

BOTH = on("sqlite", "postgres")
WITH, WITHOUT = [1, 2, 102], [1, 2]
REMOVE = {"do": "remove_field", "table": 18, "field": 102}


def addresses(site, table="Customer", company=None, column="E_Mail"):
    rows = site.sql(f'SELECT "_company", "{column}" FROM "{table}" WHERE "{column}" IS NOT NULL')
    return sum(company in (None, name) for name, _ in rows)


def waiting(site):
    with open_destination(site.project) as destination:
        found = list(undecided_leftovers(destination).values())
    codes = [concern.code for concern in check_status(site.project).concerns]
    assert ("status.leftovers" in codes) == bool(found)
    return found


def leftovers(site, cli, *options, expect=0):
    result = cli("leftovers", "--json", "--project", site.project.folder, *options)
    assert result.exit_code == expect, result.output
    answer = json.loads(result.stdout)
    return answer["problem"]["code"] if expect else [(each["column"], each["state"]) for each in answer["leftovers"]]


@pytest.fixture
def mailed(site):
    site.copy(site.customers(WITH))
    site.sync()
    assert addresses(site) == 40
    return site


@pytest.mark.parametrize("command", ["sync", "load"])
def test_the_next_run_empties_the_column_everywhere(site, command):
    site.limit(rows_per_commit=15)
    site.steps(*(insert(18, {1: code, 102: "a@example.com"}) for code in "AB"))
    site.copy(site.customers(WITH, keep_deleted=True))
    site.sync()
    site.steps(delete(18, ["A"]), delete(18, ["B"]), insert(18, {1: "B"}))
    site.sync()
    assert addresses(site, "bcdesk_deleted_Customer") == 1
    site.copy(site.customers(WITHOUT, keep_deleted=True))

    assert not site.run(command).warnings

    assert [addresses(site, name) for name in ("Customer", "Customer_view", "bcdesk_deleted_Customer")] == [0, 0, 0]
    assert site.value('SELECT COUNT(*) FROM "Customer"') == 42
    assert waiting(site) == []


@BOTH
def test_a_field_that_is_put_back_is_filled_for_every_row(mailed):
    for _ in range(2):
        mailed.copy(mailed.customers(WITHOUT))
        mailed.sync()
        assert addresses(mailed) == 0
        mailed.copy(mailed.customers(WITH))
        mailed.sync()
        assert mailed.differences() == []


@BOTH
def test_an_unfinished_load_is_emptied_too(mailed):
    mailed.configure("source", page_rows=10)
    stop = threading.Event()
    mailed.load(stop=stop, expect=None, listener=lambda event: getattr(event, "phase", "") == "checking" and stop.set())
    assert addresses(mailed, "bcdesk_stage_Customer")
    mailed.copy(mailed.customers(WITHOUT))

    mailed.sync()

    assert addresses(mailed, "bcdesk_stage_Customer") == 0
    mailed.copy(mailed.customers(WITH))
    mailed.load()
    assert mailed.differences() == []


@BOTH
@pytest.mark.parametrize("is_put_back", [False, True])
def test_a_run_may_be_killed_at_any_commit(mailed, monkeypatch, is_put_back):
    mailed.limit(rows_per_commit=25)
    seen = set()
    # Killing just before a commit leaves the same as just after the one before it.
    for moment in itertools.count(1, 2):
        mailed.copy(mailed.customers(WITHOUT))
        with monkeypatch.context() as patch:
            kill_at(patch, moment)
            has_ended = mailed.sync(expect=None).exit_code == 0
        seen.add(addresses(mailed))
        if not is_put_back:
            mailed.sync()
            assert (addresses(mailed), waiting(mailed)) == (0, [])
        mailed.copy(mailed.customers(WITH))
        mailed.sync()
        assert mailed.differences() == []
        if has_ended:
            break
    assert len(seen) == 3


@BOTH
@pytest.mark.parametrize("own_schemas", [False, True])
def test_every_company_of_the_project_is_emptied_also_one_that_left_it(site, own_schemas):
    site.change("source", companies=tuple(site.bc.companies))
    site.change("destination", schema_per_company=own_schemas)
    site.copy(site.customers(WITH))
    site.sync()
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(site.customers(WITHOUT))

    site.sync(companies=(site.bc.companies[0],))

    separator = site.database.pick(sqlite="_", other='"."')
    schemas = [name for (name,) in site.sql('SELECT "schema_name" FROM "bcdesk_companies"')]
    assert [addresses(site, name + separator + "Customer" if name else "Customer") for name in schemas] == [0, 0, 0]


@BOTH
def test_two_projects_keep_their_own_mappings_in_one_table(mailed, tmp_path):
    ours, theirs = mailed.bc.companies[:2]
    second = copy_of(mailed, tmp_path / "second")
    second.change("source", companies=(theirs,))
    second.sync()
    mailed.copy(mailed.customers(WITHOUT))

    for _ in range(2):
        assert not any("E_Mail" in each for each in mailed.sync().warnings)
        assert (addresses(mailed, company=ours), second.differences(), waiting(mailed)) == (0, [], [])
        assert second.sync().row_counts.unchanged == 0

    mailed.sync()
    second.copy(second.customers(WITHOUT))
    second.sync()
    assert (addresses(mailed), waiting(mailed)) == (0, [])


@BOTH
def test_a_field_that_moves_to_another_column_leaves_nothing_in_the_first(site):
    site.steps(insert(18, {1: "A", 7: "Oslo", 102: "a@example.com"}))
    site.copy(site.customers([1, 7, 102], keep_deleted=True))
    site.sync()
    site.steps(delete(18, ["A"]))
    site.sync()
    site.copy(site.customers([1, 7], names={7: "E_Mail"}, keep_deleted=True))

    site.sync()

    assert site.differences(where='AND "_deleted_at" IS NULL') == []
    assert addresses(site, "Customer_view", column="City") == 0
    assert site.sql("""SELECT "E_Mail" FROM "Customer" WHERE "No" = 'A'""") == [(None,)]
    assert (site.sync().row_counts.unchanged, waiting(site)) == (0, [])


def test_an_adopted_table_gets_blanks_where_it_takes_no_null(site):
    moment, text = site.database.pick(sqlserver="datetime2(3)", other="timestamp(3)"), "varchar(100) NOT NULL"
    site.sql(
        f'CREATE TABLE "Customer" ("No" {text} PRIMARY KEY, "E_Mail" {text}, "Blocked" int NOT NULL, '
        f'"SystemCreatedAt" {moment} NOT NULL, "Note" varchar(9))'
    )
    site.sql("""INSERT INTO "Customer" VALUES ('10000', 'old', 1, '2020-01-01', 'mine')""")
    site.copy(site.customers([1, 39, 102, 2000000001], adopt=True))
    site.sync(confirm=True)
    site.copy(site.customers([1], adopt=True))

    for command, code in [("sync", "A"), ("load", "B")]:
        site.steps(insert(18, {1: code, 102: "a@example.com"}))
        assert site.run(command).row_counts.inserted == 1

    ((address, blocked, created),) = site.sql('SELECT DISTINCT "E_Mail", "Blocked", "SystemCreatedAt" FROM "Customer"')
    assert (address, blocked, str(created)[:10]) == ("", 0, site.database.pick(sqlite="0", other="1753-01-01"))
    assert site.value("""SELECT "Note" FROM "Customer" WHERE "No" = '10000'""") == "mine"


@BOTH
def test_a_constraint_that_refuses_an_empty_column_makes_it_a_leftover(site):
    site.sql('CREATE TABLE "Customer" ("No" text PRIMARY KEY, "City" text, "Name" text CHECK ("Name" IS NOT NULL))')
    site.copy(site.customers([1, 2, 7], adopt=True))
    site.sync(confirm=True)
    site.copy(site.customers([1], adopt=True))

    assert any("Name could not be emptied" in each for each in site.sync().warnings)

    assert (addresses(site, column="City"), waiting(site)) == (0, [Leftovers(("Name",))])


@on("postgres", "sqlserver")
def test_an_account_that_may_not_alter_empties_the_column(site, restricted_user, cli):  # noqa: F811
    site.copy(site.customers(WITH))
    run_script(site, cli)
    site.sync()
    site.copy(site.customers(WITHOUT))

    site.sync()

    assert addresses(site, "Customer_view") == 0


@BOTH
def test_addresses_that_an_old_copy_brings_back_are_noticed(mailed):
    mailed.copy(mailed.customers(WITHOUT))
    mailed.sync()
    mailed.sql("""UPDATE "Customer" SET "E_Mail" = 'old', "SystemRowVersion" = 1 WHERE "No" = '10000'""")

    mailed.sync()

    assert waiting(mailed) == [Leftovers(("E_Mail",))]


@BOTH
def test_drift_says_what_the_next_run_will_do(mailed, cli):
    def drift():
        return [
            each["what"]
            for each in json.loads(cli("drift", "--json", "--project", mailed.project.folder).stdout)["drift"]
        ]

    mailed.copy(mailed.customers(WITHOUT))
    (what,) = drift()
    assert "E_Mail. The next run empties" in what
    assert addresses(mailed) == 40
    mailed.sync()
    assert drift() == []
    mailed.copy(mailed.customers(WITH))
    (what,) = drift()
    assert "the next syncs fill its column E_Mail" in what


def test_a_field_that_bc_removed_keeps_its_values_until_someone_chooses(mailed, cli):
    mailed.steps(REMOVE)
    assert any("bcdesk leftovers" in each for each in mailed.sync().warnings)
    mailed.copy(mailed.customers(WITHOUT))
    mailed.load()
    assert (addresses(mailed), waiting(mailed)) == (40, [Leftovers(("E_Mail",))])
    assert leftovers(mailed, cli) == [("E_Mail", "undecided")]

    assert leftovers(mailed, cli, "--keep", "--table", "18") == [("E_Mail", "kept")]

    assert not mailed.load().warnings
    assert leftovers(mailed, cli, "--remove") == []
    assert (addresses(mailed), waiting(mailed)) == (40, [])

    assert leftovers(mailed, cli, "--remove", "--column", "e_mail") == [("E_Mail", "removed")]

    assert mailed.sync().row_counts.unchanged == 0
    assert (addresses(mailed), leftovers(mailed, cli)) == (0, [])


@BOTH
def test_a_choice_respects_the_lock_and_the_owner(mailed, cli, tmp_path):
    mailed.steps(REMOVE)
    mailed.sync()

    with open_destination(mailed.project) as destination, destination.lock("Customer"):
        assert cli("leftovers", "--remove", "--project", mailed.project.folder).stderr.startswith("Error: Another run")
    assert leftovers(copy_of(mailed, tmp_path / "second"), cli, "--remove", expect=1) == "held.owner"
    for options, code in [
        (["--keep", "--remove"], "argument.invalid"),
        (["--column", "E_Mail"], "argument.invalid"),
        (["--remove", "--column", "Name"], "leftovers.unknown"),
        (["--remove", "--table", "Costumer"], "table.unknown"),
    ]:
        assert leftovers(mailed, cli, *options, expect=2) == code

    assert addresses(mailed) == 40
    assert "Column E_Mail" in cli("leftovers", "--project", mailed.project.folder).stdout


@on("sqlite")
def test_before_the_first_load_nothing_is_left_over_and_nothing_is_made(site, cli):
    site.copy(site.customers())

    assert leftovers(site, cli, "--remove") == []
    assert not list(site.project.folder.parent.glob("*.db"))


@BOTH
def test_a_column_that_the_last_release_left_keeps_its_values(site, last_release, cli):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    for fields in ([1, 2, 7, 102], [1, 2, 7]):
        site.copy(site.customers(fields))
        assert last_release(site, "sync").returncode == 0
    before = addresses(site)
    assert before > 40
    assert waiting(site) == [Leftovers(("E_Mail",))]
    assert leftovers(site, cli) == [("E_Mail", "undecided")]
    # The new field voids the second company's bookmark before its turn comes.
    site.copy(site.customers([1, 2, 20]))
    site.steps(modify(18, ["10000"], {2: "Changed"}))

    site.sync()

    assert (addresses(site), addresses(site, column="City")) == (before, 0)
    assert waiting(site) == [Leftovers(("E_Mail",))]
    assert leftovers(site, cli, "--remove") == [("E_Mail", "removed")]
    assert (addresses(site), waiting(site), site.differences()) == (0, [], [])
