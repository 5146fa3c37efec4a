"""Secrets for an account that is not logged on: one protected file for each secret and account, under ProgramData."""

import base64
import json
import os
import sys
import uuid
from pathlib import Path

from bcdesk.files.paths import retry_while_in_use
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy

FORMAT_VERSION = 1


def on_windows() -> bool:
    return sys.platform == "win32"


def _folder() -> Path:
    return Path(os.environ.get("PROGRAMDATA") or "C:\\ProgramData", "bcdesk", "secrets")


def _files(name: str, account: str = "") -> list[Path]:
    if not on_windows():
        return []
    return sorted(_folder().glob(f"{name}.{_sid_of(account) if account else 'S-*'}.json"))


def readers(name: str, account: str = "") -> list[str]:
    """The SIDs of the accounts that have a copy. With `account`, only that account is considered."""
    return [path.name.split(".")[-2] for path in _files(name, account)]


def replace_copies(name: str, value: str) -> None:
    """A file's name says who gets the new secret, so a file that an ordinary user could have made is skipped."""
    for path in _files(name):
        _require_administrator()
        if _is_trusted(path):
            store(name, value, path.name.split(".")[-2])


def _is_trusted(path: Path) -> bool:
    from bcdesk.secrets import dpapi

    try:
        return all(dpapi.is_trusted(item) for item in (path, _folder(), _folder().parent))
    except OSError:
        return False


def find(name: str) -> str | None:
    """Returns the secret from the first copy that this account may read."""
    for path in filter(_is_trusted, _files(name)):
        from bcdesk.secrets import dpapi

        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] != FORMAT_VERSION:
                raise BcdeskError("secret.version", f"{path} was written by a later bcdesk.", "Upgrade bcdesk.")
            return dpapi.unprotect(base64.b64decode(stored["data"]), name.encode()).decode()
        except (PermissionError, FileNotFoundError):
            continue
        except (OSError, ValueError, KeyError, TypeError):
            raise BcdeskError(
                "secret.unreadable",
                f"The secret in {path} is damaged, or was stored on another machine.",
                Remedy.STORE_AS_ADMINISTRATOR,
            ) from None
    return None


def store(name: str, value: str, account: str) -> None:
    _require_administrator()
    from bcdesk.secrets import dpapi

    reader = _sid_of(account)
    path = _folder() / f"{name}.{reader}.json"
    temporary = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        data = base64.b64encode(dpapi.protect(value.encode(), name.encode())).decode()
        for folder in (_folder().parent, _folder()):
            if not folder.exists():
                dpapi.create_folder(folder)
        if not _is_trusted(_folder()):
            what = f"{_folder()} or its parent belongs to another user, who could get at the secret."
            raise BcdeskError("secret.folder", what, "Find out who made it, and delete it.")
        try:
            dpapi.create(temporary, json.dumps({"version": FORMAT_VERSION, "data": data}).encode(), reader)
            retry_while_in_use(lambda: temporary.replace(path))
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise _write_error(error) from None


def forget(name: str, account: str = "") -> bool:
    """Deletes the copy of `account`, or else every copy. Returns whether there was any."""
    paths = _files(name, account)
    for path in paths:
        _require_administrator()
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise _write_error(error) from None
    return bool(paths)


def _sid_of(account: str) -> str:
    from bcdesk.secrets import dpapi

    try:
        return dpapi.sid_of(account)
    except OSError:
        raise BcdeskError(
            "task.account", f"Windows does not know the account {account}.", "Write it as DOMAIN\\name."
        ) from None


def _require_administrator() -> None:
    if not on_windows():
        raise BcdeskError(
            "task.not_windows",
            "Only Windows has a machine's store of secrets.",
            "Here, run `bcdesk secret` as the account that runs the schedule.",
        )
    from bcdesk.secrets import dpapi

    if not dpapi.is_administrator():
        raise BcdeskError(
            "task.denied",
            "Only an administrator may change the scheduled tasks' copy of the secret.",
            "Start bcdesk with Run as administrator, and do it again.",
        )


def _write_error(error: OSError) -> BcdeskError:
    return BcdeskError(
        "file.unwritable", f"{_folder()} cannot be written: {error.strerror}.", "Check that folder's permissions."
    )
