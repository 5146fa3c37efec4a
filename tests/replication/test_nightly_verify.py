"""A scheduled verify with a time limit works in portions, and goes on where it stopped."""

import threading
import uuid
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from bcdesk.journal.outcome import summary
from bcdesk.model.events import Message, Progress, Verified, Waiting
from bcdesk.model.values import now_text
from bcdesk.model.verdict import DifferenceCounts
from bcdesk.planning.connect import open_destination
from bcdesk.project import ScheduleSettings, TableSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.histories.machine import kill_at
from tests.support.clock import FakeClock
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem, rename

TABLE, ROWS, PAGE, PORTION = 80802, 40, 5, 10
ENDPOINT = "api/cronus/reporting/v1.0/samples"
NOTE = {"field": 2, "name": "Note", "type": "Text", "length": 30}
PUBLISH = {
    "do": "publish",
    "endpoint": ENDPOINT,
    "table": TABLE,
    "fields": {"No": 1, "Note": 2, "Amount": 3, "Day": 4, "systemModifiedAt": 2000000003},
}
SCHEDULES = (
    ScheduleSettings(name="Sync", every="15m"),
    ScheduleSettings(name="Verify", command="verify", at="00:37", time_limit="4h", repair=True),
    ScheduleSettings(name="Look", command="verify", at="05:07", time_limit="4h"),
)
BOTH = on("sqlite", "postgres")
EACH_KIND = pytest.mark.parametrize("kind", ["integer", "text", "endpoint"])
FIRST_DAY = datetime(2030, 1, 1, 12, tzinfo=UTC)


class Nights:
    """A table of 40 rows, which is four portions, and a time limit that a test brings on."""

    def __init__(self, site, kind):
        self.site, self._kind, self._clock = site, kind, FakeClock()
        key = {"type": "Integer"} if kind == "integer" else {"type": "Code", "length": 20}
        fields = [
            {"field": 1, "name": "No"} | key,
            NOTE,
            {"field": 3, "name": "Amount", "type": "Decimal"},
            {"field": 4, "name": "Day", "type": "Date"},
        ]
        site.steps({"do": "add_table", "table": TABLE, "name": "Samples", "key": [1], "fields": fields}, PUBLISH)
        self.fill()
        site.steps({"do": "clock", "offset": 3600})  # Otherwise an endpoint's rows all look newly changed.
        source = {"endpoint": ENDPOINT, "compare_every": "1d"} if kind == "endpoint" else {"table": TABLE}
        site.change("source", page_rows=PAGE)
        site.change(schedules=SCHEDULES, tables=(TableSettings(output="T", **source),))
        site.sync()

    def key(self, number):
        return number + 10 if self._kind == "integer" else f"K{number + 10:02}"

    def fill(self, rows=ROWS, **more):
        days = (str(FIRST_DAY.date() + timedelta(n)) for n in range(rows))
        values = ({1: self.key(n), 2: f"Secret {n}", 3: "1.5", 4: day} for n, day in enumerate(days))
        self.site.steps(*(insert(TABLE, each, **more) for each in values))

    def edit(self, *numbers):
        for number in numbers:
            self.site.sql("""UPDATE "T" SET "Note" = 'Edited' WHERE "No" = ?""", self.key(number))

    def edited(self):
        return self.site.value("""SELECT COUNT(*) FROM "T" WHERE "Note" = 'Edited'""")

    def ring(self, alarms=1):
        """The first tells the verify to end, and the second stops the run."""
        self._clock.fire_timers(alarms)

    def run(self, schedule="Verify", portions=None, between=None, **options):
        """The time is up after that many rounds. `between` is called in each pause."""
        pauses = count(1)

        def listener(event):
            if isinstance(event, Waiting):
                number = next(pauses)
                if between:
                    between(number)
                if number == portions:
                    self.ring()

        return self.site.run("verify", schedule=schedule, clock=self._clock, **{"listener": listener} | options)

    def verdict(self, *arguments, **options):
        (unit,) = self.run(*arguments, **options).tables.values()
        return unit.verdict


@pytest.fixture
def kind():
    return "text"


