"""The log check reports each new line once."""

from tests.support import alerts
from tests.support.alerts import DENY
from tests.support.databases import on

sqlite = on("sqlite")
HEADING = "==== RunBCCL, Fri 12/25/2026 10:00:00.00\n"
loaded = alerts.loaded


@sqlite
def test_the_log_check_reports_only_what_is_new(loaded, run):
    assert run("logcheck")["lines"] == []
    loaded.steps(DENY)
    loaded.sync(expect=1)
    loaded.sync(expect=1)

    (line,) = run("logcheck", expect=3)["lines"]

    assert ("may not read table 18" in line["text"], line["times"]) == (True, 2)
    assert run("logcheck")["lines"] == []
    assert len(run("logcheck", "--all", expect=3)["lines"]) == 1


@sqlite
def test_the_log_check_follows_the_users_lists_and_a_log_that_is_renamed(loaded, run):
    loaded.change("monitor", log_include=("UNCHANGED",), log_ignore=("harmless",))
    log = loaded.project.logs / "RunBCCL-sync.log"
    log.write_text(f"{HEADING}Error: harmless\nThe program was not found.\n")
    assert len(run("logcheck", expect=3)["lines"]) == 2
    with log.open("a") as file:
        file.write("Error: late\n")
    log.rename(log.with_name("RunBCCL-sync.old.log"))
    log.write_text(f"{HEADING.replace('10:', '11:')}Error: new\n")

    assert sorted(each["text"] for each in run("logcheck", expect=3)["lines"]) == ["late", "new"]


@sqlite
def test_neither_a_persons_look_nor_a_failed_alert_loses_a_log_line(loaded, run, hooks):
    hooks.add("webhook")
    loaded.steps(DENY)
    loaded.sync(expect=1)
    run("logcheck", expect=3)
    hooks.status = 503
    run("logcheck", "--notify", expect=3)
    hooks.status = 200
    run("logcheck", "--notify", expect=3)
    run("logcheck", "--notify")

    assert [each["event"] for each in hooks.got("webhook")] == ["problem", "log", "log"]
