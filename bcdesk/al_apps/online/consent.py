"""The questions that come before anything is changed online."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from bcdesk.al_apps.apps import Version
from bcdesk.al_apps.candidates import Candidate
from bcdesk.al_apps.online.api import ManagementApi, RequestRefused

NOT_CONFIRMED = "connector.not_confirmed"
TERMS_URL = (
    "https://learn.microsoft.com/dynamics365/business-central/dev-itpro/administration/"
    "administration-center-api_app_management#acceptisveula"
)
_INTERRUPTION_WARNING = "People may be interrupted while it is deployed, so try a sandbox first."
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
        self._confirmed: set[str] = set()

    def require_for_upload(self, api: ManagementApi, candidate: Candidate, installed: Version | None) -> None:
        name = candidate.app.name
        action = f"Upgrade {name} from {installed}" if installed else f"Install {name}"
        warnings = [_INTERRUPTION_WARNING, *candidate.production_warnings]
        terms = ConsentQuestion("terms", "Accept the terms?", _TERMS)
        self._ask([*self._production_questions([api], action, *warnings), terms])

    def require_for_assignment(self, apis: Sequence[ManagementApi], permission_set: str) -> None:
        self._ask(self._production_questions(apis, f"Assign the permission set {permission_set}"))

    def _production_questions(
        self, apis: Sequence[ManagementApi], action: str, *warnings: str
    ) -> list[ConsentQuestion]:
        kind = _environment_type(apis)
        if kind == "sandbox":
            return []
        if kind == "production":
            fact = f"{self._environment} is a production environment."
        else:
            fact = f"BC does not say that {self._environment} is a sandbox, so it may be a production environment."
        return [ConsentQuestion("production", f"{action} in {self._environment}?", " ".join([fact, *warnings]))]

    def _ask(self, questions: Sequence[ConsentQuestion]) -> None:
        if unanswered := [question for question in questions if question.kind not in self._confirmed]:
            self._confirm(unanswered)
            self._confirmed.update(question.kind for question in unanswered)


def _environment_type(apis: Sequence[ManagementApi]) -> str:
    for api in apis:
        with suppress(RequestRefused):
            return api.environment_type().casefold()
    return ""
