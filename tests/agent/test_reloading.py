"""An agent whose project is changed, broken and corrected while it runs."""

import pytest

from bcdesk.health.log_check import check_logs
from bcdesk.project import FILE_NAME
from tests.agent.conftest import NIGHT, at, concerns, has_customer, journals, set_schedules, until
from tests.support.databases import on
from tests.support.site import insert


@on("sqlite")
def test_a_changed_project_is_picked_up_and_a_broken_one_stops_new_runs(live, agent, hooks):
    hooks.add("webhook")
    running = agent()
    running.wait_for_runs("Live", 1)
    live.copy(live.customers(), live.entries())
    until(lambda: "GL_Entry" in live.database.tables() and not running.schedule("Live").running)

    path = live.project.folder / FILE_NAME
    path.write_text(live.project.text + "[[tables", "utf-8")
    until(lambda: running.state.problem and hooks.got("webhook") and not running.schedule("Live").running)
    live.steps(insert(18, {1: "NEW"}))
    until(lambda: running.schedule("Live").is_pending)
    assert not has_customer(live, "NEW")
    assert running.state.problem.code == "project.syntax"

    path.write_text(live.project.text, "utf-16")
    until(lambda: has_customer(live, "NEW") and hooks.got("webhook")[-1]["event"] == "recovery")
    assert any("not valid TOML" in line.text for line in check_logs(live.project))


@on("sqlite")
def test_it_starts_with_a_project_that_it_cannot_run_and_waits_for_that_to_be_corrected(live, agent):
    live.change("bundle", style="classic")
    running = agent()

    assert until(lambda: running.state.problem).code == "agent.classic"
    assert concerns(live) == ["agent.classic"]
    live.change("bundle", style="bcdesk")
    until(lambda: has_customer(live, "10000"))


@on("sqlite", "postgres")
@pytest.mark.parametrize("has_run_before", [True, False])
def test_a_turn_that_came_due_outlasts_restarts_with_a_broken_project(site, agent, has_run_before):
    site.copy(site.customers())
    set_schedules(site, NIGHT)
    if has_run_before:
        agent(at("01:00")).stop()
    path = site.project.folder / FILE_NAME
    path.write_text(site.project.text + "[[tables", "utf-8")
    for time_of_day in ("01:30", "02:30"):
        agent(at(time_of_day)).stop()
    running = agent(at("03:00"))

    path.write_text(site.project.text, "utf-8")

    until(lambda: not running.state.problem)
    night = running.schedule("Night")
    assert night.is_pending or night.running or night.last_status
    until(lambda: running.schedule("Night").last_status == "done")
    running.stop()
    again = agent(at("04:00")).schedule("Night")
    assert (again.is_pending, again.running, len(journals(site))) == (False, False, 1)
