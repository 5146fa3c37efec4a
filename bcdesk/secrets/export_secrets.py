"""The passwords and keys of the servers that files are uploaded to."""

from collections.abc import Sequence
from contextlib import suppress

from bcdesk.model.errors import InputError
from bcdesk.model.remote import RemoteFile
from bcdesk.project import Project
from bcdesk.project.exports import pick_exports
from bcdesk.secrets.private_keys import is_key_file, is_private_key, key_as_secret
from bcdesk.secrets.store import Secret


def export_secret(remote: RemoteFile) -> Secret:
    """The scheme is part of the entry's name, so a password for FTPS is never sent by plain FTP.

    An entry's name ignores case, and a server's users may differ in nothing else, so `via` spells out the user.
    """
    return Secret("export", remote.user, remote.server, remote.user.encode().hex())


def export_logins(project: Project, names: Sequence[str] = ()) -> list[RemoteFile]:
    """One address for each server and user that the named exports, or all exports, upload to."""
    logins: dict[str, RemoteFile] = {}
    for export in pick_exports(project.settings.exports, names):
        with suppress(InputError):  # A local file has no login, and a wrong address is reported by its export.
            remote = RemoteFile.parse(export.to)
            logins.setdefault(remote.login, remote)
    return list(logins.values())


def export_secrets(project: Project) -> list[Secret]:
    return [export_secret(remote) for remote in export_logins(project) if not remote.is_anonymous]


def only_login(project: Project, name: str = "") -> RemoteFile:
    """The login of the export with this name. Without a name, the project's exports must have just one."""
    logins = [remote for remote in export_logins(project, [name] if name else []) if not remote.is_anonymous]
    if not logins:
        what = f'The export "{name}" logs in to no server.' if name else "No export logs in to a server."
        raise InputError("secret.not_needed", what, "For a bccl line, give the address with --server.")
    if len(logins) > 1:
        what = f"The exports have several logins: {', '.join(remote.login for remote in logins)}."
        raise InputError("argument.missing", what, "Choose one with --server, or by its export with --name.")
    return logins[0]


def store_export_secret(remote: RemoteFile, value: str, passphrase: str = "") -> None:
    """`value` is a password, or the text of a private key's file, which raises `PassphraseNeeded` if it is locked."""
    if is_private_key(value) and remote.scheme != "sftp":
        raise InputError("secret.not_needed", f"{remote.server} takes a password, not a key.", "Store the password.")
    export_secret(remote).store(key_as_secret(value, passphrase) if is_key_file(value) else value)
