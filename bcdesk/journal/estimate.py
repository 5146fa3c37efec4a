"""How far a whole run has come, and how long it has left. What cannot be known is left out."""

import math
from dataclasses import dataclass

from bcdesk.journal.state import RunState

_FEWEST_SECONDS = 5
"""A speed that was measured over less time than this says little."""
_SILENT_SECONDS = 120
"""After this long without a row, the earlier speed no longer says when the run will end."""


@dataclass(frozen=True)
class Estimate:
    done: int
    total: int
    in_rows: bool
    """The numbers are rows once every table has been counted. Until then they are tables, each company's apart."""
    seconds_left: float | None = None

    @property
    def fraction(self) -> float:
        return self.done / self.total if self.total else 0


def estimate(state: RunState, now: float) -> Estimate:
    tables = state.tables.values()
    total = sum(table.rows_to_read or 0 for table in tables)
    # What a sync reads says little of its time, unless it has tables to load.
    has_totals = all(table.is_over or table.rows_to_read is not None for table in tables)
    if not (total and has_totals and (state.command != "sync" or state.has_counted_loads)):
        return Estimate(sum(table.is_over for table in tables), len(tables), in_rows=False)
    done = sum(table.rows_read for table in tables)
    return Estimate(done, total, in_rows=True, seconds_left=_seconds_left(state, total - done, now))


def _seconds_left(state: RunState, rows_left: int, now: float) -> float | None:
    """The speed is that of the last minutes, pauses included, so one slow page hardly moves the answer."""
    if state.is_over or not rows_left or not state.pace or state.waiting_for(now):
        return None
    (start, first), (end, last) = state.pace[0], state.pace[-1]
    if end - start < _FEWEST_SECONDS or last == first or now - end > _SILENT_SECONDS:
        return None
    return rows_left * (end - start) / (last - first)


def time_left_words(seconds: float) -> str:
    """Rounds up, and more coarsely the longer it is, since the estimate is no better than that."""
    if seconds < 60:
        return "less than a minute left"
    step = 1 if seconds <= 20 * 60 else 5 if seconds <= 2 * 3600 else 30
    hours, minutes = divmod(math.ceil(seconds / 60 / step) * step, 60)
    parts = (f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)
    return f"about {' '.join(parts)} left"


def waiting_words(state: RunState, now: float) -> str:
    reason = state.waiting_for(now)
    return reason and f"Waiting: {'BC is throttling' if reason == 'throttled' else reason}"
