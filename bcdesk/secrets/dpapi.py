"""A file that only one account, SYSTEM and Administrators can read. Windows only.

Any account on the machine could decrypt machine-scope DPAPI, so the access list is the protection. The encryption keeps
the secret from backups and from copies of the disk's files.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pywintypes
import win32api
import win32crypt
import win32file
import win32security

_NO_PROMPT, _MACHINE_SCOPE = 0x1, 0x4


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        raise OSError(0, error.strerror, None, error.winerror) from None


def protect(data: bytes, purpose: bytes) -> bytes:
    with _as_os_errors():
        return bytes(win32crypt.CryptProtectData(data, "bcdesk", purpose, None, None, _MACHINE_SCOPE | _NO_PROMPT))


def unprotect(blob: bytes, purpose: bytes) -> bytes:
    with _as_os_errors():
        return bytes(win32crypt.CryptUnprotectData(blob, purpose, None, None, _NO_PROMPT)[1])


def sid_of(account: str) -> str:
    if account.upper().startswith("S-1-"):
        return account.upper()
    with _as_os_errors():
        sid, _, _ = win32security.LookupAccountName(None, account.removeprefix(".\\"))
        return str(win32security.ConvertSidToStringSid(sid))


def is_administrator() -> bool:
    """This is False also for an administrator's program that was not started with Run as administrator."""
    administrators = win32security.ConvertStringSidToSid("S-1-5-32-544")
    return bool(win32security.CheckTokenMembership(None, administrators))


def is_trusted(path: Path) -> bool:
    """Whether it belongs to Administrators, SYSTEM or this account. Any user may make things under ProgramData."""
    with _as_os_errors():
        owner = win32security.GetFileSecurity(str(path), win32security.OWNER_SECURITY_INFORMATION)
        token = win32security.OpenProcessToken(win32api.GetCurrentProcess(), win32security.TOKEN_QUERY)
        own_sid, _ = win32security.GetTokenInformation(token, win32security.TokenUser)
        as_text = win32security.ConvertSidToStringSid
        return as_text(owner.GetSecurityDescriptorOwner()) in ("S-1-5-18", "S-1-5-32-544", as_text(own_sid))


def _attributes(sddl: str) -> object:
    attributes = win32security.SECURITY_ATTRIBUTES()
    attributes.SECURITY_DESCRIPTOR = win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(
        sddl, win32security.SDDL_REVISION_1
    )
    return attributes


def create_folder(path: Path) -> None:
    """Others may list it, to find their own file, and may add nothing."""
    with _as_os_errors():
        win32file.CreateDirectory(str(path), _attributes("O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;;0x1200a9;;;AU)"))


def create(path: Path, data: bytes, reader: str) -> None:
    """The file has its access list from its first moment."""
    with _as_os_errors():
        # The list is in SDDL, where P keeps the folder's entries from being inherited.
        attributes = _attributes(f"O:BAD:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FR;;;{reader})")
        handle = win32file.CreateFile(str(path), win32file.GENERIC_WRITE, 0, attributes, win32file.CREATE_NEW, 0, None)
        try:
            win32file.WriteFile(handle, data)
            win32file.FlushFileBuffers(handle)
        finally:
            handle.Close()
