"""The rows of a company that is no longer copied are a concern until someone keeps or removes them."""

import itertools
import json
from contextlib import suppress

import pytest

from bcdesk.diagnostics.leftovers import keep_or_remove
from bcdesk.health.status import check_status
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from tests.histories.machine import kill_at
from tests.planning.test_owners import copy_of
from tests.support.databases import on
from tests.support.site import delete, insert

BOTH = on("sqlite", "postgres")


def concerns(site):
    return [each.what for each in check_status(site.project, ask_bc=False).concerns if each.code == "status.leftovers"]


def leftovers(site, cli, *options, expect=0):
    result = cli("leftovers", "--json", "--project", site.project.folder, *options)
    assert result.exit_code == expect, result.output
    answer = json.loads(result.stdout)
    if expect:
        return answer["problem"]["code"]
    return [(each["output"], *each["companies"], each["state"]) for each in answer["leftovers"]]


def rows_of(site, company, table="Customer"):
    return site.sql(f'SELECT "_company" FROM "{table}"').count((company,))


def records_of(site, company):
    """How many results, bookmarks and owners there are, of the first two for that company alone."""
    company_id = dict(site.sql('SELECT "stored_name", "id" FROM "bcdesk_companies"'))[company]
    counts = [
        site.sql(f'SELECT "company_id" FROM "bcdesk_{name}"').count((company_id,)) for name in ("results", "bookmarks")
    ]
    return [*counts, sum(name.startswith("owner:") for (name,) in site.sql('SELECT "name" FROM "bcdesk_settings"'))]


@pytest.fixture
def both(site):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(site.customers([1, 2]))
    return site.bc.companies[:2]


@pytest.mark.parametrize("own_schemas", [False, True])
def test_a_company_is_removed_only_by_name_and_loaded_again_when_it_returns(site, both, cli, own_schemas):
    gone, stays = both
    site.change("destination", schema_per_company=own_schemas)
    site.copy(site.customers([1, 2], keep_deleted=True))
    site.sync()
    site.steps(delete(18, ["10000"]), insert(18, {1: "10000"}), delete(18, ["20000"]))
    site.sync()
    schemas = dict(site.sql('SELECT "stored_name", "schema_name" FROM "bcdesk_companies"'))

    def count(company, prefix=""):
        if not own_schemas:
            return rows_of(site, company, f"{prefix}Customer")
        schema = schemas[company]
        name = site.database.pick(sqlite=f"{prefix}{schema}_Customer", other=f'{schema}"."{prefix}Customer')
        return rows_of(site, company, name)

    others = count(stays)
    assert (count(gone), count(gone, "bcdesk_deleted_"), concerns(site)) == (40, 1, [])

    site.change("source", companies=(stays,))

    assert concerns(site) == [f'The rows of "{gone}" are no longer updated, and reports still see them, in Customer.']
    assert any("bcdesk leftovers" in each for each in site.sync().warnings)
    assert leftovers(site, cli, "--remove") == [("Customer", gone, "undecided")]
    assert "--company-rows NAME" in cli("leftovers", "--remove", "--project", site.project.folder).stdout
    assert leftovers(site, cli, "--remove", "--company-rows", stays, expect=2) == "leftovers.unknown"
    assert count(gone) == 40

    assert leftovers(site, cli, "--remove", "--company-rows", gone.upper()) == [("Customer", gone, "removed")]

    assert (count(gone), count(gone, "bcdesk_deleted_"), count(stays)) == (0, 0, others)
    assert (records_of(site, gone), leftovers(site, cli), site.sync().warnings) == ([0, 0, 1], [], [])
    assert check_status(site.project).is_healthy
    site.change("source", companies=(gone, stays))
    assert site.sync().row_counts.inserted == count(gone) == 39


@BOTH
def test_a_choice_to_keep_lasts_until_the_company_is_copied_again(site, both, cli):
    stays, gone = both
    site.sync()
    site.copy(site.customers([1, 2], companies=(stays,)))
    assert len(concerns(site)) == 1

    assert leftovers(site, cli, "--keep") == [("Customer", gone, "kept")]

    # Emptying a column also rewrites what is stored about the company that left.
    site.copy(site.customers([1], companies=(stays,)))
    assert (site.sync().warnings, concerns(site), leftovers(site, cli, "--remove")) == ([], [], [])
    for _ in range(2):
        site.copy(site.customers([1]))
        site.sync()
        assert leftovers(site, cli) == []
        site.copy(site.customers([1], companies=(stays,)))
        assert len(concerns(site)) == 1
        assert leftovers(site, cli, "--keep", "--company-rows", gone) == [("Customer", gone, "kept")]


@BOTH
def test_a_company_under_another_name_is_no_leftover(site, both, cli):
    first, second = both
    site.sync()
    ids = dict(site.sql('SELECT "stored_name", "id" FROM "bcdesk_companies"'))
    site.steps({"do": "rename_company", "company": second, "to": "Renamed"})

    for names in [(first, "Renamed"), (ids[first], second.lower())]:
        site.change("source", companies=names)
        assert (concerns(site), leftovers(site, cli)) == ([], [])
        assert not any("does not update" in each for each in site.sync().warnings)
        assert (concerns(site), leftovers(site, cli)) == ([], [])

    site.change("source", companies=(first,))
    assert leftovers(site, cli, "--remove", "--company-rows", "Renamed") == [("Customer", second, "removed")]


@BOTH
def test_another_projects_company_is_no_leftover(site, both, cli, tmp_path):
    ours, theirs = both
    site.sync()
    site.change("source", companies=(ours,))
    second = copy_of(site, tmp_path / "second")
    second.change("source", companies=(theirs,))

    second.sync(confirm=True)

    assert (concerns(site), concerns(second), site.sync().warnings) == ([], [], [])
    site.sql("""UPDATE "bcdesk_bookmarks" SET "as_of" = '2020-01-01 00:00:00.000'""")
    site.load()
    assert any("belong to the project" in each for each in site.sync().warnings)
    assert leftovers(site, cli, "--remove", "--company-rows", theirs, expect=2) == "leftovers.unknown"


@BOTH
def test_rows_from_the_last_release_are_left_over_once_no_project_renews_them(site, both, cli, last_release):
    stays, gone = both
    assert last_release(site, "sync").returncode == 0
    site.change("source", companies=(stays,))
    assert any("for 8 days" in each for each in site.sync().warnings)
    assert (concerns(site), leftovers(site, cli)) == ([], [])

    site.sql("""UPDATE "bcdesk_bookmarks" SET "as_of" = '2020-01-01 00:00:00.000'""")
    site.load()

    assert len(concerns(site)) == 1
    assert leftovers(site, cli, "--remove", "--company-rows", gone) == [("Customer", gone, "removed")]
    assert (rows_of(site, gone), rows_of(site, stays), concerns(site)) == (0, 40, [])


@BOTH
def test_a_removal_may_be_killed_at_any_commit(site, both, cli, monkeypatch):
    site.limit(rows_per_commit=25)
    gone, stays = both
    seen = set()
    for moment in itertools.count(1, 2):
        site.change("source", companies=(gone, stays))
        site.sync()
        assert rows_of(site, gone) == 40
        others = rows_of(site, stays)
        site.change("source", companies=(stays,))
        with monkeypatch.context() as patch, suppress(BcdeskError):
            kill_at(patch, moment)
            keep_or_remove(site.project, "remove", companies=[gone], control=RunControl(limits=site.limits))
        assert rows_of(site, stays) == others
        seen.add(rows_of(site, gone))
        if not concerns(site):
            break
    assert (seen, rows_of(site, gone)) == ({40, 15, 0}, 0)