@pytest.fixture
def nights(site, kind):
    site.limit(portion_rows=PORTION, portion_pause_seconds=0, lock_poll_seconds=0.01, brief_lock_seconds=0)
    return Nights(site, kind)


def repairs(state):
    return [each for each in state.warnings if "repaired" in each]


@BOTH
@EACH_KIND
@pytest.mark.parametrize("portion", [ROWS, ROWS - 1, PORTION])
def test_values_that_changed_under_their_version_are_repaired_and_told(nights, site, portion):
    site.limit(portion_rows=portion)
    nights.edit(3, 33)

    state = nights.run()

    (unit,) = state.tables.values()
    verdict = unit.verdict
    assert (verdict.findings, verdict.repaired, verdict.unfinished) == (DifferenceCounts(different=2), True, False)
    assert (unit.rows, verdict.bc_rows, verdict.sql_rows, len(verdict.differences)) == (ROWS, ROWS, ROWS, 2)
    assert bool(verdict.totals) == (portion == ROWS)
    assert state.warnings == [f"Verify has repaired rows of {unit.table_company}: 0 missing, 0 extra, 2 different."]
    assert nights.edited() == 0

    blank = {"do": "remove_field", "table": TABLE, "field": 2, "how": "delete"}
    site.steps(blank, {"do": "add_field", "table": TABLE} | NOTE, PUBLISH)
    assert nights.verdict().different == ROWS
    assert site.value("""SELECT COUNT(*) FROM "T" WHERE "Note" LIKE 'Secret%'""") == 0
    assert str(nights.verdict()) == "equal"
    assert site.sync().warnings == []


@on("sqlite", "postgres", "sqlserver")
@EACH_KIND
def test_a_pass_goes_on_over_three_nights(nights, site):
    nights.edit(0, 15, 16, 39)

    first = nights.run(portions=1)
    said = [event.text for event in site.events if isinstance(event, Message)]
    site.sync()
    second = nights.verdict(portions=2)
    still_edited = nights.edited()
    third = nights.verdict()

    (unit,) = first.tables.values()
    assert str(unit.verdict) == "0 missing, 0 extra, 1 different so far; repaired; the next run goes on after 10 rows"
    assert (unit.rows, unit.verdict.totals) == (ROWS, [])
    assert f"The time is up, and the next run goes on with: {unit.table_company}" in said
    assert summary(first).endswith("The next run goes on with 1 table.")
    assert (second.unfinished, second.different, second.bc_rows, still_edited) == (True, 2, 30, 1)
    assert (third.unfinished, third.different, nights.edited()) == (False, 1, 0)
    assert [event.rows for event in site.events if getattr(event, "phase", "") == "comparing"] == [35, 40]
    assert unit.verdict.began == second.began == third.began
    assert nights.verdict(portions=1).bc_rows == PORTION


@BOTH
@pytest.mark.parametrize("kind", ["integer"])
def test_key_ranges_that_are_read_side_by_side_go_on_too(nights, site):
    site.limit(parallel_rows=1)
    nights.edit(*range(ROWS))

    verdicts = [nights.verdict(portions=2), nights.verdict()]

    assert [each.unfinished for each in verdicts] == [True, False]
    assert (sum(each.different for each in verdicts), nights.edited()) == (ROWS, 0)
    assert site.differences() == []


@BOTH
@EACH_KIND
def test_without_repair_the_last_verdict_counts_the_whole_pass(nights, site):
    nights.edit(1, 39)
    site.sql('DELETE FROM "T" WHERE "No" = ?', nights.key(2))

    first = nights.run("Look", portions=1, expect=3)
    second = nights.verdict("Look", portions=1)
    last = nights.verdict("Look", expect=3)

    assert [each.verdict.findings for each in first.tables.values()] == [DifferenceCounts(missing=1, different=1)]
    assert (repairs(first), second.findings) == ([], DifferenceCounts())
    assert (last.findings, last.repaired, nights.edited()) == (DifferenceCounts(missing=1, different=2), False, 2)


