"""The locks that admit one writer to a table."""

import os
import socket
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.session import Session
from bcdesk.model.errors import BcdeskError, Busy
from bcdesk.model.values import digest, now_text


def lock_name(metadata: MetadataTables, name: str) -> str:
    return "bcdesk:" + digest(f"{metadata.schema_name}.{name}".casefold())


@contextmanager
def session_lock(
    session: Session, metadata: MetadataTables, output: str, describe_holder: Callable[[], str] = lambda: ""
) -> Iterator[None]:
    """Takes the database's own lock, which ends with the connection, or raises `Busy`. It writes no row."""
    name = lock_name(metadata, output)
    if not session.read(lambda: session.connection.try_lock(name)):
        what = f"Another run is writing {output}{describe_holder()}."
        raise Busy("busy", what, "Wait for it, or stop it with `bcdesk cancel`.")
    try:
        yield
    finally:
        session.try_quietly(lambda: session.connection.unlock(name))


@contextmanager
def table_lock(session: Session, metadata: MetadataTables, output: str) -> Iterator[None]:
    """A `session_lock` that is taken again after a reconnect.

    A row of bcdesk_locks names the holder. Its token shows whether another run had the lock in the meantime.
    """
    key, token = output.casefold(), uuid.uuid4().hex

    def holder() -> dict[str, str] | None:
        return metadata.locks.get(session, output_key=key)

    def describe_holder() -> str:
        other = session.read(holder)
        return f" ({other['holder']}, since {other['since'][:19]} UTC)" if other else ""

    def reacquire() -> None:
        # The server may not yet have noticed that the old connection is dead.
        if not session.connection.try_lock(lock_name(metadata, output)):
            raise BcdeskError("sql.blocked", f"The lock on {output} is still held.", "Run again.", retryable=True)
        if (holder() or {}).get("token") != token:
            raise Busy("busy", f"Another run wrote {output} while the connection was down.", "Run again.")

    with session_lock(session, metadata, output, describe_holder):
        connection = session.connection
        if interrupted := session.read(holder):
            session.control.warn(f"Taking over {output} from a run that was interrupted ({interrupted['holder']}).")
        process, now = f"process {os.getpid()} on {socket.gethostname()}", now_text()
        session.write(lambda: metadata.locks.put(session, output_key=key, token=token, holder=process, since=now))
        if session.connection is not connection:
            session.read(reacquire)
        session.on_reconnect.append(reacquire)
        try:
            yield
        finally:
            session.on_reconnect.remove(reacquire)
            session.try_quietly(lambda: metadata.locks.delete(session, output_key=key, token=token), write=True)
