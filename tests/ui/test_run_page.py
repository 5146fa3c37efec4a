import threading
import time

from PySide6.QtWidgets import QApplication

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.journal import FORMAT_VERSION, JournalFollower, JournalWriter, RunFiles, list_runs, new_run_id
from bcdesk.model import events
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run

COUNT = "SELECT count(*) FROM GL_Entry"


def recorder(project, clock=None):
    return JournalWriter(RunFiles(project.logs, new_run_id("load")), threading.Event(), clock=clock)


def begin(journal, *units):
    journal.record(events.RunStarted(FORMAT_VERSION, "", "load", "host", 1))
    journal.record(events.Planned("Production", "replica.db", units))


def test_replacing_data_asks_first_and_cancel_leaves_it_as_it_was(start, ledger, bc, hold, query):
    run(ledger, RunRequest())
    bc.steps([{"do": "delete", "table": 17, "key": [1]}])
    user = start(ledger, "Run")
    user.run_ends("Done")
    user.click("Run load")
    user.see("Environment: Production (CRONUS demo)\nDatabase: replica.db")
    user.click("Cancel")
    user.wait_until_idle()
    assert len(list_runs(ledger.logs)) == 1

    hold("Rows")
    user.click("Run load")
    user.click("Replace")
    user.row("Progress", "Reading")
    assert not user.offers("Run load")
    user.click("Cancel run")
    user.run_ends("Cancelled")
    assert query(ledger.folder, COUNT) == [[1000]]


def test_a_sync_leads_with_its_changes_and_folds_the_rest(start, with_tables, bc):
    project = with_tables({"table": 18, "output": "Customer"}, {"table": 17, "output": "GL_Entry"})
    run(project, RunRequest())
    bc.steps([{"do": "delete", "table": 17, "key": [1]}])
    run(project, RunRequest("sync"))
    user = start(project, "Run")
    user.see("1 change in 1 table: 1 deleted.")
    assert [[row[0], *row[3:]] for row in user.rows("Progress")] == [["GL_Entry", "0", "0", "1"]]
    user.click("Show 1 unchanged table")
    assert [row[0] for row in user.rows("Progress")] == ["GL_Entry", "Customer"]


def test_a_run_outlives_its_window_and_the_next_one_attaches(start, ledger, hold, query):
    released = hold("Rows")
    user = start(ledger, "Run")
    user.click("Run the first load")
    user.click("Start the load")
    user.row("Progress", "Reading")
    assert user.window.close()

    user = start(ledger, "Run")
    assert user.row("Progress", "Reading")[4] == "0 of 1,000"
    released.set()
    user.run_ends("Done")
    assert query(ledger.folder, COUNT) == [[1000]]


def test_a_run_from_the_command_line_shows_with_each_table_s_problem(start, with_tables, cli):
    project = with_tables({"table": 18}, {"table": 5200}, {"table": 49999})
    user = start(project, "Run")
    user.see("Ready to load 3 tables")
    assert cli("load", "--project", project.folder).exit_code
    user.run_ends("Partly done")
    assert [row[2] for row in user.rows("Progress")] == ["Failed", "Failed", "Done"]
    for table in JournalFollower(list_runs(project.logs)[0]).read_all().tables.values():
        if table.problem:
            user.select("Progress", table.table_company.output)
            assert user.page.problem.what.text() == f"{table.table_company}: {table.problem.what}"
            assert user.page.problem.next_step.text()
    assert not user.offers("Go ahead…")
    user.click("Open Data")
    assert user.page.title == "Data"


def test_a_held_run_goes_ahead_only_with_what_was_held(start, tmp_path, query):
    with DemoServer(rows=1200) as bc:
        project = write_project(tmp_path / "project", bc.url, bc.companies[:1])
        run(project, RunRequest(tables=("17",)))
        bc.steps([{"do": "truncate", "table": 17}])
        run(project, RunRequest(tables=("17",)))
        user = start(project, "Run")
        user.run_ends("Held back")
        user.click("Go ahead…")
        user.until(lambda: user.dialog)
        assert "1,200 of the 1,200 rows" in user.text
        assert query(project.folder, COUNT) == [[1200]]
        user.click("Go ahead")
        user.run_ends("Done")
    assert [row[0] for row in user.rows("Progress")] == ["GL_Entry"]
    assert query(project.folder, COUNT) == [[0]]


