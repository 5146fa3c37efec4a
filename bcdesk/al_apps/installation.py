"""What an installation is asked to do, what came of it, and what is left for a person."""

from dataclasses import dataclass, field
from typing import Literal

from bcdesk.al_apps.apps import CONNECTOR, READ_ONLY, SERVICE_TASKS, App
from bcdesk.al_apps.builder import AppChoice
from bcdesk.al_apps.contract import CheckResult
from bcdesk.al_apps.versions import Version
from bcdesk.model.remedies import Wording
from bcdesk.project import Project


@dataclass(frozen=True)
class InstallRequest:
    choice: AppChoice = field(default_factory=AppChoice)
    company: str | None = None
    assign_to: str = ""
    """The user name in BC that gets the app's permission set, in place of the account that is signed in."""
    wait_minutes: float = 30


@dataclass
class Installation:
    app: str
    status: Literal["installed", "upgraded", "current", "script"]
    """With `script`, BC is on premises and has not been changed."""
    version: str
    earlier_version: str = ""
    api: str = ""
    script: str = ""
    assigned_to: str = ""
    next_steps: list[Wording] = field(default_factory=list)
    checks: list[CheckResult] = field(default_factory=list)

    @property
    def summary(self) -> str:
        app = f"{self.app} {self.version}"
        return {
            "installed": f"{app} is installed.",
            "upgraded": f"{app} is installed, in place of {self.earlier_version}.",
            "current": f"{app} is already installed, so nothing was uploaded.",
            "script": f"{app} is ready for the server's administrator to install.",
        }[self.status]


def how_to_assign(project: Project, app: App, user_name: str = "") -> str:
    source = project.settings.source
    if user_name:
        return f"In BC, give {user_name} the permission set {app.permission_set}."
    if source.uses_entra and not source.is_delegated:
        return (
            f"On BC's page Microsoft Entra Applications, give {source.account} the permission set {app.permission_set}."
        )
    holder = source.user if source.user and not source.uses_entra else "the user who signs in"
    return f"On BC's page Users, give {holder} the permission set {app.permission_set}."


def further_steps(app: App, earlier_version: Version | None) -> list[str]:
    """What only a person can decide, after a first installation."""
    if earlier_version:
        return []
    steps: dict[App, str] = {
        CONNECTOR: "The account also needs read permission on the tables: D365 READ, or the narrower set that "
        "`bcdesk connector install --read-only` makes.",
        SERVICE_TASKS: "Give the people who manage tasks, and the Job Queue's user, the permission set bcdesk Tasks.",
        READ_ONLY: "Once the account has the set, take D365 READ away from it, and run `bcdesk check`.",
    }
    return [steps[app]] if app in steps else []
