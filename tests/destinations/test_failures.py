"""Whatever goes wrong in the database, nothing is half written."""

import sqlite3
import threading
import time
from contextlib import closing

import pytest

from bcdesk.destinations.errors import CONNECTION_LOST, sql_error
from bcdesk.destinations.session import Session
from bcdesk.model.errors import Busy
from bcdesk.model.events import Progress, Waiting
from bcdesk.planning.connect import open_destination
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem


def rows_and_bookmarks(site):
    bookmarks = site.sql("""SELECT "state" FROM "bcdesk_bookmarks" WHERE "kind" = 'live'""")
    return site.database.records('SELECT * FROM "GL_Entry" ORDER BY "Entry_No"'), bookmarks


@pytest.fixture
def loaded(site):
    """A loaded ledger that BC has since changed in every way."""
    site.change("source", page_rows=400)
    site.copy(site.entries())
    site.load()
    site.steps(delete(17, [1]), modify(17, [2], {7: "Changed"}), *(insert(17, {5: 1}) for _ in range(1500)))
    return site


def at_phase(phase, action):
    """A listener that acts once, in the writer's thread, between two transactions."""
    done = threading.Event()

    def listen(event):
        if isinstance(event, Progress) and event.phase == phase and event.rows and not done.is_set():
            done.set()
            action()

    return listen


def drop_connections(database):
    if database.kind == "postgres":
        database.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'bcdesk'")
        return
    others = "SELECT session_id FROM sys.dm_exec_sessions WHERE database_id = DB_ID() AND session_id <> @@SPID"
    for (session,) in database.sql(f"{others} AND is_user_process = 1"):
        database.sql(f"KILL {session}")


def test_a_row_that_breaks_a_constraint_undoes_the_whole_load(loaded):
    loaded.sql(
        loaded.database.pick(
            sqlite="""CREATE TRIGGER picky BEFORE INSERT ON "GL_Entry" WHEN NEW."Entry_No" = 2200
                BEGIN SELECT RAISE(ABORT, 'picky'); END""",
            other='ALTER TABLE "GL_Entry" ADD CONSTRAINT picky CHECK ("Entry_No" <> 2200)',
        )
    )
    before = rows_and_bookmarks(loaded)
    loaded.copy(loaded.entries([1, 3, 4, 5, 6, 7, 17], names={7: "Text"}))

    refused = problem(loaded.load(expect=1))

    assert refused.code == "sql.constraint"
    assert "picky" in refused.what
    assert rows_and_bookmarks(loaded) == before


@on("sqlite", "postgres")
def test_a_trigger_that_swallows_rows_is_noticed(loaded):
    for statement in loaded.database.pick(
        sqlite=['CREATE TRIGGER mute BEFORE INSERT ON "GL_Entry" BEGIN SELECT RAISE(IGNORE); END'],
        postgres=[
            "CREATE FUNCTION mute() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
            'CREATE TRIGGER mute BEFORE INSERT ON "GL_Entry" FOR EACH ROW EXECUTE FUNCTION mute()',
        ],
    ):
        loaded.sql(statement)
    before = rows_and_bookmarks(loaded)

    assert problem(loaded.load(expect=1)).code == "sql.rows_lost"
    assert rows_and_bookmarks(loaded) == before


def test_a_driver_that_loses_part_of_a_batch_is_noticed(loaded, monkeypatch):
    with open_destination(loaded.project) as destination:
        connection = type(destination.session.connection)
    insert_all, insert_for = connection.insert, connection.insert_for
    monkeypatch.setattr(connection, "insert", lambda self, schema, rows: insert_all(self, schema, rows[:399]))
    monkeypatch.setattr(
        connection, "insert_for", lambda self, name, schema, rows: insert_for(self, name, schema, rows[:399])
    )
    before = rows_and_bookmarks(loaded)

    refused = problem(loaded.load(expect=1))

    assert refused.code == "sql.rows_lost"
    assert "400" in refused.what
    assert "399" in refused.what
    assert rows_and_bookmarks(loaded) == before


@on("sqlite")
def test_a_full_disk_stops_the_run_and_leaves_the_earlier_rows(loaded, monkeypatch):
    connect = sqlite3.connect
    pages = loaded.value("PRAGMA page_count")

    def on_a_small_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA max_page_count = {pages + 20}")
        return connection

    before = rows_and_bookmarks(loaded)
    with monkeypatch.context() as patched:
        patched.setattr(sqlite3, "connect", on_a_small_disk)
        assert problem(loaded.load(expect=1)).code == "sql.full"
    assert rows_and_bookmarks(loaded) == before

    loaded.load()
    assert loaded.differences() == []


@on("postgres")
def test_a_full_disk_in_the_last_step_leaves_the_earlier_rows(loaded):
    loaded.sql("CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'")
    loaded.sql('CREATE TRIGGER f AFTER INSERT ON "GL_Entry" EXECUTE FUNCTION f()')
    before = rows_and_bookmarks(loaded)

    assert problem(loaded.load(expect=1)).code == "sql.full"
    assert rows_and_bookmarks(loaded) == before


@on("postgres", "sqlserver")
@pytest.mark.parametrize("phase", ["reading", "writing"])
def test_a_dropped_connection_is_made_again(loaded, phase):
    state = loaded.load(listener=at_phase(phase, lambda: drop_connections(loaded.database)))

    assert any(isinstance(event, Waiting) for event in loaded.events)
    assert (state.row_counts.inserted, state.row_counts.updated, state.row_counts.deleted) == (1500, 1, 1)
    assert loaded.differences() == []


