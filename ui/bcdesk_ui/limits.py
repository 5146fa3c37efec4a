"""How often the window looks for changes, and how much it shows at once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class WindowLimits:
    file_poll_milliseconds: int = 1500
    """The time between two checks of the project's file, or of the mapping file that is shown."""
    run_poll_milliseconds: int = 1000
    """The time between two checks for a new run, or of the agent's state."""
    save_check_seconds: float = 5
    """Saving a filter waits this long for the database to say whether the table has been loaded."""
    agent_refresh_seconds: float = 10
    """Pages are refreshed for the agent's routine runs at most this often."""
    long_run_seconds: float = 30
    """A run of the agent's is shown once it has lasted this long."""
    stale_run_seconds: float = 60
    """The run on the screen gives way to one of the agent's that began this long after it ended."""
    history_runs: int = 100
    """The History page lists this many runs until the user asks for more."""
