"""Opening a project's two ends."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from bcdesk.bc.http import BcHttp, open_http
from bcdesk.bc.source import BusinessCentral
from bcdesk.model.control import RunControl
from bcdesk.project import Project

if TYPE_CHECKING:
    from bcdesk.destinations.database import SqlDestination


def with_few_retries(project: Project, retries: int = 1) -> Project:
    """For someone who is waiting for the answer: a fault is reported instead of being waited out."""
    source = project.settings.source
    source = source.model_copy(update={"retries": min(retries, source.retries)})
    return replace(project, settings=project.settings.model_copy(update={"source": source}))


@contextmanager
def open_source(
    project: Project, control: RunControl | None = None, secret: str | None = None
) -> Iterator[BusinessCentral]:
    """`secret` stands in for the stored one, so that a new secret can be tried before it is stored."""
    source = project.settings.source
    with open_http(BcHttp, project, control, secret) as http:
        tables = project.settings.tables
        yield BusinessCentral(
            http, source.page_rows, bool(tables) and all(t.endpoint.startswith("api") for t in tables)
        )


@contextmanager
def open_destination(
    project: Project, control: RunControl | None = None, *, create: bool = True, patient: bool = False
) -> Iterator["SqlDestination"]:
    """Without `create`, a SQLite file that is not there reads as an empty database and is not made."""
    # Browsing BC should not wait for the SQL libraries to load.
    from bcdesk.destinations.database import SqlDestination
    from bcdesk.destinations.servers import server_of
    from bcdesk.destinations.session import Session
    from bcdesk.secrets.passwords import password_for

    settings = project.settings.destination
    server = server_of(settings.connect, project.folder)
    # A serverless Azure SQL database lets logins time out while it wakes up.
    session = Session(
        partial(server.connect, password_for(server), create),
        control or RunControl(),
        patient or ".database.windows.net" in server.host.lower(),
    )
    with closing(SqlDestination(session, settings.schema_name, server.label)) as destination:
        yield destination
