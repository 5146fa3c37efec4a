"""An alert comes when a problem starts, and a recovery only when it is over."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from bcdesk.diagnostics.purge import purge
from bcdesk.health import notifications
from bcdesk.health.status import check_status
from bcdesk.project import ScheduleSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run as run_in_process
from tests.support.alerts import DENY, Mailbox, age_runs, killed
from tests.support.databases import on
from tests.support.site import insert

# aiosmtpd warns about its own use of an old attribute.
pytestmark = [on("sqlite"), pytest.mark.filterwarnings("ignore:Session.login_data:DeprecationWarning")]
ALL, FAST = ScheduleSettings(name="All", every="1h"), ScheduleSettings(name="Fast", every="5m", tables=("Customer",))


@pytest.fixture
def events(hooks):
    hooks.add("webhook")
    return lambda: [each["event"] for each in hooks.got("webhook")]


def check_and_notify(site, **later):
    health = check_status(site.project, datetime.now(UTC) + timedelta(**later))
    notifications.send_notifications(site.project, health)
    return health


@pytest.mark.parametrize("mistake", ["oops = 1", "[unclosed"])
@pytest.mark.parametrize(
    "command", [("sync", "--schedule", "Sync"), ("status", "--schedule", "Status"), ("logcheck", "--notify")]
)
def test_a_broken_project_file_is_reported_once_and_so_is_its_correction(loaded, events, run, command, mistake):
    run(*command)
    path = loaded.project.folder / "bcdesk.toml"
    path.write_text(f"{loaded.project.text}\n{mistake}\n")
    run(*command, expect=2)
    run(*command, expect=2)
    assert events() == ["problem"]

    path.write_text(loaded.project.text)
    assert run("status")["healthy"]
    run(*command)
    assert events() == ["problem", "recovery"]


def test_the_kept_settings_hold_no_text_that_may_be_a_secret(loaded, events, run):
    loaded.change("after", command="refresh abc123")
    loaded.change("destination", connect="Server=127.0.0.1;Database=d;UID=abc123")
    run("logcheck", "--notify")

    kept = (loaded.project.logs / "alert-settings.json").read_text()
    assert ("webhook" in kept, "abc123" in kept) == (True, False)


def test_only_a_run_that_tries_the_after_command_ends_its_failure(loaded, events, run):
    loaded.change(schedules=(ALL, FAST))
    loaded.change("after", command="exit 1")
    for _ in range(2):
        run("sync", "--schedule", "All", expect=1)
        run("sync", "--schedule", "Fast")
    loaded.change("after", only_if_changed=True)
    run("sync", "--schedule", "All")
    assert events() == ["problem"]

    loaded.change("after", command="exit 0", only_if_changed=False)
    run("sync", "--schedule", "All")
    assert events() == ["problem", "recovery"]


@pytest.mark.parametrize("schedule", ["All", ""])
def test_a_run_of_one_table_does_not_end_the_failure_of_a_run_of_all(loaded, schedule):
    loaded.copy(loaded.customers(), loaded.entries())
    loaded.change(schedules=(ALL, FAST))
    with killed(loaded):
        loaded.sync(schedule=schedule)

    loaded.sync(schedule="Fast")
    loaded.sync(tables=("18",))
    assert [each.code for each in check_and_notify(loaded).concerns] == ["run.interrupted"]
    loaded.sync()
    assert check_and_notify(loaded).is_healthy


@pytest.mark.parametrize("has_run", [True, False])
def test_a_run_by_hand_does_not_revive_a_dead_task(loaded, events, run, has_run):
    if has_run:
        loaded.sync(schedule="Sync")
    age_runs(loaded, hours=1)
    check_and_notify(loaded)
    run("sync", "--table", "18")
    run("sync")
    assert events() == ["problem"]

    run("sync", "--schedule", "Sync")
    assert events() == ["problem", "recovery"]


def test_a_table_is_not_called_loaded_because_another_is_being_copied(loaded, events):
    loaded.copy(loaded.customers(), loaded.entries())
    check_and_notify(loaded)
    loaded.sync(tables=("18",), listener=lambda event: type(event).__name__ == "Planned" and check_and_notify(loaded))
    check_and_notify(loaded)
    assert events() == ["problem"]

    loaded.sync()
    check_and_notify(loaded)
    assert events() == ["problem", "recovery"]


def test_a_worse_problem_does_not_end_the_one_that_it_hides(loaded, events, hooks):
    loaded.change(schedules=(ScheduleSettings(name="Sync", every="15m", enabled=False),))
    loaded.change("monitor", stale_after="1h", max_waiting=0)
    loaded.steps(insert(18, {1: "NEW"}))
    check_and_notify(loaded)
    check_and_notify(loaded, hours=2)
    loaded.steps(DENY)
    later = datetime.now(UTC) + timedelta(hours=2)
    # The run's own alerts would go by the present time, so the check that follows a run is made here.
    assert run_in_process(loaded.project, RunRequest("sync"), should_report=lambda state: False).exit_code == 1
    notifications.send_notifications(loaded.project, check_status(loaded.project, later, ask_bc=False))
    check_and_notify(loaded, hours=2)

    over = [line for each in hooks.got("webhook") for line in each["lines"] if line.startswith("Over:")]
    assert (events(), over) == (["problem"] * 3, [])


def test_a_refused_recipient_does_not_make_the_log_check_repeat_itself(loaded, mail, run, monkeypatch):
    async def judge(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    monkeypatch.setattr(Mailbox, "handle_RCPT", judge, raising=False)
    box = mail()
    loaded.change("alerts", mail_to=("it@example.com", "gone@example.com"))
    loaded.steps(DENY)
    loaded.sync(expect=1)
    run("logcheck", "--notify", expect=3)
    run("logcheck", "--notify")

    assert box.subjects == ["needs attention", "new in the logs"]


def test_a_purge_forgets_no_schedules_last_run(loaded):
    day = f"{datetime.now().astimezone() + timedelta(2):%a}"
    weekly = ScheduleSettings(name="Weekly", command="verify", at="02:00", days=(day,))
    loaded.change(schedules=(weekly, ScheduleSettings(name="Daily", command="verify", at="03:00")))
    os.utime(loaded.project.folder / "bcdesk.toml", (0, 10**9))
    loaded.verify(schedule="Daily")
    loaded.verify(schedule="Weekly")

    purged = purge(loaded.project, now=datetime.now(UTC) + timedelta(days=11)).purged

    assert [each.kind for each in purged].count("journal") == 1
    assert check_and_notify(loaded).is_healthy


def test_a_company_that_ends_in_a_full_stop_gets_no_second(loaded):
    whats = [each.what for each in check_and_notify(loaded, hours=2).concerns]

    assert whats[-1].endswith("CRONUS International Ltd.")
