"""Reading a journal while it grows."""

from collections.abc import Iterator

import msgspec

from bcdesk.journal.files import FORMAT_VERSION, UNWRITABLE, RunFiles
from bcdesk.journal.state import RunState
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.events import AFTER_RAN, Event, Message, RunStarted

_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_UNCODED_AFTER_RAN = ("Ran the SQL statement in [after].", "Ran the command in [after].")
"""Earlier releases wrote these without a code, and kept no runs.json. The first status check after an upgrade reads
their journals, and would otherwise report a failure of [after] that a later run had ended."""


class JournalFollower:
    """Keeps `state` up to date with a run, which may be going on in another process."""

    def __init__(self, files: RunFiles) -> None:
        self.files = files
        self.state = RunState()
        self.caught_up = False
        self._position = 0

    def poll(self, max_bytes: int = 256_000) -> list[Event]:
        """Applies about `max_bytes` of new events to `state`, and returns them."""
        # The lock is tested before reading, because a run that ends in between has written its last line.
        running = self.files.is_running
        try:
            with self.files.journal.open("rb") as file:
                file.seek(self._position)
                lines = file.readlines(max_bytes)
                self.caught_up = not file.read(1)
        except (FileNotFoundError, NotADirectoryError):  # The run has not begun, or an agent has removed its journal.
            self.caught_up = True
            return []
        except OSError as error:
            raise BcdeskError(
                "journal.unreadable",
                f"{self.files.journal} cannot be read: {error.strerror}.",
                "Give this account the right to read that folder.",
            ) from None
        if lines and not lines[-1].endswith(b"\n"):
            lines.pop()
        events = [event for event in map(self._decode, lines) if event]
        self._position += sum(map(len, lines))
        for event in events:
            self.state.apply(event)
        if self.caught_up and not running and not self.state.is_over:
            self.state.interrupt()
            if self.files.incomplete.exists():
                self.state.problem = Problem(
                    UNWRITABLE,
                    f"A journal in {self.files.logs} could not be written to its end, so the run's result is lost.",
                    "Check the disk's free space, and run it again.",
                    retryable=True,
                )
        return events

    def remaining_events(self) -> Iterator[Event]:
        """Polls until the present end of the journal."""
        yield from self.poll()
        while not self.caught_up:
            yield from self.poll()

    def read_all(self) -> RunState:
        for _ in self.remaining_events():
            pass
        return self.state

    def _decode(self, line: bytes) -> Event | None:
        try:
            event = _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None  # The line was cut short, or is a kind of event that a later bcdesk has added.
        if isinstance(event, RunStarted) and event.version > FORMAT_VERSION:
            what = f"{self.files.journal} was written by a later bcdesk."
            raise BcdeskError("journal.format", what, "Upgrade bcdesk to read it.")
        if isinstance(event, Message) and not event.code and event.text in _UNCODED_AFTER_RAN:
            return msgspec.structs.replace(event, code=AFTER_RAN)
        return event
