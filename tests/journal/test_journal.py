import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bcdesk.journal import JournalFollower, JournalWriter, RunFiles, RunState, list_runs, new_run_id
from bcdesk.journal.outcome import outcome
from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.model.events import (
    Message,
    Planned,
    Progress,
    RunFinished,
    RunStarted,
    TableCompany,
    TableFinished,
    Waiting,
)

CUSTOMER, ITEM = TableCompany("Customer", "Łódź"), TableCompany("Item", "Łódź")
START = [RunStarted(1, "run", "load", "host", 1), Planned("BC", "db", (CUSTOMER, ITEM))]


@pytest.fixture
def files(tmp_path):
    return RunFiles(tmp_path / "logs", new_run_id("load"))


@pytest.fixture
def stop():
    return threading.Event()


def record(files, *events):
    with JournalWriter(files, threading.Event()) as recorder:
        for event in events:
            recorder.record(event)


def append(files, data):
    with files.journal.open("ab") as file:
        file.write(data)


def test_a_follower_ends_with_the_state_that_the_run_had(files, stop):
    own, follower = RunState(), JournalFollower(files)
    assert follower.poll() == []
    with JournalWriter(files, stop, [own.apply]) as recorder:
        for event in (*START, Progress(CUSTOMER, "reading", 5, 10)):
            recorder.record(event)
        assert len(follower.poll()) == 3
        assert (follower.state.status, follower.state.tables[CUSTOMER].rows) == ("running", 5)
        recorder.record(TableFinished(CUSTOMER, "done", 10))
        recorder.record(TableFinished(ITEM, "failed", problem=Problem("x", "It broke.", "Repair it.")))
        recorder.record(RunFinished("partial", 1))
    assert follower.read_all().as_json() == own.as_json()
    assert outcome(follower.state) == "1 table failed. Loaded 10 rows into 1 table."
    assert set(files.logs.iterdir()) == {files.journal, files.open_marker}


def test_a_line_is_taken_only_once_it_is_whole(files, stop):
    follower, line = JournalFollower(files), '{"event":"message","level":"warning","text":"Łódź"}\n'.encode()
    with JournalWriter(files, stop):
        append(files, line[:-4])
        assert follower.poll() == []
        append(files, line[-4:])
        assert follower.poll() == [Message("warning", "Łódź")]


def test_damaged_lines_and_unknown_events_are_passed_over(files):
    record(files, *START)
    append(files, b'\0\0\xff\n{"event":"new"}\n{"event":"run_finished","status":"done","exit_code":0,"more":1}\n{"ev')
    assert JournalFollower(files).read_all().status == "done"


def test_a_later_format_is_refused_at_every_poll(files):
    record(files, RunStarted(2, "run", "load", "host", 1))
    follower = JournalFollower(files)
    for _ in range(2):
        with pytest.raises(BcdeskError, match="Upgrade bcdesk"):
            follower.poll()


def test_a_run_is_not_called_interrupted_while_its_end_is_still_unread(files):
    record(files, *START, *[Message("info", "x" * 100)] * 50, RunFinished("done", 0))
    follower, statuses = JournalFollower(files), []
    while not follower.caught_up:
        follower.poll(max_bytes=500)
        statuses.append(follower.state.status)
    assert len(statuses) > 5
    assert statuses == ["running"] * (len(statuses) - 1) + ["done"]


RUN_UNTIL_KILLED = """
import pathlib, sys, threading
from bcdesk.journal.outcome import outcome
from bcdesk.journal import JournalWriter, RunFiles
from bcdesk.model.events import Progress, TableCompany
with JournalWriter(RunFiles(pathlib.Path(sys.argv[1]), sys.argv[2]), threading.Event()) as recorder:
    recorder.record(Progress(TableCompany("Item", ""), "reading", 1, 2))
    print(flush=True)
    sys.stdin.read()
"""


def test_a_killed_run_is_interrupted_and_any_account_can_tell(files):
    command = [sys.executable, "-c", RUN_UNTIL_KILLED, files.logs, files.run]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        assert JournalFollower(files).read_all().status == "running"
        assert files.lock.stat().st_mode & 0o666 == 0o666
        run.kill()
    state = JournalFollower(files).read_all()
    assert (state.status, state.exit_code, state.problem.code) == ("interrupted", 1, "run.interrupted")
    assert [table.status for table in state.tables.values()] == ["interrupted"]


def test_a_cancel_file_stops_its_run_and_is_then_removed(files, stop):
    with JournalWriter(files, stop):
        assert not stop.is_set()
        files.request_cancel()
        assert stop.wait(60)
    assert not files.cancel.exists()


def test_threads_never_mix_their_lines(files, stop):
    texts = [f"{number} " * 2000 for number in range(100)]
    with JournalWriter(files, stop) as recorder, ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda text: recorder.record(Message("info", text)), texts))
    assert sorted(json.loads(line)["text"] for line in files.journal.read_bytes().splitlines()) == sorted(texts)


def test_progress_is_thinned_in_the_file_but_not_for_listeners(files, stop):
    heard = []
    with JournalWriter(files, stop, [heard.append], clock=iter([0, 0.1, 0.3, 0.31]).__next__) as recorder:
        for rows, phase in enumerate(["reading", "reading", "reading", "storing"]):
            recorder.record(Progress(ITEM, phase, rows, None))
    assert ([event.rows for event in JournalFollower(files).poll()], len(heard)) == ([0, 2, 3], 4)


def test_text_with_undecodable_bytes_is_still_recorded(files):
    record(files, Message("warning", "No company \udcff"))
    assert JournalFollower(files).read_all().warnings == ["No company ?"]


def test_a_full_disk_costs_only_the_lines_that_did_not_fit(files, stop):
    resource = pytest.importorskip("resource", reason="needs POSIX limits on the size of a file")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with JournalWriter(files, stop) as recorder:
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        try:
            for event in START:
                recorder.record(event)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        recorder.record(RunFinished("done", 0))
    assert JournalFollower(files).read_all().status == "done"


def test_a_journal_that_cannot_be_written_says_where(files, stop):
    files.logs.write_text("in the way")
    with pytest.raises(BcdeskError, match="cannot be written in"), JournalWriter(files, stop):
        pytest.fail("The journal was opened")


def test_runs_are_listed_newest_first_and_other_files_left_out(tmp_path):
    names = ["20250101-000000-000-load-ffff", "20250101-000000-001-load-0000", "notes"]
    for name in names:
        (tmp_path / f"{name}.jsonl").touch()
    assert [files.run for files in list_runs(tmp_path)] == names[1::-1]


def test_an_id_cannot_name_another_file(tmp_path):
    with pytest.raises(InputError, match="not the id of a run"):
        RunFiles(tmp_path, "../bcdesk")


def test_rate_time_left_and_waiting_come_from_the_events_own_times():
    state = RunState()
    state.apply(Progress(ITEM, "reading", 0, 1000, at=100))
    state.apply(Progress(ITEM, "reading", 200, 1000, at=102))
    state.apply(Waiting("throttled", 30, at=102))
    assert (state.tables[ITEM].rate, state.tables[ITEM].seconds_left) == (100, 8)
    assert (state.waiting_for(131), state.waiting_for(133)) == ("throttled", "")
