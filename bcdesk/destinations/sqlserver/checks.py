"""What `bcdesk check` says about a SQL Server database."""

from collections.abc import Sequence

from bcdesk.destinations.connection import DatabaseCheck
from bcdesk.model.layout import Row

_PAGE_BYTES = 8192
_EXPRESS_EDITION = 4
_LITTLE_ROOM = 2**30
_UNLIMITED_LOG_PAGES = 2**28
_DATA, _LOG = 0, 1


def check_readers(database: str, has_snapshots: bool) -> DatabaseCheck:
    if has_snapshots:
        return DatabaseCheck("Readers", "READ_COMMITTED_SNAPSHOT is on, so reports and runs do not wait for each other")
    return DatabaseCheck(
        "Readers",
        "READ_COMMITTED_SNAPSHOT is off, so reports wait while a table is written.",
        f"Have the administrator run ALTER DATABASE {database} SET READ_COMMITTED_SNAPSHOT ON WITH ROLLBACK IMMEDIATE. "
        "That disconnects everyone from the database and rolls back their open work, so choose a quiet time.",
    )


def check_room(files: Sequence[Row], recovery: str, edition: int, major_version: int) -> list[DatabaseCheck]:
    """`files` has the type, size, largest size, growth and used space of each, in pages."""
    data_cap = None
    if edition == _EXPRESS_EDITION:
        data_cap = (50 if major_version >= 17 else 10) * 2**30
    data = _check_files("Room for staging", [file for file in files if file[0] == _DATA], data_cap)
    log = _check_files("Room in the log", [file for file in files if file[0] == _LOG], None)
    if recovery != "SIMPLE":
        log = DatabaseCheck(log.name, f"{log.detail}; with {recovery} recovery only log backups free it", log.advice)
    return [data, log]


def _check_files(name: str, files: Sequence[Row], cap: int | None) -> DatabaseCheck:
    if not files:
        return DatabaseCheck(name, "this server does not say")
    used = _PAGE_BYTES * sum(file[4] or 0 for file in files)
    limits = [largest if growth else size for _, size, largest, growth, _ in files]
    if all(0 <= limit < _UNLIMITED_LOG_PAGES for limit in limits):
        cap = min(_PAGE_BYTES * sum(limits), cap or 2**63)
    if cap is None:
        return DatabaseCheck(name, f"{used / 2**30:,.1f} GiB in use; it grows until the disk is full")
    advice = "Raise the limit: a load needs room for its table twice over, and once more in the log."
    left = cap - used
    detail = f"{left / 2**30:,.1f} of {cap / 2**30:,.1f} GiB left"
    return DatabaseCheck(name, detail, advice if left < _LITTLE_ROOM else "")
