"""bcdesk tasks, through a real PowerShell."""

import json
import os
import shutil
import subprocess

import pytest

from bcdesk.bundle.scheduler import Scheduler
from bcdesk.secrets import machine_store
from tests.support.task_scheduler import PASSWORD

USER = {"account": "CONTOSO\\svc"}


@pytest.fixture
def tasks(cli, project, task_scheduler):
    def tasks(*arguments, expect=0, password=PASSWORD):
        done = cli("tasks", *arguments, "--project", project.folder, "--json", input=f"{password}\n")
        assert done.exit_code == expect, done.output
        assert password not in done.output
        return json.loads(done.stdout)

    return tasks


def test_installing_is_not_done_until_the_account_has_signed_in(tasks, configure, task_scheduler, monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "demo")
    project = configure(source={"demo": False}, bundle=USER, tables=[{"table": 18}])
    task_scheduler.account_has(LOGNAME="svc")

    installed = tasks("install", expect=1)

    assert [task["id"] for task in installed["tasks"]] == list(task_scheduler.tasks) == ["first-load", "sync", "verify"]
    assert "the account svc holds no secret" in installed["checks"][0]["detail"]
    assert task_scheduler.tasks["sync"]["Actions"][0]["WorkingDirectory"] == str(project.folder)
    assert f"{project.logs} /grant CONTOSO\\svc:(OI)(CI)M" in (task_scheduler.store / "icacls.txt").read_text()

    task_scheduler.account_has(BCDESK_SOURCE_SECRET="demo")
    assert tasks("test")["ready"]
    assert tasks("status")["ready"]
    configure(source={"demo": False}, bundle={"account": "SYSTEM"})
    assert not tasks("status", expect=3)["ready"]


def test_tasks_are_run_paused_replaced_and_removed(tasks, configure, task_scheduler):
    gmsa = {"account": "CONTOSO\\bi$"}
    configure(bundle=gmsa, tables=[{"table": 18}])
    assert tasks("run", "first-load", expect=2)["problem"]["code"] == "task.missing"
    tasks("install")
    assert task_scheduler.tasks["sync"]["GivenUser"] == ""

    task_scheduler.runs_end_with(1)
    first, sync, _ = tasks("run", "Sync")["tasks"]
    assert (first["outcome"], first["last_run"]) == ("Has not run yet", "")
    assert (sync["outcome"], sync["last_run"]) == ("Something failed or was held back", "2030-01-02T03:15:00")
    assert [task["state"] for task in tasks("disable")["tasks"]] == ["ready", "disabled", "disabled"]

    task_scheduler.runs_end_with(0x80070569)
    tasks("install", expect=1)
    assert task_scheduler.tasks["sync"]["State"] == "Disabled"
    configure(bundle=gmsa, schedules=[{"name": "Hourly", "every": "1h"}])
    assert "batch job" in tasks("install", expect=1)["problem"]["next_step"]
    assert list(task_scheduler.tasks) == ["first-load", "hourly"]
    assert tasks("remove")["tasks"] == []


def test_a_wrong_password_is_named_and_never_shown(tasks, configure, task_scheduler):
    configure(bundle=USER)

    assert tasks("install", expect=1, password="not-this-one")["problem"]["code"] == "task.password"
    assert task_scheduler.tasks == {}


def test_a_policy_against_stored_passwords_is_named(tasks, configure, task_scheduler):
    configure(bundle=USER)
    task_scheduler.forbid_stored_passwords()

    step = tasks("install", expect=1)["problem"]["next_step"]

    assert "Do not allow storage of passwords" in step
    assert "managed service account" in step


def test_a_local_account_gets_its_rights_under_the_machines_name(make_bundle, task_scheduler, monkeypatch):
    monkeypatch.setenv("COMPUTERNAME", "SQL01")
    project = make_bundle(bundle={"account": ".\\svc"}).project

    Scheduler(project).grant(".\\svc")
    Scheduler(project).register(PASSWORD)

    grants = [f"{project.folder} /grant SQL01\\svc:(OI)(CI)RX", f"{project.logs} /grant SQL01\\svc:(OI)(CI)M"]
    assert (task_scheduler.store / "icacls.txt").read_text().splitlines() == grants * 2
    assert task_scheduler.tasks["sync"]["GivenUser"] == "SQL01\\svc"


def test_the_shipped_script_follows_a_moved_project_and_spares_anothers_tasks(make_bundle, task_scheduler, tmp_path):
    folder = make_bundle(name="Cronus", bundle={"account": "SYSTEM"}).project.folder
    copy = shutil.copytree(folder, tmp_path / "a [copy] $(x)")

    def script(place, action):
        command = [os.environ["BCDESK_PWSH"], "-NoProfile", "-File", place / "tasks" / "Tasks.ps1", action]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert script(copy, "register").returncode == 0
    (action,) = task_scheduler.tasks["sync"]["Actions"]
    assert action == {"Arguments": f'/d /s /c ""{copy}\\RunBCCL.cmd" sync"', "WorkingDirectory": str(copy)}
    assert f"belongs to the project in {copy}" in script(folder, "register").stderr
    script(folder, "remove")
    assert len(task_scheduler.tasks) == 3
    script(copy, "remove")
    assert task_scheduler.tasks == {}


@pytest.mark.skipif(machine_store.on_windows(), reason="needs POSIX, as it is about a system without Task Scheduler")
def test_without_windows_the_way_forward_is_named(cli, project):
    done = cli("tasks", "install", "--project", project.folder)

    assert done.exit_code == 1
    assert "RegisterTasks.cmd" in done.stderr
