"""A progress bar for each table that is being worked on."""

from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn
from rich.table import Column
from rich.text import Text

from bcdesk.cli.output import sanitize
from bcdesk.journal import RunState, wording
from bcdesk.model import events

_STYLES = {"info": "", "warning": "yellow", "error": "red"}


class ProgressBars:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._tasks: dict[events.TableCompany, TaskID] = {}
        self._progress = Progress(
            SpinnerColumn("line"),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=44)),
            BarColumn(bar_width=None),
            TextColumn("{task.fields[detail]}", markup=False, table_column=Column(no_wrap=True)),
            transient=True,
            expand=True,
        )
        self._progress.start()

    def close(self) -> None:
        self._progress.stop()

    def print(self, level: events.Level, text: str) -> None:
        self._progress.console.print(Text(text, _STYLES[level]), soft_wrap=True)

    def update(self, event: events.Event) -> None:
        if isinstance(event, events.TableFinished) and event.table_company in self._tasks:
            self._progress.remove_task(self._tasks.pop(event.table_company))
        if not isinstance(event, events.Progress):
            return
        if event.table_company not in self._tasks:
            self._tasks[event.table_company] = self._progress.add_task(
                sanitize(event.table_company), total=None, detail=""
            )
        table = self._state.tables[event.table_company]
        detail = f"{table.phase} {table.rows:,}" if table.rows else table.phase
        if table.rate and table.seconds_left is not None:
            detail = f"{table.rows:,}, {table.rate:,.0f}/s, {wording.duration(table.seconds_left)} left"
        self._progress.update(
            self._tasks[event.table_company], completed=table.rows, total=table.total or None, detail=detail
        )
