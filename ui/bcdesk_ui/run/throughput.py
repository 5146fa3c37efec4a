"""Rows a second over the course of a run."""

from collections.abc import Iterable

from bcdesk.model.events import Event, Progress, RunStarted, TableCompany

MOST_POINTS = 120


class Throughput:
    """However long the run, it keeps so many points: each then covers twice the time."""

    def __init__(self) -> None:
        self._rows: list[int] = []
        self._seconds = 1.0
        self._start: float | None = None
        self._latest: dict[TableCompany, Progress] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, RunStarted):
                self._start = event.at
            elif isinstance(event, Progress):
                earlier, self._latest[event.unit] = self._latest.get(event.unit), event
                # A resumed load starts at the rows that it already has, which were not read now.
                if earlier and earlier.phase in (event.phase, "reading") and event.rows > earlier.rows:
                    self._spread(event.rows - earlier.rows, earlier.at, event.at)

    def rates(self, now: float) -> list[float]:
        """The point that is still being filled is left out."""
        last = self._place(now)
        return [rows / self._seconds for rows in self._rows[:last]]

    def _spread(self, rows: int, start: float, end: float) -> None:
        last = self._place(end)
        first = min(last, self._place(start))
        each, rest = divmod(rows, last - first + 1)
        for place in range(first, last + 1):
            self._rows[place] += each + rest * (place == last)

    def _place(self, at: float) -> int:
        self._start = at if self._start is None else self._start
        while (place := int(max(0, at - self._start) / self._seconds)) >= MOST_POINTS:
            self._rows = [sum(self._rows[first : first + 2]) for first in range(0, len(self._rows), 2)]
            self._seconds *= 2
        self._rows += [0] * (place + 1 - len(self._rows))
        return place
