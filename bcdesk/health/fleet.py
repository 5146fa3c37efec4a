"""Every customer on one screen: each project pushes its health to a shared folder or database."""

import hashlib
import os
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from bcdesk import __version__
from bcdesk.destinations.connection import Server
from bcdesk.destinations.metadata.tables import MetadataTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import SqlType, TypeKind
from bcdesk.files.reading import read_bytes
from bcdesk.files.writing import write_bytes
from bcdesk.health.concerns import Health
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.names import slug
from bcdesk.model.remedies import Remedy
from bcdesk.project import Project
from bcdesk.secrets.passwords import database_secret, password_for
from bcdesk.secrets.project_secrets import fleet_server

FORMAT_VERSION = 1
CustomerState = Literal["quiet", "unhealthy", "unreadable", "healthy"]
_WORST_FIRST: tuple[CustomerState, ...] = ("quiet", "unhealthy", "unreadable", "healthy")
_SUFFIX = ".bcdesk-health.json"


class FleetReport(msgspec.Struct, frozen=True):
    """Only names that the project's file has, counts, and codes: no company, message or value."""

    version: int
    project: str
    host: str
    environment: str
    bcdesk: str
    at: Annotated[datetime, msgspec.Meta(tz=True)]
    quiet_after_minutes: Annotated[int, msgspec.Meta(ge=0, le=10**6)]
    states: dict[str, int]
    """How many tables, counted once for each company, are in each state."""
    oldest_data: Annotated[datetime, msgspec.Meta(tz=True)] | None
    concerns: list[str]


@dataclass(frozen=True)
class Customer:
    name: str
    state: CustomerState
    report: FleetReport | None
    key: str = ""
    """The name of its file or row, which tells apart projects that are called alike."""


def report_of(project: Project, health: Health) -> FleetReport:
    settings = project.settings
    pushing = [
        each for each in settings.timetable if each.enabled and each.command not in ("logcheck", "purge", "support")
    ]
    return FleetReport(
        FORMAT_VERSION,
        project.name,
        socket.gethostname(),
        settings.source.address.name,
        __version__,
        health.at,
        min((each.longest_gap + max(each.limit_minutes, 60) for each in pushing), default=24 * 60),
        dict(Counter(each.state for each in health.tables)),
        min((each.as_of for each in health.tables if each.as_of), default=None),
        sorted({concern.code for concern in health.concerns}),
    )


def fleet_location(project: Project) -> tuple[str, Path]:
    if not project.settings.monitor.fleet:
        raise InputError("fleet.none", "The project names no shared folder or database.", Remedy.SET_FLEET)
    return project.settings.monitor.fleet, project.folder


def push(project: Project, health: Health) -> None:
    place, folder = fleet_location(project)
    # A machine has one project in a folder. An edited address must not leave an old report to go quiet.
    where = f"{socket.gethostname()}\n{os.path.normcase(folder.resolve())}"
    digest = hashlib.sha256(where.encode(errors="replace")).hexdigest()[:8]
    name, text = f"{slug(project.name)}-{digest}", msgspec.json.encode(report_of(project, health))
    if not (server := fleet_server(project.folder, place)):
        write_bytes(project.path(place) / f"{name}{_SUFFIX}", text)
        return
    with _book(server, create=True) as (session, book):

        def work() -> None:
            if not session.connection.inspect(book.schema.schema_name, book.schema.name):
                session.run_ddl(lambda dialect: dialect.create_table(book.schema))
            book.put(session, name=name, report=text.decode())

        session.write(work)


def list_customers(place: str, folder: Path, now: datetime) -> list[Customer]:
    """Worst first. `folder` is where a relative path starts."""
    found = [replace(_customer(name, text, now), key=name) for name, text in _stored(place, folder)]
    return sorted(found, key=lambda each: (_WORST_FIRST.index(each.state), each.name.casefold(), each.key))


def store_password(place: str, folder: Path, password: str) -> None:
    """A folder takes none."""
    if server := fleet_server(folder, place):
        database_secret(server, "fleet").store(password)


def _stored(place: str, folder: Path) -> Iterator[tuple[str, bytes]]:
    if server := fleet_server(folder, place):
        with _book(server, create=False) as (session, book):
            rows = session.read(
                lambda: (
                    book.rows(session) if session.connection.inspect(book.schema.schema_name, book.schema.name) else []
                )
            )
        yield from ((row["name"], (row["report"] or "").encode()) for row in rows)
        return
    path = folder / place.replace("\\", "/")
    try:
        files = [each for each in path.iterdir() if each.name.endswith(_SUFFIX)]
    except (OSError, ValueError) as error:
        what = f"The folder {path} cannot be read: {getattr(error, 'strerror', error)}."
        raise InputError("fleet.place", what, "Name the folder or database that the projects push to.") from None
    for file in files:
        try:
            yield file.name.removesuffix(_SUFFIX), read_bytes(file, "report")
        except BcdeskError:
            yield file.name.removesuffix(_SUFFIX), b""


def _customer(name: str, text: bytes, now: datetime) -> Customer:
    try:
        report = msgspec.json.decode(text.removeprefix(b"\xef\xbb\xbf"), type=FleetReport)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Customer(name, "unreadable", None)
    if report.version > FORMAT_VERSION:
        return Customer(report.project, "unreadable", None)
    is_quiet = now - report.at > timedelta(minutes=report.quiet_after_minutes)
    return Customer(report.project, "quiet" if is_quiet else "unhealthy" if report.concerns else "healthy", report)


@contextmanager
def _book(server: Server, create: bool) -> Iterator[tuple[Session, MetadataTable]]:
    password = password_for(server, database_secret(server, "fleet"))
    with closing(Session(partial(server.connect, password, create), RunControl())) as session:
        key, rest = {"name": SqlType(TypeKind.TEXT, 100, exact=True)}, {"report": SqlType(TypeKind.TEXT)}
        yield session, MetadataTable(session.dialect.default_schema, "fleet", key, rest)
