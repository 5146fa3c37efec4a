"""A random site for a history: BC, a database and a project. It runs bcdesk, and has each status judged."""

import itertools
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import pytest

from bcdesk.bc import http
from bcdesk.health.status import check_status
from bcdesk.journal import RunFiles
from bcdesk.model.events import Progress
from bcdesk.project import FILE_NAME, DestinationSettings, Project, Settings, SourceSettings
from bcdesk.runs.runner import run
from tests.histories.health import dba, timetable
from tests.histories.health.business_central import APP_FIELDS, DAY, GROUP, KEY, REVISION, Demo, SimulatedBc
from tests.histories.health.clock import Clock, TimeLimits
from tests.histories.health.judge import Judge
from tests.histories.health.tables import VIEWS, Table
from tests.histories.machine import TINY_LIMITS, kill_at

_READS = ("Rows", "Lookup", "Counts", "Entities", "EntityCount")
_MONDAY = datetime(2086, 1, 7)  # noqa: DTZ001 - schedules go by the local clock
"""Far ahead, since bcdesk_status also asks the database's clock, which must never be the later one."""
_MOMENT = 0.001
"""Seconds for which a run tries a table that is locked, before it puts it off."""


class HealthSite:
    def __init__(self, stack, new_database, seed):
        self.random = random = Random(seed)
        self.steps = []
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(http, "FIRST_DELAY", 0)
        small_endpoint_rows = random.choice([0, 5, TINY_LIMITS.small_endpoint_rows])
        self.verifies_in_portions = random.random() < 0.35
        self.limits = replace(
            TINY_LIMITS,
            small_endpoint_rows=small_endpoint_rows,
            portion_rows=2 if self.verifies_in_portions else TINY_LIMITS.portion_rows,
            brief_lock_seconds=_MOMENT,
            verify_lock_seconds=_MOMENT,
            lock_poll_seconds=0.01,
            portion_pause_seconds=0,
        )
        if seed % 2:
            self.limits = replace(self.limits, scan_rows=3, fill_rows=3)  # A fill then takes several syncs.
        self.time_limits = TimeLimits()
        start = _MONDAY + timedelta(days=random.randrange(6), hours=random.randrange(24), minutes=1)
        self.clock = Clock(patch, start)
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.database = stack.enter_context(new_database(self.folder))
        self.demo = stack.enter_context(Demo(rows=2))
        self.demo.limits(rate=None)
        self.dba = dba.Dba(self.database)
        stack.callback(self.dba.close)
        self.mood = random.choice(["everyday", "everyday", "moving", "slow posting", "restoring"])
        self.last_starts = {}
        self.health = None
        self._set_up_site()

    def _set_up_site(self):
        random = self.random
        outputs, companies = random.choices([("T", 1), ("E", 1), ("T", 2), ("E", 2), ("TE", 1)], [10, 5, 3, 1, 1])[0]
        endpoint = random.choice(["api/a/b/v1.0/samples", "ODataV4/Samples"])
        options = {"is_query": random.random() < 0.2, "has_modified_at": random.random() < 0.8}
        self.bc = SimulatedBc(self.demo, self.clock, companies, endpoint, **options)
        self.tables = [self._new_table(output) for output in outputs]
        self.schedules = [random.choice(timetable.SYNCS)]
        if "T" in outputs and random.random() < 0.2:
            self.schedules.append(timetable.SECOND_SYNC)
        if self.verifies_in_portions or random.random() < 0.6:
            self.schedules.append(timetable.nightly_verify(repair=random.random() < 0.7))
        self.judge = Judge(self.database, self.bc, self.tables, self.schedules, self.demo.companies[:companies])
        self.listed = []
        for company in range(companies):
            names = self.demo.companies[company], f"Firm {company}", self.demo.company_ids[company]
            self.listed += random.choices(names, [6, 3, 1])
            for name in names:
                self.judge.know_company_as(company, name)
        source = SourceSettings(
            url=self.demo.url,
            auth="basic",
            user="demo",
            demo=True,
            companies=tuple(self.listed),
            retries=1,
            max_requests=random.choice([1, 1, 5]),
        ).model_copy(update={"page_rows": random.choice([2, 3] if self.verifies_in_portions else [4, 20, 20])})
        settings = Settings(
            name="Site",
            source=source,
            destination=DestinationSettings(connect=self.database.connect),
            schedules=tuple(each.settings for each in self.schedules),
        )
        self.project = Project(self.folder / "site", settings)
        self.project.folder.mkdir()
        self.save_project()
        self.log(f"{self.mood}, {options}, companies {self.listed}, {self.tables}")
        self.log(f"schedules: {[f'{each.settings.name}: {each.settings.when}' for each in self.schedules]}")

    def _new_table(self, output):
        random = self.random
        is_endpoint = output == "E"
        return Table(
            output,
            self.bc.endpoint if is_endpoint else "",
            self.choose_fields() if random.random() < 0.7 else None,
            random.choice(["", *VIEWS]),
            keep_deleted=random.random() < 0.15,
            scan_hours=6 if is_endpoint and random.random() < 0.2 else 0,
        )

    def choose_fields(self):
        optional = [no for no in self.bc.fields if no in (DAY, *APP_FIELDS)]
        chosen = self.random.sample(optional, max(1, len(optional) - self.random.choice([0, 1, 1])))
        return {no: self.bc.fields[no] for no in (KEY, GROUP, REVISION, *sorted(chosen))}

    def save_project(self):
        """The runs are given the settings, so the file only needs the time of the change."""
        self.clock.next_second()
        for table in self.tables:
            table.write_mapping(self.project.folder)
        source = self.project.settings.source.model_copy(update={"companies": tuple(self.listed)})
        changes = {"tables": tuple(table.settings for table in self.tables), "source": source}
        self.project = replace(self.project, settings=self.project.settings.model_copy(update=changes))
        (self.project.folder / FILE_NAME).touch()
        self.clock.date_files(self.project.folder)

    def run(self, request, *, listener=None, stop=None, is_alone=True):
        request, state, began = self.execute(request, listener, stop)
        self.log_result(request, state)
        self.judge.note_run(request, state, began, was_killed=False)
        health = self.check()
        if state.status in ("failed", "partial") and request.schedule:
            assert not health.is_healthy, "healthy, but a scheduled run has just failed"
        if any(
            table.verdict and table.verdict.repaired and not table.verdict.is_equal for table in state.tables.values()
        ):
            self.judge.counts["repairs"] += 1
            assert "status.repaired" in {each.code for each in health.notices}, "a repair is not reported"
        if is_alone:
            self.judge.check_view(health, request, state)

    def run_until_killed(self, request, moment):
        """The journal is cut back to where it was at that moment, as a process that dies leaves it."""
        sizes = []

        def note_size(event):
            if not is_dead.is_set():
                sizes.append(max(self.project.logs.glob("*.jsonl")).stat().st_size)

        with pytest.MonkeyPatch.context() as patch:
            is_dead = kill_at(patch, moment)
            request, state, began = self.execute(request, note_size)
        if is_dead.is_set():
            with RunFiles(self.project.logs, state.run).journal.open("r+b") as journal:
                journal.truncate(sizes[-1])
        self.log_result(request, state, f"killed at moment {moment}: " if is_dead.is_set() else "")
        self.judge.note_run(request, state, began, was_killed=is_dead.is_set())
        self.check()

    def execute(self, request, listener=None, stop=None):
        began, details = self.clock.next_second(), []
        self.last_starts[request.schedule] = began
        self.time_limits.forget()

        def listen(event):
            if detail := getattr(event, "detail", ""):
                details.append(detail)
            if isinstance(event, Progress) and event.phase == "writing":
                self.judge.note_load(event.table_company)
            if listener:
                listener(event)

        state = run(
            self.project, replace(request, clock=self.time_limits, limits=self.limits), listener=listen, stop=stop
        )
        assert not details, f"a run met an unexpected error\n{details[0]}"
        return request, state, began

    @contextmanager
    def at_read(self, number, action):
        """Does something just before BC answers that read. The demo's thread cannot fail the history, so this does."""
        reads, errors, acting = itertools.count(), [], threading.Lock()

        def before_request(operation, request):
            if operation in _READS and next(reads) == number:
                with acting:
                    try:
                        action()
                    except BaseException as error:
                        errors.append(error)

        self.demo.before_request = before_request
        try:
            yield
        finally:
            self.demo.before_request = None
            with acting:
                if errors:
                    raise errors[0]

    @contextmanager
    def one_request_at_a_time(self):
        """So that a run stands still altogether while one of its requests does."""
        project = self.project
        source = project.settings.source.model_copy(update={"max_requests": 1})
        self.project = replace(project, settings=project.settings.model_copy(update={"source": source}))
        yield
        self.project = project

    def check(self):
        self.clock.date_files(self.project.folder)
        now = self.clock.next_second()
        self.health = health = check_status(self.project, now, ask_bc=False)
        verdict = ", ".join(each.code for each in health.concerns) or "healthy"
        self.steps[-1] = f"{self.steps[-1].partition('  => ')[0]}  => {verdict}"
        self.judge.check(health, now)
        return health

    def log(self, text):
        self.steps.append(f"{self.clock.now().astimezone():%a %H:%M:%S} {text}")

    def log_result(self, request, state, prefix=""):
        self.judge.counts["runs"] += 1
        results = [
            f"{table.table_company.output} {table.status} {table.summary}".strip() for table in state.tables.values()
        ]
        problems = [f"{each.code}: {each.what}" for each in state.problems]
        self.log(f"{prefix}{' '.join(request.arguments())}: {state.status} {results + problems}")
