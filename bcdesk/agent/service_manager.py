"""What bcdesk needs from the system's service manager, which is systemd or Windows' own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from bcdesk.model.remedies import Wording
from bcdesk.project import Project

SERVICE_PREFIX = "bcdesk-"
AskSecret = Callable[[str], str]
"""Gets a password or a secret from the person, given what it is."""


@dataclass
class Service:
    name: str
    account: str = ""
    warnings: list[Wording] = field(default_factory=list)


class ServiceManager(Protocol):
    def folders(self) -> dict[str, str]:
        """The project's folder for each of bcdesk's services."""

    def require_rights(self) -> None: ...

    def define(self, service: Service, project: Project, ask: AskSecret) -> None:
        """Makes or replaces it, and sets its account."""

    def restart(self, name: str) -> None: ...

    def remove(self, name: str) -> None: ...
