"""A run's events as JSON lines under logs/. Any process can follow a run, or ask it to stop, through these files."""

from bcdesk.journal.files import FORMAT_VERSION, RunFiles, list_runs, new_run_id
from bcdesk.journal.following import JournalFollower
from bcdesk.journal.recording import JournalWriter
from bcdesk.journal.state import RunState, TableState

__all__ = [
    "FORMAT_VERSION",
    "JournalFollower",
    "JournalWriter",
    "RunFiles",
    "RunState",
    "TableState",
    "list_runs",
    "new_run_id",
]
