"""What a line leaves behind for someone who was not watching it."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.health.bccl_lines import lines_folder
from bcdesk.health.status import check_status
from bcdesk.journal import JournalFollower, list_runs
from bcdesk.runs.single_table import KEPT_JOURNALS
from tests.support.alerts import hooks  # noqa: F401
from tests.support.databases import on

CUSTOMERS, VENDORS = "-t getdata -s table=18 -o Customer", "-t getdata -s table=23 -o vendors.csv"
OUTAGE = [{"kind": "status", "status": 503}]


@pytest.fixture
def classic(here, hooks):  # noqa: F811
    here.change("bundle", style="classic")
    here.change("source", retries=0)
    hooks.add("webhook")
    hooks.add("heartbeat")
    return hooks


def journals(project):
    return [JournalFollower(files).read_all() for files in reversed(list_runs(lines_folder(project)))]


def concerns(site, **later):
    return [concern.what for concern in check_status(site.project, datetime.now(UTC) + timedelta(**later)).concerns]


@on("sqlite")
def test_each_line_has_a_journal_apart_from_the_projects_runs(here, bccl):
    bccl(CUSTOMERS)
    bccl("-t changelog -s table=18 -o Customer")
    bccl("-t getdata -s table=99999 -o x.csv", expect=2)

    getdata, changelog, failed = journals(here.project)
    assert (getdata.command, getdata.status, getdata.row_counts.inserted) == ("getdata", "done", 40)
    assert [str(name) for name in getdata.tables] == [f"Customer in {here.bc.companies[0]}"]
    assert (changelog.command, changelog.status) == ("changelog", "done")
    assert (failed.status, failed.exit_code) == ("failed", 2)
    assert list_runs(here.project.logs) == []


def test_outside_a_project_nothing_is_added_to_the_folder_and_no_secret_is_written(bc, bccl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    bccl(f'{VENDORS} -w {bc.url} -u demo -p demo --company "{bc.companies[0]}"')
    bccl(f'{VENDORS} -w {bc.url} -u demo -p Wrong-Key-7 --company "{bc.companies[0]}"', expect=1)

    assert [path.name for path in tmp_path.iterdir()] == ["vendors.csv"]
    assert [state.status for state in journals(None)] == ["done", "failed"]
    assert not any("Wrong-Key-7" in path.read_text("utf-8") for path in lines_folder(None).iterdir())


@on("sqlite")
def test_a_line_runs_although_it_can_keep_no_journal(here, bccl):
    shutil.rmtree(here.project.logs, ignore_errors=True)
    here.project.logs.write_text("A file is in the folder's way.")

    result = bccl(CUSTOMERS)

    assert "40 inserted" in result.out
    assert "keeps no journal" in result.err


@on("sqlite")
def test_only_the_newest_journals_are_kept(here, bccl):
    folder = lines_folder(here.project)
    folder.mkdir(parents=True)
    for number in range(KEPT_JOURNALS):
        (folder / f"20200101-000000-{number:03}-getdata-0000.jsonl").touch()

    bccl(CUSTOMERS)

    kept = list_runs(folder)
    assert len(kept) == KEPT_JOURNALS
    assert kept[-1].run == "20200101-000000-001-getdata-0000"


@on("sqlite")
def test_an_outage_is_alerted_once_and_is_over_when_every_line_has_succeeded(here, bccl, classic):
    here.bc.faults(OUTAGE)
    for line in (CUSTOMERS, VENDORS, CUSTOMERS):
        bccl(line, expect=1)
    here.bc.faults([])

    (concern,) = concerns(here)
    assert f"bccl {CUSTOMERS}" in concern
    assert "1 more" in concern
    bccl(CUSTOMERS)
    assert [alert["event"] for alert in classic.got("webhook")] == ["problem"]

    bccl(VENDORS)
    assert [alert["event"] for alert in classic.got("webhook")] == ["problem", "recovery"]
    assert concerns(here) == []
    assert classic.got("heartbeat") == []


@on("sqlite")
def test_a_line_with_another_view_does_not_end_the_concern(here, bccl, classic):
    blocked, others = f"{CUSTOMERS} view=WHERE(Field39=1(1..))", f"{CUSTOMERS} view=WHERE(Field39=0(0))"
    here.bc.faults(OUTAGE)
    bccl(blocked, expect=1)
    here.bc.faults([])

    bccl(others)
    assert len(concerns(here)) == 1

    bccl(blocked)
    assert concerns(here) == []


@on("sqlite")
def test_a_mistake_in_a_line_is_not_alerted(here, bccl, classic):
    bccl("-t getdata -s table=18 view=WHERE(Nothing=CONST(1)) -o Customer", expect=2)

    assert concerns(here) == classic.got("webhook") == []


@on("sqlite")
def test_a_line_that_is_not_run_again_is_a_concern_for_eight_days(here, bccl, classic):
    here.bc.faults(OUTAGE)
    bccl(CUSTOMERS, expect=1)

    assert [len(concerns(here, days=days)) for days in (7, 9)] == [1, 0]
