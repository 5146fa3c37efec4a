"""Creating the report views in the projects that users have, and keeping them right afterwards."""

import json
import sqlite3
from collections import Counter
from dataclasses import replace
from decimal import Decimal

import pytest

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.diagnostics.ddl import script_for
from bcdesk.mapping import MappingFile
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Remedy, parts_of
from bcdesk.project import Project, TableSettings
from bcdesk.reporting.catalog import VIEWS
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.reports import add_reports, made_views, remove_reports
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem


@pytest.fixture
def bc():
    with DemoServer(rows=100) as server:
        yield server


def create(site):
    site.project, added = add_reports(site.project)
    site.sync()
    assert len(made_views(site.project)) == len(VIEWS)
    return added


def change_table(site, number, **changes):
    site.copy(
        *(each.model_copy(update=changes) if each.table == number else each for each in site.project.settings.tables)
    )


def assert_totals_are_bcs(site, *companies):
    rows = site.sql("SELECT company, account_no, net_change, closing_entries FROM rpt_trial_balance")
    shown, posted = Counter(), Counter()
    for company, account, net_change, closing in rows:
        shown[company, account] += Decimal(str(net_change)) + Decimal(str(closing))
    for company in companies or site.bc.companies[:1]:
        for account, amount in site.bc.rows(17, [3, 17], company):
            posted[company, account] += Decimal(str(amount))
    assert posted
    assert dict(shown) == dict(posted)


def test_the_views_follow_own_names_and_survive_changes_to_the_tables(site):
    first, second = site.bc.companies[:2]
    site.change("destination", schema_per_company=True)
    entries = site.table(17, "Haupt buch$", [1, 3, 4, 17], {17: "Be'trag %s"})
    site.copy(entries)
    site.sync()
    assert "Debit Amount" in create(site).fields["Haupt buch$"]
    assert_totals_are_bcs(site)
    if not site.database.is_babelfish:
        site.sql(
            "CREATE VIEW mine AS SELECT 1 AS n FROM rpt_gl_entry e JOIN rpt_account a ON a.account_key = e.account_key"
        )
    if site.database.kind == "postgres":
        site.sql("GRANT SELECT ON rpt_account TO pg_monitor")

    path = site.project.path(entries.mapping)
    mapping = MappingFile.read(path)
    renamed = [replace(each, mapped_name="Summe") if each.no == 17 else each for each in mapping.entries]
    replace(mapping, entries=renamed).write(path)
    site.steps(
        {"do": "alter_field", "table": 15, "field": 19, "type": "BigInteger"},
        {"do": "alter_field", "table": 17, "field": 6, "length": 30},
    )
    change_table(site, 17, keep_deleted=True)
    site.change("source", companies=(first, second))
    site.sync()
    site.steps(delete(17, [1]))
    site.load(tables=("17",))
    assert_totals_are_bcs(site, first, second)
    if not site.database.is_babelfish:
        assert site.value("SELECT COUNT(*) FROM mine") == sum(
            len(site.bc.rows(17, [1], each)) for each in (first, second)
        )
    if site.database.kind == "postgres":
        assert site.value("SELECT has_table_privilege('pg_monitor', 'rpt_account', 'SELECT')")


def test_odd_codes_amounts_and_dates_stay_exact_and_distinct(site):
    def entry(account, day, amount):
        return insert(17, {3: account, 4: day, 17: amount, 480: 999})

    site.steps(
        *(insert(15, {1: no, 2: no, 9: 1}) for no in ("M3", "M³", "MASSE", "MAßE")),
        *(entry("M3", "2024-01-10", "0.00003") for _ in range(5)),
        entry("M³", "2024-01-10", "-90071992547.41"),
        entry("M³", "2024-01-11", "0.00005"),
        entry("MASSE", "1800-01-01", "-0.5"),
        entry("MAßE", "C2024-01-15", "7"),
        entry("MAßE", "C2024-01-31", "2"),
        entry("GONE", "2024-01-31", "1"),
        modify(98, [""], {71: ""}),
    )
    create(site)
    rows = site.sql(
        "SELECT account_no, account_key, balance, currency FROM rpt_trial_balance WHERE month = '2024-01-01'"
    )
    balances = {no: Decimal(str(balance)) for no, _, balance, _ in rows if not no.isdecimal()}
    expected = {"M3": "0.0002", "M³": "-90071992547.4100", "MASSE": "-0.5", "MAßE": "7", "GONE": "1"}
    assert balances == {no: Decimal(amount) for no, amount in expected.items()}
    keys = [key for _, key, _, _ in rows]
    assert "".join(keys).isascii()
    assert len({key.casefold() for key in keys}) == len(keys)
    assert {row[3] for row in rows} == {f"LCY ({site.bc.companies[0]})"}
    assert str(site.value("SELECT MIN(posting_date) FROM rpt_gl_entry")) == "1900-01-01"
    in_sets = "FROM rpt_gl_entry e JOIN rpt_dimension_set d ON d.dimension_set_key = e.dimension_set_key"
    assert site.value(f"SELECT COUNT(*) {in_sets}") == len(site.bc.rows(17, [1]))
    assert site.sql("SELECT account_no FROM rpt_account WHERE has_card = 0") == [("GONE",)]
    assert len(site.sql("SELECT DISTINCT account_no FROM rpt_trial_balance WHERE month = '2024-01-01'")) == len(rows)


