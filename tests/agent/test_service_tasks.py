"""An agent that takes its tasks from Business Central."""

import json
import shutil
from datetime import datetime

import pytest

from bcdesk.agent import service_tasks
from bcdesk.bc.connector.service_tasks import OfferedRun
from bcdesk.model.errors import InputError
from bcdesk.planning.connect import open_destination
from bcdesk.project import Project
from tests.agent.conftest import concerns, journals, kill, queue, runs, until
from tests.support.databases import on
from tests.support.site import delete, insert, modify

pytestmark = pytest.mark.through_al

ENDED = ("done", "different", "failed", "cancelled")


@pytest.fixture
def site(site):
    site.copy(site.customers(), site.entries())
    site.change("agent", name="One", run_schedules=False, take_tasks=True, poll_seconds=1, lease_seconds=600)
    return site


def wait_for_ended_run(bc, number=1):
    return until(lambda: len(found := runs(bc, *ENDED)) >= number and found)[-1]


def counts(run):
    return run["inserted"], run["updated"], run["deleted"], run["skipped"]


def log_of(run):
    return "\n".join(line["text"] for line in run["logs"])


def advance_bc_clock(bc, seconds):
    bc.steps([{"do": "clock", "offset": seconds}])


def test_two_agents_compete_and_the_winner_is_killed_in_mid_task(site, process, gate, tmp_path):
    bc = site.bc
    site.change("source", page_rows=100)
    other = Project.open(shutil.copytree(site.project.folder, tmp_path / "other"))
    other.save(other.settings.model_copy(update={"agent": other.settings.agent.model_copy(update={"name": "Two"})}))
    folders = {"ONE": site.project.folder, "TWO": other.folder}
    for folder in folders.values():
        process(folder)
    until(lambda: len(bc.service_tasks()["agents"]) == 2)
    held = gate("Rows", after=4)
    automation = {"do": "service_task", "code": "LEDGER", "table": "GL_Entry", "action": "load", "automation": True}

    bc.steps([automation, {"do": "job_queue"}])
    until(lambda: held.waiting and "Reading, 400 of 1,000" in runs(bc)[0]["message"])
    winner = runs(bc)[0]["agent"]
    kill(folders.pop(winner))
    held.open()
    site.steps(modify(17, [5], {7: "Changed meanwhile"}), delete(17, [6]), {"do": "job_queue"})
    polls = len(site.requests("Poll"))
    until(lambda: len(site.requests("Poll")) > polls + 2)
    assert [(run["status"], run["agent"]) for run in runs(bc)] == [("running", winner)]
    advance_bc_clock(bc, 601)

    run = wait_for_ended_run(bc)
    assert runs(bc) == [run]
    assert (run["status"], [run["agent"]], run["attempts"]) == ("done", list(folders), 2)
    assert counts(run) == (999, 0, 0, 0)
    queued, started, finished = (datetime.fromisoformat(run[name]) for name in ("queued", "started", "ended"))
    assert queued <= started < finished
    assert f"Agent {winner} stopped answering" in log_of(run)
    assert "Resuming the load" in log_of(run)
    assert site.differences(layouts=site.layouts()[1:]) == []


def test_each_action_reports_its_counts_and_its_log(site, agent):
    bc, customers = site.bc, len(site.bc.rows(18, [1]))
    agent()
    queue(bc, "customer", "load")
    assert counts(wait_for_ended_run(bc)) == (customers, 0, 0, 0)

    site.steps(insert(18, {1: "A"}), insert(18, {1: "B"}), modify(18, ["10000"], {2: "Beta"}), delete(18, ["20000"]))
    site.steps(modify(18, ["30000"], {5: "Not mapped"}))
    queue(bc, "Customer", "sync")
    synced = wait_for_ended_run(bc, 2)
    queue(bc, "Customer", "load")
    assert counts(wait_for_ended_run(bc, 3)) == (0, 0, 0, customers + 1)
    site.sql("""UPDATE "Customer" SET "Name" = 'Wrong' WHERE "No" = 'A'""")
    queue(bc, "Customer", "verify")
    verified = wait_for_ended_run(bc, 4)

    assert (synced["status"], counts(synced)) == ("done", (2, 2, 1, 0))
    assert log_of(synced).count("Sync started on") == 1
    assert (verified["status"], counts(verified)) == ("different", (0, 0, 0, 0))
    assert "1 different" in verified["message"]
    assert "GL_Entry" not in site.database.tables()
    (known,) = bc.service_tasks()["agents"]
    assert (known["name"], list(known["tables"])) == ("ONE", ["CUSTOMER", "GL_ENTRY"])


