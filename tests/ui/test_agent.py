"""The Agent tab, and the other pages beside an agent that syncs every second."""

from dataclasses import replace

import pytest
from PySide6.QtWidgets import QLineEdit, QTableView

from bcdesk.agent import service
from bcdesk.agent.control import start_agent, stop_agent
from bcdesk.journal import list_runs
from bcdesk.journal.agent import AgentFiles
from bcdesk.journal.history import History
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project, ScheduleSettings
from bcdesk.project.operations import AgentSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk_ui.frame import opening
from tests.agent.conftest import kill, queue

SCHEDULES, TASKS = "The agent's schedules", "Tasks from BC"


@pytest.fixture
def limits(limits):
    """However slow the machine is, no run counts as long or as stale."""
    return replace(limits, long_run_seconds=3600, stale_run_seconds=3600)


@pytest.fixture(autouse=True)
def _no_agent_is_left(tmp_path):
    yield
    for logs in tmp_path.glob("*/logs"):
        stop_agent(logs.parent, RunControl())


@pytest.fixture
def live(with_tables):
    """Loaded, with an agent that syncs every second."""
    project = with_tables({"table": 18}, {"table": 23})
    project = changed(project, schedules=(ScheduleSettings(name="Live", every="1s"),))
    run(project, RunRequest())
    start_agent(project.folder, RunControl())
    return project


def changed(project, **changes):
    return project.save(project.settings.model_copy(update=changes))


def on_the_tab(start, project):
    user = start(project, "Schedule")
    user.click("Agent")
    return user


def cycles(user, project, number):
    def last():
        return max((each.last_at for each in AgentFiles(project.logs).read().schedules), default=0)

    for _ in range(number):
        user.until(lambda earlier=last(): last() > earlier)  # noqa: B008


def allow(bc, table, access):
    bc.steps([{"do": "permission", "table": table, "access": access}])


def test_a_schedule_of_seconds_is_made_and_an_agent_started_and_stopped(start, ledger, query):
    user = start(changed(ledger, schedules=(ScheduleSettings(name="Sync", every="15m"),)), "Schedule")
    user.click("Edit…")
    user.fill("Name", "<b>Live</b>")
    user.fill("Repeat every", "1")
    user.choose("Repeat every: unit", "second")
    user.see("Every second. Seconds need the agent")
    user.click("Verify")
    user.see("which only sync can")
    user.click("Sync")
    user.click("OK")
    user.row("Schedules", "Every second")
    user.click("Agent")
    user.see("No agent has run yet")
    assert not user.offers("Stop")
    user.fill("Agent's name", "<i>Ours</i>")
    user.click("Start")
    user.click("Save and start")
    user.see('The agent "<i>Ours</i>" has been running')
    assert user.row(SCHEDULES, "Done")[0] == "<b>Live</b>"
    assert query(ledger.folder, "SELECT count(*) FROM GL_Entry") == [[1000]]
    assert not user.offers("Start")

    user.go("Home")
    user.see("The agent is running")
    user.see("1 current")
    user.click("See the agent")
    user.click("Stop")
    user.see("The agent is stopped")
    assert not AgentFiles(ledger.logs).is_running


def test_a_problem_and_a_death_are_told_with_their_next_step(start, live, bc):
    user = on_the_tab(start, live)
    allow(bc, 23, "deny")
    user.row(SCHEDULES, "Partly done")
    problem = AgentFiles(live.logs).read().schedules[0].problem
    assert "The agent needs attention" in user.text
    assert problem.what in user.text

    kill(live.folder)
    user.see("See logs/Agent.log")
    user.go("Home")
    user.see("The agent stopped unexpectedly")
    user.click("See the agent")
    user.click("Stop")
    user.see("The agent is stopped")


def test_tasks_from_bc_show_their_progress_and_keep_the_selection(start, with_tables, bc, hold):
    project = with_tables({"table": 17, "output": "GL_Entry"}, {"table": 18, "output": "Customer"})
    user = on_the_tab(start, changed(project, agent=AgentSettings(poll_seconds=1)))
    user.click("Run the schedules")
    user.click("Take tasks from BC")
    user.click("Start")
    user.click("Save and start")
    user.see("Business Central last heard from it")
    released = hold("Rows")
    queue(bc, "GL_Entry", "load")
    user.until(lambda: any(row[2].startswith("Reading (CRONUS") for row in user.rows(TASKS)))
    user.select(TASKS, "GL_Entry")
    queue(bc, "Customer", "load", "OTHER")
    user.row(TASKS, "Customer")
    assert user.find(QTableView, TASKS).current.table == "GL_Entry"
    released.set()
    user.until(lambda: not user.rows(TASKS))


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [("Tasks at once", "many", "is not a whole number"), ("Agent's name", "x" * 51, "should have at most 50")],
)
def test_a_mistake_names_its_field_and_its_tab(start, ledger, name, text, why):
    user = on_the_tab(start, ledger)
    user.fill(name, text)
    user.see(f'"{name}" {why}')
    user.press("Ctrl+S")
    user.see(f'On the Agent tab of the Schedule page: "{name}"')
    assert Project.open(ledger.folder).settings.agent == AgentSettings()


