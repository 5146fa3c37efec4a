"""Clearing deleted values out of a SQLite file. A server reuses its free space when it sees fit."""

from bcdesk.destinations.session import Session
from bcdesk.destinations.sqlite import SqliteConnection
from bcdesk.model.errors import BcdeskError

_TRIES = 20
"""SQLite waits a quarter of a second in each."""


def clear_free_space(session: Session) -> None:
    """Rewrites the file without its free pages, and empties its write-ahead log. Call this outside a transaction."""
    connection = session.connection
    if not isinstance(connection, SqliteConnection):
        return

    def rewrite() -> None:
        # The session has waited its turn to write, and VACUUM cannot run within that transaction.
        connection.run_script("COMMIT; VACUUM")

    def is_log_emptied() -> bool:
        connection.sql("COMMIT")
        return not connection.sql("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    session.write(rewrite)
    if not any(session.read(is_log_emptied) for _ in range(_TRIES)):
        raise BcdeskError(
            "sql.in_use",
            "Another program is reading the database, so its files may still hold the old values.",
            "Close that program, and run this again.",
        )
