"""The work in [after] follows a run in which every table succeeded."""

import sys
from contextlib import contextmanager

import pytest

from bcdesk.project import ScheduleSettings
from bcdesk.project.durations import Duration
from tests.support.alerts import DENY
from tests.support.clock import FakeClock
from tests.support.databases import on
from tests.support.site import delete, problem

sqlite = on("sqlite")


def test_the_work_after_a_run_is_done_only_when_every_table_succeeded(site):
    site.copy(site.customers(), site.entries())
    site.sql("CREATE TABLE refreshes (n int)")
    script = "import os; open('ran', 'a').write(os.environ.get('BCDESK_DESTINATION_SECRET', 'x'))"
    sql = "INSERT INTO refreshes VALUES (1); INSERT INTO refreshes VALUES (2)"
    site.change("after", sql=sql, command=f'"{sys.executable}" -c "{script}"')
    site.load()
    site.sync(tables=("Customer",))
    site.verify(tables=("Customer",))
    site.steps(DENY)

    assert site.sync(expect=1).status == "partial"
    assert (site.value("SELECT count(*) FROM refreshes"), site.project.path("ran").read_text()) == (2, "x")


@sqlite
def test_it_can_wait_for_a_change_or_for_one_schedule(loaded):
    loaded.change(schedules=(ScheduleSettings(name="Night", at="02:00"),))
    loaded.change("after", command="echo x>> ran", schedules=("night",), only_if_changed=True)
    keys = loaded.bc.rows(18, [1])
    loaded.steps(delete(18, keys[0]))
    loaded.sync()
    assert not loaded.project.path("ran").exists()
    loaded.sync(schedule="night")
    loaded.sync(schedule="night")

    assert loaded.project.path("ran").read_text().split() == ["x"]


@sqlite
@pytest.mark.parametrize(
    ("work", "cause"),
    [({"command": "echo no licence&& exit 7"}, "exit code 7. no licence"), ({"sql": "EXEC nothing"}, "syntax error")],
)
def test_its_failure_fails_the_run_and_shows_in_status(loaded, run, work, cause):
    loaded.change("after", **work)

    assert cause in problem(loaded.sync(expect=1)).what
    assert [concern["code"] for concern in run("status", expect=3)["concerns"]] == ["after.failed"]


@sqlite
def test_a_command_that_reaches_its_time_limit_fails_the_run_and_shows_in_status(loaded, run):
    class TwoMinutesPass(FakeClock):
        @contextmanager
        def timer(self, seconds, action):
            with super().timer(seconds, action):
                self.advance(120)
                yield

    loaded.change("after", command=f'"{sys.executable}" -c "import time; time.sleep(200)"', time_limit=Duration("2m"))

    assert "over 2 minutes" in problem(loaded.sync(expect=1, clock=TwoMinutesPass())).what
    assert [concern["code"] for concern in run("status", expect=3)["concerns"]] == ["after.failed"]
