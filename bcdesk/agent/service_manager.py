"""What bcdesk needs from the system's service manager, which is systemd or Windows' own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from bcdesk.model.remedies import Wording
from bcdesk.project import Project

SERVICE_PREFIX = "bcdesk-"
AskSecret = Callable[[str], str]
"""Asks the person for the password or secret that the text describes."""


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
        """Creates or replaces the service, and sets `service.account` to the account that it runs as."""

    def restart(self, name: str) -> None: ...

    def remove(self, name: str) -> None: ...
