"""The short ways for small tables: a first load without staging, and a sync of unchanged companies at once."""

from dataclasses import replace

import pytest

from bcdesk.destinations.session import Session
from bcdesk.journal import RunState
from bcdesk.journal.estimate import estimate
from bcdesk.model.errors import ExitCode
from bcdesk.model.events import Counted
from bcdesk.planning.connect import open_destination
from tests.histories.machine import kill_at
from tests.support.databases import on
from tests.support.site import CUSTOMER_FIELDS, delete, insert, modify, rename


@pytest.fixture
def site(site):
    site.change("source", companies=tuple(site.bc.companies[:2]))
    site.copy(site.customers(), site.table(23, "Vendor", [1, 2]), site.table(3, "Terms", [1, 5], keep_deleted=True))
    return site


def count_writes(monkeypatch):
    writes, run_once = [], Session.run_once

    def counting(session, work, write):
        writes.extend([work] if write else [])
        return run_once(session, work, write)

    monkeypatch.setattr(Session, "run_once", counting)
    return writes


def status(site, columns="table_name, company, state, row_count, row_filter, fields_left_out"):
    return sorted(map(tuple, site.sql(f"SELECT {columns} FROM bcdesk_status")))


def of_customers(request):
    return request["table"] == 18


def test_a_small_table_is_loaded_with_one_page_for_each_company(site):
    site.load()

    assert len(site.requests("Rows")) == 6
    assert site.differences() == []
    assert site.sync().warnings == []
    assert site.requests("Rows") == []


@on("sqlite")
@pytest.mark.parametrize("limit", [39, 40])
def test_a_table_above_the_limit_is_staged(site, limit):
    site.limit(unstaged_rows=limit)

    site.load()

    assert (len(site.requests("Rows", 18)) == 2) is (limit == 40)
    assert site.differences() == []


@on("sqlite")
@pytest.mark.parametrize("change", ["insert", "delete", "both", "rename", "modify"])
def test_a_change_between_the_count_and_the_page_is_not_lost(site, change):
    first = site.bc.rows(18, [1])[0]
    steps = {
        "insert": [insert(18, {1: "NEW"})],
        "delete": [delete(18, first)],
        "both": [insert(18, {1: "NEW"}), delete(18, first)],
        "rename": [rename(18, first, ["ZZZ"])],
        "modify": [modify(18, first, {2: "Changed"})],
    }
    site.before("Rows", lambda: site.steps(*steps[change]), when=of_customers)

    site.load()

    assert site.differences() == []


@on("sqlite")
def test_a_kill_at_any_commit_leaves_each_company_whole_or_absent(site):
    site.configure("source", max_requests=1)
    for moment in range(1, 100, 2):
        site.configure("destination", connect=f"{site.database.connect}.{moment}")
        with pytest.MonkeyPatch.context() as patch:
            dead = kill_at(patch, moment)
            site.sync(expect=None)
        if not dead.is_set():
            break
        state = site.sync()
        assert not [warning for warning in state.warnings if "Taking over" not in warning]
        assert state.row_counts.updated == state.row_counts.deleted == state.row_counts.unchanged == 0
        site.run("verify")
    assert 10 < moment < 99


def test_a_company_that_the_database_refuses_fails_alone(site):
    first, second = site.bc.companies[:2]
    site.load(companies=(first,))
    site.sql('CREATE UNIQUE INDEX one_company ON "Customer" ("No")')

    state = site.sync(expect=ExitCode.FAILED)

    assert [(key.output, key.company) for key, table in state.tables.items() if table.problem] == [("Customer", second)]
    assert site.value('SELECT count(*) FROM "Customer"') == 40


def test_a_quiet_sync_commits_once_for_a_table_and_stores_what_the_long_way_does(site, monkeypatch):
    site.load()
    site.sync()
    times = status(site, "current_as_of")
    writes = count_writes(monkeypatch)

    short = site.sync()
    few, facts = len(writes), status(site)
    site.limit(large_table_rows=0)
    long = site.sync()

    assert few == 3 * 2  # The other commit names the lock's holder.
    assert len(writes) - few == 3 * 5
    assert status(site) == facts
    assert short.as_json()["tables"] == long.as_json()["tables"]
    assert min(status(site, "current_as_of")) > max(times)


@pytest.mark.parametrize(
    "statement",
    [
        """DELETE FROM "Customer" WHERE "No" = '{no}' AND _company = '{company}'""",
        """UPDATE "Customer" SET "SystemRowVersion" = 1 WHERE "No" = '{no}' AND _company = '{company}'""",
    ],
)
def test_a_quiet_sync_finds_and_repairs_a_change_in_sql(site, statement):
    site.load()
    site.sql(statement.format(no=site.bc.rows(18, [1])[0][0], company=site.bc.companies[0]))

    (warning,) = site.sync().warnings

    assert "Something else has changed" in warning
    assert site.differences() == []


@on("sqlite")
def test_a_quiet_sync_makes_a_dropped_view_and_column_again(site):
    site.load()
    site.sql('DROP VIEW "Vendor_view"')
    site.sql('DROP VIEW "Customer_view"')
    site.sql('ALTER TABLE "Customer" DROP COLUMN "Name"')

    site.sync()

    assert site.value('SELECT count(*) FROM "Vendor_view"') > 0
    assert site.differences() == []


@on("sqlite")
def test_a_field_that_leaves_the_mapping_is_emptied_though_bc_is_quiet(site):
    site.load()
    site.copy(site.customers([no for no in CUSTOMER_FIELDS if no != 2]), *site.project.settings.tables[1:])

    site.sync()

    assert site.value('SELECT count("Name") FROM "Customer"') == 0


@on("sqlite")
def test_a_quiet_sync_leaves_a_locked_table_alone(site):
    site.load()
    site.limit(brief_lock_seconds=0)
    before = status(site, "table_name, current_as_of, last_run_at")

    with open_destination(site.project) as other, other.lock("Customer"):
        site.sync()

    after = status(site, "table_name, current_as_of, last_run_at")
    assert [old[0] for old, new in zip(before, after, strict=True) if old == new] == ["Customer"] * 2


@on("sqlite")
def test_a_quiet_sync_of_another_project_is_held_back(site, tmp_path):
    site.copy(*(site.table(number, f"T{number}") for number in (3, 4, 9)))
    site.load()
    (tmp_path / "other").mkdir()
    site.project = replace(site.project, folder=tmp_path / "other")

    state = site.sync(expect=ExitCode.FAILED)

    assert {each.code for each in state.problems} == {"held.owner"}
    assert {table.status for table in state.tables.values()} == {"held"}


@on("sqlite")
def test_a_large_load_counts_the_tables_that_wait_and_a_small_one_does_not(site):
    site.copy(site.entries(), site.customers(view="WHERE(No.=FILTER(..20000))"))
    site.limit(large_table_rows=500)
    state, shown = RunState(), []

    def follow(event):
        state.apply(event)
        if state.has_counted_loads:
            shown.append(estimate(state, 0))

    rows = sum(table.rows for table in site.sync(listener=follow).tables.values())

    assert len([event for event in site.events if isinstance(event, Counted)]) == 1
    assert {(each.total, each.in_rows) for each in shown} == {(rows, True)}
    assert shown[0].done < shown[-1].done == rows
    site.load(tables=("Customer",))
    assert not any(isinstance(event, Counted) for event in site.events)
