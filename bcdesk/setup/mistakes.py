"""Finds the settings and typed secrets in a draft that cannot be saved.

Each function takes `name_of`, which gives the caller's own name for a setting or a secret, such as a form's label.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import ValidationError

from bcdesk.model.errors import BcdeskError, InputError, InvalidValue
from bcdesk.model.remedies import Wording
from bcdesk.project import Project, Settings, document
from bcdesk.project.section import first_invalid_value
from bcdesk.secrets.project_secrets import URL_KINDS, fleet_server, require_address
from bcdesk.setup.draft import ProjectDraft

NameOf = Callable[[str], str]


class DraftMistake(InputError):
    def __init__(self, key: str, what: str, step: Wording) -> None:
        """`key` is the setting that is wrong, or the kind of the secret."""
        super().__init__("project.invalid", what, step)
        self.key = key


def checked_settings(draft: ProjectDraft, project: Project | None, name_of: NameOf = str) -> Settings:
    """Raises the draft's first mistake. Settings that a draft does not cover are taken from `project`."""
    if mistake := next(setting_mistakes(draft, name_of), None):
        raise mistake
    return document.validate(draft.values(project.settings if project else None), "The project")


def setting_mistakes(draft: ProjectDraft, name_of: NameOf = str) -> Iterator[DraftMistake]:
    """Yields at most one mistake for each section."""
    for name in ("monitor", "alerts", "purge", "after", "agent"):
        section = getattr(draft, name)
        try:
            section.model_validate(dict(section))
            if name == "alerts":
                tenant = draft.tenant.strip() or (draft.address.entra_tenant if draft.address else "")
                draft.alerts.require_application(draft.auth, tenant)
        except ValidationError as error:
            first = error.errors()[0]
            why = InvalidValue("is not a whole number") if "int_" in first["type"] else first_invalid_value(error)
            if first["loc"]:
                key = str(first["loc"][0])
                yield DraftMistake(key, *why.about(name_of(key), name_of))
            else:
                yield _mail_mistake(why, name_of)
        except InvalidValue as error:
            yield _mail_mistake(error, name_of)


def _mail_mistake(why: InvalidValue, name_of: NameOf) -> DraftMistake:
    """Of the settings that a form edits, only those for mail can be wrong together while each is valid alone."""
    return DraftMistake("mail_to", *why.about("The mail form", name_of))


def secret_mistakes(draft: ProjectDraft, folder: Path, name_of: NameOf = str) -> Iterator[DraftMistake]:
    for kind, value in draft.secrets.items():
        if kind in URL_KINDS:
            try:
                require_address(value, name_of(kind))
            except InputError as error:
                yield DraftMistake(kind, error.what, error.step)
        elif kind == "mail" and draft.alerts.uses_entra:
            if not draft.alerts.mail_client_id.strip():
                yield DraftMistake(kind, "The client secret has no client ID.", "Enter the ID, or clear the secret.")
        elif kind == "mail" and not draft.alerts.smtp_user.strip():
            yield DraftMistake(kind, "The mail password has no user.", "Enter the user, or clear the password.")
        elif kind == "fleet" and not fleet_takes_password(folder, draft.monitor.fleet):
            step = "Name its user, or clear the password."
            yield DraftMistake(kind, "The folder or database to report to takes no password.", step)


def fleet_takes_password(folder: Path, place: str) -> bool:
    try:
        server = fleet_server(folder, place)
    except BcdeskError:
        return False
    return server is not None and server.password_use != "none"
