"""What a run is asked to do."""

import threading
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bcdesk.model.clock import SYSTEM_CLOCK, SystemClock
from bcdesk.model.limits import DEFAULT_LIMITS, RunLimits

Command = Literal["load", "sync", "verify", "export", "reconcile"]


@dataclass(frozen=True)
class RunRequest:
    command: Command = "load"
    tables: tuple[str, ...] = ()
    """Numbers or output names. With none, the run takes all tables."""
    companies: tuple[str, ...] = ()
    confirm: bool = False
    """Allows what a run otherwise holds back, such as a mass deletion or taking over another project's table."""
    now: datetime | None = None
    """The time that date expressions start from, if not the present."""
    quick: bool = False
    repair: bool = False
    schedule: str = ""
    """A schedule whose tables, companies, options and time limit apply."""
    lock_timeout: float | None = None
    """Seconds to wait for a table that another run is writing, in place of the command's usual wait."""
    time_is_up: threading.Event | None = None
    """Given to a verify that may take several runs. Once it is set, the run leaves the remaining rows to the next."""
    clock: SystemClock = SYSTEM_CLOCK
    """Measures the time limit, and the wait for a table that another run is writing."""

    limits: RunLimits = DEFAULT_LIMITS
    exports: tuple[str, ...] = ()
    """For `export`: their names. With none, the run takes all."""

    @property
    def waits_for_busy_tables(self) -> bool:
        """Whether a table that another run is writing is put off until it is free, rather than skipped."""
        return bool(self.lock_timeout)

    @property
    def is_for_all_tables(self) -> bool:
        return not (self.tables or self.companies)

    @property
    def may_replace_all_data(self) -> bool:
        """Another environment or company replaces all the tables' rows, so only a run of them all may confirm that."""
        return self.confirm and self.command != "verify" and self.is_for_all_tables

    def arguments(self) -> list[str]:
        """The same request as a command line."""
        chosen = [*(f"--table={name}" for name in self.tables), *(f"--company={name}" for name in self.companies)]
        chosen += [f"--name={name}" for name in self.exports]
        if self.schedule:
            chosen.append(f"--schedule={self.schedule}")
        return [self.command, *chosen, *(f"--{flag}" for flag in ("confirm", "quick", "repair") if getattr(self, flag))]