@on("sqlite")
@pytest.mark.parametrize("table", ["23", "18", "Vendor", "Customer; DROP TABLE Customer", "--help", "../x.toml"])
def test_a_task_can_only_name_a_table_as_the_project_does(site, agent, table):
    agent()
    queue(site.bc, table, "load", agent="one")

    run = wait_for_ended_run(site.bc)

    assert run["status"] == "failed"
    assert f"has no table called {table.upper()}" in run["message"]
    assert (journals(site), site.database.tables()) == ([], set())


@on("sqlite")
def test_names_match_as_bc_spells_them_and_unknown_actions_are_refused(site):
    site.copy(site.table(18, "Maße"), site.table(17, ""))

    assert service_tasks.request_for(site.project, OfferedRun("", "sync", "MAßE")).tables == ("Maße",)
    assert service_tasks.request_for(site.project, OfferedRun("", "load", "17")).arguments() == ["load", "--table=17"]
    with pytest.raises(InputError, match="cannot do purge"):
        service_tasks.request_for(site.project, OfferedRun("", "purge", "17"))


@on("sqlite")
def test_several_tables_run_at_once_up_to_the_limit(site, agent, gate):
    site.copy(site.customers(), site.entries(), site.table(23, "Vendor"))
    site.change("agent", max_tasks=2)
    for table in ("Customer", "GL_Entry", "Vendor"):
        queue(site.bc, table, code=table)
    held, running = gate("Rows"), agent()

    until(lambda: {request["table"] for request in held.waiting} == {17, 18} and len(running.state.tasks) == 2)
    assert [run["status"] for run in runs(site.bc)] == ["running", "running", "queued"]
    held.open()

    until(lambda: len(runs(site.bc, "done")) == 3)
    assert site.differences() == []


@on("sqlite")
def test_a_task_waits_for_a_script_that_is_writing_its_table(site, agent):
    site.load()
    with open_destination(site.project) as destination, destination.lock("Customer"):
        agent()
        queue(site.bc, "Customer")
        until(lambda: "Waiting: another run is writing Customer" in runs(site.bc)[0]["message"])

    assert wait_for_ended_run(site.bc)["status"] == "done"
    assert [state.status for state in journals(site)] == ["done", "done"]


@on("sqlite")
def test_a_stop_hands_the_task_back_at_once(site, agent, gate):
    queue(site.bc, "Customer")
    held, running = gate("Rows"), agent()
    until(lambda: held.waiting)

    running.stop()

    (run,), (known,) = runs(site.bc), site.bc.service_tasks()["agents"]
    assert (run["status"], run["lapses"]) == ("queued", 0)
    assert known["availableUntil"] == known["heartbeat"]
    assert concerns(site, minutes=11) == ["agent.stopped"]
    held.open()
    agent()
    assert wait_for_ended_run(site.bc)["status"] == "done"


@on("sqlite")
def test_someone_in_bc_cancels_a_run(site, agent, gate):
    queue(site.bc, "Customer")
    held = gate("Rows")
    agent()
    until(lambda: held.waiting)

    site.steps({"do": "cancel_task", "code": "TASK"})

    assert wait_for_ended_run(site.bc)["status"] == "cancelled"


@on("sqlite")
def test_a_task_fails_at_its_time_limit(site, agent, gate):
    site.change("agent", task_limit="2m")
    queue(site.bc, "Customer")
    held, running = gate("Rows"), agent(frozen=True)
    until(lambda: held.waiting)

    running.clock.advance(120)

    run = wait_for_ended_run(site.bc)

    assert (run["status"], "time limit of 2 minutes" in run["message"]) == ("failed", True)


