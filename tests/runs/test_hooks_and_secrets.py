"""What [after] is owed and may say, and what a project's addresses and reports are filed under."""

import shutil
import zipfile
from dataclasses import replace

import pytest

from bcdesk.diagnostics.purge import purge
from bcdesk.diagnostics.support import write_support
from bcdesk.health.notifications import push_now
from bcdesk.model.errors import BcdeskError
from bcdesk.project import Project, ScheduleSettings, timetable
from bcdesk.secrets.project_secrets import URL_KINDS, secret_for, store_secret
from bcdesk.secrets.scrubbing import Scrubber
from tests.support.alerts import DENY, in_days
from tests.support.databases import on
from tests.support.site import delete, problem

sqlite = on("sqlite")
ADDRESS = "https://hooks.example/one"
TOKEN = "PLANTED1abcdefgh"
COUNT = "echo x>> ran"


def times_run(site):
    path = site.project.path("ran")
    return len(path.read_text().split()) if path.exists() else 0


def delete_one(site):
    site.steps(delete(18, site.bc.rows(18, [1])[0]))


@sqlite
def test_addresses_outlast_a_mistyped_url(site, vault):
    for kind in URL_KINDS:
        store_secret(secret_for(site.project, kind), ADDRESS)
    site.change("source", url=site.project.settings.source.url.replace("127.0.0.1", "localhost"))
    site.change(name="Renamed")

    assert {secret_for(site.project, kind).find() for kind in URL_KINDS} == {ADDRESS}


@sqlite
def test_addresses_follow_a_move_but_no_copy_or_successor(site, vault, tmp_path):
    def teams(name):
        return secret_for(replace(site.project, folder=tmp_path / name), "teams")

    store_secret(teams("first"), ADDRESS)
    (tmp_path / "first").rename(tmp_path / "moved")
    assert (teams("moved").find(), teams("first").find()) == (ADDRESS, None)
    shutil.copytree(tmp_path / "moved", tmp_path / "copy")
    assert teams("copy").find() is None
    for name in ("copy", "first"):
        store_secret(teams(name), f"{ADDRESS}/{name}")

    assert [teams(name).find() for name in ("moved", "copy")] == [ADDRESS, f"{ADDRESS}/copy"]


@sqlite
def test_a_failed_hook_is_owed_until_it_succeeds(loaded):
    loaded.change("after", command="exit 7", only_if_changed=True)
    loaded.sync()
    delete_one(loaded)
    loaded.sync(expect=1)
    purge(loaded.project, now=in_days(900))
    assert problem(loaded.sync(expect=1)).what.startswith("The tables are up to date, but")
    loaded.change("after", command=COUNT)
    loaded.sync()
    loaded.sync()

    assert times_run(loaded) == 1


@sqlite
def test_the_changes_of_a_partial_run_are_owed(loaded):
    loaded.change("after", command=COUNT, only_if_changed=True)
    loaded.copy(loaded.customers(), loaded.entries())
    loaded.steps(DENY)
    assert (loaded.sync(expect=1).status, times_run(loaded)) == ("partial", 0)
    loaded.copy(loaded.entries())
    loaded.sync()

    assert times_run(loaded) == 1


@sqlite
def test_a_repair_is_owed(loaded):
    loaded.change("after", command=COUNT, only_if_changed=True)
    loaded.sql('DELETE FROM "Customer" WHERE rowid = (SELECT min(rowid) FROM "Customer")')
    loaded.verify(repair=True)
    loaded.sync()

    assert times_run(loaded) == 1


@sqlite
def test_projects_that_are_called_alike_have_a_report_each(loaded, run, tmp_path):
    loaded.change(name="Cronus")
    loaded.change("monitor", fleet=str(tmp_path / "share"))
    for project in (loaded.project, Project.create(tmp_path / "twin", loaded.project.settings)):
        push_now(project)

    assert len(list((tmp_path / "share").iterdir())) == 2


@sqlite
def test_a_misspelt_schedule_is_refused(loaded, run):
    loaded.change("after", command=COUNT, schedules=("sync",))
    run("after")
    loaded.change("after", schedules=("Nigtly",))
    run("schedule", "set", "Nightly", "--at", "02:00")

    for command in ("sync", "after", "bundle"):
        assert "Those that do: Sync; Nightly." in str(run(command, expect=2))


@sqlite
def test_a_schedule_that_is_waited_for_stays_or_takes_its_name_along(site):
    site.change(schedules=(ScheduleSettings(name="Night", at="02:00"), ScheduleSettings(name="Status", every="1h")))
    site.change("after", command=COUNT, schedules=("night",))
    settings = site.project.settings

    with pytest.raises(BcdeskError, match="waits for"):
        timetable.without_schedule(settings, "Night")
    assert timetable.after_schedule_mistake(timetable.with_schedule(settings, "Night", {"command": "verify"}))
    assert timetable.with_schedule(settings, "Night", {"name": "Late"}).after.schedules == ("Late",)
    assert timetable.schedules_with_status_check(settings)[1].name == "Status 2"


@sqlite
def test_a_token_in_the_command_goes_nowhere(loaded, hooks, run, tmp_path):
    hooks.add("webhook")
    loaded.change("after", command=f'echo "https://f.example/api/refresh?code={TOKEN}"&& exit 1')
    said = str(run("sync", expect=1))
    write_support(loaded.project.folder, tmp_path / "support.zip")

    with zipfile.ZipFile(tmp_path / "support.zip") as archive:
        texts = [archive.read(name).decode() for name in archive.namelist()]
    texts += [said, str(hooks.got("webhook")), *(path.read_text() for path in loaded.project.logs.iterdir())]
    assert "refresh?code=***" in str(hooks.got("webhook"))
    assert not any(TOKEN in text for text in texts)


@sqlite
def test_a_token_in_the_statement_is_masked_and_its_names_are_not(site, vault):
    site.change("after", sql=f"EXEC dbo.RefreshReports '{TOKEN}'")

    assert Scrubber(site.project)(f"RefreshReports refused {TOKEN}") == "RefreshReports refused ***"


@sqlite
def test_a_trial_claims_nothing_of_the_tables(site, run):
    site.change("after", command="exit 4")

    assert run("after", expect=1)["problem"]["what"] == "The command failed. It ended with exit code 4."


@sqlite
def test_a_webhook_that_answers_at_too_great_a_length_fails(site, hooks, run):
    hooks.add("webhook")
    hooks.answer = lambda request: (200, " " * 10_000_001)

    assert "larger than the limit of 10 MB" in run("alerts", "test", expect=1)["channels"][0]["problem"]["what"]
