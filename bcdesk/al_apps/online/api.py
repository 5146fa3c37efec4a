"""What installing needs of an API."""

from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

import msgspec

from bcdesk.al_apps.apps import App
from bcdesk.al_apps.online.http import Refusal
from bcdesk.al_apps.package import Package
from bcdesk.al_apps.versions import Version

T = TypeVar("T")

State = Literal["scheduled", "running", "unknown", "succeeded", "failed"]
"""A deployment in an unknown state is waited for, but does not keep a later one from starting."""


class Listing(msgspec.Struct, Generic[T]):
    value: list[T]


@dataclass(frozen=True)
class Deployment:
    id: str
    version: Version | None
    state: State
    explanation: str
    """What BC says of it, for when it has failed."""


class Api(Protocol):
    key: Literal["admin_center", "automation"]
    name: str
    where_to_look: str
    """Where a person finds a deployment that was started through this API."""

    def environment_type(self) -> str:
        """As BC spells it, or empty if it does not say."""

    def installed_version(self, app: App) -> Version | None: ...

    def deployments(self, app: App) -> list[Deployment]:
        """Newest first."""

    def refreshed(self, app: App, deployment: Deployment) -> Deployment: ...

    def upload(self, package: Package) -> Deployment | None:
        """Starts a deployment, and returns it if the API names it."""

    def missing_right(self, refusal: Refusal) -> str:
        """What to do about being kept out of this API. Empty if no right would help."""
