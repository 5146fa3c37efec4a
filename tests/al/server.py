"""The demo with the shipped AL in place of its Python twin of our apps."""

import io
import json
from datetime import timedelta
from functools import cache
from unittest import mock
from zipfile import ZipFile

import msgspec

from bcdesk.al_apps.apps import CONNECTOR, SERVICE_TASKS, WRITER
from bcdesk.demo.connector import ConnectorCall
from bcdesk.demo.database import POLL, DemoDatabase
from bcdesk.demo.errors import BcError, StepError
from bcdesk.demo.server import DemoServer
from bcdesk.demo.writing.operations import WRITER_OPERATIONS
from tests.al import task_pages, twin
from tests.al.compiler.program import compile_app
from tests.al.compiler.properties import grants_of
from tests.al.runtime.session import Session
from tests.al.runtime.values import AlError, DialogError, FilterError, from_units, to_units

_READER = (CONNECTOR, "bcdesk Connector")
_AGENT = (SERVICE_TASKS, "bcdesk Agent")
_PERSON = (SERVICE_TASKS, "bcdesk Tasks")
_WRITER = (WRITER, "bcdesk Writer")
_SERVICES = {POLL: ("bcdeskAgent", _AGENT)} | dict.fromkeys(WRITER_OPERATIONS, ("bcdeskWriter", _WRITER))
_ODATA_CODES = {DialogError: "Application_DialogException", FilterError: "Application_FilterErrorException"}


@cache
def shipped(app):
    return compile_app(app.sources())


@cache
def _uploaded(app, package):
    with ZipFile(io.BytesIO(package)) as archive:
        names = (name for name in archive.namelist() if name.startswith(("src/", "serv/")))
        sources = {name: archive.read(name).decode() for name in names}
    return compile_app(sources | {"app.json": json.dumps(app.manifest)})


class AlServer(DemoServer):
    """Unless `compare` is off, the twin answers each request too, and the block fails if the two differ.

    `programs` holds compiled AL to run in place of the shipped, by the app's id.
    """

    def __init__(self, *, programs=None, compare=True, **options):
        self._programs = programs or {}
        self.compare, self.compared = compare, 0
        self.on_session = lambda session: None
        """Called with each new session, before its AL runs."""
        self.tick = timedelta()
        """How far the clock moves each time that AL reads it."""
        self.session = None
        """The latest."""
        super().__init__(**options)
        # The demo tries the databases with decimals of 38 digits, and AL holds 18.
        self.steps(
            [
                {"do": "modify", "company": company, "table": 50102, "key": [entry], "fields": {"6": value}}
                | {"logged": False, "stamp": False}
                for company in self.companies
                for entry, value in ((4, "-999999999999999.99"), (6, "0.333333333333333333"))
            ]
        )

    def __exit__(self, kind, *details):
        """What went wrong in the AL says more than the failure that it caused in the client."""
        super().__exit__(None, *details)

    def act(self, work, company=None):
        """Does what a person does on the pages of the service tasks. `work` gets that person's session."""
        return self._database.act(work, company)

    def program(self, app, state):
        """The AL of the package that was installed, and without one the source that bcdesk ships."""
        version = state.apps[app.id].version if app.id in state.apps else None
        uploaded = [each for each in self.uploads if (each.id, each.version) == (app.id, version)]
        if uploaded:
            return _uploaded(app, uploaded[-1].content)
        return self._programs.get(app.id) or shipped(app)

    def _open_database(self, state, environment, seed):
        return _AlDatabase(self, state, environment, seed)


class _AlDatabase(DemoDatabase):
    def __init__(self, server, *arguments):
        super().__init__(*arguments)
        self._server = server
        self._cache = {}

    def answer(self, operation, company, text, scanned):
        with self._lock:
            state, now = self._sql_server.state, _now(self._sql_server)
            if (found := state.company(company)) is None:
                raise BcError(404, "Internal_CompanyNotFound", f"The company '{company}' does not exist.")
            before = state.fork() if self._server.compare else None
            new_ids = twin.ids_from(self._random)
            try:
                reply = json.loads(self._call(state, found, now, operation, text))
            except BcError as error:
                reply = error
            if before:
                expected = twin.answer(
                    operation, text, ConnectorCall(before, found, self.environment, now, {}, scanned), new_ids
                )
                twin.require_same_reply(operation, text, reply, expected)
                twin.keep_records(before, state, reply, expected)
                if operation == POLL:
                    twin.require_same_tasks(self._task_records(state), state.service_tasks)
                if operation in WRITER_OPERATIONS:
                    twin.require_same_rows(state, before)
                self._server.compared += 1
            if isinstance(reply, BcError):
                raise reply
            return reply

    def act(self, work, company):
        with self._lock:
            return work(self._session(_PERSON, self._sql_server.state, company, _now(self._sql_server)))

    def service_tasks(self):
        records = self.read(self._task_records)
        return {name: msgspec.to_builtins(list(each.values())) for name, each in vars(records).items()}

    def _task_records(self, state):
        program = self._server.program(SERVICE_TASKS, state)
        return task_pages.records(Session(program, state, state.companies[0], self.now))

    def _call(self, state, company, now, operation, text):
        service, caller = _SERVICES.get(operation, ("bcdesk", _READER))
        session = self._session(caller, state, company.id, now, self._cache)
        session.new_id = self._new_id
        procedure = session.program.services[service].procedure(operation)
        assert (procedure.access, [each.name for each in procedure.parameters]) == ("public", ["request"])
        try:
            return from_units(session.call(procedure, to_units(text)))
        except AlError as error:
            raise BcError(400, _ODATA_CODES.get(type(error), "Unknown"), from_units(str(error))) from None

    def _session(self, caller, state, company, now, cache=None):
        """The caller has the app's own permission set, and may read the demo's tables as the demo says."""

        def clock():
            nonlocal now
            now += self._server.tick
            return now

        app, permission_set = caller
        program = self._server.program(app, state)
        grants = grants_of(program.symbols, program.symbols.find("permissionset", permission_set))
        found = state.company(company) if company else state.companies[0]
        session = Session(program, state, found, clock, environment=self.environment, grants=grants, cache=cache)
        self._server.session = session
        self._server.on_session(session)
        return session

    def _apply(self, sql_server, step):
        if type(step) not in task_pages.STEPS:
            super()._apply(sql_server, step)
            return
        now = _now(sql_server)
        try:
            task_pages.STEPS[type(step)](self._session(_PERSON, sql_server.state, step.company, now), step)
        except AlError as error:
            raise StepError(str(error)) from None
        if self._server.compare:
            with mock.patch.object(sql_server, "now", return_value=now):
                super()._apply(sql_server, step)
            twin.require_same_tasks(self._task_records(sql_server.state), sql_server.state.service_tasks)


def _now(sql_server):
    """In hundredths of a second, which SQL Server stores without rounding."""
    now = sql_server.now()
    return now.replace(microsecond=now.microsecond // 10_000 * 10_000)