@on("sqlite")
def test_what_would_make_a_figure_wrong_is_refused_before_it_is_done(site, cli):
    entries = site.entries(view="WHERE(Posting Date=FILTER(2025-01-01..))")
    site.copy(entries)
    with pytest.raises(InputError, match="GL_Entry has a filter"):
        add_reports(site.project)
    assert not site.project.changed_outside

    site.copy(
        entries.model_copy(update={"output": "Recent"}),
        site.entries([1, 3]),
        site.customers(view="WHERE(No.=CONST(10000))"),
    )
    create(site)
    assert_totals_are_bcs(site)
    whole = site.project.settings.tables
    site.copy(*whole[2:], entries)
    assert "the reports need all its rows" in " ".join(ProjectDraft.of(site.project.settings).save_warnings(None))
    assert problem(site.sync(expect=2)).code == "reports.filter"
    assert "has a filter" in cli("check", "--project", site.project.folder).output
    site.copy(*whole)
    site.entries([1, 3, 4])
    refusal = problem(site.sync(expect=2, tables=("GL_Entry",)))
    assert "17 (Amount)" in refusal.what
    assert "reports create" in str(refusal)
    assert_totals_are_bcs(site)


@on("sqlite", "postgres")
def test_a_view_says_which_table_it_lacks_and_comes_back_with_it(site):
    create(site)
    site.copy(*(entry for entry in site.project.settings.tables if entry.table != 379))
    site.sync(tables=("17",))
    assert any("does not copy table 379" in getattr(event, "text", "") for event in site.events)
    with pytest.raises(Exception, match=r"does not copy table 379 .* `bcdesk reports create`"):
        site.sql("SELECT SUM(remaining_lcy) FROM rpt_customer_open")
    assert_totals_are_bcs(site)
    with pytest.raises(BcdeskError) as incomplete:
        made_views(site.project)
    assert parts_of(incomplete.value.step) == parts_of(Remedy.UPDATE_VIEWS)

    site.sql("DROP VIEW rpt_sales")
    assert [entry.output for entry in create(site).tables] == ["Detailed_Cust_Ledg_Entry"]
    assert site.value("SELECT COUNT(*) FROM rpt_customer_open") > 0
    assert site.value("SELECT COUNT(*) FROM rpt_sales") > 0


@on("sqlite")
def test_the_command_creates_repeats_and_removes(site, cli):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    site.copy(TableSettings(table=17, companies=(second,)))
    site.sql('CREATE TABLE "Item" (mine TEXT)')
    created = cli("reports", "create", "--project", site.project.folder)
    assert created.exit_code == 0, created.output
    assert f"The reports leave out {first}" in created.output
    assert_totals_are_bcs(site, second)

    version = site.value("PRAGMA schema_version")
    again = json.loads(cli("reports", "create", "--json", "--project", site.project.folder).stdout)
    assert (again["tables"], len(again["views"])) == ([], len(VIEWS))
    assert site.value("PRAGMA schema_version") == version

    site.project = Project.open(site.project.folder)
    site.sql("DROP VIEW rpt_trial_balance")
    for statement in script_for(site.project).statements:
        site.sql(statement)
    assert_totals_are_bcs(site, second)

    site.steps(insert(17, {3: "BIG", 4: "2024-01-01", 17: "999999999999999"}, company=second))
    site.sync(tables=("17",))
    with pytest.raises(sqlite3.OperationalError, match="does not fit"):
        site.sql("SELECT * FROM rpt_trial_balance")

    assert cli("reports", "remove", "--project", site.project.folder).exit_code == 0
    assert not [name for name in site.database.tables() if name.startswith("rpt_")]
    assert not Project.open(site.project.folder).settings.reports.enabled


@on("postgres")
def test_views_that_are_left_behind_give_no_figures_and_another_project_leaves_them_alone(site, tmp_path):
    create(site)
    assert "need loaded tables" in script_for(site.project, everything=True).warnings[-1]
    assert not script_for(site.project).warnings
    other = write_project(tmp_path / "other", site.bc.url, site.bc.companies[1:2])
    other = other.save(other.settings.with_destination(connect=site.database.connect))
    assert run(other, RunRequest("sync", tables=("15",))).exit_code == 0
    state = run(add_reports(other)[0], RunRequest("sync", tables=("15",)))
    assert problem(state).code == "reports.other_project"
    assert_totals_are_bcs(site)

    site.sql("CREATE VIEW mine AS SELECT * FROM rpt_gl_entry")
    with pytest.raises(BcdeskError, match=r"(?s)No view was dropped.*view mine"):
        remove_reports(site.project)
    site.change("reports", enabled=False)
    site.sync(tables=("15",))
    for name in ("mine", *(view.name for view in VIEWS)):
        with pytest.raises(Exception, match="no longer enabled"):
            site.sql(f"SELECT * FROM {name}")
    create(site)
    assert_totals_are_bcs(site)


@on("sqlite")
def test_endpoints_and_a_name_that_is_taken_are_refused(site, tmp_path):
    with pytest.raises(InputError, match="need the connector"):
        add_reports(write_project(tmp_path / "apis", site.bc.url, site.bc.companies[:1], connector=False))
    site.sql("CREATE VIEW rpt_sales AS SELECT 1 AS mine")
    with pytest.raises(InputError, match="rpt_sales already exists"):
        add_reports(site.project)
