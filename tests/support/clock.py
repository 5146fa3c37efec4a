"""A clock for runs and agents, which a test moves."""

import time
from contextlib import contextmanager
from datetime import timedelta

from bcdesk.model.clock import SystemClock, local_now


class FakeClock(SystemClock):
    """Its timers fire only when the test says so. Its time passes by itself until `freeze` is called."""

    def __init__(self):
        self._timers = []
        self._frozen_at = None
        self._skipped = 0
        self.set_time(local_now())

    def monotonic(self):
        return (self._frozen_at or time.monotonic()) + self._skipped

    def now(self):
        moment, set_at = self._time_set
        return moment + timedelta(seconds=self.monotonic() - set_at)

    @contextmanager
    def timer(self, seconds, action):
        entry = (self.monotonic() + seconds, action)
        self._timers.append(entry)
        try:
            yield
        finally:
            self._timers.remove(entry)

    def set_time(self, moment):
        """Sets the time of day, as an administrator would. No time passes for pauses and limits."""
        self._time_set = (moment, self.monotonic())

    def freeze(self):
        self._frozen_at = time.monotonic()

    def advance(self, seconds):
        self._skipped += seconds
        for due, action in list(self._timers):
            if due <= self.monotonic():
                action()

    def fire_timers(self, count=None):
        """Fires that many of the timers that are due first, or all of them, although no time passes."""
        for _, action in sorted(self._timers, key=lambda entry: entry[0])[:count]:
            action()
