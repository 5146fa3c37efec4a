"""Which run wrote a row. Rows do not record that, so it is worked out from the runs' journals."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from bcdesk.journal.files import list_runs
from bcdesk.journal.following import JournalFollower
from bcdesk.model.errors import BcdeskError
from bcdesk.model.events import TableCompany

_JOURNALS_READ = 300


@dataclass(frozen=True)
class WritingRun:
    run: str
    command: str
    started: float


def find_writing_run(logs: Path, table: TableCompany, modified: datetime, database: str) -> WritingRun | None:
    """The first run that wrote to the table after BC last changed the row, if the journals go back that far."""
    runs = [files for files in reversed(list_runs(logs)) if files.command in ("load", "sync", "verify")]
    earlier = sum(files.run < f"{modified:%Y%m%d-%H%M%S}-{modified.microsecond // 1000:03}" for files in runs)
    # The run before the change may have been going on at that time.
    for files in runs[max(0, earlier - 1) :][:_JOURNALS_READ]:
        try:
            run = JournalFollower(files).read_all()
        except BcdeskError:
            return None
        state = run.tables.get(table)
        if not state or run.destination != database or (state.ended or 0) < modified.timestamp():
            continue
        if state.row_counts.inserted or state.row_counts.updated:
            wrote_all = state.row_counts.inserted >= state.rows
            return WritingRun(run.run, run.command, run.started) if earlier or wrote_all else None
    return None
