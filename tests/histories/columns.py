"""Histories in which fields come and go, so that fills take several syncs, and FlowFields are read again.

The invariant: in a company that the status calls current, each row has the values that BC had under that row's version.
A row that `keep_deleted` has kept may lack a value, but has no wrong one.
"""

import itertools
import json
import threading
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from bcdesk.health.status import check_status
from tests.histories.business import SUBJECTS, Business
from tests.histories.machine import History, kill_at

_ID, _VERSION, _INVENTORY = 2000000000, 0, 68
_TEXT, _AMOUNT, _DAY, _NUMBER = 50001, 50002, 50003, 50004
_NEW_FIELDS = {
    _TEXT: ({"type": "Text", "length": 20}, ["", "", "x", " "]),
    _AMOUNT: ({"type": "Decimal"}, ["0", "1.5", "-2"]),
    _DAY: ({"type": "Date"}, [None, None, "2030-03-01", "C2030-12-31"]),
    _NUMBER: ({"type": "Integer"}, [0, 0, 7]),
}
_CHANGES = {None: 6, "add": 6, "take out": 2, "drop": 1.5, "replace": 1.5, "retype": 1, "view": 0.5, "next day": 1}
_TABLE_NAMES = {17: "G/L Entry", 27: "Item", 204: "Unit of Measure"}
_MOST_SYNCS = 60


class _InCompany:
    def __init__(self, history, company):
        self._history, self._company = history, company

    def steps(self, steps):
        self._history.bc.steps([step | {"company": self._company} for step in steps])
        self._history.note_values()

    def rows(self, table, fields):
        return self._history.bc.rows(table, fields, self._company)


