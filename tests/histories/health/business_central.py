"""Business Central's side of a history: one table in one or two companies, and every state that it has been in."""

import itertools
from dataclasses import dataclass
from datetime import datetime

from bcdesk.demo.server import DemoServer
from tests.histories.business import Business, Subject

TABLE = 80802
KEY, GROUP, REVISION, DAY = 1, 2, 3, 4
"""The fields that the table always has. Every write gives the revision a new value."""
APP_FIELDS = (5, 6, 7)
"""The numbers under which an app adds, removes and replaces fields."""
ID, VERSION, MODIFIED_AT = 2000000000, 0, 2000000003
KEYS = ["K9", "K-1", "ÅB", "A", "K10", "Z", "AB", "B", "0"]

_APP = {"do": "install_app", "id": "5ba2f0c1-7d3e-4c59-9a41-0e6b8d27c3f4", "name": "Samples", "publisher": "CRONUS"}
_TYPES = {KEY: {"type": "Code", "length": 10}, GROUP: {"type": "Code", "length": 10}, DAY: {"type": "Date"}}


@dataclass(frozen=True)
class Snapshot:
    at: datetime
    fields: dict[int, str]
    """The fields' names by their numbers."""
    rows: list[list[dict[int, str]]]
    """For each company."""


class Demo(DemoServer):
    def _open_database(self, state, environment, seed):
        state.companies[:] = [each._replace(display_name=f"Firm {n}") for n, each in enumerate(state.companies)]
        self.company_ids = [each.id for each in state.companies]
        return super()._open_database(state, environment, seed)


class _InCompany:
    """What `Business` takes for the demo."""

    def __init__(self, bc, company):
        self._bc = bc
        self._id = bc.demo.company_ids[company]

    def steps(self, steps):
        self._bc.change([step | {"company": self._id} for step in steps])

    def rows(self, table, fields):
        return self._bc.demo.rows(table, fields, self._id)


class SimulatedBc:
    def __init__(self, demo, clock, companies, endpoint, *, is_query, has_modified_at):
        self.demo = demo
        self.endpoint = endpoint
        self.snapshots = []
        self.fields = {}
        self._clock = clock
        self._company_ids = demo.company_ids[:companies]
        self._is_query = is_query
        self._has_modified_at = has_modified_at
        self._serials = itertools.count(1)
        self.fields = {no: f"F{no}x0" for no in (KEY, GROUP, REVISION, DAY, *APP_FIELDS[:2])}
        table = {"table": TABLE, "name": "Samples", "key": [KEY], "fields": list(map(self._described, self.fields))}
        demo.steps([{"do": "add_table"} | table, self._publication()])
        subject = Subject(TABLE, KEYS.__getitem__, self._values, [], 0, {})
        self.businesses = [Business(_InCompany(self, company), subject) for company in range(companies)]

    def change(self, steps):
        """A request that is answered in the snapshot's second, or later, has seen the change."""
        self._clock.next_second()
        self.demo.steps(steps)
        self.take_snapshot()

    def take_snapshot(self):
        numbers = [ID, VERSION, *self.fields]
        rows = [
            [dict(zip(numbers, map(str, row), strict=True)) for row in self.demo.rows(TABLE, numbers, company)]
            for company in self._company_ids
        ]
        self.snapshots.append(Snapshot(self._clock.next_second(), dict(self.fields), rows))

    def since(self, moment):
        """The state at that moment, and all later ones."""
        first = max((n for n, each in enumerate(self.snapshots) if each.at <= moment), default=0)
        return self.snapshots[first:]

    def work(self, random, mood, steps):
        list(random.choice(self.businesses).work(random, mood, steps))

    def end_transactions(self):
        self.businesses[0].do("commit", 0, 0, True)

    def add_field(self, no):
        self.end_transactions()
        self.fields[no] = f"F{no}x{next(self._serials)}"
        self._upgrade({"do": "add_field", "table": TABLE} | self._described(no))

    def remove_field(self, no):
        self.end_transactions()
        del self.fields[no]
        self._upgrade({"do": "remove_field", "table": TABLE, "field": no, "how": "delete"})

    def blank_field(self, no):
        """Upgrade code that changes a field's values, and neither its definition nor any row's version."""
        self.end_transactions()
        remove = {"do": "remove_field", "table": TABLE, "field": no, "how": "delete"}
        self._upgrade(remove, {"do": "add_field", "table": TABLE} | self._described(no))

    def rename_company(self, company):
        name = f"Renamed {next(self._serials)}"
        self.change([{"do": "rename_company", "company": self._company_ids[company], "to": name}, {"do": "backup"}])

    def _upgrade(self, *steps):
        """The backup is renewed, since a restore would bring back fields that this class does not know of."""
        app = _APP | {"version": f"1.0.0.{next(self._serials)}"}
        self.change([*steps, app, self._publication(), {"do": "backup"}])

    def _described(self, no):
        return {"field": no, "name": self.fields[no]} | _TYPES.get(no, {"type": "Text", "length": 30})

    def _publication(self):
        properties = {name: no for no, name in self.fields.items()} | {"id": ID}
        if self._has_modified_at:
            properties["SystemModifiedAt"] = MODIFIED_AT
        step = {"do": "publish", "endpoint": self.endpoint, "table": TABLE}
        return step | {"fields": properties, "query": self._is_query}

    def _values(self, value):
        serial = next(self._serials)
        values = {GROUP: "ABAC"[value % 4], REVISION: str(serial), DAY: f"2086-01-{6 + value % 7:02}"}
        return values | {no: f"{name} {serial}" for no, name in self.fields.items() if no in APP_FIELDS}