@on("sqlite")
def test_no_task_confirms_what_was_held_back(site, agent):
    site.load()
    site.sql("UPDATE bcdesk_settings SET value = 'another' WHERE name = 'environment'")
    agent()
    queue(site.bc, "Customer", "load")

    run = wait_for_ended_run(site.bc)

    assert (run["status"], "--confirm" in run["message"]) == ("failed", True)


@on("sqlite")
def test_polls_whose_answers_are_lost_neither_repeat_nor_lose_anything(site, agent):
    queue(site.bc, "Customer", "load")
    site.bc.faults([{"kind": "drop", "operation": "Poll", "after": after, "times": 1} for after in (0, 1, 2, 3)])
    agent()

    run = wait_for_ended_run(site.bc)

    lines = log_of(run).splitlines()
    assert (run["status"], run["attempts"], len(journals(site))) == ("done", 1, 1)
    assert len(lines) == len(set(lines))
    assert lines[-1] == "Done."


@on("sqlite")
def test_one_refused_poll_neither_costs_a_lease_nor_raises_an_alarm(site, agent, gate):
    queue(site.bc, "Customer")
    held, running = gate("Rows"), agent()
    until(lambda: held.waiting)

    site.bc.faults([{"kind": "status", "status": 404, "operation": "Poll"}])
    until(lambda: running.state.poll_problem)
    assert (concerns(site), concerns(site, minutes=9)) == ([], [])
    site.bc.faults([])
    held.open()

    assert wait_for_ended_run(site.bc)["attempts"] == 1


@on("sqlite")
def test_a_poll_that_hangs_is_given_up(site, agent, gate):
    held, running = gate("Poll"), agent()
    until(lambda: held.waiting)

    running.clock.advance(site.project.settings.agent.lease_seconds / 3)
    until(lambda: len(held.waiting) > 1)

    assert running.state.poll_problem.code == "bc.timeout"
    assert concerns(site) == []
    held.open()
    until(lambda: running.state.polled and not running.state.poll_problem)


@on("sqlite")
def test_an_agent_stops_a_run_that_is_no_longer_its_own(site, agent, gate):
    site.steps({"do": "backup"})
    queue(site.bc, "Customer")
    held, running = gate("Rows"), agent()
    until(lambda: held.waiting)

    site.steps({"do": "restore"})

    running.wait_for_log("has taken it back")
    assert [state.status for state in until(lambda: journals(site))] == ["cancelled"]


@on("sqlite")
@pytest.mark.parametrize(
    ("status", "code", "step"),
    [(404, "agent.no_app", "--service-tasks"), (403, "bc.forbidden", "permission set bcdesk Agent")],
)
def test_a_refused_poll_is_explained_and_leaves_the_schedules_running(site, agent, cli, status, code, step):
    site.change("agent", run_schedules=True)
    site.bc.faults([{"kind": "status", "status": status, "operation": "Poll"}])
    running = agent()

    until(lambda: running.state.poll_problem and running.schedule("Sync").last_status == "done")

    shown = cli("agent", "status", "--project", site.project.folder)
    assert (shown.exit_code, step in shown.stdout) == (3, True)
    assert concerns(site) == [code]


@on("sqlite")
def test_an_agent_that_takes_no_tasks_never_polls(site, agent):
    site.change("agent", run_schedules=True, take_tasks=False)
    running = agent()

    until(lambda: running.schedule("Sync").last_status)
    running.stop()

    assert site.requests("Poll") == []


@on("postgres")
def test_no_secret_reaches_bc_or_the_agents_files(site, agent, monkeypatch):
    secret = site.database.password
    site.sql(
        "CREATE FUNCTION tell() RETURNS event_trigger LANGUAGE plpgsql AS $f$ BEGIN RAISE 'It is %', $s$"
        + secret
        + "$s$; END $f$"
    )
    site.sql("CREATE EVENT TRIGGER tell ON ddl_command_start EXECUTE FUNCTION tell()")
    running = agent()
    queue(site.bc, "Customer")

    assert "It is ***" in wait_for_ended_run(site.bc)["message"]
    running.stop()
    assert secret not in json.dumps(site.requests("Poll")) + running.files.log.read_text("utf-8")
