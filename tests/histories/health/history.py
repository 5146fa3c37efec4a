"""A random history of a whole site, with the status checked after every step. Its seed decides every step."""

import copy
import itertools
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

import pytest

from bcdesk.journal import RunFiles
from bcdesk.model import tracking
from bcdesk.model.events import Waiting
from bcdesk.project import FILE_NAME, DestinationSettings, Project, Settings, SourceSettings
from bcdesk.runs import turns, work
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk.runs.watching.status import check_status
from tests.histories.health import dba, timetable
from tests.histories.health.books import APP_FIELDS, DAY, GROUP, KEY, REVISION, Books, Demo
from tests.histories.health.clock import Clock
from tests.histories.health.judge import Judge
from tests.histories.health.tables import VIEWS, Table
from tests.histories.machine import kill_at, shrink_the_world

_READS = ("Rows", "Lookup", "Counts", "Entities", "EntityCount")
_MONDAY = datetime(2030, 1, 7)  # noqa: DTZ001 - schedules go by the local clock
_MOMENT = 0.001
"""Seconds that stand for a run's whole patience with a table that is locked."""

CHANGES = {
    "business": 5,
    "meddle": 7,
    "wait": 3,
    "change_mapping": 2,
    "change_filter": 1.5,
    "toggle_keep_deleted": 0.7,
    "change_field": 2,
    "upgrade_values": 1.5,
    "rename_company": 1,
    "restore_database": 0.5,
    "choose_about_leftovers": 0.5,
}
RUNS = {"sync": 7, "verify": 7, "run_due_schedules": 1, "hang": 1, "overlap": 0.7, "second_project": 0.8, "load": 0.4}
"""How often each step happens. A fault needs several steps of the right kinds, so each history favours a few."""


