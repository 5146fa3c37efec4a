"""The work in [after] follows a run in which every table succeeded."""

import sys

import pytest

from bcdesk.project import ScheduleSettings
from bcdesk.project.durations import Duration
from tests.support.alerts import DENY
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
    ("work", "limit", "said"),
    [
        ({"command": "echo no licence&& exit 7"}, "10m", "exit code 7. no licence"),
        ({"command": f'"{sys.executable}" -c "import time; time.sleep(200)"'}, "1s", "over 1 second"),
        ({"sql": "EXEC nothing"}, "10m", "syntax error"),
    ],
)
def test_its_failure_fails_the_run_and_shows_in_status(loaded, run, work, limit, said):
    loaded.change("after", **work)
    loaded.configure("after", time_limit=Duration(limit))

    assert said in problem(loaded.sync(expect=1)).what
    assert [each["code"] for each in run("status", expect=3)["concerns"]] == ["after.failed"]
