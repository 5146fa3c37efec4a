import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from bcdesk.health import notifications
from bcdesk.health.status import check_status
from bcdesk.model.errors import InputError
from bcdesk.project import document
from bcdesk.secrets.project_secrets import secret_for
from tests.support.databases import on
from tests.support.windows import on_z, wine  # noqa: F401

# aiosmtpd warns about its own use of an old attribute.
pytestmark = [on("sqlite"), pytest.mark.filterwarnings("ignore:Session.login_data:DeprecationWarning")]


def check_and_notify(site, **later):
    notifications.send_notifications(site.project, check_status(site.project, datetime.now(UTC) + timedelta(**later)))


def test_a_stopped_schedule_gives_exactly_one_alert_and_one_recovery(loaded, mail, hooks, run):
    box = mail()
    hooks.add("webhook")
    for minutes in range(0, 6 * 60, 15):
        check_and_notify(loaded, minutes=minutes)
    assert box.subjects == ["needs attention"]
    assert '"Sync" has not started' in box.messages[0].get_content()

    run("sync", "--schedule", "sync")
    run("status", "--schedule", "status")
    run("sync")

    assert box.subjects == ["needs attention", "recovered"]
    assert [each["event"] for each in hooks.got("webhook")] == ["problem", "recovery"]


def test_a_lasting_problem_is_repeated_each_day(loaded, hooks):
    hooks.add("webhook")
    for hours in (2, 12, 25, 27, 40, 52):
        check_and_notify(loaded, hours=hours)

    assert [each["event"] for each in hooks.got("webhook")] == ["problem", "reminder", "reminder"]


def test_an_expiring_secret_is_reported_at_30_14_and_7_days(loaded, hooks):
    hooks.add("webhook")
    now = datetime.now(UTC)
    for days in (40, 30, 29, 15, 14, 8, 7, 1):
        loaded.change("source", secret_expires=now.astimezone().date() + timedelta(days))
        notifications.send_notifications(loaded.project, check_status(loaded.project, now))

    assert [each["lines"][0].split(", in ")[1][:2].strip() for each in hooks.got("webhook")] == ["30", "14", "7"]


def test_a_check_that_could_not_be_made_gives_no_recovery(loaded, hooks, run):
    hooks.add("webhook")
    loaded.bc.faults([{"kind": "status", "status": 401}])
    run("status", "--notify", expect=3)
    run("status", "--notify", "--offline")

    assert [each["event"] for each in hooks.got("webhook")] == ["problem"]


def test_a_failed_alert_fails_no_run_shows_in_status_and_is_sent_later(loaded, hooks, mail, run):
    box = mail()
    hooks.add("slack")
    hooks.add("heartbeat")
    hooks.status = 500
    loaded.change("source", secret_expires=date(2020, 1, 1))

    run("sync")

    whats = [each["what"] for each in run("status", expect=3)["concerns"] if each["code"] == "alert.failed"]
    assert sorted(what.split(".")[0] for what in whats) == ["Nothing reaches heartbeat", "Nothing reaches slack"]
    hooks.status = 200
    run("sync")
    assert "expired" in hooks.got("slack")[-1]["text"]
    assert sum("expired" in m.get_content().split("Still:")[0] for m in box.messages) == 1
    assert [each["code"] for each in run("status", expect=3)["concerns"]] == ["secret.expiring"]


def test_the_heartbeat_follows_only_a_good_run(loaded, hooks, run):
    hooks.add("heartbeat")
    run("sync")
    loaded.steps({"do": "permission", "table": 18, "access": "deny"})
    run("sync", expect=1)

    assert len(hooks.got("heartbeat")) == 1


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_a_test_goes_every_way_and_names_stay_text(loaded, hooks, mail, run, security):
    box = mail(security)
    for kind in ("teams", "slack"):
        hooks.add(kind)
    loaded.change(name="Łódź <!channel>\nBcc: x@example.com")

    ways = 3 + (sys.platform == "win32")  # The event log is one more.
    assert [each["problem"] for each in run("alerts", "test")["channels"]] == [None] * ways
    assert (box.messages[0]["Bcc"], "Łódź" in box.messages[0]["Subject"]) == (None, True)
    assert "&lt;!channel&gt;" in hooks.got("slack")[0]["text"]
    assert hooks.got("teams")[0]["attachments"][0]["content"]["type"] == "AdaptiveCard"


def test_a_wrong_mail_password_and_an_untrusted_server_are_named(loaded, mail, run):
    box = mail()
    secret_for(loaded.project, "mail").store("wrong-password")
    assert "refused the sign-in" in run("alerts", "test", expect=1)["channels"][0]["problem"]["what"]
    loaded.change("source", ca_file="")
    assert "certificate" in run("alerts", "test", expect=1)["channels"][0]["problem"]["what"].lower()
    assert box.messages == []


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ({"alerts": {"webhooks": ["https://hooks.example/abc123"]}}, "is a secret"),
        ({"alerts": {"mail_to": "it@example.com"}}, "needs smtp_host"),
        ({"alerts": {"mail_to": "IT <it@example.com>", "smtp_host": "h"}}, "plain address"),
        ({"alerts": {"smtp_user": "a", "smtp_security": "none"}}, "unencrypted"),
        ({"monitor": {"fleet": "Server=s;UID=u;PWD=abc123"}}, "must not hold a password"),
        ({"schedules": [{"name": "P", "command": "purge", "at": "02:00", "tables": [18]}]}, "does not take"),
    ],
)
def test_a_wrong_setting_is_refused_without_quoting_it(site, section, said):
    with pytest.raises(InputError, match=said) as refused:
        document.validate(site.project.settings.model_dump() | section, "The project")

    assert "abc123" not in str(refused.value)


def test_an_address_that_would_travel_unencrypted_is_not_stored(site, cli, vault):
    result = cli("secret", "slack", "--project", site.project.folder, input="http://hooks.example/abc123")

    assert (result.exit_code, vault, "abc123" in result.output) == (2, {}, False)


IN_WINDOWS = """
import pathlib, sys, types
for name in ("bcdesk", "bcdesk.project", "bcdesk.health", "bcdesk.health.alerts"):  # Past imports that need pydantic.
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [str(pathlib.Path(sys.argv[1]).joinpath(*name.split(".")))]
sys.modules["bcdesk.project"].Project = object
from bcdesk.health.alerts import event_log
event_log.write("failed", "Cronus: the sync failed")
print(event_log.is_wanted(None))
"""


def test_windows_takes_an_event(site, wine, tmp_path):  # noqa: F811
    (script := tmp_path / "event.py").write_text(IN_WINDOWS)

    done = wine.run(wine.python, on_z(script), on_z(Path(__file__).parents[3]), WINEDEBUG="-all,err+eventlog")

    assert (done.stdout.strip(), "Cronus: the sync failed" in done.stderr) == ("True", True)
