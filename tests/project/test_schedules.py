"""Schedules: reading them, their next runs, and the runs that they start."""

import json
import shlex
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from bcdesk.demo.project import write_project
from bcdesk.model.clock import local_now
from bcdesk.model.errors import InputError
from bcdesk.model.events import Waiting
from bcdesk.model.names import slug
from bcdesk.project import Project, document, timetable
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk.setup.saving import create_project
from tests.support.clock import FakeClock

FRIDAY = datetime.fromisoformat("2030-01-11 21:40")


@pytest.fixture
def project(bc, tmp_path):
    """The folder's name is hard on a script."""
    return write_project(tmp_path / "R&D (x86) Ærø", bc.url, bc.companies[:1])


@pytest.fixture
def do(cli, project):
    def do(*arguments, expect=0, **options):
        done = cli(*arguments, "--project", project.folder, "--json", **options)
        assert done.exit_code == expect, done.output
        return json.loads(done.stdout)

    return do


@pytest.mark.parametrize(
    ("keys", "runs"),
    [
        ({"every": "15 Minutes"}, "Fri 21:45, Fri 22:00, Fri 22:15, Fri 22:30, Fri 22:45"),
        (
            {"every": 15, "at": "6:00", "until": "22.00", "days": "Monday – Friday"},
            "Fri 21:45, Fri 22:00, Mon 06:00, Mon 06:15, Mon 06:30",
        ),
        (
            {"every": "3h", "at": "20:00", "until": "03:00", "days": ["thu", "Fri"]},
            "Fri 23:00, Sat 02:00, Thu 20:00, Thu 23:00, Fri 02:00",
        ),
        ({"at": "02:00", "days": "sat-mon"}, "Sat 02:00, Sun 02:00, Mon 02:00, Sat 02:00, Sun 02:00"),
        ({"every": "7h"}, "Sat 00:00, Sat 07:00, Sat 14:00, Sat 21:00, Sun 00:00"),
        ({"every": "1h", "enabled": False}, ""),
    ],
)
def test_the_next_five_runs(keys, runs):
    schedule = document.validate_schedule({"name": "x"} | keys)

    assert ", ".join(f"{run:%a %H:%M}" for run in schedule.next_runs(FRIDAY)) == runs


@pytest.mark.parametrize(
    ("keys", "when", "runs"),
    [
        ({"every": "25 Seconds"}, "Every 25 seconds", "21:40:25 21:40:50 21:41:15 21:41:40 21:42:05"),
        ({"every": "1s"}, "Every second", "21:40:01 21:40:02 21:40:03 21:40:04 21:40:05"),
        (
            {"every": "20s", "at": "6:00", "until": "21:41"},
            "Every 20 seconds from 06:00 to 21:41",
            "21:40:20 21:40:40 21:41:00 06:00:00 06:00:20",
        ),
        ({"every": "120s"}, "Every 2 minutes", "21:42:00 21:44:00 21:46:00 21:48:00 21:50:00"),
    ],
)
def test_seconds(keys, when, runs):
    schedule = document.validate_schedule({"name": "x"} | keys)

    assert (schedule.when, " ".join(f"{run:%X}" for run in schedule.next_runs(FRIDAY))) == (when, runs)


def test_a_task_keeps_to_seconds_as_well_as_it_can_and_says_so(do, project):
    do("schedule", "set", "Sync", "--every", "10s")

    assert any("once a minute" in warning for warning in do("bundle")["warnings"])
    assert "runs the schedules above in the place of the tasks." in project.path("Runbook.html").read_text("utf-8")
    assert "<Interval>PT1M</Interval>" in project.path("tasks/sync.xml").read_text("utf-16")


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({}, "does not say when"),
        ({"every": "90s"}, "10s or 2m"),
        ({"every": "0s"}, "10s or 2m"),
        ({"every": "30s", "command": "verify"}, "only sync"),
        ({"every": "1h", "time_limit": "30s"}, "15m"),
        ({"every": 0}, "15m"),
        ({"every": "1.5h"}, "1h30m"),
        ({"every": "2d"}, "less often than daily"),
        ({"at": "25:00"}, "time of day"),
        ({"at": "02:00", "until": "03:00"}, "does not repeat"),
        ({"every": "1h", "days": "mon-fre"}, "fre"),
        ({"every": "1h", "repair": True}, "only verify"),
        ({"every": "1h", "name": "First load"}, "bcdesk's own"),
        ({"evry": "1h"}, "every"),
    ],
)
def test_a_mistake_is_named(keys, named):
    with pytest.raises(InputError, match=named):
        document.validate_schedule({"name": "x"} | keys)


