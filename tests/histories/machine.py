"""Random histories of the real engine over HTTP, with BC changing between its requests."""

import itertools
import tempfile
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from bcdesk.bc import http
from bcdesk.demo.server import DemoServer
from bcdesk.destinations.session import Session
from bcdesk.mapping import MappingFile
from bcdesk.model.errors import BcdeskError
from bcdesk.model.limits import RunLimits
from bcdesk.planning.connect import open_source
from bcdesk.project import TableSettings
from tests.al.server import AlServer
from tests.histories.business import FIRST_DAY, MOODS, SUBJECTS, Business
from tests.histories.masks import KEY, Mask
from tests.histories.past import Past
from tests.histories.versions import VersionJudge
from tests.support.site import Site

DELETION_LIMIT = 2
_ID, _VERSION = 2000000000, 0
_DESCRIBED = {}
_CHANGES = [None] * 7 + ["next day", "next day", "next week", "week of outage", "view", "mapping", "mapping"]


def _mishap(random):
    kind = random.choice(["status", "drop", "cut", "time_up"])
    fault = {"kind": kind, "after": random.randint(2, 12), "times": random.choice([1, 1, 99])}
    mishaps = [("fault", fault | {"status": 503} if kind == "status" else fault), ("kill", random.randint(2, 18))]
    return random.choices([None, *mishaps, ("cancel", random.randint(0, 8))], [12, 3, 4, 1])[0]


TINY_LIMITS = RunLimits(
    parallel_rows=0, count_rows=4, list_rows=2, pieces=3, deleted_rows=DELETION_LIMIT, endpoint_lookup_rows=3
)
"""With these, a table of nine rows is read in parallel, counted in ranges, split and held back."""


