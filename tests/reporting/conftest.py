"""A demo whose two companies are copied into each kind of database, with the report views made."""

from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from bcdesk.demo.project import write_project
from bcdesk.demo.server import DemoServer
from bcdesk.project import Project
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run
from bcdesk.setup.reports import add_reports, made_views
from tests.support.databases import KINDS, Database, new_database


@dataclass
class Reported:
    bc: DemoServer
    project: Project
    database: Database


def create_reports(bc, folder, database, companies=None):
    project = write_project(folder, bc.url, companies or bc.companies[:2])
    project, _ = add_reports(project.save(project.settings.with_destination(connect=database.connect)))
    state = run(project, RunRequest("sync"))
    assert state.exit_code == 0, state.problems
    made_views(project)
    return project


@contextmanager
def signed_in(database):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        patch.setenv("BCDESK_DESTINATION_SECRET", database.password)
        yield patch


@pytest.fixture(scope="session")
def reported_bc():
    with DemoServer(rows=1000) as server:
        yield server


def _loaded(kind, request):
    """Each kind has a fixture of its own, since one with parameters is set up anew whenever the kind changes."""
    bc, factory, tsql = map(request.getfixturevalue, ("reported_bc", "tmp_path_factory", "tsql"))
    folder = factory.mktemp(f"reports-{kind}")
    with new_database(kind, request, folder) as database:
        with signed_in(database) as patch:
            tsql.listen(patch)
            project = create_reports(bc, folder / "project", database)
        yield Reported(bc, project, database)


@pytest.fixture(scope="session")
def reported_sqlite(request):
    yield from _loaded("sqlite", request)


@pytest.fixture(scope="session")
def reported_postgres(request, postgres):
    yield from _loaded("postgres", request)


@pytest.fixture(scope="session")
def reported_sqlserver(request, sql_server):
    yield from _loaded("sqlserver", request)


@pytest.fixture(params=KINDS)
def reported(request, monkeypatch):
    """All tests share it, so change neither its BC, its project nor its database.

    Choose databases with `@pytest.mark.parametrize("reported", ["sqlite"], indirect=True)`.
    """
    shared = request.getfixturevalue(f"reported_{request.param}")
    if shared.database.password:
        monkeypatch.setenv("BCDESK_DESTINATION_SECRET", shared.database.password)
    return shared