class Services:
    """Stands in for the system's, and starts a real agent."""

    def __init__(self):
        self.defined, self.passwords, self.is_allowed, self.starts = {}, [], True, 0

    def folders(self):
        return dict(self.defined)

    def require_rights(self):
        if not self.is_allowed:
            raise BcdeskError("task.denied", "This account may not.", Remedy.USE_SUDO)

    def define(self, made, project, ask):
        self.passwords.append(ask("Windows password of svc"))
        made.account, self.defined[made.name] = "svc", project.folder.resolve()

    def restart(self, name):
        self.starts += 1
        start_agent(self.defined[name], RunControl())

    def remove(self, name):
        del self.defined[name]


def test_a_service_is_installed_with_a_masked_password_and_removed(start, ledger, monkeypatch):
    system = Services()
    monkeypatch.setattr(service, "service_manager", lambda: system)
    user = on_the_tab(start, ledger)

    def install():
        user.click("Install as a service…")
        user.click("Install")

    system.is_allowed = False
    install()
    user.see('"bcdesk agent install" or')
    user.click("Close")
    system.is_allowed = True
    install()
    assert user.entry("Password").echoMode() == QLineEdit.EchoMode.Password
    user.click("Cancel")
    user.see("No agent has run yet")
    assert not system.defined

    install()
    user.fill("Password", " pass word ")
    user.click("Go on")
    user.see("bcdesk-cronus-demo is running as svc")
    user.click("Close")
    user.see("Its service is bcdesk-cronus-demo")
    assert system.passwords == [" pass word "]
    user.click("Stop")
    user.click("Start")
    user.until(lambda: system.starts == 2)
    user.see("The agent is running")
    user.click("Remove the service…")
    user.click("Remove")
    user.until(lambda: user.offers("Start") and not user.offers("Remove the service…"))
    assert not system.defined


def test_the_app_is_installed_or_saved(start, ledger, tmp_path):
    user = on_the_tab(start, ledger)
    user.click("Install the BC app…")
    user.click("Install")
    user.see("Assign the permission set bcdesk Agent in Production?")
    user.click("Change production")
    user.see("bcdesk service tasks 1.")
    user.click("By hand")
    user.click("Save the source…")
    user.choose_file(tmp_path)
    user.see("Saved as")
    assert "bcdesk service tasks" in (tmp_path / "bcdesk-service-tasks" / "app.json").read_text()


def test_cycles_leave_the_user_s_own_result_and_trouble_is_offered(start, live, bc):
    user = start(live)
    assert user.page.title == "Home"
    user.go("Run")
    cycles(user, live, 2)
    user.click("Run verify")
    user.see("Verify of")
    user.run_ends("Done")
    signals = []
    for signal in (user.page.watcher.switched, user.page.workspace.run_ended):
        signal.connect(lambda: signals.append(True))
    user.page.commands[0].enabledChanged.connect(signals.append)
    cycles(user, live, 3)
    assert not user.offers("Show it")

    allow(bc, 23, "deny")
    user.see(": partly done.")
    assert "Verify of" in user.text
    assert not signals
    user.click("Show it")
    user.run_ends("Partly done")
    shown = user.page.watcher.follower
    cycles(user, live, 3)
    assert user.page.watcher.follower is shown
    allow(bc, 23, "allow")
    user.run_ends("Done")


def test_a_long_run_of_the_agent_s_is_shown_and_is_not_in_the_way(start, with_tables, bc, hold):
    project = with_tables({"table": 18, "output": "Customer"}, {"table": 23, "output": "Vendor"})
    project = changed(project, schedules=(ScheduleSettings(name="Live", every="1s", tables=("Customer",)),))
    released = hold("Rows")
    start_agent(project.folder, RunControl())
    user = start(project, "Run", long_run_seconds=0)
    user.row("Progress", "Reading")
    user.see("The agent's sync of")
    user.click("What to run")
    user.tick("Tables", "Vendor")
    user.click("OK")
    user.click("Run load")
    user.click("Start the load")
    user.see("Load of")
    user.see("still going on")
    assert not user.offers("Run load")
    released.set()
    user.run_ends("Done")
    cycles(user, project, 2)
    assert [row[0] for row in user.rows("Progress")] == ["Vendor"]


def test_history_keeps_up_holds_still_and_outlives_journals(start, live):
    user = start(live, "History", agent_refresh_seconds=0)
    user.row("Runs", "Sync")
    first = user.page.grid.rows.rows[0].files
    user.until(lambda: user.page.grid.rows.rows[0].files != first and len(user.rows("Runs")) > 2)
    user.select("Runs", "Load")
    user.wait_until_idle()
    listed = user.page.grid.rows.rows
    user.until(lambda: not listed[0].files.journal.exists())
    assert user.page.grid.rows.rows is listed
    user.select("Runs", "Sync")
    user.see("This run's journal is gone.")


def test_history_forgets_a_journal_that_is_gone(ledger):
    for _ in range(2):
        run(ledger, RunRequest("sync"))
    history = History(ledger.logs)
    history.newest(9, RunControl())
    list_runs(ledger.logs)[0].journal.unlink()
    assert len(history.newest(9, RunControl())[0]) == len(history._ended) == 1


def test_closing_the_demo_stops_its_agent(start, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "default_folder", lambda: tmp_path / "demo")
    user = start()
    for button in ("Try the demo", "Schedule", "Agent", "Start"):
        user.click(button)
    user.see("has been running")
    user.press("Ctrl+W")
    user.until(lambda: AgentFiles(tmp_path / "demo" / "logs").read().status == "stopped")
