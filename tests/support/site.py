"""A customer's site for tests: the demo, a database and a project that joins them."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bcdesk.demo.project import write_project
from bcdesk.mapping import MappingFile
from bcdesk.model.limits import DEFAULT_LIMITS
from bcdesk.planning.connect import open_source
from bcdesk.planning.tables import plan_tables
from bcdesk.project import TableSettings
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from tests.support.oracle import both_sides, differences

CUSTOMER_FIELDS = [1, 2, 7, 20, 39]
ENTRY_FIELDS = [1, 3, 4, 5, 7, 17]


class Site:
    def __init__(self, bc, database, folder):
        self.bc = bc
        self.database = database
        self.sql = database.sql
        self.value = database.value
        self.project = write_project(folder, bc.url, bc.companies[:1])
        self.change("destination", connect=database.connect)
        self.events = []
        self.limits = DEFAULT_LIMITS
        bc.limits(rate=None)

    def configure(self, section=None, **values):
        """Changes the settings without saving them."""
        settings = self.project.settings
        if section:
            values = {section: getattr(settings, section).model_copy(update=values)}
        self.project = replace(self.project, settings=settings.model_copy(update=values))

    def change(self, section=None, **values):
        self.configure(section, **values)
        self.project = self.project.save(self.project.settings)

    def limit(self, **values):
        """Changes the limits of the runs from here on."""
        self.limits = replace(self.limits, **values)

    def copy(self, *tables):
        """Sets the project's tables. Each is made by `table`."""
        self.change(tables=tables)

    def table(self, number, output, fields=None, names=None, **settings):
        """An entry for the project. With `fields` it has a mapping of just those, renamed by `names`."""
        if fields:
            with open_source(self.project) as source:
                described = source.table(source.companies()[0], number)
            settings["mapping"] = f"mapping/{number}-{len(output)}.json"
            MappingFile.for_table(described, fields, names or {}).write(self.project.path(settings["mapping"]))
        return TableSettings(table=number, output=output, **settings)

    def customers(self, fields=CUSTOMER_FIELDS, **settings):
        return self.table(18, "Customer", fields, **settings)

    def entries(self, fields=ENTRY_FIELDS, **settings):
        return self.table(17, "GL_Entry", fields, **settings)

    def run(self, command, *, expect=0, stop=None, listener=None, **request):
        def note(event):
            self.events.append(event)
            if listener:
                listener(event)

        self.events.clear()
        self.bc.requests.clear()
        state = run(self.project, RunRequest(command, limits=self.limits, **request), listener=note, stop=stop)
        details = [event.detail for event in self.events if getattr(event, "detail", "")]
        assert not details, details[0]
        assert expect is None or state.exit_code == expect, (state.exit_code, [str(each) for each in state.problems])
        return state

    def load(self, **options):
        return self.run("load", **options)

    def sync(self, **options):
        return self.run("sync", **options)

    def verify(self, **options):
        """The verdict of the only table."""
        (unit,) = self.run("verify", **options).tables.values()
        return unit.verdict

    def steps(self, *steps):
        self.bc.steps(steps)

    def layouts(self):
        with open_source(self.project) as source:
            plans = plan_tables(self.project, source, source.companies()[0], datetime.now(UTC))
        return [plan.layout(None)[0] for plan in plans]

    def differences(self, companies=None, layouts=None, **options):
        """Every value in which the database differs from BC. `companies` maps BC's names to the stored ones."""
        found = []
        for layout in layouts or self.layouts():
            names = companies or {name: name for name in self.project.settings.source.companies}
            for company, stored in names.items() if layout.table.per_company else [(None, "")]:
                found += differences(*both_sides(self.bc, self.database, layout, company, stored, **options))
        return found[:20]

    def requests(self, operation, table=None):
        return [sent for name, sent in self.bc.requests if name == operation and table in (None, sent.get("table"))]

    def before(self, operation, action, *, number=1, when=lambda request: True):
        """Does something in BC just before it answers that request of the next run."""
        seen = []

        def hook(name, request):
            if name == operation and when(request):
                seen.append(request)
                if len(seen) == number:
                    action()

        self.bc.before_request = hook


def insert(table, fields, **more):
    return {"do": "insert", "table": table, "fields": {str(no): value for no, value in fields.items()}} | more


def modify(table, key, fields, **more):
    return insert(table, fields, **more) | {"do": "modify", "view" if isinstance(key, str) else "key": key}


def delete(table, key, **more):
    return {"do": "delete", "table": table, "view" if isinstance(key, str) else "key": key} | more


def rename(table, key, to, **more):
    return {"do": "rename", "table": table, "key": key, "to": to} | more


def problem(state):
    (only,) = state.problems
    return only


@pytest.fixture
def site(bc, database, tmp_path):
    return Site(bc, database, tmp_path / "site")
