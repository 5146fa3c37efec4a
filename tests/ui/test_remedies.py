"""Each next step in the terminal's words and in the window's."""

import json
import sqlite3
from contextlib import closing
from string import Formatter

import msgspec
import pytest

from bcdesk.health.status import check_status
from bcdesk.journal import JournalFollower, list_runs
from bcdesk.model.errors import Problem
from bcdesk.model.events import AFTER_RAN
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.project import TableSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk_ui.remedies import WORDINGS, window_text

IN_TERMINAL = "`bcdesk fields 18` lists the fields."
IN_WINDOW = "The Data page lists the fields."


def placeholders(wording):
    return {name for _, name, _, _ in Formatter().parse(wording) if name is not None}


@pytest.mark.parametrize("remedy", Remedy, ids=lambda each: each.name)
def test_a_remedy_has_both_wordings(remedy):
    assert remedy.value.endswith(".")
    assert WORDINGS[remedy].endswith(".")
    assert WORDINGS[remedy] != remedy.value
    assert placeholders(WORDINGS[remedy]) <= placeholders(remedy.value)


def test_what_users_wrote_is_never_reworded():
    name = "Run `bcdesk sync`. {0}"
    step = sentences(name, Remedy.ENABLE_SCHEDULE.of(name, "night"))
    problem = msgspec.json.decode(msgspec.json.encode(Problem.of("code", "Wrong.", step)), type=Problem)

    assert problem.next_step == f'{name} Switch "{name}" on: `bcdesk schedule set night --enabled`.'
    assert window_text(problem.step) == f'{name} Switch "{name}" on, on the Schedule page.'


@pytest.fixture
def failed(with_tables):
    project = with_tables({"table": 18})
    run(project, RunRequest())
    tables = (TableSettings(table=18, view="WHERE(Qqq=CONST(1))"),)
    project = project.save(project.settings.model_copy(update={"tables": tables}))
    run(project, RunRequest())
    return project


def test_a_tables_failure_reaches_the_window_with_its_remedy(start, failed, query):
    ((stored,),) = query(failed.folder, "SELECT last_error FROM bcdesk_results")
    assert stored.endswith(IN_TERMINAL)
    assert check_status(failed, ask_bc=False).concerns[0].what.endswith(stored)

    user = start(failed)
    user.see("1 failed")
    assert user.page.tables.error.text().endswith(IN_WINDOW)
    assert "`bcdesk fields" not in user.text


@pytest.mark.parametrize(
    "change",
    [
        "evidence = NULL",
        "evidence = json_remove(evidence, '$.remedy')",
        "evidence = replace(evidence, 'LIST_FIELDS', 'OF_A_LATER_VERSION')",
        "last_error = 'An older bcdesk failed since.'",
    ],
)
def test_a_stored_failure_without_a_known_remedy_shows_its_text(failed, query, change):
    with closing(sqlite3.connect(failed.path("replica.db"))) as database, database:
        database.execute(f"UPDATE bcdesk_results SET {change}")
    ((stored,),) = query(failed.folder, "SELECT last_error FROM bcdesk_results")

    (table,) = check_status(failed, ask_bc=False).tables
    assert (table.state, table.last_error, window_text(table.reason)) == ("failed", stored, stored)


@pytest.mark.parametrize(
    ("members", "shown"),
    [
        ({}, "Run `bcdesk sync`."),
        ({"remedy": [{"name": "OF_A_LATER_VERSION", "values": ["1"]}]}, "Run `bcdesk sync`."),
        ({"remedy": [{"name": "TYPE_SECRET"}]}, "Run `bcdesk sync`."),
        ({"remedy": [{"name": "SYNC"}]}, "Choose Sync now on Home."),
    ],
)
def test_a_journal_of_another_version_keeps_its_events(failed, members, shown):
    problem = {"code": "code", "what": "Wrong.", "next_step": "Run `bcdesk sync`.", "retryable": False}
    lines = [
        {"event": "message", "level": "info", "text": "Ran the command in [after].", "detail": ""},
        {"event": "message", "level": "info", "text": "Another line that ends in [after].", "detail": ""},
        {"event": "run_finished", "status": "failed", "exit_code": 1, "problem": problem | members},
    ]
    files = list_runs(failed.logs)[0]
    files.journal.write_text("".join(f"{json.dumps(line)}\n" for line in lines))

    ran, other, finished = JournalFollower(files).poll()
    assert (ran.code, other.code) == (AFTER_RAN, "")
    assert window_text(finished.problem.step) == shown
