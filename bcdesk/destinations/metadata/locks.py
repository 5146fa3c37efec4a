"""One writer per table."""

import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import digest
from bcdesk.model.errors import BcdeskError, Busy
from bcdesk.model.values import now_text


def lock_name(metadata: MetadataTables, name: str) -> str:
    return "bcdesk:" + digest(f"{metadata.schema_name}.{name}".casefold())


def _busy(output: str, who: str) -> Busy:
    return Busy("busy", f"Another run is writing {output}{who}.", "Wait for it, or stop it with `bcdesk cancel`.")


@contextmanager
def bare_lock(session: Session, metadata: MetadataTables, output: str) -> Iterator[None]:
    name = lock_name(metadata, output)
    if not session.read(lambda: session.connection.try_lock(name)):
        raise _busy(output, "")
    try:
        yield
    finally:
        session.try_quietly(lambda: session.connection.unlock(name))


@contextmanager
def table_lock(session: Session, metadata: MetadataTables, output: str) -> Iterator[None]:
    """The database's own lock decides, because it ends with its process. The row only says who holds it."""
    name, key, token = lock_name(metadata, output), output.casefold(), uuid.uuid4().hex

    def holder() -> dict[str, str] | None:
        return metadata.locks.get(session, output_key=key)

    def take_back() -> None:
        # The server may not yet have noticed that the old connection is dead.
        if not session.connection.try_lock(name):
            raise BcdeskError("sql.blocked", f"The lock on {output} is still held.", "Run again.", retryable=True)
        if (holder() or {}).get("token") != token:
            raise Busy("busy", f"Another run wrote {output} while the connection was down.", "Run again.")

    def release() -> None:
        metadata.locks.delete(session, output_key=key, token=token)

    if not session.read(lambda: session.connection.try_lock(name)):
        other = session.read(holder)
        raise _busy(output, f" ({other['holder']}, since {other['since'][:19]} UTC)" if other else "")
    connection = session.connection
    try:
        if dead := session.read(holder):
            session.control.warn(f"Taking over {output} from a run that was interrupted ({dead['holder']}).")
        me, now = (
            f"process {os.getpid()} on {socket.gethostname()}",
            now_text(),
        )
        session.write(lambda: metadata.locks.put(session, output_key=key, token=token, holder=me, since=now))
        if session.connection is not connection:
            session.read(take_back)
        session.on_reconnect.append(take_back)
        try:
            yield
        finally:
            session.on_reconnect.remove(take_back)
            session.try_quietly(release, write=True)
    finally:
        session.try_quietly(lambda: session.connection.unlock(name))
