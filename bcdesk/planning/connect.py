"""Opening a project's source and its destination."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from bcdesk.bc.connector.client import Connector
from bcdesk.bc.failures import NO_CONNECTOR
from bcdesk.bc.http import BcHttp, open_http
from bcdesk.bc.source import BusinessCentral
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, HeldBack
from bcdesk.project import Project

if TYPE_CHECKING:
    from bcdesk.destinations.database import SqlDestination

T = TypeVar("T")


def with_few_retries(project: Project, retries: int = 1) -> Project:
    """Returns the project for a person who is waiting, to whom a fault is reported instead of being waited out."""
    settings = project.settings
    return replace(project, settings=settings.with_source(retries=min(retries, settings.source.retries)))


@contextmanager
def open_source(
    project: Project, control: RunControl | None = None, secret: str | None = None
) -> Iterator[BusinessCentral]:
    """`secret` stands in for the stored one, so that a new secret can be tried before it is stored."""
    entries = project.settings.tables or project.settings.exports
    reads_only_apis = bool(entries) and all(str(entry.ref).startswith("api") for entry in entries)
    with open_http(BcHttp, project, control, secret) as http:
        yield BusinessCentral(http, project.settings.source.page_rows, reads_only_apis)


def if_connector_installed(ask: Callable[[], T]) -> T | None:
    try:
        return ask()
    except BcdeskError as error:
        if error.code != NO_CONNECTOR:
            raise
        return None


@contextmanager
def open_destination(
    project: Project, control: RunControl | None = None, *, create: bool = True, wait_for_server: bool = False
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
        wait_for_server or ".database.windows.net" in server.host.lower(),
    )
    with closing(SqlDestination(session, settings.schema_name, server.label)) as destination:
        yield destination


def require_same_environment(source: Connector, destination: "SqlDestination", confirmed: bool) -> None:
    earlier = destination.setting("environment")
    if earlier not in (None, source.environment) and not confirmed:
        raise HeldBack(
            "held.environment",
            f"{destination.label} holds data from {earlier}, and this project reads {source.environment}.",
            "Use another database or schema. To replace that data, run `bcdesk load --confirm`, for all tables.",
        )
