"""The questions that come before anything is changed online."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from bcdesk.al_apps.candidates import Candidate
from bcdesk.al_apps.online.api import Api, Refusal
from bcdesk.al_apps.versions import Version

NOT_CONFIRMED = "connector.not_confirmed"
TERMS_URL = (
    "https://learn.microsoft.com/dynamics365/business-central/dev-itpro/administration/"
    "administration-center-api_app_management#acceptisveula"
)
_TERMS = (
    "An upload accepts the app's licence (MIT) and Microsoft's terms for extensions. Under those, Microsoft may use "
    f"your account's details to contact you, and share them with the app's provider. They are at {TERMS_URL}"
)


@dataclass(frozen=True)
class ConsentQuestion:
    kind: Literal["production", "terms"]
    title: str
    text: str


Confirm = Callable[[Sequence[ConsentQuestion]], None]
"""Returns only if the answer to every question is yes. Otherwise it raises `Cancelled` or `NOT_CONFIRMED`."""


class Consent:
    """Asks each question at most once."""

    def __init__(self, environment: str, confirm: Confirm) -> None:
        self._environment = environment
        self._confirm = confirm
        self._given: set[str] = set()

    def to_upload(self, api: Api, candidate: Candidate, installed: Version | None) -> None:
        name = candidate.app.name
        action = f"Upgrade {name} from {installed}" if installed else f"Install {name}"
        effects = ["People may be interrupted while it is deployed, so try a sandbox first.", *candidate.effects]
        self._ask(
            [*self._about_production([api], action, effects), ConsentQuestion("terms", "Accept the terms?", _TERMS)]
        )

    def to_assign(self, apis: Sequence[Api], permission_set: str) -> None:
        self._ask(self._about_production(apis, f"Assign the permission set {permission_set}", []))

    def _about_production(self, apis: Sequence[Api], action: str, effects: Sequence[str]) -> list[ConsentQuestion]:
        kind = _environment_type(apis)
        if kind == "sandbox":
            return []
        if kind == "production":
            fact = f"{self._environment} is a production environment."
        else:
            fact = f"BC does not say that {self._environment} is a sandbox, so it may be a production environment."
        return [ConsentQuestion("production", f"{action} in {self._environment}?", " ".join([fact, *effects]))]

    def _ask(self, questions: Sequence[ConsentQuestion]) -> None:
        if still_open := [each for each in questions if each.kind not in self._given]:
            self._confirm(still_open)
            self._given.update(each.kind for each in still_open)


def _environment_type(apis: Sequence[Api]) -> str:
    for api in apis:
        try:
            return api.environment_type().casefold()
        except Refusal:
            continue
    return ""
