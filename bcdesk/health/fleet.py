"""Every customer on one screen: each project pushes its health to a shared folder or database."""

import codecs
import hashlib
import os
import socket
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec

from bcdesk import __version__
from bcdesk.destinations.connection import Server
from bcdesk.destinations.metadata.tables import MetadataTable
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import SqlType, TypeKind
from bcdesk.files.reading import read_bytes
from bcdesk.files.versioned import FORMAT_VERSION, decode_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.health.concerns import Health
from bcdesk.health.fleet_profiles import ReportedProfile, reported_profile, standing_of
from bcdesk.health.runs import COMMANDS_WITHOUT_STATUS
from bcdesk.health.versions import seen_versions
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.names import slug
from bcdesk.model.remedies import Remedy
from bcdesk.profiles.profile import Profile
from bcdesk.project import Project
from bcdesk.secrets.passwords import database_secret, password_for
from bcdesk.secrets.project_secrets import fleet_server

CustomerState = Literal["quiet", "unhealthy", "unreadable", "healthy"]
"""The worst comes first. A customer is quiet if its report is overdue."""
_SUFFIX = ".bcdesk-health.json"


class FleetReport(msgspec.Struct, frozen=True):
    """A report holds only counts, codes, versions, and names from the project's file: no company, message or value."""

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
    connector: str = ""
    bc: str = ""
    """This and `connector` are empty if no run has seen them, and in the report of an earlier bcdesk."""
    profile: ReportedProfile | None = None
    """It is None if that is not known."""


@dataclass(frozen=True)
class Customer:
    name: str
    state: CustomerState
    report: FleetReport | None
    key: str = ""
    """The name of its file or row, which tells apart projects that are called alike."""
    is_behind_profile: bool = False
    newest_revision: int | None = None
    """The newest revision of its profile that this machine or any customer has seen."""


def report_of(project: Project, health: Health) -> FleetReport:
    settings, versions = project.settings, seen_versions(project)
    enabled = (schedule for schedule in settings.timetable if schedule.enabled)
    pushing = [schedule for schedule in enabled if schedule.command not in COMMANDS_WITHOUT_STATUS]
    return FleetReport(
        FORMAT_VERSION,
        project.name,
        socket.gethostname(),
        settings.source.address.name,
        __version__,
        health.at,
        min((schedule.longest_gap + max(schedule.limit_minutes, 60) for schedule in pushing), default=24 * 60),
        dict(Counter(table.state for table in health.tables)),
        min((table.as_of for table in health.tables if table.as_of), default=None),
        sorted({concern.code for concern in health.concerns}),
        versions.connector,
        versions.bc,
        reported_profile(project.folder),
    )


def fleet_location(project: Project) -> tuple[str, Path]:
    if not project.settings.monitor.fleet:
        raise InputError("fleet.none", "The project names no shared folder or database.", Remedy.SET_FLEET)
    return project.settings.monitor.fleet, project.folder


def push(project: Project, health: Health) -> None:
    location, folder = fleet_location(project)
    # The name comes from the machine and the folder, so that a project whose address is edited replaces its report.
    identity = f"{socket.gethostname()}\n{os.path.normcase(folder.resolve())}"
    digest = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:8]
    name, data = f"{slug(project.name)}-{digest}", msgspec.json.encode(report_of(project, health))
    server = fleet_server(folder, location)
    if not server:
        write_bytes(project.path(location) / f"{name}{_SUFFIX}", data)
        return
    with _open_fleet_table(server, create=True) as (session, table):

        def store() -> None:
            if not session.inspect(table.schema):
                session.run_ddl(lambda dialect: dialect.create_table(table.schema))
            table.put(session, name=name, report=data.decode())

        session.write(store)


def list_customers(location: str, folder: Path, now: datetime, profiles: Sequence[Profile] = ()) -> list[Customer]:
    """The worst come first. `folder` is where a relative path starts, and `profiles` are as this machine sees them."""
    customers = [_customer(key, data, now) for key, data in _stored_reports(location, folder)]
    reported = [customer.report.profile for customer in customers if customer.report and customer.report.profile]
    for position, customer in enumerate(customers):
        if customer.report and (own := customer.report.profile) and own.name:
            is_behind, newest = standing_of(own, reported, profiles)
            customers[position] = replace(customer, is_behind_profile=is_behind, newest_revision=newest)
    rank = get_args(CustomerState).index
    return sorted(customers, key=lambda customer: (rank(customer.state), customer.name.casefold(), customer.key))


def store_password(location: str, folder: Path, password: str) -> None:
    """Stores the password of a fleet's database. A folder needs none."""
    if server := fleet_server(folder, location):
        database_secret(server, "fleet").store(password)


def _stored_reports(location: str, folder: Path) -> Iterator[tuple[str, bytes]]:
    """Yields each report with the name of its file or row. A file that cannot be read counts as empty."""
    if server := fleet_server(folder, location):
        with _open_fleet_table(server, create=False) as (session, table):
            rows = session.read(lambda: table.rows(session) if session.inspect(table.schema) else [])
        yield from ((row["name"], (row["report"] or "").encode()) for row in rows)
        return
    path = folder / location.replace("\\", "/")
    try:
        files = [file for file in path.iterdir() if file.name.endswith(_SUFFIX)]
    except (OSError, ValueError) as error:
        what = f"The folder {path} cannot be read: {getattr(error, 'strerror', error)}."
        raise InputError("fleet.place", what, "Name the folder or database that the projects push to.") from None
    for file in files:
        data = b""
        with suppress(BcdeskError):
            data = read_bytes(file, "report")
        yield file.name.removesuffix(_SUFFIX), data


def _customer(key: str, data: bytes, now: datetime) -> Customer:
    report = decode_versioned(data.removeprefix(codecs.BOM_UTF8), FleetReport)
    if report is None or report.version > FORMAT_VERSION:
        return Customer(report.project if report else key, "unreadable", None, key)
    if now - report.at > timedelta(minutes=report.quiet_after_minutes):
        return Customer(report.project, "quiet", report, key)
    return Customer(report.project, "unhealthy" if report.concerns else "healthy", report, key)


@contextmanager
def _open_fleet_table(server: Server, create: bool) -> Iterator[tuple[Session, MetadataTable]]:
    password = password_for(server, database_secret(server, "fleet"))
    with closing(Session(partial(server.connect, password, create), RunControl())) as session:
        key, rest = {"name": SqlType(TypeKind.TEXT, 100, exact=True)}, {"report": SqlType(TypeKind.TEXT)}
        yield session, MetadataTable(session.dialect.default_schema, "fleet", key, rest)
