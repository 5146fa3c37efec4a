"""Showing a run: bars on a terminal, plain lines in a log file."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

import click

from bcdesk.cli.output import sanitize
from bcdesk.journal import RunState, wording
from bcdesk.journal.outcome import summary
from bcdesk.model import events
from bcdesk.model.errors import Problem

if TYPE_CHECKING:
    from bcdesk.cli.bars import ProgressBars

_NOTICEABLE_SECONDS = 1.0


class TerminalReporter:
    def __init__(self, quiet: bool) -> None:
        """`quiet` keeps standard output free for JSON."""
        self._quiet = quiet
        self._state = RunState()
        self._printed_problems: set[Problem] = set()
        self._bars: ProgressBars | None = None

    def __enter__(self) -> Self:
        if not self._quiet and sys.stdout.isatty() and sys.stderr.isatty():
            from bcdesk.cli import bars

            self._bars = bars.ProgressBars(self._state)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.close()
            self._bars = None
        if self._state.tables:
            self.print("info", summary(self._state))
        elif self._state.status == "cancelled":
            self.print("info", "Cancelled.")

    def show(self, event: events.Event) -> None:
        self._state.apply(event)
        if self._bars:
            self._bars.update(event)
        if isinstance(event, events.TableFinished | events.RunFinished) and event.problem:
            # One cause, such as a wrong secret, is printed once however many tables it stops.
            if event.problem in self._printed_problems:
                return
            self._printed_problems.add(event.problem)
        elif isinstance(event, events.RunStarted | events.RunFinished):
            return
        if isinstance(event, events.Message) and event.level == "info" and (event.detail or not self._state.tables):
            return
        # Before the tables are known, a retry that fails at once is left to its error. A long one must not look stuck.
        if isinstance(event, events.Waiting) and not self._state.tables and event.seconds >= _NOTICEABLE_SECONDS:
            self.print("info", f"Waiting {wording.duration(event.seconds)}: {event.reason}.")
        if line := wording.log_line(event):
            started = time.strftime("%Y-%m-%d %H:%M:%S ") if isinstance(event, events.Planned) else ""
            self.print(line[0], started + line[1])
        if isinstance(event, events.TableFinished) and (verdict := self._state.tables[event.table_company].verdict):
            for text in wording.difference_lines(verdict):
                self.print("info", text)

    def print(self, level: events.Level, text: str) -> None:
        text = sanitize(text if level == "info" else f"{level.capitalize()}: {text}")
        try:
            if self._bars:
                self._bars.print(level, text)
            elif level != "info" or not self._quiet:
                click.echo(text, err=level != "info")
        except OSError:
            # A closed pipe or a full log file must not stop the copy: the journal has every line. The text that is
            # still buffered goes nowhere, or Python would fail to flush it and change the exit code.
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), (sys.stdout if level == "info" else sys.stderr).fileno())