@on("postgres", "sqlserver")
def test_a_run_gives_way_if_another_wrote_while_its_connection_was_down(loaded):
    def another_run_slips_in():
        drop_connections(loaded.database)
        with open_destination(loaded.project) as other, other.lock("GL_Entry"):
            pass

    before = rows_and_bookmarks(loaded)

    loaded.load(expect=4, listener=at_phase("writing", another_run_slips_in))

    assert rows_and_bookmarks(loaded) == before


def test_every_transaction_may_commit_and_still_be_reported_as_lost(loaded, monkeypatch):
    run_once = Session.run_once
    repeated = set()

    def lose_each_answer(self, work, write):
        result = run_once(self, work, write)
        if write and work not in repeated:
            repeated.add(work)
            raise sql_error(CONNECTION_LOST, "no answer to COMMIT")
        return result

    monkeypatch.setattr(Session, "run_once", lose_each_answer)

    state = loaded.load()

    assert (state.row_counts.inserted, state.row_counts.updated, state.row_counts.deleted) == (1500, 1, 1)
    assert loaded.differences() == []


@on("postgres")
def test_a_deadlock_is_tried_again(loaded):
    with closing(loaded.database.open()) as report:
        report.execute("SET deadlock_timeout = '1h'")
        report.execute("BEGIN")
        report.execute('SELECT * FROM "GL_Entry" WHERE "Entry_No" = 2 FOR UPDATE')

        def close_the_circle():
            # The run deletes entry 1 and then waits for entry 2. It checks for a deadlock a moment later.
            while not loaded.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"):
                pass
            report.execute('SELECT * FROM "GL_Entry" WHERE "Entry_No" = 1 FOR UPDATE')
            report.execute("ROLLBACK")

        loaded.sql("ALTER ROLE owner IN DATABASE " + report.info.dbname + " SET deadlock_timeout = '2s'")
        other = threading.Thread(target=close_the_circle, daemon=True)
        other.start()
        loaded.load()
        other.join()

    assert any("deadlock" in getattr(event, "text", "") for event in loaded.events)
    assert loaded.differences() == []


@on("postgres")
def test_cancel_ends_a_statement_that_waits_for_someone_elses_lock(loaded):
    before, stop = rows_and_bookmarks(loaded), threading.Event()
    with closing(loaded.database.open()) as report:
        report.execute('BEGIN; SELECT * FROM "GL_Entry" FOR UPDATE')

        def cancel_when_it_waits():
            while not loaded.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'"):
                pass
            stop.set()

        threading.Thread(target=cancel_when_it_waits, daemon=True).start()
        loaded.load(expect=130, stop=stop)

    assert rows_and_bookmarks(loaded) == before


def test_two_runs_never_write_one_table(site):
    site.copy(site.customers(), site.entries())
    site.load()
    site.steps(insert(18, {1: "X"}), insert(17, {5: 1}))

    with open_destination(site.project) as other, other.lock("customer"):
        skipped = site.load()
        only_busy = site.load(expect=4, tables=("18",))

    assert {unit.output: state.status for unit, state in skipped.tables.items()} == {
        "Customer": "busy",
        "GL_Entry": "done",
    }
    assert "process" in problem(only_busy).what
    assert site.value('SELECT COUNT(*) FROM "Customer"') == 40
    site.load()
    assert site.differences() == []


def test_a_held_lock_can_be_asked_for_again_and_again(site):
    site.copy(site.customers())
    with open_destination(site.project) as waiting:
        with open_destination(site.project) as other, other.lock("customer"):
            for _ in range(20):
                with pytest.raises(Busy), waiting.lock("customer"):
                    pass

        with waiting.lock("customer"):
            assert problem(site.load(expect=4, lock_timeout=0)).code == "busy"


def test_tables_of_a_later_bcdesk_are_left_alone(site):
    site.copy(site.customers())
    site.load()
    site.sql("""UPDATE "bcdesk_settings" SET "value" = '2' WHERE "name" = 'format'""")

    assert problem(site.load(expect=1)).code == "sql.format"


@on("postgres", "sqlserver")
def test_a_wrong_password_is_named_and_never_shown(site, monkeypatch):
    if not site.database.password:
        pytest.skip("needs a live SQL Server that is reached with a password")
    monkeypatch.setenv("BCDESK_DESTINATION_SECRET", "not-the-password")

    refused = problem(site.load(expect=1))

    assert refused.code == "sql.login"
    assert "not-the-password" not in "".join(path.read_text() for path in site.project.logs.iterdir())


@on("postgres", "sqlserver")
def test_a_database_that_does_not_exist_is_named(site):
    site.change("destination", connect=site.database.connect.replace("books_", "no_").replace("bcdesk_test_", "no_"))

    assert problem(site.load(expect=1)).code == "sql.no_database"


@on("sqlite")
def test_a_file_that_is_not_a_database_is_left_alone(site):
    site.project.path("notes.txt").write_text("Not a database. " * 20)
    site.change("destination", connect="sqlite:///notes.txt")

    assert problem(site.load(expect=1)).code == "sql.no_database"
    assert site.project.path("notes.txt").read_text() == "Not a database. " * 20


@on("postgres")
def test_a_lost_connection_does_not_spoil_those_that_are_opened_after_the_clock_is_set_back(loaded, monkeypatch):
    with open_destination(loaded.project) as destination:
        drop_connections(loaded.database)
        destination.checks()
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() - 600)
    loaded.sync()
