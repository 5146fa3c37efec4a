"""How much more a database can hold, as far as it says."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bcdesk.destinations.connection import Server
from bcdesk.destinations.session import Session
from bcdesk.model.errors import BcdeskError, result_or_error
from bcdesk.model.layout import Row

_PAGE_BYTES = 8192
_EXPRESS_EDITION = 4
_UNLIMITED_LOG_PAGES = 2**28
_DATA, _LOG = 0, 1
# This needs the right VIEW SERVER STATE, which most accounts lack.
VOLUMES = """SELECT v.volume_mount_point, MIN(v.available_bytes) FROM sys.database_files f
CROSS APPLY sys.dm_os_volume_stats(DB_ID(), f.file_id) v WHERE f.type = 0 GROUP BY v.volume_mount_point"""


@dataclass(frozen=True)
class Room:
    """One limit on a database's size, in bytes. The field names are JSON keys."""

    kind: Literal["express", "data_files", "log_files", "disk"]
    free: int
    limit: int | None = None


def room_of(server: Server, session: Session) -> list[Room]:
    """PostgreSQL has no way to tell how much of its disk is free, so it gives no limit."""
    if session.dialect.title == "SQLite":
        folder = next(folder for folder in Path(server.host).parents if folder.exists())
        pragmas = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        ((unused,),) = session.read(lambda: session.connection.sql(pragmas))
        return [Room("disk", shutil.disk_usage(folder).free + unused)]
    if session.dialect.title != "SQL Server":
        return []
    from bcdesk.destinations.sqlserver.connection import ABOUT, FILES

    def ask(query: str) -> list[Row]:
        return session.read(lambda: session.connection.sql(query))

    ((_, _, version, _, edition, is_babelfish),) = ask(ABOUT)
    if is_babelfish:
        return []
    volumes = result_or_error(lambda: ask(VOLUMES))
    free_disk = None if isinstance(volumes, BcdeskError) or not volumes else sum(free for _, free in volumes)
    return sql_server_room(ask(FILES), edition, int(version.partition(".")[0]), free_disk)


def sql_server_room(files: Sequence[Row], edition: int, major_version: int, free_disk: int | None) -> list[Room]:
    """`files` has the type, size, largest size, growth and used space of each, in pages."""
    rooms = []
    data, log = ([file for file in files if file[0] == kind] for kind in (_DATA, _LOG))
    if edition == _EXPRESS_EDITION:
        cap = (50 if major_version >= 17 else 10) * 2**30
        rooms.append(Room("express", cap - _used(data), cap))
    if limit := _limit(data):
        rooms.append(Room("data_files", limit - _used(data), limit))
    if limit := _limit(log):
        rooms.append(Room("log_files", limit - _used(log), limit))
    if free_disk is not None:
        rooms.append(Room("disk", free_disk + _PAGE_BYTES * sum(file[1] for file in data) - _used(data)))
    return rooms


def _used(files: Sequence[Row]) -> int:
    return _PAGE_BYTES * sum(file[4] or 0 for file in files)


def _limit(files: Sequence[Row]) -> int | None:
    limits = [largest if growth else size for _, size, largest, growth, _ in files]
    return _PAGE_BYTES * sum(limits) if all(0 <= limit < _UNLIMITED_LOG_PAGES for limit in limits) else None
