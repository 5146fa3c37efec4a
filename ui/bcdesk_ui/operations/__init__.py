"""The Operations page: the status, alerts, logs, purging, and what follows a run."""
