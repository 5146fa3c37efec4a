"""A random history of a whole site, with the status checked after every step. Its seed decides every step."""

import copy
import itertools
import threading
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta

from bcdesk.diagnostics import leftovers
from bcdesk.model.errors import HeldBack
from bcdesk.model.events import Waiting
from bcdesk.model.limits import DEFAULT_LIMITS
from bcdesk.project import FILE_NAME, Project
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.histories.health import dba
from tests.histories.health.business_central import APP_FIELDS
from tests.histories.health.site import HealthSite
from tests.histories.health.tables import VIEWS

CHANGES = {
    "business": 5,
    "alter_rows": 7,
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
RUNS = {
    "sync": 7,
    "verify": 6,
    "finding_then_another_run": 1.2,
    "run_due_schedules": 1,
    "hang": 1,
    "overlap": 0.7,
    "second_project": 0.8,
    "load": 0.4,
    "interrupted_reload": 1.2,
    "stop_keeping_deleted_rows": 0.4,
}
"""How often each step happens. A fault needs several steps of the right kinds, so each history favours a few."""
RUNS_IN_PORTIONS = {"short_night": 5, "two_nights": 6}


class HealthHistory(HealthSite):
    _evidence_at_backup = None

    def live(self):
        random = self.random
        self.run(RunRequest("sync"))
        self._require_healthy("after its first sync")
        self._keep_backups()
        changes = self._favouring(CHANGES, 2)
        runs = self._favouring(RUNS | (RUNS_IN_PORTIONS if self.verifies_in_portions else {}), 1)
        for _ in range(random.randint(2, 4)):
            for _ in range(random.choice([0, 1, 1, 2, 2, 3])):
                self._step(changes)
            self._step(runs)
            if random.random() < 0.2:
                self._keep_backups()
        self._end_with_quiet_bc()

    def _favouring(self, weights, how_many):
        favourites = self.random.choices(list(weights), list(weights.values()), k=how_many)
        return weights | {name: weights[name] + sum(weights.values()) / 4 for name in favourites}

    def _step(self, weights):
        (name,) = self.random.choices(list(weights), list(weights.values()))
        self.judge.counts[f"step {name}"] += 1
        self.clock.next_second()
        getattr(self, name)()
        if name in CHANGES:
            self.check()

    def _end_with_quiet_bc(self):
        """Once BC is quiet, the ordinary remedies must make the status healthy."""
        self.log("BC is quiet from here on")
        self.bc.end_transactions()
        self.limits = replace(self.limits, fill_rows=DEFAULT_LIMITS.fill_rows)
        self._correct_the_project()
        for schedule in self.schedules:
            is_verify = schedule.settings.command == "verify"
            self.run(
                RunRequest(schedule.settings.command, schedule=schedule.settings.id, confirm=True, repair=is_verify)
            )
        if self.schedules[-1].settings.command != "verify":
            self.run(RunRequest("verify", repair=True))
        if not self.health.is_healthy:
            self.choose_about_leftovers()
            self.check()
        self._require_healthy("after a sync and a verify with repair")

    def _correct_the_project(self):
        """It may name a field, or a company by a later name, that was gone again before any run had seen it."""
        for table in self.tables:
            if table.mapped and not table.mapped.items() <= self.bc.fields.items():
                table.mapped = self.choose_fields()
                self.log(f"{table.output} is mapped to the present fields {table.mapped}")
                self.save_project()
        for company, name in enumerate(self.listed):
            if name.startswith("Renamed") and name != self.demo.companies[company]:
                self.listed[company] = self.demo.companies[company]
                self.log(f"the project lists {self.listed[company]}")
                self.save_project()

    def _require_healthy(self, when):
        concerns = "\n".join(f"{each.code}: {each.what}" for each in self.health.concerns)
        assert self.health.is_healthy, f"BC is quiet, but the status is not healthy {when}\n{concerns}"

    def business(self):
        self.log("users work in BC")
        self.bc.work(self.random, self.mood, self.random.randint(1, 4))

    def alter_rows(self):
        table = self.random.choice(self.tables)
        (kind,) = self.random.choices(list(dba.KINDS), list(dba.KINDS.values()))
        self.log(f"DBA: {kind} in {table.output}")
        before = table.stored_rows(self.database)
        self.dba.alter_rows(self.random, table, kind)
        self.judge.note_altered_rows(table, before, table.stored_rows(self.database), self.clock.now())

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
        self.log("DBA: restores the whole database")
        self.dba.restore()
        self.judge.evidence = copy.deepcopy(self._evidence_at_backup)

    def wait(self):
        """It ends early in a quarter of an hour, so that no run goes on past midnight or into the next turn."""
        later = self.clock.now() + timedelta(minutes=self.random.choice([15, 15, 30, 60, 120, 360, 1440, 2880, 4320]))
        self.clock.move_to(later.replace(minute=later.minute // 15 * 15 + 1))
        self.bc.take_snapshot()
        self.log("time has passed")

    def change_mapping(self):
        table = self.random.choice(self.tables)
        if table.mapped is not None:
            table.mapped = self.choose_fields()
            self.log(f"{table.output} is mapped to {table.mapped}")
            self.save_project()

    def change_filter(self):
        table = self.random.choice(self.tables)
        table.view = self.random.choice([view for view in VIEWS if view != table.view])
        self.log(f"{table.output} gets the filter {table.view!r}")
        self.save_project()

    def toggle_keep_deleted(self):
        table = self.random.choice(self.tables)
        table.keep_deleted = not table.keep_deleted
        self.log(f"{table.output} gets keep_deleted = {table.keep_deleted}")
        self.save_project()

    def change_field(self):
        no = self.random.choice(APP_FIELDS)
        if no in self.bc.fields:
            self.log(f"BC removes {self.bc.fields[no]}")
            self.bc.remove_field(no)
            if self.random.random() < 0.5:
                return
        self.bc.add_field(no)
        self.log(f"BC adds {self.bc.fields[no]}")
        self.business()

    def upgrade_values(self):
        if numbers := [no for no in self.bc.fields if no in APP_FIELDS]:
            no = self.random.choice(numbers)
            self.log(f"an app's upgrade blanks {self.bc.fields[no]}")
            self.bc.blank_field(no)
            self.judge.note_upgrade(no, self.clock.now())

    def rename_company(self):
        company = self.random.randrange(len(self.listed))
        self.bc.rename_company(company)
        name = self.demo.companies[company]
        self.judge.know_company_as(company, name)
        self.log(f"company {company} is renamed to {name}")
        if self.random.random() < 0.4:
            self.listed[company] = name
            self.log("the project lists it by that name")
            self.save_project()

    def choose_about_leftovers(self):
        choice = self.random.choice(["keep", "remove"])
        try:
            decided = leftovers.keep_or_remove(self.project, choice)
        except HeldBack:
            self.log("the leftovers are another project's")
            return
        self.log(f"leftovers: {choice} {[f'{each.output} {each.label}' for each in decided]}")
        self.judge.note_leftovers(decided)

    def sync(self):
        schedules = [each.settings.id for each in self.schedules if each.settings.command == "sync"]
        schedule = self.random.choice(["", *schedules, *schedules])
        companies = ()
        if not schedule and len(self.listed) > 1 and self.random.random() < 0.5:
            companies = (self.random.choice(self.listed),)
        self._run_with_disturbance(
            RunRequest("sync", companies=companies, schedule=schedule, confirm=self.random.random() < 0.7)
        )

    def load(self):
        self._run_with_disturbance(RunRequest("load", confirm=self.random.random() < 0.7))

    def interrupted_reload(self):
        """The sync after a new filter or mapping is killed part of the way. The old definition may then come back.

        Or an upgrade may change the values that it has already read.
        """
        earlier = [(table.view, table.mapped) for table in self.tables]
        self.random.choice([self.change_filter, self.change_mapping])()
        self.run_until_killed(RunRequest("sync", confirm=True), self.random.randint(8, 24))
        if self.random.random() < 0.4:
            self.upgrade_values()
            self.run(RunRequest("verify", repair=self.random.random() < 0.3))
        elif self.random.random() < 0.6:
            for table, definition in zip(self.tables, earlier, strict=True):
                table.view, table.mapped = definition
            self.log("the earlier filter and mapping are put back")
            self.save_project()
            self.check()

    def verify(self):
        random, last = self.random, self.schedules[-1].settings
        if last.command == "verify" and random.random() < 0.5:
            self._run_with_disturbance(RunRequest("verify", schedule=last.id))
        else:
            self._run_with_disturbance(RunRequest("verify", quick=random.random() < 0.45, repair=random.random() < 0.3))

    def short_night(self):
        """The scheduled verify's time is up after a portion or two, or in the middle of one."""
        request, pauses = self._scheduled(self.schedules[-1]), itertools.count(1)
        last_pause = self.random.choice([1, 1, 2])

        def between_portions(event):
            if isinstance(event, Waiting) and next(pauses) == last_pause:
                self.time_limits.reach_first()

        with self.at_read(self.random.randint(1, 30), self.time_limits.reach_first):
            self.run(request, listener=between_portions)

    def two_nights(self):
        """Something changes between the two parts of a scheduled verify."""
        self.short_night()
        self._step({"alter_rows": 3, "upgrade_values": 3, "business": 1, "change_field": 1})
        if self.random.random() < 0.7:
            self.run(self._scheduled(self.schedules[0]))
        self.run(self._scheduled(self.schedules[-1]))

    def finding_then_another_run(self):
        """A verify finds something, and the next run may be one that cannot see it."""
        self._step({"alter_rows": 2, "upgrade_values": 1})
        self.run(RunRequest("verify"))
        quick_verify = RunRequest("verify", quick=True, repair=self.random.random() < 0.5)
        self.run(self.random.choice([quick_verify, quick_verify, RunRequest("sync")]))

    def stop_keeping_deleted_rows(self):
        """Rows are kept for a while, and stay behind when the option goes off."""
        for keep_deleted in (True, False):
            for table in self.tables:
                table.keep_deleted = keep_deleted
            self.log(f"all tables get keep_deleted = {keep_deleted}")
            self.save_project()
            self.business()
            self.run(RunRequest("sync", confirm=True))

    def run_due_schedules(self):
        """A night has passed, and the tasks catch up."""
        self.wait()
        for schedule in self.schedules:
            last_start = self.last_starts.get(schedule.settings.id)
            if not last_start or schedule.first_turn_after(last_start) <= self.clock.now():
                self.run(self._scheduled(schedule))

    def hang(self):
        """A run stands still with its table locked, while time passes and other schedules wait for it in vain."""

        def give_up(event):
            if isinstance(event, Waiting):
                self.time_limits.reach_all()

        def meanwhile():
            self.log("the run hangs")
            self.business()
            self.wait()
            self.check()
            if self.random.random() < 0.6:
                other = self.random.choice(self.schedules)
                self.run(self._scheduled(other), listener=give_up, is_alone=False)
            self.log("the run that hung goes on")

        with self.one_request_at_a_time(), self.at_read(self.random.randint(0, 3), meanwhile):
            self.run(self._scheduled(self.random.choice(self.schedules)))

    def overlap(self):
        """One schedule starts while another is running, and waits its turn."""
        first, second = (self._scheduled(self.random.choice(self.schedules)) for _ in range(2))
        is_waiting, results = threading.Event(), []

        def run_second():
            try:
                results.append(self.execute(second, lambda event: isinstance(event, Waiting) and is_waiting.set()))
            finally:
                is_waiting.set()

        thread = threading.Thread(target=run_second)

        def start_second():
            self.business()
            self.log(f"meanwhile {' '.join(second.arguments())} starts")
            thread.start()
            is_waiting.wait()

        self.business()
        with self.one_request_at_a_time(), self.at_read(self.random.randint(0, 2), start_second):
            results.append(self.execute(first))
            if thread.ident:
                thread.join()
        assert len(results) == 1 + bool(thread.ident), "a run that met another has crashed"
        for request, state, began in sorted(results, key=lambda result: result[1].latest):
            self.log_result(request, state)
            assert all(table.status != "busy" for table in state.tables.values()), "a schedule did not wait its turn"
            self.judge.note_run(request, state, began, was_killed=False)
        self.check()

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
        state = run(second, replace(request, limits=self.limits))
        self.log_result(request, state, "a second project: ")
        if request.confirm:
            self.judge.note_run(request, state, self.clock.now(), was_killed=False)
        self.check()

    def _scheduled(self, schedule):
        return RunRequest(schedule.settings.command, schedule=schedule.settings.id)

    def _run_with_disturbance(self, request):
        random = self.random
        (disturbance,) = random.choices([None, "changes in BC", "fault", "kill", "cancel"], [10, 3, 3, 3, 1])
        if disturbance == "changes in BC":
            with self.at_read(random.randint(0, 4), self.business):
                self.run(request)
        elif disturbance == "fault":
            fault = random.choice([{"kind": "status", "status": 400}] * 2 + [{"kind": "drop"}, {"kind": "cut"}])
            fault |= {"after": random.randint(0, 7), "times": random.choice([1, 99])}
            self.log(f"BC has the fault {fault}")
            self.demo.faults([fault])
            self.run(request)
            self.demo.faults([])
        elif disturbance == "kill":
            self.run_until_killed(request, random.randint(2, 18))
        elif disturbance == "cancel":
            stop = threading.Event()
            with self.at_read(random.randint(0, 5), stop.set):
                self.run(request, stop=stop)
        else:
            self.run(request)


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