class HealthHistory:
    def __init__(self, stack, new_database, seed):
        self.random = random = Random(seed)
        self.steps = []
        self._patch = patch = stack.enter_context(pytest.MonkeyPatch.context())
        shrink_the_world(patch)
        patch.setattr(tracking, "LARGE_ROWS", random.choice([0, 5, tracking.LARGE_ROWS]))
        patch.setattr(work, "_BRIEF_PATIENCE", _MOMENT)
        patch.setattr(work, "LOCK_PATIENCE", _MOMENT)
        patch.setattr(turns, "POLL_SECONDS", 0.01)
        start = _MONDAY + timedelta(days=random.randrange(6), hours=random.randrange(24), minutes=1)
        self.clock = Clock(patch, start)
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.database = stack.enter_context(new_database(self.folder))
        self.demo = stack.enter_context(Demo(rows=2))
        self.demo.limits(rate=None)
        self.dba = dba.Dba(self.database)
        stack.callback(self.dba.close)
        self.mood = random.choice(["everyday", "everyday", "moving", "slow posting", "restoring"])
        self._last_starts = {}
        self._evidence_at_backup = None
        self._set_up_site()

    def _set_up_site(self):
        random = self.random
        outputs, companies = random.choices([("T", 1), ("E", 1), ("T", 2), ("E", 2), ("TE", 1)], [10, 5, 3, 1, 1])[0]
        endpoint = random.choice(["api/a/b/v1.0/samples", "ODataV4/Samples"])
        options = {"is_query": random.random() < 0.2, "has_modified_at": random.random() < 0.8}
        self.books = Books(self.demo, self.clock, companies, endpoint, **options)
        self.tables = [self._new_table(output) for output in outputs]
        self.schedules = [random.choice(timetable.SYNCS)]
        if "T" in outputs and random.random() < 0.2:
            self.schedules.append(timetable.SECOND_SYNC)
        if random.random() < 0.75:
            self.schedules.append(timetable.nightly_verify(repair=random.random() < 0.7))
        self.judge = Judge(self.database, self.books, self.tables, self.schedules, self.demo.companies[:companies])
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
        ).model_copy(update={"page_rows": random.choice([3, 4, 20, 20])})
        settings = Settings(
            name="Site",
            source=source,
            destination=DestinationSettings(connect=self.database.connect),
            schedules=tuple(each.settings for each in self.schedules),
        )
        self.project = Project(self.folder / "site", settings)
        self.project.folder.mkdir()
        self._save_project()
        self._log(f"{self.mood}, {options}, companies {self.listed}, {self.tables}")
        self._log(f"schedules: {[f'{each.settings.name}: {each.settings.when}' for each in self.schedules]}")

    def _new_table(self, output):
        random = self.random
        is_endpoint = output == "E"
        return Table(
            output,
            self.books.endpoint if is_endpoint else "",
            self._choose_fields() if random.random() < 0.7 else None,
            random.choice(["", *VIEWS]),
            keep_deleted=random.random() < 0.15,
            scan_hours=6 if is_endpoint and random.random() < 0.2 else 0,
        )

    def _choose_fields(self):
        optional = [no for no in self.books.fields if no in (DAY, *APP_FIELDS)]
        chosen = self.random.sample(optional, max(1, len(optional) - self.random.choice([0, 1, 1])))
        return {no: self.books.fields[no] for no in (KEY, GROUP, REVISION, *sorted(chosen))}

    def _save_project(self):
        """The runs are given the settings, so the file only needs the time of the change."""
        self.clock.next_second()
        for table in self.tables:
            table.write_mapping(self.project.folder)
        source = self.project.settings.source.model_copy(update={"companies": tuple(self.listed)})
        changes = {"tables": tuple(table.settings for table in self.tables), "source": source}
        self.project = replace(self.project, settings=self.project.settings.model_copy(update=changes))
        (self.project.folder / FILE_NAME).touch()
        self.clock.date_files(self.project.folder)

    def live(self):
        random = self.random
        self._run(RunRequest("sync"))
        self._require_healthy("after its first sync")
        self._keep_backups()
        changes = self._favouring(CHANGES, 2)
        runs = self._favouring(RUNS, 1)
        for _ in range(random.randint(2, 4)):
            for _ in range(random.choice([0, 1, 1, 2, 2, 3])):
                self._step(changes)
            self._step(runs)
            if random.random() < 0.2:
                self._keep_backups()
        self._settle()

    def _favouring(self, weights, how_many):
        favourites = self.random.choices(list(weights), list(weights.values()), k=how_many)
        return weights | {name: weights[name] + sum(weights.values()) / 4 for name in favourites}

    def _step(self, weights):
        (name,) = self.random.choices(list(weights), list(weights.values()))
        self.judge.counts[f"step {name}"] += 1
        self.clock.next_second()
        getattr(self, name)()
        if name in CHANGES:
            self._check()

    def _settle(self):
        """Once BC is quiet, the ordinary remedies must make the status healthy."""
        self._log("BC is quiet from here on")
        self.books.end_transactions()
        for table in self.tables:
            if table.mapped and not table.mapped.items() <= self.books.fields.items():
                table.mapped = self._choose_fields()
                self._log(f"{table.output} is mapped to the present fields {table.mapped}")
                self._save_project()
        for schedule in self.schedules:
            is_verify = schedule.settings.command == "verify"
            self._run(
                RunRequest(schedule.settings.command, schedule=schedule.settings.id, confirm=True, repair=is_verify)
            )
        if self.schedules[-1].settings.command != "verify":
            self._run(RunRequest("verify", repair=True))
        if not self._health.is_healthy:
            self.choose_about_leftovers()
            self._check()
        self._require_healthy("after a sync and a verify with repair")

    def _require_healthy(self, when):
        concerns = "\n".join(f"{each.code}: {each.what}" for each in self._health.concerns)
        assert self._health.is_healthy, f"BC is quiet, but the status is not healthy {when}\n{concerns}"

    # Changes

    def business(self):
        self._log("users work in BC")
        self.books.work(self.random, self.mood, self.random.randint(1, 4))

    def meddle(self):
        table = self.random.choice(self.tables)
        (kind,) = self.random.choices(list(dba.KINDS), list(dba.KINDS.values()))
        self._log(f"DBA: {kind} in {table.output}")
        before = table.stored_rows(self.database)
        self.dba.meddle(self.random, table, kind)
        self.judge.note_meddling(table, before, table.stored_rows(self.database), self.clock.now())

    def _keep_backups(self):
        for table in self.tables:
            self.dba.copy_aside(table)
        if self.dba.can_back_up:
            self.dba.back_up()
            self._evidence_at_backup = copy.deepcopy(self.judge.evidence)

    def restore_database(self):
        """bcdesk's own tables go back too, and with them all that its runs had found."""
        if self._evidence_at_backup is None:
            return
        self._log("DBA: restores the whole database")
        self.dba.restore()
        self.judge.evidence = copy.deepcopy(self._evidence_at_backup)

    def wait(self):
        """It ends early in a quarter of an hour, so that no run goes on past midnight or into the next turn."""
        later = self.clock.now() + timedelta(minutes=self.random.choice([15, 15, 30, 60, 120, 360, 1440, 2880, 4320]))
        self.clock.move_to(later.replace(minute=later.minute // 15 * 15 + 1))
        self.books.take_snapshot()
        self._log("time has passed")

    def change_mapping(self):
        table = self.random.choice(self.tables)
        if table.mapped is not None:
            table.mapped = self._choose_fields()
            self._log(f"{table.output} is mapped to {table.mapped}")
            self._save_project()

    def change_filter(self):
        table = self.random.choice(self.tables)
        table.view = self.random.choice([view for view in VIEWS if view != table.view])
        self._log(f"{table.output} gets the filter {table.view!r}")
        self._save_project()

    def toggle_keep_deleted(self):
        table = self.random.choice(self.tables)
        table.keep_deleted = not table.keep_deleted
        self._log(f"{table.output} gets keep_deleted = {table.keep_deleted}")
        self._save_project()

    def change_field(self):
        no = self.random.choice(APP_FIELDS)
        if no in self.books.fields:
            self._log(f"BC removes {self.books.fields[no]}")
            self.books.remove_field(no)
            if self.random.random() < 0.5:
                return
        self.books.add_field(no)
        self._log(f"BC adds {self.books.fields[no]}")
        self.business()

    def upgrade_values(self):
        if numbers := [no for no in self.books.fields if no in APP_FIELDS]:
            no = self.random.choice(numbers)
            self._log(f"an app's upgrade blanks {self.books.fields[no]}")
            self.books.blank_field(no)
            self.judge.note_upgrade(no, self.clock.now())

    def rename_company(self):
        company = self.random.randrange(len(self.listed))
        self.books.rename_company(company)
        name = self.demo.companies[company]
        self.judge.know_company_as(company, name)
        self._log(f"company {company} is renamed to {name}")
        if self.random.random() < 0.4:
            self.listed[company] = name
            self._log("the project lists it by that name")
            self._save_project()

    def choose_about_leftovers(self):
        pass

    # Runs

    def sync(self):
        schedules = [each.settings.id for each in self.schedules if each.settings.command == "sync"]
        schedule = self.random.choice(["", *schedules, *schedules])
        companies = ()
        if not schedule and len(self.listed) > 1 and self.random.random() < 0.5:
            companies = (self.random.choice(self.listed),)
        self._run_with_mishaps(
            RunRequest("sync", companies=companies, schedule=schedule, confirm=self.random.random() < 0.7)
        )

    def load(self):
        self._run_with_mishaps(RunRequest("load", confirm=self.random.random() < 0.7))

    def verify(self):
        random, last = self.random, self.schedules[-1].settings
        if last.command == "verify" and random.random() < 0.5:
            self._run_with_mishaps(RunRequest("verify", schedule=last.id))
        else:
            self._run_with_mishaps(RunRequest("verify", quick=random.random() < 0.45, repair=random.random() < 0.3))

    def run_due_schedules(self):
        """A night has passed, and the tasks catch up."""
        self.wait()
        for schedule in self.schedules:
            last_start = self._last_starts.get(schedule.settings.id)
            if not last_start or schedule.first_turn_after(last_start) <= self.clock.now():
                self._run(self._scheduled(schedule))

    def hang(self):
        """A run stands still with its table locked, while time passes and other schedules wait for it in vain."""

        def meanwhile():
            self._log("the run hangs")
            self.business()
            self.wait()
            self._check()
            if self.random.random() < 0.6:
                other = self.random.choice(self.schedules)
                self._run(replace(self._scheduled(other), patience=_MOMENT), is_alone=False)
            self._log("the run that hung goes on")

        with self._one_request_at_a_time(), self._at_read(self.random.randint(0, 3), meanwhile):
            self._run(self._scheduled(self.random.choice(self.schedules)))

    def overlap(self):
        """One schedule starts while another is running, and waits its turn."""
        first, second = (self._scheduled(self.random.choice(self.schedules)) for _ in range(2))
        is_waiting, results = threading.Event(), []

        def run_second():
            try:
                results.append(self._execute(second, lambda event: isinstance(event, Waiting) and is_waiting.set()))
            finally:
                is_waiting.set()

        thread = threading.Thread(target=run_second)

        def start_second():
            self.business()
            self._log(f"meanwhile {' '.join(second.arguments())} starts")
            thread.start()
            is_waiting.wait()

        self.business()
        with self._one_request_at_a_time(), self._at_read(self.random.randint(0, 2), start_second):
            results.append(self._execute(first))
            if thread.ident:
                thread.join()
        assert len(results) == 1 + bool(thread.ident), "a run that met another has crashed"
        for request, state, began in sorted(results, key=lambda result: result[1].latest):
            self._log_result(request, state)
            assert all(unit.status != "busy" for unit in state.units.values()), "a schedule did not wait its turn"
            self.judge.note_run(request, state, began, was_killed=False)
        self._check()

    def second_project(self):
        """It has another filter. With --confirm it takes the tables over, until the first takes them back."""
        folder = self.folder / "second"
        folder.mkdir(exist_ok=True)
        (folder / FILE_NAME).touch()
        tables = [replace(table, view="WHERE(F1x0=CONST(K-1))") for table in self.tables]
        for table in tables:
            table.write_mapping(folder)
        changes = {"name": "Second", "tables": tuple(table.settings for table in tables)}
        second = Project(folder, self.project.settings.model_copy(update=changes))
        request = self.random.choice([RunRequest("sync"), RunRequest("sync", confirm=True), RunRequest("verify")])
        state = run(second, request)
        self._log_result(request, state, "a second project: ")
        if request.confirm:
            self.judge.note_run(request, state, self.clock.now(), was_killed=False)
        self._check()

    def _scheduled(self, schedule):
        return RunRequest(schedule.settings.command, schedule=schedule.settings.id)

    def _run_with_mishaps(self, request):
        random = self.random
        (mishap,) = random.choices([None, "unrest", "fault", "kill", "cancel"], [10, 3, 3, 3, 1])
        if mishap == "unrest":
            with self._at_read(random.randint(0, 4), self.business):
                self._run(request)
        elif mishap == "fault":
            fault = random.choice([{"kind": "status", "status": 400}] * 2 + [{"kind": "drop"}, {"kind": "cut"}])
            fault |= {"after": random.randint(0, 7), "times": random.choice([1, 99])}
            self._log(f"BC has the fault {fault}")
            self.demo.faults([fault])
            self._run(request)
            self.demo.faults([])
        elif mishap == "kill":
            self._run_until_killed(request, random.randint(2, 18))
        elif mishap == "cancel":
            stop = threading.Event()
            with self._at_read(random.randint(0, 5), stop.set):
                self._run(request, stop=stop)
        else:
            self._run(request)

    def _run_until_killed(self, request, moment):
        """The journal is cut back to where it was at that moment, as a process that dies leaves it."""
        sizes = []

        def note_size(event):
            if not is_dead.is_set():
                sizes.append(max(self.project.logs.glob("*.jsonl")).stat().st_size)

        with pytest.MonkeyPatch.context() as patch:
            is_dead = kill_at(patch, moment)
            request, state, began = self._execute(request, note_size)
        if is_dead.is_set():
            with RunFiles(self.project.logs, state.run).journal.open("r+b") as journal:
                journal.truncate(sizes[-1])
        self._log_result(request, state, f"killed at moment {moment}: " if is_dead.is_set() else "")
        self.judge.note_run(request, state, began, was_killed=is_dead.is_set())
        self._check()

    def _run(self, request, *, stop=None, is_alone=True):
        request, state, began = self._execute(request, stop=stop)
        self._log_result(request, state)
        self.judge.note_run(request, state, began, was_killed=False)
        health = self._check()
        if state.status in ("failed", "partial") and request.schedule:
            assert not health.is_healthy, "healthy, but a scheduled run has just failed"
        if any(unit.verdict and unit.verdict.repaired and not unit.verdict.is_equal for unit in state.units.values()):
            self.judge.counts["repairs"] += 1
            assert "status.repaired" in {each.code for each in health.notices}, "a repair is not reported"
        if is_alone and state.units and all(unit.status in ("done", "different") for unit in state.units.values()):
            self.judge.check_view(health)

    def _execute(self, request, listener=None, stop=None):
        began, details = self.clock.next_second(), []
        self._last_starts[request.schedule] = began

        def listen(event):
            if detail := getattr(event, "detail", ""):
                details.append(detail)
            if listener:
                listener(event)

        state = run(self.project, request, listener=listen, stop=stop)
        assert not details, f"a run met an unexpected error\n{details[0]}"
        return request, state, began

    @contextmanager
    def _at_read(self, number, action):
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
    def _one_request_at_a_time(self):
        """So that a run stands still altogether while one of its requests does."""
        project = self.project
        source = project.settings.source.model_copy(update={"max_requests": 1})
        self.project = replace(project, settings=project.settings.model_copy(update={"source": source}))
        yield
        self.project = project

    def _check(self):
        self.clock.date_files(self.project.folder)
        now = self.clock.next_second()
        self._health = health = check_status(self.project, now, ask_bc=False)
        self.steps[-1] += f"  => {', '.join(each.code for each in health.concerns) or 'healthy'}"
        self.judge.check(health, now)
        return health

    def _log(self, text):
        self.steps.append(f"{self.clock.now().astimezone():%a %H:%M:%S} {text}")

    def _log_result(self, request, state, prefix=""):
        self.judge.counts["runs"] += 1
        results = [f"{unit.unit.output} {unit.status} {unit.summary}".strip() for unit in state.units.values()]
        problems = [f"{each.code}: {each.what}" for each in state.problems]
        self._log(f"{prefix}{' '.join(request.arguments())}: {state.status} {results + problems}")


def run_history(new_database, seed):
    """Returns what it counted. If it fails, the error's notes give its seed and its steps."""
    with ExitStack() as stack:
        history = HealthHistory(stack, new_database, seed)
        try:
            history.live()
        except Exception as error:
            error.add_note("\n  ".join([f"With --source health --histories 1 --seed {seed}:", *history.steps]))
            raise
        return history.judge.counts + Counter(histories=1)