@on("sqlite")
@pytest.mark.parametrize("by_hand", [True, False])
def test_a_repair_leaves_no_finding_behind_in_a_pass_without_repair(nights, site, by_hand):
    nights.edit(1)
    nights.run("Look", portions=1, expect=3)

    verdict = site.verify(repair=True) if by_hand else nights.verdict(portions=1)

    assert (verdict.different, bool(verdict.totals), nights.edited()) == (1, by_hand, 0)
    assert str(nights.verdict("Look")) == "equal"


@BOTH
@EACH_KIND
def test_lost_and_foreign_rows_are_found(nights, site, kind):
    site.sql('DELETE FROM "T" WHERE "No" = ?', nights.key(22))
    columns = '"_id", "_etag"' if kind == "endpoint" else '"SystemId", "SystemRowVersion"'
    ghost = (site.bc.companies[0], nights.key(77), str(uuid.uuid4()), 5)
    site.sql(f'INSERT INTO "T" ("_company", "No", {columns}) VALUES (?, ?, ?, ?)', *ghost)

    verdict = nights.verdict()

    assert (verdict.findings, verdict.repaired, verdict.sql_rows) == (DifferenceCounts(missing=1, extra=1), True, ROWS)
    assert site.sync().row_counts.growth == 0
    assert str(site.verify()) == "equal"


@BOTH
@EACH_KIND
@pytest.mark.parametrize(("portion", "edited"), [(100, []), (100, [3]), (PORTION, []), (PORTION, [3])])
def test_a_lost_row_that_bc_has_changed_since_is_not_left_as_pending(nights, site, portion, edited):
    site.limit(portion_rows=portion)
    site.sql('DELETE FROM "T" WHERE "No" = ?', nights.key(22))
    site.steps(modify(TABLE, [nights.key(22)], {2: "Changed"}))
    nights.edit(*edited)

    assert not nights.verdict("Look", expect=3).is_equal
    assert nights.verdict().repaired
    assert str(site.verify()) == "equal"


@BOTH
@pytest.mark.parametrize("cause", ["app", "load", "restore", "restore since the last sync", "filter"])
def test_a_pass_starts_over(nights, site, cause):
    if cause == "restore":
        site.steps({"do": "backup"}, modify(TABLE, [nights.key(0)], {2: "Lost"}))
        site.sync()
    else:
        site.steps({"do": "backup"})
    nights.run(portions=2)

    if cause == "app":
        site.steps({"do": "install_app", "id": str(uuid.uuid4()), "version": "1.0.0.0", "name": "A", "publisher": "B"})
    elif cause == "load":
        site.load()
    elif cause == "filter":
        site.copy(TableSettings(table=TABLE, output="T", view="WHERE(Amount=FILTER(>0))"))
    else:
        site.steps({"do": "restore"})
    nights.edit(1)
    nights.run()

    assert nights.edited() == 0
    assert site.differences() == []


@BOTH
@pytest.mark.parametrize("kind", ["endpoint"])
def test_a_link_that_has_died_starts_the_pass_over(nights, site):
    nights.run(portions=2)
    nights.edit(1)
    site.bc.faults([{"kind": "status", "status": 400, "operation": "Entities", "times": 1}])

    state = nights.run()

    assert "starts again" in state.warnings[0]
    assert nights.edited() == 0


@on("sqlite")
@pytest.mark.parametrize("kind", ["endpoint"])
@pytest.mark.parametrize("command", ["verify", "load"])
def test_a_stored_link_that_names_a_removed_property_is_given_up(nights, site, command):
    if command == "verify":
        nights.run(portions=2)
    else:
        site.bc.faults([{"kind": "status", "status": 503, "operation": "Entities", "after": 2}])
        site.load(expect=1)
        site.bc.faults([])
    site.steps(PUBLISH | {"fields": {name: no for name, no in PUBLISH["fields"].items() if name != "Amount"}})

    state = nights.run() if command == "verify" else site.load()

    assert any("starts again" in each for each in state.warnings)


