"""The destination's password: in the keyring, and out of the project's file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from bcdesk.destinations.connection import Server
from bcdesk.destinations.servers import server_of
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.remedies import Wording, sentences
from bcdesk.project import FILE_NAME, Project, Settings
from bcdesk.secrets.store import Secret


def database_secret(server: Server, kind: Literal["destination", "fleet"] = "destination") -> Secret:
    return Secret(kind, server.user or "the database", server.host)


def destination_secret(project: Project) -> Secret:
    server = server_of(project.settings.destination.connect, project.folder)
    if server.password_use == "none":
        raise InputError(
            "secret.not_needed", f"{server.label} is opened without a password.", "To use one, add User ID to connect."
        )
    return database_secret(server)


def password_for(server: Server, secret: Secret | None = None) -> str:
    secret = secret or database_secret(server)
    if server.password_use == "none":
        return ""
    if given := os.environ.get(secret.variable) or server.password:
        return given
    if server.password_use == "required":
        return secret.read()
    return secret.find_optional()


def store_password(server: Server) -> None:
    """Stores the password that `connect` holds, if it holds one that is needed."""
    secret = database_secret(server)
    if server.password and server.password_use != "none":
        try:
            secret.store(server.password)
        except BcdeskError as error:
            if os.environ.get(secret.variable) != server.password:
                what = f"The connection string's password cannot be stored. {error.what}"
                raise BcdeskError(error.code, what, error.step) from None


def store_and_remove_password(settings: Settings, folder: Path) -> Settings:
    """Stores a password that `connect` holds, and returns the settings as they may be written down."""
    server = server_of(settings.destination.connect, folder)
    if not server.password:
        return settings
    store_password(server)
    return settings.with_destination(connect=server.without_password)


def move_password_to_keyring(project: Project, warn: Callable[[Wording], None]) -> Project:
    """Moves a password that someone typed into the file. Where it cannot be moved, it is used where it is."""
    if not server_of(project.settings.destination.connect, project.folder).password:
        return project
    try:
        if Project.open(project.folder).settings.destination != project.settings.destination:
            return project  # These settings are only being tried out, and must not be saved.
        project = project.save(store_and_remove_password(project.settings, project.folder))
    except BcdeskError as error:
        warn(sentences(f"{FILE_NAME} holds the database's password in plain text.", error.problem.wording))
    else:
        warn(f"The database's password was moved from {FILE_NAME} to this account's keyring.")
    return project
