"""The demo as Python code sees it."""

import threading
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self
from urllib.parse import quote

import msgspec

from bcdesk.demo.database import DemoDatabase
from bcdesk.demo.management.packages import UploadedPackage
from bcdesk.demo.service import WebServices
from bcdesk.demo.storage.apps import CONNECTOR, SERVICE_TASKS, WRITER, BcApp
from bcdesk.demo.storage.state import DatabaseState, initial_state
from bcdesk.demo.tables.schema import Value
from bcdesk.demo.web import replies
from bcdesk.demo.web.transport import HttpListener, HttpReply, HttpRequest

_KEPT_REQUESTS = 10_000


class DemoServer:
    """A stand-in Business Central that serves on loopback inside a `with` block.

    An exception in a callback, or in the demo itself, gives the client a 500 and is raised when the block ends, so
    that a client's retry cannot hide it.
    """

    def __init__(
        self,
        *,
        rows: int = 20_000,
        profile: str = "standard",
        port: int = 0,
        environment: str = "Production",
        seed: int = 1,
        connector: bool = True,
        service_tasks: bool = True,
        writer: bool = True,
        instance: str = "",
        sleep: Callable[[float], object] | None = None,
    ) -> None:
        """With an `instance`, the url has the form of a server on premises.

        `sleep` waits out the latency faults. The default waits in real time, and returns early when the server stops.
        """
        self.access_key = "demo"
        self.accept_token: Callable[[str], bool] = lambda token: False
        self.before_request: Callable[[str, dict[str, Any]], None] | None = None
        self.requests: list[tuple[str, dict[str, Any]]] = []
        self._port = port
        state = initial_state(profile, rows, seed)
        if not connector:
            del state.apps[CONNECTOR]
        if not service_tasks:
            del state.apps[SERVICE_TASKS]
        if not writer:
            del state.apps[WRITER]
        self._database = self._open_database(state, environment, seed)
        self._stopping = threading.Event()
        root = f"/{instance}" if instance else f"/v2.0/demo/{environment}"
        sleep = sleep or self._stopping.wait
        self._service = WebServices(self._database, root, self._is_signed_in, self._observe, sleep)
        self._listener: HttpListener | None = None
        self._crash: BaseException | None = None

    def __enter__(self) -> Self:
        self._stopping.clear()
        self._listener = HttpListener(self._port, self._respond)
        self._port = self._listener.port
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._stopping.set()
        if self._listener:
            self._listener.close()
        crash, self._crash, self._listener = self._crash, None, None
        if crash and kind is None:
            raise crash

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._port}{quote(self._service.root)}"

    @property
    def companies(self) -> list[str]:
        return [company.name for company in self._database.companies()]

    @property
    def peak_requests(self) -> int:
        """The most requests that have been running or queued at one time."""
        return self._service.limiter.peak

    @property
    def scanned_rows(self) -> int:
        """How many rows SQL Server would have read for all requests so far."""
        return self._service.scanned_rows

    @property
    def apps(self) -> dict[str, BcApp]:
        """The installed apps, by id."""
        return self._service.tenant.apps()

    @property
    def uploads(self) -> list[UploadedPackage]:
        """Every package that was accepted for deployment, oldest first, with its bytes and its AL files."""
        return [deployment.package for deployment in self._service.tenant.deployments]

    def installed_package(self, app_id: str) -> UploadedPackage | None:
        """The upload that is installed now. An app that the demo started with has none."""
        return self._service.tenant.installed_package(app_id)

    def permission_sets(self, user: str = "DEMO") -> list[tuple[str, str]]:
        """The user's sets, each with its company, which is empty for all."""
        return next(found.permission_sets.copy() for found in self._service.tenant.users if found.name == user)

    def management(self, **options: object) -> None:
        """Sets these options of the APIs that install apps, and the others back to their defaults."""
        self._service.tenant.configure(msgspec.json.encode(options))

    def steps(self, steps: Sequence[Mapping[str, Any]]) -> None:
        """Applies all of the steps, or none of them and raises StepError."""
        self._database.run_steps(msgspec.json.encode(steps))

    def faults(self, rules: Sequence[Mapping[str, Any]]) -> None:
        """Replaces the fault rules."""
        self._service.faults.replace(msgspec.json.encode(rules))

    def limits(self, **limits: float | None) -> None:
        """Sets these request limits, and the others back to Business Central's. `rate=None` lifts the rate limit."""
        self._service.limiter.configure(msgspec.json.encode(limits))

    def rows(self, table: int, fields: Sequence[int], company: str | None = None) -> list[list[Value]]:
        """The committed rows in key order and in the protocol's form, whatever the permissions and faults."""
        return self._database.rows(table, fields, company)

    def service_tasks(self) -> dict[str, list[dict[str, Any]]]:
        """The `agents`, `tasks` and `runs`, each run with its `logs`."""
        return self._database.service_tasks()

    def _open_database(self, state: DatabaseState, environment: str, seed: int) -> DemoDatabase:
        """The tests override this, to answer with the apps' own AL."""
        return DemoDatabase(state, environment, seed)

    def _is_signed_in(self, request: HttpRequest) -> bool:
        scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.accept_token(credential)
        return scheme.lower() == "basic" and credential == b64encode(f"demo:{self.access_key}".encode()).decode()

    def _observe(self, operation: str, request: dict[str, Any]) -> None:
        self.requests.append((operation, request))
        del self.requests[:-_KEPT_REQUESTS]
        if self.before_request:
            self.before_request(operation, request)

    def _respond(self, request: HttpRequest) -> HttpReply:
        try:
            return self._service.respond(request)
        except Exception as error:
            self._crash = self._crash or error
            return replies.error_reply(replies.usual_error(500))