@on("sqlite")
@EACH_KIND
def test_a_passing_refusal_keeps_the_place_and_the_repairs_are_still_told(nights, site, kind):
    nights.edit(1)

    def refuse(_):
        rule = {"kind": "status", "status": 400}
        site.bc.faults(
            [rule | ({"operation": "Entities", "after": 1} if kind == "endpoint" else {"operation": "Rows"})]
        )

    failed = nights.run(between=refuse, expect=1)
    site.bc.faults([])
    verdict = nights.verdict(portions=1)

    assert len(repairs(failed)) == 1
    assert (verdict.different, verdict.repaired, verdict.bc_rows) == (1, True, 2 * PORTION)


@on("sqlite")
@EACH_KIND
def test_a_read_that_ends_early_completes_no_pass(nights, site, kind):
    nights.run(portions=1)
    operation = "Entities" if kind == "endpoint" else "Rows"
    site.bc.faults([{"kind": "short", "operation": operation, "after": 1, "times": 1}])

    assert problem(nights.run(expect=1)).code == "replication.incomplete"
    assert nights.verdict(portions=1).bc_rows == PORTION


@pytest.mark.parametrize(
    ("database", "kind", "portion"),
    [("sqlite", "text", ROWS), ("sqlite", "endpoint", 2 * PORTION), ("postgres", "integer", 2 * PORTION)],
    indirect=["database"],
)
def test_wherever_a_run_is_killed_its_findings_are_reported(nights, site, monkeypatch, portion):
    site.limit(portion_rows=portion)
    for moment in count():
        nights.edit(3, 4, 33)
        with monkeypatch.context() as patch:
            is_dead = kill_at(patch, moment)
            nights.run(expect=None)
        if not is_dead.is_set():
            break

        verdict = nights.verdict()

        assert verdict.different == 3, moment
        assert nights.edited() == 0
    assert moment > 8


@BOTH
@EACH_KIND
def test_a_sync_gets_its_turn_between_portions_while_rows_move_across_the_cursor(nights, site):
    key, syncs = nights.key, []
    changes = {
        1: [rename(TABLE, [key(30)], [key(-5)]), rename(TABLE, [key(2)], [key(60)]), insert(TABLE, {1: key(-6)})],
        2: [delete(TABLE, [key(35)]), delete(TABLE, [key(5)]), rename(TABLE, [key(31)], [key(5)])],
    }
    nights.edit(30, 31)

    def between(number):
        site.steps(*changes.get(number, []))
        syncs.append(run(site.project, RunRequest("sync")))

    verdict = nights.verdict(between=between)

    assert [(unit.status, state.warnings) for state in syncs for unit in state.tables.values()] == [("done", [])] * 3
    assert (str(verdict), verdict.bc_rows, verdict.sql_rows) == ("equal", ROWS - 1, ROWS - 1)
    assert (nights.edited(), str(site.verify())) == (0, "equal")


@BOTH
@EACH_KIND
def test_changes_that_no_sync_has_seen_are_pending(nights, site):
    key = nights.key
    changes = [modify(TABLE, [key(25)], {2: "New"}), insert(TABLE, {1: key(50)}), rename(TABLE, [key(30)], [key(-5)])]

    verdict = nights.verdict(between=lambda number: number == 1 and site.steps(*changes, delete(TABLE, [key(35)])))

    assert (verdict.is_equal, verdict.unfinished, verdict.pending) == (True, False, 2)


@BOTH
@EACH_KIND
def test_a_filter_whose_dates_move_neither_ends_the_pass_nor_brings_rows_back(nights, site, kind):
    (entry,) = site.project.settings.tables
    site.copy(entry.model_copy(update={"view": "WHERE(Day=FILTER({today}..))"}))
    site.sync(now=FIRST_DAY)
    first = nights.verdict(portions=1, now=FIRST_DAY)
    later = FIRST_DAY + timedelta(15)
    site.sync(now=later)
    nights.edit(30)

    verdict = nights.verdict(now=later)

    assert (verdict.began, verdict.findings, verdict.sql_rows) == (
        first.began,
        DifferenceCounts(different=1),
        ROWS - 15,
    )


@BOTH
def test_a_large_table_keeps_no_small_one_from_being_verified(nights, site):
    companies = site.bc.companies
    nights.fill(3, company=companies[1])
    site.change("source", companies=tuple(companies[:2]), max_requests=1)
    site.copy(*site.project.settings.tables, site.table(204, "Units", view="WHERE(Code=FILTER(PCS))"))
    site.sync()

    for _ in range(2):
        units = nights.run(portions=2).tables

        assert [(unit.output, unit.company) for unit, each in units.items() if each.verdict.unfinished] == [
            ("T", companies[0])
        ]