def test_names_that_look_alike_in_ascii_get_files_of_their_own():
    names = ["Løn", "Lån", "Ln", "con", "夜", "昼", "a&b", "a%b", "x" * 50, "x" * 51]

    assert len({slug(name) for name in names}) == len(names)
    assert slug("con") != "con"
    assert slug("Master Data") == "master-data"


def test_schedules_are_edited_by_command_and_comments_stay(do, project):
    path = project.path("bcdesk.toml")
    path.write_text(
        path.read_text() + '\n# Asked for by finance\n[[schedules]]\nname = "Ledgers"\nevery = 15\nat = 06:00:00\n'
    )

    do("schedule", "set", "Night", "--command", "verify", "--at", "2:00")
    listed = do("schedule", "set", "ledgers", "--table", "GL_Entry", "--days", "mon-fri")

    assert [(each["id"], len(each["next_runs"])) for each in listed["schedules"]] == [("ledgers", 5), ("night", 5)]
    assert "Customer" in listed["warnings"][0]
    assert "# Asked for by finance\n[[schedules]]" in path.read_text()
    assert do("schedule", "set", "Ledgers", "--table", "")["warnings"] == []
    assert "Nope" in do("schedule", "set", "Ledgers", "--table", "Nope", expect=2)["problem"]["what"]
    assert len(do("schedule", "remove", "Night")["schedules"]) == 1
    assert do("schedule", "remove", "Ledgers", expect=2)["problem"]["code"] == "schedule.last"


@pytest.mark.parametrize(
    ("added", "times"),
    [
        ([("Night", "--at", "02:00"), ("Hourly", "--every", "1h")], ["00:07", "00:44", "02:00", "00:14"]),
        ([("Hourly", "--every", "1h"), ("Twice an hour", "--every", "30m")], ["", "00:37", "00:07", "00:22"]),
        ([("Night", "--at", "00:37"), ("Day", "--at", "12:01")], ["", "00:52", "00:37", "12:01"]),
    ],
)
def test_schedules_that_state_no_time_do_not_start_together(do, project, added, times):
    for arguments in added:
        do("schedule", "set", *arguments)

    schedules = Project.open(project.folder).settings.timetable
    starts = [start % (24 * 60) for each in schedules for start in each.starts]
    assert (len(schedules), len(set(starts))) == (4, len(starts))
    assert [each.at for each in schedules] == times


def verify_warnings(result):
    return [each for each in result["warnings"] if each.startswith("No schedule verifies")]


def test_by_default_a_project_syncs_and_verifies_in_different_minutes(do, project):
    sync, verify = project.settings.timetable

    assert (sync.what, sync.when) == ("Sync all tables", "Every 15 minutes")
    assert (verify.what, verify.when, verify.limit_minutes) == (
        "Verify and repair all tables",
        "Every day at 00:37",
        240,
    )
    assert not set(sync.starts) & set(verify.starts)
    assert verify_warnings(do("bundle")) == []
    assert "verify --schedule=verify" in project.path("RunBCCL.cmd").read_text()
    assert "<ExecutionTimeLimit>PT4H<" in project.path("tasks/verify.xml").read_text("utf-16")


@pytest.mark.parametrize(
    "change",
    [
        ("set", "Verify", "--disabled"),
        ("set", "Verify", "--quick"),
        ("set", "Verify", "--table", 17),
        ("remove", "Verify"),
    ],
)
def test_values_that_no_schedule_verifies_are_warned_of_with_a_command_that_corrects_it(do, change):
    do("schedule", *change)

    (warning,) = verify_warnings(do("bundle"))
    assert "Customer" in warning
    assert "schedule.no_verify" in [each["code"] for each in do("check")["checks"]]
    assert do(*shlex.split(warning.split("`")[1])[1:])["warnings"] == []


@pytest.mark.parametrize("lists_schedules", [False, True])
def test_the_nightly_verify_is_left_out_while_the_style_is_classic(do, project, lists_schedules):
    if lists_schedules:
        do("schedule", "set", "Night", "--at", "02:00")
    do("bundle")

    assert verify_warnings(do("bundle", "--style", "classic")) == []
    listed = do("schedule", "set", "Noon", "--at", "12:01")["schedules"]

    assert "verify" not in [each["command"] for each in listed]
    assert not project.path("tasks/verify.xml").exists()
    assert verify_warnings(do("bundle", "--style", "bcdesk")) == []
    assert project.path("tasks/verify.xml").exists()


