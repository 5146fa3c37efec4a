"""What a run is asked to do."""

import threading
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bcdesk.model.clock import SYSTEM_CLOCK, SystemClock

Command = Literal["load", "sync", "verify"]


@dataclass(frozen=True)
class RunRequest:
    command: Command = "load"
    tables: tuple[str, ...] = ()
    """Numbers or output names. None given means all."""
    companies: tuple[str, ...] = ()
    confirm: bool = False
    """Releases the brakes."""
    now: datetime | None = None
    """The time that date expressions start from, if not the present."""
    quick: bool = False
    repair: bool = False
    schedule: str = ""
    """A schedule whose tables, companies, options and time limit apply."""
    patience: float | None = None
    """Seconds to wait for a table that another run is writing, if not the command's usual ones."""
    time_is_up: threading.Event | None = None
    """Given to a verify that may take several runs. Once it is set, the run leaves the remaining rows to the next."""
    clock: SystemClock = SYSTEM_CLOCK
    """Measures the time limit, and the wait for a table that another run is writing."""

    @property
    def waits_its_turn(self) -> bool:
        """Whether a table that another run is writing is put off until it is free, rather than skipped."""
        return bool(self.patience)

    @property
    def takes_over(self) -> bool:
        """Another environment or company replaces all the tables' rows, so only a run of them all may confirm that."""
        return self.confirm and self.command != "verify" and not (self.tables or self.companies)

    def arguments(self) -> list[str]:
        """The same request as a command line."""
        chosen = [*(f"--table={name}" for name in self.tables), *(f"--company={name}" for name in self.companies)]
        chosen += [f"--schedule={self.schedule}"] * bool(self.schedule)
        return [self.command, *chosen, *(f"--{flag}" for flag in ("confirm", "quick", "repair") if getattr(self, flag))]
