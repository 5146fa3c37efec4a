"""One project owns each company's rows in a table."""

import copy
import shutil
import socket

import pytest

from bcdesk.health.status import check_status
from bcdesk.project import Project
from tests.support.databases import on
from tests.support.site import modify, problem

BOTH = on("sqlite", "postgres")
FILTER = "WHERE(No.=FILTER(10000))"


@pytest.fixture
def first(site):
    site.change(name="First")
    site.copy(site.customers())
    site.sync()
    return site


def copy_of(site, folder):
    other = copy.copy(site)
    other.project = Project.open(shutil.copytree(site.project.folder, folder, ignore=shutil.ignore_patterns("logs")))
    return other


def everything(site):
    return [site.sql(f'SELECT * FROM "{table}"') for table in ("Customer", "bcdesk_bookmarks", "bcdesk_results")]


def test_a_second_project_is_held_before_any_write_and_names_the_first(first, tmp_path):
    second = copy_of(first, tmp_path / "second")
    second.change(name="Second")
    second.copy(second.customers(view=FILTER))
    before = everything(first)

    for command, options in [("sync", {}), ("load", {}), ("verify", {}), ("verify", {"repair": True, "confirm": True})]:
        held = problem(second.run(command, expect=1, **options))
        assert held.code == "held.owner"
        assert '"First"' in held.what
        assert first.project.folder.name in held.what

    assert everything(first) == before
    assert check_status(first.project).concerns == []
    assert any('"First"' in each.what for each in check_status(second.project).concerns if each.code == "status.held")
    first.sync()


@BOTH
@pytest.mark.parametrize("to", ["folder", "server"])
def test_a_moved_project_takes_over_with_confirm_and_without_a_load(first, tmp_path, monkeypatch, to):
    with monkeypatch.context() as patch:
        moved = copy_of(first, tmp_path / "moved") if to == "folder" else first
        if to == "server":
            patch.setattr(socket, "gethostname", lambda: "new-server")
        assert moved.verify().is_equal
        assert problem(moved.sync(expect=1)).code == "held.owner"

        assert any("takes over" in warning for warning in moved.sync(confirm=True).warnings)
        assert not moved.requests("Rows")
        assert not moved.sync().warnings
        assert check_status(moved.project).concerns == []

    assert problem(first.sync(expect=1)).code == "held.owner"


@on("sqlite")
def test_the_owner_may_change_its_name_and_its_filter(first):
    first.change(name="Renamed")
    first.copy(first.customers(view=FILTER))

    first.sync()

    assert first.value('SELECT COUNT(*) FROM "Customer"') == 1


@BOTH
def test_two_projects_may_write_different_companies_and_the_same_shared_table(first, tmp_path):
    shared = first.table(50100, "Port")
    first.copy(first.customers(), shared)
    second = copy_of(first, tmp_path / "second")
    second.change("source", companies=(first.bc.companies[1],))

    for site in (first, second, first, second):
        site.sync()
        assert site.differences() == []

    second.copy(second.customers(), shared.model_copy(update={"keep_deleted": True}))
    assert problem(second.sync(expect=1)).what.startswith("Port belongs to")


@BOTH
def test_agents_share_a_table_while_their_projects_define_it_alike(first, tmp_path):
    first.change("agent", take_tasks=True)
    first.sync()
    second = copy_of(first, tmp_path / "second")
    first.steps(modify(18, ["10000"], {2: "New"}))

    assert second.sync().row_counts.updated == 1
    assert not first.sync().warnings

    second.copy(second.customers(fields=[1, 2]))
    assert problem(second.sync(expect=1)).code == "held.owner"
    first.copy(first.customers(fields=[1, 2]))
    first.sync()
    second.sync()


def without_its_mapping(site):
    site.project.path(site.project.settings.tables[0].mapping).unlink()


def with_an_unknown_filter_field(site):
    site.copy(site.customers(view="WHERE(Nothing=FILTER(1))"))


def with_another_table_in_that_output(site):
    site.copy(site.table(23, "Customer"))


def with_an_unknown_company(site):
    site.change("source", companies=("Nobody Ltd.",))


@BOTH
@pytest.mark.parametrize(
    "spoil",
    [without_its_mapping, with_an_unknown_filter_field, with_another_table_in_that_output, with_an_unknown_company],
)
def test_a_second_project_that_fails_early_leaves_the_owners_status_alone(first, tmp_path, spoil):
    second = copy_of(first, tmp_path / "second")
    spoil(second)
    before = everything(first)

    assert second.sync(expect=None).exit_code != 0

    assert everything(first) == before
    assert check_status(first.project).concerns == []
    assert check_status(second.project, ask_bc=False).concerns


@on("sqlite")
@pytest.mark.parametrize("spoil", [without_its_mapping, with_an_unknown_filter_field, with_an_unknown_company])
def test_the_owners_own_early_failure_is_in_its_status(first, spoil):
    spoil(first)

    first.sync(expect=None)

    assert first.value("SELECT last_result FROM bcdesk_results") == "failed"


@on("sqlite")
def test_a_folder_that_its_recorded_path_still_leads_to_is_the_owner(first, tmp_path):
    recorded = first.project.folder
    moved = recorded.rename(tmp_path / "moved")
    try:
        recorded.symlink_to(moved, target_is_directory=True)
    except OSError:
        pytest.skip("needs the right to make links")

    for folder in (recorded, moved):
        first.project = Project.open(folder)
        assert check_status(first.project).concerns == []
        assert not first.sync().warnings