def test_a_database_that_cannot_be_opened_starts_no_run(start, ledger):
    (ledger.folder / "replica.db").write_text("This is not a database. " * 10)
    user = start(ledger, "Run")
    user.click("Run load")
    user.see("cannot be used as a SQLite database")
    assert not list_runs(ledger.logs)


def test_rate_time_left_throttling_and_an_interruption_are_told(start, ledger):
    first, second = events.TableCompany("Customer", "CRONUS"), events.TableCompany("GL_Entry", "CRONUS")
    user = start(ledger, "Run")
    clock = [time.time() - 20]
    with recorder(ledger, lambda: clock[0]) as journal:
        begin(journal, first, second)
        journal.record(events.Progress(second, "reading", 0, 40_000))
        user.select("Progress", "Reading")
        user.see("Loading: 0 of 2 tables done")
        clock[0] += 20
        journal.record(events.Progress(second, "reading", 2000, 40_000))
        user.row("Progress", "2,000 of 40,000")
        assert " left" not in user.text
        journal.record(events.Counted(((first, 10_000),)))
        user.see("Loading: 2,000 of 50,000 rows")
        assert (user.page.overall.time_left.text(), user.page.overall.bar.value()) == ("About 8 min left", 40)
        assert "100 rows a second" in user.text
        journal.record(events.Waiting("throttled", 600))
        user.see("Waiting: BC is throttling")
        assert " left" not in user.text
    user.run_ends("Interrupted")
    assert "Start it again" in user.text
    assert [row[0] for row in user.rows("Progress")] == ["Customer", "GL_Entry"]
    assert user.page.tables.grid.current.table_company == second


def test_a_long_log_is_read_in_pieces_and_follows_its_end(start, ledger):
    with recorder(ledger) as journal:
        begin(journal)
        for number in range(20_000):
            journal.record(events.Message("warning", f"Line {number}"))
        journal.record(events.RunFinished("done", 0))
    user = start(ledger, "Run")
    user.run_ends("Done")
    user.click("Log")
    bar = user.page.log.grid.verticalScrollBar()
    user.until(lambda: bar.value() == bar.maximum() > 19_000)
    user.click("Copy")
    user.wait_until_idle()
    lines = QApplication.clipboard().text().splitlines()
    assert len(lines) == 20_003
    assert lines[-2].endswith("warning  Line 19999")


def test_the_log_is_narrowed_by_level_and_words_and_saved(start, ledger, tmp_path):
    with recorder(ledger) as journal:
        begin(journal)
        for level, text in [("info", "Æble one"), ("warning", "æble two"), ("error", "Pear")]:
            journal.record(events.Message(level, text))
    user = start(ledger, "Run")
    user.run_ends("Interrupted")
    user.click("Show the warnings")
    assert [row[2] for row in user.rows("Log")] == ["æble two", "Pear"]
    user.click("All")
    user.fill("Search the log", "ÆBLE")
    user.click("Save…")
    user.choose_file(tmp_path / "run.log")
    user.wait_until_idle()
    assert [line[30:] for line in (tmp_path / "run.log").read_text("utf-8").splitlines()] == ["Æble one", "æble two"]


def test_a_selection_is_cancelled_and_resumed(start, project, bc, hold, query):
    user = start(project, "Run")
    user.click("What to run")
    assert user.rows("Tables") == sorted(user.rows("Tables"), key=lambda row: row[0].casefold())
    user.fill("Search the tables", "g/l entry")
    assert user.rows("Tables") == [["GL_Entry"]]
    user.tick("Tables", "GL_Entry")
    user.click("OK")
    released = hold("Rows")
    user.click("Run sync")
    user.click("Start the load")
    user.row("Progress", "Reading")
    user.click("Cancel run")
    user.run_ends("Cancelled")
    released.set()
    user.runs("Resume")
    assert [row[0] for row in user.rows("Progress")] == ["GL_Entry"]
    assert query(project.folder, COUNT) == [[1000]]
    assert not user.offers("Resume")


def test_a_verify_that_ran_out_of_time_says_which_table_goes_on(start, ledger):
    run(ledger, RunRequest("sync"))
    time_is_up = threading.Event()
    time_is_up.set()
    run(ledger, RunRequest("verify", schedule="Verify", time_is_up=time_is_up))

    user = start(ledger, "Run")

    cells = user.row("Progress", "GL_Entry")
    assert cells[2:4] == ["Goes on next time", "0%"]