class History(RuleBasedStateMachine):
    DEMO = DemoServer
    READS = ("Rows", "Lookup", "Counts")
    WHEN_DISTURBED = "connector.marker_missing"
    IS_CURRENT_AFTER_EACH_RUN = True
    """Whether what BC changed or deleted before a run must arrive in that run, however BC changes meanwhile."""
    DISTURBED_REQUESTS = 12
    """After this many requests of a run BC is quiet, so that the run can end."""
    SHARE_WITH_VERSIONS = 0.3
    SHARE_WITH_MASK = 0.15

    def __init__(self, new_database, finished):
        super().__init__()
        self._finished = finished
        with ExitStack() as stack:  # Asking for a database can skip the test.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.bc = stack.enter_context(self.DEMO(rows=2))
            self.site = Site(self.bc, stack.enter_context(new_database(folder)), folder / "site")
            self.site.limits = TINY_LIMITS
            self._stack = stack.pop_all()
        self.today = FIRST_DAY
        self.is_sound = False
        self._mutex = threading.Lock()

    @initialize(random=st.randoms(use_true_random=True))
    def set_up(self, random):
        self.subject = SUBJECTS[random.choice(["codes", "codes", "codes", "numbers", "numbers", "flow filter"])]
        self.mood = random.choice(list(MOODS))
        view, page_rows, keep_deleted = random.randrange(6), random.choice([2, 3, 4, 20]), random.random() < 0.2
        self.business = Business(self.bc, self.subject)
        self._views = itertools.islice(itertools.cycle(self.subject.views), view, None)
        self.view, self.keep_deleted = next(self._views), keep_deleted
        self.fields = [*self.subject.fields, self.subject.optional_field]
        self.site.configure("source", page_rows=page_rows, retries=1)
        self.site.configure(time_zone="UTC")
        self._choose_source(random)
        fields = [*self.fields, *self.subject.filter_fields]
        self._choose_versions_and_mask(random, self.bc.companies[:1], fields, self.subject.optional_field)
        self._write_mapping()

    def _choose_versions_and_mask(self, random, companies, fields, text_field):
        """Nothing is drawn from `random`, so that a seed gives the same business with these as without."""
        aside = Random(hash(random.getstate()[1]))
        has_versions, has_mask = aside.random() < self.SHARE_WITH_VERSIONS, aside.random() < self.SHARE_WITH_MASK
        has_versions |= has_mask and aside.random() < 0.5
        self.mask, self.judge, self.past = Mask(), None, None
        patch = self._stack.enter_context(pytest.MonkeyPatch.context())
        if has_mask:
            patch.setenv("BCDESK_MASK_SECRET", KEY)
            self.mask = Mask(text_field, aside.choice(["hash", "hash", "blank"]), aside.choice([0, 0, 2, 2, 3]))
        if has_versions or has_mask:
            self.past = Past(self, companies, fields)
        if has_versions:
            self.judge = VersionJudge(self, self.past)
            self.judge.watch(patch)

    @property
    def copied_fields(self):
        return self.fields

    def _entry(self, **source):
        settings = {"output": "T", "mapping": "map.json", "view": self.view, "keep_deleted": self.keep_deleted}
        mask = self.mask.setting("endpoint" in source)
        return TableSettings(**settings | source, history=self.judge is not None, mask=mask)

    def _mask_if_due(self):
        if self.mask.count_a_step():
            self._write_mapping()

    def _note_tampering(self):
        if self.judge:
            self.judge.tampered()

    def _choose_source(self, random):
        """The connector has no choices to make."""

    def _before_run(self, random):
        """Here nothing else uses the database."""

    def _write_mapping(self):
        number = self.subject.table
        if number not in _DESCRIBED:
            with open_source(self.site.project) as source:
                _DESCRIBED[number] = source.table(source.companies()[0], number)
        names = {no: f"F{no}" for no in self.fields}
        self.site.project.path("map.json").write_text(
            MappingFile.for_table(_DESCRIBED[number], self.fields, names).dumps()
        )
        self.site.configure(tables=(self._entry(table=number),))

    @rule(random=st.randoms(use_true_random=True))
    def work_and_run(self, random):
        """Hypothesis only draws the seed: its taste for small values would leave most runs undisturbed."""
        self.is_sound = False
        command, confirm, mishap = random.choice(["sync"] * 3 + ["load"]), random.random() < 0.5, _mishap(random)
        unrest = random.choice([0, 0.3, 0.7])
        self._mask_if_due()
        self._before_run(random)
        list(self.business.work(random, self.mood, random.randint(1, 5)))
        if self.mood == "purging" and self._in_sql():
            self.business.do("purge", 0, 0, True)
        self._change(random.choice(_CHANGES))
        if self.mood == "moving" and self._in_sql():
            self._interrupt_a_long_sync(random)
        at_start, restores, rows_before = self._in_bc(), self.business.restores, len(self._in_sql())
        throughout, at_any_time = set(at_start), set(at_start)
        self.may_hide_a_deletion = False
        was_disturbed = False
        stop, requests = threading.Event(), itertools.count()

        def work(steps):
            nonlocal was_disturbed
            for _ in self.business.work(random, self.mood, steps):
                in_bc = self._in_bc()
                throughout.intersection_update(in_bc)
                at_any_time.update(in_bc)
                was_disturbed = True

        def between_requests(operation, request):
            if operation in self.READS:
                with self._mutex:
                    number = next(requests)
                    steps = random.randint(1, 2)
                    if number >= self.DISTURBED_REQUESTS or random.random() >= unrest:
                        steps = 0
                    work(steps)
                    if mishap == ("cancel", number):
                        stop.set()

        self.bc.before_request = between_requests
        self.work_within_a_request = lambda: work(random.randint(0, 2))
        self.bc.faults([mishap[1]] if mishap and mishap[0] == "fault" else [])
        with pytest.MonkeyPatch.context() as patch:
            if mishap and mishap[0] == "kill":
                kill_at(patch, mishap[1])
            state = self._run(command, stop=stop, confirm=confirm, expect=None)
        with self._mutex:
            self.bc.before_request, unrest = None, 0
            self.work_within_a_request = lambda: None
        self.bc.faults([])

        rows = self._in_sql()
        if state.exit_code == 0:
            assert throughout <= rows.keys(), "a row that was in BC throughout is missing"
            if self.IS_CURRENT_AFTER_EACH_RUN and self.business.restores == restores and not state.warnings:
                assert self.may_hide_a_deletion or rows.keys() <= at_any_time, "a deletion has not arrived"
                is_current = (int(rows[each][0]) >= int(at_start[each][0]) for each in throughout)
                assert all(is_current), "a change has not arrived"
            assert was_disturbed or rows == self._in_bc(), "BC was quiet, but the copy differs"
        elif not mishap:
            allowed = {"held.deletion"} | ({self.WHEN_DISTURBED} if was_disturbed else set())
            assert {each.code for each in state.problems} <= allowed, state.problems
        lost = rows_before - len(rows)
        if not (confirm or self.keep_deleted or was_disturbed) and len(self._in_bc()) == 0:
            assert lost <= max(DELETION_LIMIT, rows_before / 2), "the deletion limit let most of a table go"
        self.is_sound = True

    def teardown(self):
        with self._stack:
            if self.is_sound:
                self.business.do("rewind" if self.mood == "rewinding" else "commit", 0, 0, True)
                self._run("sync", confirm=True)
                assert self._in_sql() == self._in_bc(), "BC is quiet, but one sync did not make the copy equal"
                self._finished.append(True)

    def _interrupt_a_long_sync(self, random):
        """Changes alone leave every count right, so only the bookmark can tell that some are unread."""
        self.business.do("batch job", 0, random.randrange(4), True)
        with pytest.MonkeyPatch.context() as patch:
            kill_at(patch, random.randint(2, 8))
            self._run("sync", expect=None)

    def _change(self, change):
        if change == "week of outage":
            # The table fails, but the run still tidies up, and must keep the markers that the table will need.
            self._change("next week")
            self.bc.faults([{"kind": "status", "status": 503, "operation": each} for each in self.READS])
            self._run("sync", expect=None)
        elif change in ("next day", "next week"):
            self.today += timedelta(days=1 if change == "next day" else 8)
            self.bc.steps([{"do": "clock", "offset": (self.today - FIRST_DAY).total_seconds()}])
        elif change:
            if change == "view":
                self.view = next(self._views)
            else:
                added = [self.subject.optional_field] if self.fields == self.subject.fields else []
                self.fields = [*self.subject.fields, *added]
            self._write_mapping()

    def _run(self, command, **options):
        state = self._judged_run(command, **options)
        if not self.business.restores:
            assert not any("restored" in warning for warning in state.warnings), "a marker that was needed is gone"
        return state

    def _judged_run(self, command, **options):
        if self.past:
            self.past.note()
        state = self.site.run(command, now=datetime.combine(self.today, time(12), UTC), **options)
        is_complete = state.exit_code == 0 and command != "verify" and not options.get("companies")
        if self.judge:
            self.judge.check(is_complete)
        self.mask.check(self.site.database, is_complete)
        return state

    def _in_bc(self):
        numbers = [_ID, _VERSION, *self.fields, *self.subject.filter_fields]
        rows = (dict(zip(numbers, row, strict=True)) for row in self.bc.rows(self.subject.table, numbers))
        selects = self.subject.views[self.view]
        return {
            row[_ID]: [str(self.mask.on(no, row[no])) for no in (_VERSION, *self.fields)]
            for row in rows
            if selects(row, self.today)
        }

    def _stored_rows(self):
        if "T" not in self.site.database.tables():
            return []
        present = 'WHERE "_deleted_at" IS NULL' if self.keep_deleted else ""
        return [self.mask.in_row(row) for row in self.site.database.records(f'SELECT * FROM "T" {present}')]

    def _in_sql(self):
        rows = self._stored_rows()
        names = ["SystemRowVersion", *(f"F{no}" for no in self.fields)]
        by_id = {str(row["SystemId"]): [str(row.get(name)) for name in names] for row in rows}
        assert len(by_id) == len(rows), "a record is in the copy twice"
        return by_id


class AlHistory(History):
    DEMO = AlServer


def kill_at(patch, number):
    """From just before or just after some commit on, nothing reaches the database, as if the process had died.

    Returns an event that is set from that moment.
    """
    once, quietly, moments = Session.run_once, Session.try_quietly, itertools.count()
    dead = threading.Event()

    def pass_a_moment():
        if next(moments) >= number:
            dead.set()

    def mortal_once(self, work, write):
        if write:
            pass_a_moment()
        if dead.is_set():
            raise BcdeskError("killed", "Killed.")
        result = once(self, work, write)
        if write:
            pass_a_moment()
        return result

    patch.setattr(Session, "run_once", mortal_once)
    patch.setattr(Session, "try_quietly", lambda *arguments, **options: dead.is_set() or quietly(*arguments, **options))
    return dead


def run_histories(new_database, histories, chosen_seed, kind=History):
    """Returns how many histories ran to their last check, and raises if one breaks a promise."""
    finished = []

    @seed(chosen_seed)
    def machine():
        return kind(new_database, finished)

    options = settings(
        max_examples=histories,
        stateful_step_count=3,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(http, "FIRST_DELAY", 0)
        run_state_machine_as_test(machine, settings=options)
    return len(finished)
