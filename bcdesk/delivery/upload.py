"""An upload: under a scratch name, checked, and then renamed. After a failure the earlier file is as it was."""

import re
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import closing, suppress
from itertools import accumulate
from pathlib import Path

from bcdesk.delivery.login import Login
from bcdesk.delivery.session import Refused, Session
from bcdesk.files.paths import reason
from bcdesk.model.control import RunControl, start_daemon
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.retrying import with_retries
from bcdesk.model.values import digest

_BLOCK_BYTES = 512 * 1024
_ABANDONED_SECONDS = 24 * 3600
"""A scratch file of this age belongs to no upload that is still running."""


def check_login(login: Login, control: RunControl) -> None:
    """Raises now if the server will not let us in, for a file that is only ready after hours of work."""
    timeout = control.limits.upload_timeout_seconds
    _with_retries(lambda: control.in_background(lambda: login.open(timeout).close()), control)


def upload(path: Path, login: Login, control: RunControl) -> None:
    """A cancel gives the upload a moment to remove its scratch file, but does not wait for a server that is silent."""
    future = start_daemon(_Upload(path, login, control).run, "bcdesk-upload")
    while not (wait([future], timeout=0.1).done or control.cancelled):
        pass
    if not wait([future], timeout=control.limits.upload_cancel_seconds).done:
        raise Cancelled
    future.result()


def _with_retries(work: Callable[[], None], control: RunControl) -> None:
    limits = control.limits
    with_retries(
        work,
        lambda _: limits.upload_retries,
        limits.upload_retry_seconds,
        lambda error, seconds: control.wait(error.what, seconds),
    )


class _Upload:
    def __init__(self, path: Path, login: Login, control: RunControl) -> None:
        self._path, self._login, self._control = path, login, control
        self._remote, self._name = login.remote, login.remote.name
        self._prefix = f".bcdesk-{digest(self._name)[:8]}-"
        self._leftovers: list[str] = []
        """The scratch files that this upload may have on the server."""
        self._set_aside = ""
        """The name that the earlier file may have, while it makes way for the new one."""

    def run(self) -> None:
        try:
            _with_retries(self._attempt, self._control)
        finally:
            if self._leftovers or self._set_aside:
                # The session that failed may be in the middle of a transfer, so this takes a new one.
                with suppress(BcdeskError), closing(self._open()) as session:
                    self._enter_folder(session)
                    self._clean_up(session)
            self._warn_of_leftovers()

    def _open(self) -> Session:
        return self._login.open(self._control.limits.upload_timeout_seconds)

    def _attempt(self) -> None:
        self._control.check()
        with closing(self._open()) as session:
            self._enter_folder(session)
            self._clean_up(session)
            # Each try has a new name, since the server may still be writing what an earlier try sent.
            scratch = self._new_name("tmp")
            self._leftovers.append(scratch)
            session.put(scratch, self._blocks())
            self._check_size(session, scratch)
            self._control.check()
            self._publish(session, scratch)
            self._leftovers.remove(scratch)
            # The file is delivered, so a failure from here on must not send it again.
            with suppress(BcdeskError):
                self._clean_up(session)
                self._delete_abandoned(session)

    def _new_name(self, extension: str) -> str:
        return f"{self._prefix}{int(time.time())}-{uuid.uuid4().hex[:8]}.{extension}"

    def _enter_folder(self, session: Session) -> None:
        if not self._remote.folder:
            return
        folder = self._remote.folder.rstrip("/") or "/"
        try:
            session.enter(folder)
        except Refused:
            for parent in filter(None, accumulate(folder.split("/"), "{}/{}".format)):
                with suppress(Refused):  # It exists already, or else entering it fails.
                    session.make_folder(parent)
            session.enter(folder)

    def _blocks(self) -> Iterator[bytes]:
        try:
            with self._path.open("rb") as file:
                while block := file.read(_BLOCK_BYTES):
                    self._control.check()
                    yield block
        except OSError as error:
            what = f"{self._path} cannot be read: {reason(error)}."
            raise BcdeskError("file.unreadable", what, "Check that disk, and run it again.") from None

    def _check_size(self, session: Session, scratch: str) -> None:
        sent, stored = self._path.stat().st_size, session.size(scratch)
        if stored is None:
            self._control.warn(f"{self._remote.server} does not tell the size of {self._name}, so it was not checked.")
        elif stored != sent:
            what = f"{self._remote.server} stored {stored:,} bytes of {self._name}, which has {sent:,}."
            raise BcdeskError("delivery.incomplete", what, "Check the server's free space.", retryable=True)

    def _publish(self, session: Session, scratch: str) -> None:
        try:
            session.rename(scratch, self._name)
        except Refused:
            if session.size(self._name) is None:
                raise
            # This server's rename does not replace a file. Deleting the earlier one first could leave neither.
            self._set_aside = self._new_name("old")
            try:
                session.rename(self._name, self._set_aside)
            except Refused:
                self._set_aside = ""
                raise
            session.rename(scratch, self._name)
            self._leftovers.append(self._set_aside)
            self._set_aside = ""

    def _clean_up(self, session: Session) -> None:
        """A reply may have been lost, so it asks the server how far the last try got."""
        if self._set_aside:
            if session.size(self._name) is None:
                session.rename(self._set_aside, self._name)
            else:
                self._leftovers.append(self._set_aside)
            self._set_aside = ""
        for name in list(self._leftovers):
            try:
                session.delete(name)
            except Refused:
                if session.size(name) is not None:
                    continue
            self._leftovers.remove(name)

    def _delete_abandoned(self, session: Session) -> None:
        """These are from uploads of this file that were killed, or that could no longer reach the server."""
        for name in session.names():
            found = re.fullmatch(rf"{re.escape(self._prefix)}([0-9]{{1,12}})-[0-9a-f]{{8}}\.(?:tmp|old)", name)
            if found and time.time() - int(found[1]) > _ABANDONED_SECONDS:
                session.delete(name)

    def _warn_of_leftovers(self) -> None:
        server = self._remote.server
        if self._set_aside:
            self._control.warn(
                f"The earlier {self._name} on {server} could not be given its name back. It is {self._set_aside}."
            )
        if self._leftovers:
            self._control.warn(f"Scratch files may be left on {server}: {', '.join(self._leftovers)}.")
