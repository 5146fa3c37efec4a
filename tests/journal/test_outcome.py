import pytest
from msgspec.structs import replace

from bcdesk.journal import RunState
from bcdesk.journal.estimate import Estimate, estimate, time_left_words, waiting_words
from bcdesk.journal.outcome import has_news, outcome, summary
from bcdesk.model.destination import RowCounts
from bcdesk.model.events import (
    Counted,
    Planned,
    Progress,
    RunFinished,
    RunStarted,
    TableCompany,
    TableFinished,
    Verified,
    Waiting,
)
from bcdesk.model.verdict import Verdict

A, A2, B = TableCompany("Customer", "One"), TableCompany("Customer", "Two"), TableCompany("Item", "One")


def state_of(kind, *events):
    state, command = RunState(), "verify" if kind == "repair" else kind
    start = RunStarted(1, "run", command, "host", 1, repair=kind == "repair")
    for event in (start, Planned("BC", "db", (A, A2, B)), *events):
        state.apply(event)
    return state


def done(name, *counts, rows=100):
    return TableFinished(name, "done", rows, RowCounts(*counts))


QUIET = [done(A2), done(B)]


@pytest.mark.parametrize(
    ("kind", "events", "sentence"),
    [
        (
            "sync",
            [done(A, 4), done(A2, 0, 2, 9), done(B, 0, 0, 0, 1)],
            "7 changes in 2 tables: 4 new, 2 changed, 1 deleted.",
        ),
        ("sync", [done(A, 0, 1), *QUIET], "1 change in 1 table: 1 changed."),
        ("sync", [done(A, 0, 0, 50), *QUIET], "Nothing had changed."),
        ("sync", [done(A, 100), done(A2, 100), done(B, rows=0)], "Loaded 200 rows into 2 tables."),
        ("sync", [TableFinished(A, "held"), *QUIET], "1 table was held back. Nothing had changed in the rest."),
        (
            "sync",
            [TableFinished(A, "failed"), TableFinished(A2, "held"), TableFinished(B, "cancelled")],
            "1 table failed, 1 table was not finished.",
        ),
        ("load", [done(A, 0, 0, 100), *QUIET], "Loaded 300 rows into 2 tables. Nothing had changed."),
        ("load", [done(A, 1, 0, 99, 2), *QUIET], "Loaded 300 rows into 2 tables: 1 new, 2 deleted."),
        ("verify", [done(A), *QUIET], "No differences in 2 tables with 300 rows."),
        (
            "verify",
            [Verified(A, Verdict(missing=2, different=1)), TableFinished(A, "different", 98), *QUIET],
            "1 table differs from BC: 2 missing, 1 different.",
        ),
        ("repair", [done(A), *QUIET], "Nothing needed repair in 2 tables with 300 rows."),
        (
            "repair",
            [Verified(A, Verdict(missing=2, repaired=True)), done(A, 2), *QUIET],
            "Repaired 2 rows in 1 table: 2 new.",
        ),
        ("export", [done(A, 100), TableFinished(B, "failed")], "1 export failed. Wrote 100 rows in 1 export."),
        ("reconcile", [done(A), *QUIET], "3 of 3 checks passed."),
        ("reconcile", [TableFinished(A, "different"), *QUIET], "1 of 3 checks found a difference."),
    ],
)
def test_the_outcome_is_a_sentence(kind, events, sentence):
    state = state_of(kind, *events)
    assert (state.kind, outcome(state)) == (kind, sentence)


def test_the_summary_adds_the_status_and_the_time_and_numbers_can_be_written_otherwise():
    state = state_of("sync", done(A, 1200, rows=5000), *QUIET, RunFinished("done", 0, at=65))
    assert summary(state) == "Done (1 min 05 s). 1,200 changes in 1 table: 1,200 new."
    assert outcome(state, "{:_}".format) == "1_200 changes in 1 table: 1_200 new."
    assert [has_news(state, table) for table in state.tables.values()] == [True, False, False]


def test_a_repair_is_known_in_a_journal_that_does_not_announce_it():
    assert state_of("verify", Verified(A, Verdict(missing=1, repaired=True))).kind == "repair"


def reading(seconds, first=0):
    """A hundred rows a second."""
    return [Progress(A, "reading", first + 100 * second, 100_000, at=second) for second in range(seconds + 1)]


COUNTED = Counted(((A, 99_000), (A2, 50_000), (B, 0)))


def test_there_is_no_time_left_until_every_table_is_counted_and_a_speed_is_known():
    assert estimate(state_of("load", *reading(10), done(B)), 10) == Estimate(1, 3, in_rows=False)
    assert estimate(state_of("load", COUNTED, *reading(2)), 2) == Estimate(200, 150_000, True, None)
    assert estimate(state_of("load", COUNTED, *reading(10)), 10) == Estimate(1000, 150_000, True, 1490)


def test_a_sync_shows_rows_only_while_it_loads():
    assert not estimate(state_of("sync", *QUIET, *reading(10)), 10).in_rows
    assert estimate(state_of("sync", *QUIET, Counted(()), *reading(10)), 10) == Estimate(1000, 100_000, True, 990)


def test_the_rows_of_a_resumed_load_are_done_but_are_no_speed():
    state = state_of("load", COUNTED, Progress(A, "counting", 0, None), *reading(10, first=49_000))
    assert estimate(state, 10) == Estimate(50_000, 150_000, True, 1000)


def test_later_phases_do_not_set_the_bar_back_and_a_failed_table_leaves_the_total():
    later = [Progress(A, "writing", 100_000, 100_000), Progress(A, "reading", 0, None), Progress(A, "reading", 3, 5)]
    state = state_of("load", COUNTED, *reading(10), *(replace(event, at=11) for event in later))
    assert estimate(state, 11).done == 100_000
    state.apply(TableFinished(A2, "failed", at=12))
    assert estimate(state, 12) == Estimate(100_000, 100_000, True, None)


def test_a_pause_hides_the_time_left_and_hardly_moves_it_afterwards():
    state = state_of("load", COUNTED, *reading(200), Waiting("throttled", 10, at=200))
    assert (estimate(state, 205).seconds_left, waiting_words(state, 205)) == (None, "Waiting: BC is throttling")
    state.apply(Progress(A, "reading", 20_100, 100_000, at=211))
    assert (estimate(state, 211).seconds_left, waiting_words(state, 211)) == (pytest.approx(1300, rel=0.06), "")
    assert estimate(state, 400).seconds_left is None


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (59, "less than a minute"),
        (61, "about 2 min"),
        (1300, "about 25 min"),
        (3500, "about 1 h"),
        (8000, "about 2 h 30 min"),
    ],
)
def test_the_time_left_is_no_more_exact_than_it_is_known(seconds, words):
    assert time_left_words(seconds) == f"{words} left"