class ColumnHistory(History):
    @initialize(random=st.randoms(use_true_random=True))
    def set_up(self, random):
        subject = SUBJECTS[random.choice(["codes", "numbers", "numbers", "flow filter"])]
        self.subject = replace(
            subject,
            values=lambda value: subject.values(value) | {no: random.choice(of) for no, (_, of) in _NEW_FIELDS.items()},
            views={"": lambda row, today: True} | subject.views,
        )
        self.mood = random.choice(["everyday", "moving", "moving", "slow posting", "restoring", "rewinding"])
        self.companies = self.bc.companies[: random.choice([1, 1, 2])]
        self._views = itertools.islice(itertools.cycle(self.subject.views), random.randrange(6), None)
        self.view, self.keep_deleted = next(self._views), random.random() < 0.4
        self.optional = [*_NEW_FIELDS, *subject.filter_fields]
        self.fields = [*subject.fields, *random.sample(self.optional, random.randrange(2))]
        if subject.filter_fields and _INVENTORY not in self.fields and random.random() < 0.6:
            self.fields.append(_INVENTORY)
        self.known = defaultdict(set)
        """The values that BC has had, by id, version and field. A restore can give a version twice."""
        self.is_noticed = True
        """A status cannot know of a dropped column or a replaced field before a sync has met it."""
        self._names = {no: f"New {no}" for no in _NEW_FIELDS}
        self._number_type = "Integer"
        self.bc.steps([self._adding(no) for no in _NEW_FIELDS])
        self.businesses = [Business(_InCompany(self, company), self.subject) for company in self.companies]
        self.site.configure("source", page_rows=random.choice([1, 2, 20]), retries=1, companies=tuple(self.companies))
        self.site.configure(time_zone="UTC")
        if random.random() < 0.3:
            self.bc.steps([{"do": "add_version_key", "table": subject.table}])
        self.site.limit(
            counted_together_rows=random.choice([1, 100]),
            scan_rows=random.choice([2, 3, 100]),
            fill_rows=random.choice([2, 6, 100]),
            fill_sent_rows=random.choice([2, 100, 100]),
            searched_fields=2,
            rows_per_commit=3,
        )
        self._choose_versions_and_mask(random, self.companies, [*subject.fields, *self.optional], _TEXT)
        self._write_mapping()
        self._run("sync")
        self._change("add", random)

    @rule(random=st.randoms(use_true_random=True))
    def work_and_run(self, random):
        self.is_sound = False
        for _ in range(3):
            self._mask_if_due()
            self._work(random, random.randint(0, 2))
            (change,) = random.choices(list(_CHANGES), list(_CHANGES.values()))
            self._change(change, random)
            self._disturbed_run(random)
            self._check_values()
        self.is_sound = True

    def teardown(self):
        with self._stack:
            if self.is_sound:
                self.businesses[0].do("rewind" if self.mood == "rewinding" else "commit", 0, 0, True)
                for _ in range(_MOST_SYNCS):
                    self._run("sync", confirm=True)
                    if not self._check_values():
                        break
                else:
                    raise AssertionError("BC is quiet, but a fill does not end")
                for company in self.companies:
                    assert self._copied(company) == self._selected(company), "a fill has ended, but the copy differs"
                self._finished.append(True)

    def note_values(self):
        for company in self.companies:
            for row in self._rows_in_bc(company):
                for no, value in row.items():
                    self.known[row[_ID], row[_VERSION], no].add(value)

    def _work(self, random, steps):
        list(random.choice(self.businesses).work(random, self.mood, steps))

    def _disturbed_run(self, random):
        command = random.choices(["sync", "load", "verify"], [12, 1, 1])[0]
        companies = (random.choice(self.companies),) if random.random() < 0.2 else ()
        unrest, is_killed = random.choice([0, 0.2, 0.5]), random.random() < 0.3
        quantities, mutex, was_disturbed = defaultdict(set), threading.Lock(), False

        def note_quantities():
            for company in self.companies:
                for row in self._rows_in_bc(company):
                    quantities[row[_ID]].add(row.get(_INVENTORY))

        def between_requests(operation, request):
            nonlocal was_disturbed
            with mutex:
                if operation in self.READS and random.random() < unrest and next(steps) < 8:
                    self._work(random, 1)
                    note_quantities()
                    was_disturbed = True

        note_quantities()
        steps = itertools.count()
        self.bc.before_request = between_requests
        with pytest.MonkeyPatch.context() as patch:
            if is_killed:
                kill_at(patch, random.randint(2, 30))
            state = self._run(command, companies=companies, confirm=True, repair=command == "verify", expect=None)
        with mutex:
            self.bc.before_request, unrest = None, 0
        if not is_killed:
            allowed = {self.WHEN_DISTURBED} if was_disturbed else set()
            assert {each.code for each in state.problems} <= allowed, state.problems
        if state.exit_code or command == "verify" or companies:
            return
        if _INVENTORY in self.fields:
            for row in itertools.chain.from_iterable(map(self._rows_in_sql, self.companies)):
                is_right = row["deleted"] or row[_INVENTORY] in quantities[row[_ID]]
                assert is_right, "a FlowField is older than the sync that has just ended"
        if not was_disturbed:
            self._check_quiet_sync(random)

    def _check_quiet_sync(self, random):
        """Changes arrive while columns are being filled, and a verify finds nothing wrong with those."""
        for company in self.companies:
            in_sql, in_bc = ({key[:2] for key in rows(company)} for rows in (self._copied, self._selected))
            assert in_sql == in_bc, "BC was quiet, but changes have not arrived"
        if random.random() < 0.3:
            state = self._run("verify", expect=None)
            assert state.exit_code == 0, "a verify has found a difference in a copy that is right"

    def _check_values(self):
        """Returns whether the status shows a fill."""
        states = {table.company: table.state for table in check_status(self.site.project, ask_bc=False).tables}
        for company in self.companies:
            if states[company] != "current" or not self.is_noticed:
                continue
            for row in self._rows_in_sql(company):
                for no in set(self.fields) - {_INVENTORY}:
                    known = {self.mask.on(no, value) for value in self.known[row[_ID], row[_VERSION], no]}
                    is_right = row[no] in known or (row["deleted"] and row[no] is None)
                    is_exempt = row["deleted"] and self._names.get(no, "").startswith("Replaced")
                    assert is_right or is_exempt, f"current, but a value is not BC's\n{no} {row}"
                if not row["deleted"] and (dates := {4, _DAY}.intersection(self._dates)):
                    flags = [self.known[row[_ID], row[_VERSION], -no] for no in dates]
                    assert row["closing"] in map(any, itertools.product(*flags)), "current, but _closing is wrong"
        return "filling" in states.values()

    @property
    def _dates(self):
        return [no for no in self.fields if no == _DAY or (no == 4 and self.subject.table == 17)]

    def _change(self, change, random=None):
        table, unmapped = self.subject.table, [no for no in self.optional if no not in self.fields]
        mapped = [no for no in self.optional if no in self.fields]
        if change == "add":
            self.fields += random.sample(unmapped, min(len(unmapped), random.choice([1, 1, 1, 2, 3])))
        elif change == "take out" and mapped:
            self.fields.remove(random.choice(mapped))
        elif change == "drop" and mapped and f"F{(no := random.choice(mapped))}" in self._columns():
            self.site.sql('DROP VIEW IF EXISTS "T_view"')
            self.site.sql(f'ALTER TABLE "T" DROP COLUMN "F{no}"')
            self._note_tampering()
            self._unsettle(no)
            self.is_noticed = False
        elif change == "replace":
            no = random.choice([_TEXT, _DAY, _NUMBER])
            self._unsettle(no)
            self._names[no] = f"Replaced {random.getrandbits(32)}"
            self._upgrade({"do": "remove_field", "table": table, "field": no, "how": "delete"}, self._adding(no))
            for (_, _, field), values in self.known.items():
                if field in (no, -no):
                    values.clear()
                    values.add(False if field < 0 else _as_text(_NEW_FIELDS[no][1][0]))
        elif change == "retype":
            self._number_type = "BigInteger"
            self._upgrade({"do": "alter_field", "table": table, "field": _NUMBER, "type": "BigInteger"})
        else:
            super()._change(change if change in ("view", "next day") else None)
        self._write_mapping()

    def _unsettle(self, no):
        if self.judge:
            self.judge.unsettle(no)

    def _upgrade(self, *steps):
        """The backup is renewed, since a restore would bring back the earlier fields."""
        self.businesses[0].do("commit", 0, 0, True)
        self.bc.steps([*steps, {"do": "backup"}])
        self.is_noticed = False

    def _adding(self, no):
        described = {"type": self._number_type} if no == _NUMBER else _NEW_FIELDS[no][0]
        return {"do": "add_field", "table": self.subject.table, "field": no, "name": self._names[no]} | described

    def _write_mapping(self):
        entries = [{"FieldNo": no, "MappedName": f"F{no}"} for no in self.fields]
        self.site.project.path("map.json").write_text(json.dumps({_TABLE_NAMES[self.subject.table]: entries}))
        self.site.configure(tables=(self._entry(table=self.subject.table),))

    def _run(self, command, **options):
        state = self._judged_run(command, **options)
        if state.exit_code == 0 and command != "verify" and not options.get("companies"):
            self.is_noticed = True
        return state

    def _rows_in_bc(self, company):
        """A date's closing flag stands under its negative number."""
        numbers = list(dict.fromkeys([_ID, _VERSION, *self.subject.fields, *self.optional]))
        for values in self.bc.rows(self.subject.table, numbers, company):
            raw = dict(zip(numbers, values, strict=True))
            row = {no: _as_text(value, no) for no, value in raw.items()}
            for no in {_DAY, *self._dates}:
                row[no], row[-no] = raw[no] and raw[no].removeprefix("C"), (raw[no] or "").startswith("C")
            yield row | {"is selected": self.subject.views[self.view](raw, self.today)}

    def _columns(self):
        return next(iter(self.site.database.records('SELECT * FROM "T"')), {})

    def _rows_in_sql(self, company):
        rows = self.site.database.records('SELECT * FROM "T"')
        for row in (row for row in rows if row["_company"] == company):
            values = {no: self.mask.on(no, _as_text(row.get(f"F{no}"), no)) for no in self.fields}
            values |= {_ID: str(row["SystemId"]), _VERSION: str(row["SystemRowVersion"])}
            yield values | {"deleted": row.get("_deleted_at") is not None, "closing": row.get("_closing")}

    def _copied(self, company):
        return {self._as_tuple(row) for row in self._rows_in_sql(company) if not row["deleted"]}

    def _selected(self, company):
        return {self._as_tuple(row) for row in self._rows_in_bc(company) if row["is selected"]}

    def _as_tuple(self, row):
        return tuple(self.mask.on(no, row[no]) for no in (_ID, _VERSION, *self.fields))


def _as_text(value, no=None):
    if value is None:
        return None
    return str(float(Decimal(value))) if no in (_AMOUNT, _INVENTORY) else str(value)
