"""The SFTP servers' keys that a person has confirmed.

They are no secret, and lie in the project's folder, where a scheduled run finds them under any account.
"""

from pathlib import Path

import msgspec

from bcdesk.files.versioned import FORMAT_VERSION, read_versioned
from bcdesk.files.writing import write_bytes
from bcdesk.model.errors import BcdeskError
from bcdesk.model.remote import HOST_KEYS_FILE, RemoteFile


class HostKey(msgspec.Struct, frozen=True):
    type: str
    fingerprint: str
    """It is spelled as `ssh-keygen -l` prints it."""


class _HostKeys(msgspec.Struct):
    version: int
    keys: dict[str, HostKey]


def _read(folder: Path) -> dict[str, HostKey]:
    path = folder / HOST_KEYS_FILE
    if stored := read_versioned(path, _HostKeys, "delivery.host_keys"):
        return stored.keys
    if path.exists():
        step = "Let this account read it. If it is damaged, delete it and run `bcdesk trust`."
        raise BcdeskError("delivery.host_keys", f"{path} cannot be read.", step)
    return {}


def _write(folder: Path, keys: dict[str, HostKey]) -> None:
    write_bytes(folder / HOST_KEYS_FILE, msgspec.json.format(msgspec.json.encode(_HostKeys(FORMAT_VERSION, keys))))


def trusted_key(folder: Path, remote: RemoteFile) -> HostKey | None:
    return _read(folder).get(remote.place)


def trust_key(folder: Path, remote: RemoteFile, key: HostKey) -> None:
    """Only call this with a key that a person has confirmed. It takes the place of the server's earlier one."""
    _write(folder, _read(folder) | {remote.place: key})


def forget_key(folder: Path, remote: RemoteFile) -> bool:
    keys = _read(folder)
    if was_trusted := bool(keys.pop(remote.place, None)):
        _write(folder, keys)
    return was_trusted


def require_trusted(folder: Path, remote: RemoteFile, shown: HostKey) -> None:
    trusted, command = trusted_key(folder, remote), f"`bcdesk trust {remote.server}` in {folder}"
    if trusted is None:
        what = f"Nobody has confirmed the host key of {remote.server}, which is {shown.fingerprint}."
        raise BcdeskError("delivery.host_key_unknown", what, f"Run {command}.")
    if trusted != shown:
        raise BcdeskError(
            "delivery.host_key_changed",
            f"The host key of {remote.server} has changed from {trusted.fingerprint} to {shown.fingerprint}, so this "
            "may be another server. Nothing was sent to it.",
            f"Ask the server's administrator whether the key was replaced. If so, run {command}.",
        )