@on("sqlite")
def test_tables_that_there_was_no_time_for_go_first_next_time(nights, site):
    site.limit(portion_rows=1000)
    site.change("source", max_requests=1, page_rows=100)
    site.copy(*site.project.settings.tables, site.customers(), site.table(15, "Account", [1, 2]))
    site.sync()

    def night():
        state = nights.run(listener=lambda event: isinstance(event, Verified) and nights.ring())
        left = [each for each in state.tables.values() if each.verdict.unfinished]
        assert [(each.verdict.bc_rows, each.verdict.began, each.rows > 0) for each in left] == [(0, "", True)] * 2
        return next(unit.output for unit, each in state.tables.items() if not each.verdict.unfinished)

    assert [night() for _ in range(4)] == ["T", "Customer", "Account", "T"]


@on("sqlite")
@pytest.mark.parametrize(("portion", "rows"), [(ROWS, 0), (30, 2 * PAGE)])
def test_the_time_is_up_in_the_middle_of_a_read(site, nights, portion, rows):
    site.limit(portion_rows=portion)

    def listener(event):
        if isinstance(event, Progress) and event.phase == "comparing":
            nights.ring()

    verdict = nights.verdict(listener=listener)

    assert (verdict.unfinished, verdict.bc_rows, verdict.totals) == (True, rows, [])


@BOTH
def test_a_table_that_stays_busy_is_no_success(nights, site):
    site.copy(*site.project.settings.tables, site.table(204, "Units", view="WHERE(Code=FILTER(PCS))"))
    site.sync()

    with open_destination(site.project) as other, other.lock("Units"):
        state = nights.run(portions=1, between=lambda number: number == 2 and nights.ring(2), expect=1)

    assert {unit.output: each.status for unit, each in state.tables.items()} == {"T": "done", "Units": "busy"}
    assert state.problem.code == "run.time_limit"


@on("sqlite")
def test_the_pause_between_portions_lets_an_agents_cycle_come_round(nights, site):
    site.change(schedules=(*SCHEDULES, ScheduleSettings(name="Live", every="20s")))
    stop = threading.Event()

    nights.run(between=lambda _: stop.set(), stop=stop, expect=130)

    assert [event.seconds for event in site.events if isinstance(event, Waiting)] == [20]


@on("sqlite")
def test_a_cancel_between_portions_is_a_cancel(nights):
    stop = threading.Event()
    nights.edit(1)

    state = nights.run(between=lambda _: stop.set(), stop=stop, expect=130)

    assert ([each.status for each in state.tables.values()], len(repairs(state))) == (["cancelled"], 1)
    assert nights.verdict().different == 1


@on("sqlite")
def test_a_pass_outlasts_the_pruning_of_markers(nights, site):
    first = nights.verdict(portions=1)
    for days in (10, 20):
        site.steps({"do": "clock", "offset": days * 86_400})
        site.sync(now=FIRST_DAY + timedelta(days))
    assert site.requests("Prune")

    verdict = nights.verdict(portions=1)

    assert (verdict.began, verdict.bc_rows) == (first.began, 2 * PORTION)


@on("sqlite")
@pytest.mark.parametrize("portion", [ROWS, PORTION])
def test_a_repair_that_resumes_a_load_vouches_only_from_the_start_of_that_load(nights, site, portion):
    site.limit(portion_rows=portion)
    site.copy(TableSettings(table=TABLE, output="T", view="WHERE(Amount=FILTER(>0))"))
    site.steps({"do": "clock", "offset": -3600})
    site.bc.faults([{"kind": "status", "status": 400, "operation": "Rows", "after": 3}])
    site.sync(expect=1)
    site.bc.faults([])
    nights.edit(1)
    before = now_text()

    verdict = nights.verdict()

    assert verdict.repaired
    assert verdict.began == site.value("SELECT current_as_of FROM bcdesk_status") < before