@pytest.mark.parametrize(
    ("listed", "verifies"),
    [
        ([], [("Verify", "00:37")]),
        ([{"name": "Hourly", "every": "1h", "at": "00:37"}], [("Verify", "01:07")]),
        ([{"name": "Verify", "command": "verify", "at": "03:00", "quick": True}], [("Verify 2", "00:37")]),
        ([{"name": "Proof", "command": "verify", "at": "03:00", "repair": True}], [("Proof", "03:00")]),
    ],
)
def test_a_new_project_has_one_nightly_verify_with_repair(project, tmp_path, listed, verifies):
    made = create_project(tmp_path / "new", project.settings.model_dump() | {"schedules": listed})

    assert [(each.name, each.at) for each in Project.open(made.folder).settings.timetable if each.repair] == verifies


def test_adding_a_schedule_moves_none_that_the_project_lists(do, configure):
    configure(schedules=[{"name": "Often", "every": "15m"}])

    listed = do("schedule", "set", "Night", "--at", "02:00")

    assert [each["at"] for each in listed["schedules"]] == ["", "02:00"]


def test_a_scheduled_run_takes_its_tables_from_the_project(do, configure):
    verify = {"name": "Proof", "command": "verify", "at": "02:00", "tables": [18], "quick": True}
    configure(schedules=[{"name": "Master data", "every": "1h", "tables": ["customer"]}, verify])

    assert [each["output"] for each in do("sync", "--schedule", "master-data")["tables"]] == ["Customer"]
    assert do("verify", "--schedule", "Proof")["tables"][0]["verdict"]["quick"]
    assert do("sync", "--schedule", "gone", expect=2)["problem"]["code"] == "schedule.unknown"
    assert do("load", "--schedule", "proof", expect=2)["problem"]["code"] == "schedule.invalid"
    warnings = [(each["status"], each["code"]) for each in do("check")["checks"] if each["name"] == "Schedules"]
    assert warnings == [("warning", "schedule.gap"), ("warning", "schedule.no_verify")]


def test_a_run_that_reaches_its_time_limit_fails_and_the_next_goes_on(bc, do, configure):
    project, clock = configure(tables=[{"table": 18}], schedules=[{"name": "x", "every": "1h"}]), FakeClock()
    bc.faults([{"kind": "status", "status": 429, "retryAfter": 600, "operation": "Rows"}])

    def let_an_hour_pass(event):
        if isinstance(event, Waiting):
            clock.advance(3600)

    state = run(project, RunRequest("sync", schedule="x", clock=clock), listener=let_an_hour_pass)
    assert (state.exit_code, state.problem.code) == (1, "run.time_limit")

    bc.faults([])
    assert do("sync", "--schedule", "x")["tables"][0]["rows"] == 40


def test_the_secrets_expiry_is_recorded_and_warned_of(do, project, vault):
    far, near = (local_now().date() + timedelta(days) for days in (60, 20))

    do("secret", "--expires", far, input="demo\n")
    assert Project.open(project.folder).settings.source.secret_expires == far
    assert do("sync", "--table", 18)["warnings"] == []

    do("secret", "--expires", near, input="demo\n")
    assert str(near) in do("sync", "--table", 18)["warnings"][0]
    assert "secret.expiring" in [each["code"] for each in do("check")["checks"]]


def test_a_schedule_that_cannot_sign_in_marks_its_own_tables_as_failed(bc, do, configure, monkeypatch):
    schedule = {"name": "x", "every": "1h", "tables": [18], "companies": bc.companies[1:2]}
    project = configure(
        source={"companies": bc.companies[:2]}, tables=[{"table": 18}, {"table": 23}], schedules=[schedule]
    )
    do("sync")
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "wrong")

    do("sync", "--schedule", "x", expect=1)

    with closing(sqlite3.connect(project.path("replica.db"))) as database:
        failed = database.execute("SELECT table_name, company FROM bcdesk_status WHERE state = 'failed'").fetchall()
    assert failed == [("Customer", bc.companies[1])]


def test_comments_outlive_a_removed_and_a_renamed_schedule(project):
    added = '\n[[schedules]]\nname = "A"\nevery = "1h" # agreed\n\n[[schedules]]\nname = "B"\nevery = "2h"\n'
    project.path("bcdesk.toml").write_text(project.text + added + '\n# From IT\n[bundle]\naccount = "SYSTEM"\n')
    project = Project.open(project.folder)

    project = project.save(timetable.without_schedule(project.settings, "B"))
    project = project.save(timetable.with_schedule(project.settings, "A", {"name": "C"}))

    assert project.text.endswith('name = "C"\nevery = "1h" # agreed\n\n# From IT\n[bundle]\naccount = "SYSTEM"\n')
