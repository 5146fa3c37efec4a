"""One clock for bcdesk and the demo, which a history moves on by days at no cost."""

import importlib
import os
import threading
import time
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import bcdesk
from bcdesk.model.clock import SystemClock

_TICK = timedelta(milliseconds=1)


@cache
def _modules_that_ask_the_time():
    root = Path(bcdesk.__file__).parent
    paths = (path for path in root.rglob("*.py") if "datetime.now(" in path.read_text(encoding="utf-8"))
    names = (".".join(path.relative_to(root.parent).with_suffix("").parts) for path in paths)
    return [importlib.import_module(name.removesuffix(".__init__")) for name in names]


class _StandsForDatetime(type):
    def __instancecheck__(cls, instance):
        return isinstance(instance, datetime)


class Clock:
    """It gains a millisecond whenever it is read, so no two moments are the same."""

    def __init__(self, patch, start):
        self._now = start.astimezone(UTC)
        self._mutex = threading.Lock()
        self._file_times = {}
        clock = self

        class Datetime(datetime, metaclass=_StandsForDatetime):
            def __new__(cls, *arguments, **options):
                return datetime(*arguments, **options)  # noqa: DTZ001 - the caller's choice

            @staticmethod
            def now(tz=None):
                return clock.now().astimezone(tz) if tz else clock.now().astimezone().replace(tzinfo=None)

        for module in _modules_that_ask_the_time():
            patch.setattr(module, "datetime", Datetime)
        patch.setattr(time, "time", lambda: self.now().timestamp())

    def now(self):
        with self._mutex:
            self._now += _TICK
            return self._now

    def next_second(self):
        """bcdesk stores whole seconds, so what must be told apart happens in different ones."""
        with self._mutex:
            self._now = self._now.replace(microsecond=0) + timedelta(seconds=1)
            return self._now

    def move_to(self, moment):
        with self._mutex:
            self._now = max(self._now, moment.astimezone(UTC))

    def date_files(self, folder):
        """Gives this clock's time to the files that were written since the last call."""
        now = self.now().timestamp()
        for path in (*folder.glob("*.*"), *folder.glob("logs/*")):
            if self._file_times.get(path) != path.stat().st_mtime_ns:
                os.utime(path, (now, now))
                self._file_times[path] = path.stat().st_mtime_ns


class TimeLimits(SystemClock):
    """Stands in for the timers of the latest scheduled run, so that a history says when its time is up."""

    def __init__(self):
        self._alarms = []

    def forget(self):
        self._alarms.clear()

    def reach_first(self):
        """That tells a verify to end, and to leave the rest to its next run."""
        _, alarm = min(self._alarms, key=lambda each: each[0])
        alarm()

    def reach_all(self):
        for _, alarm in self._alarms:
            alarm()

    def timer(self, seconds, action):
        self._alarms.append((seconds, action))
        return nullcontext()
