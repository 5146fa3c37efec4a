"""The optional app that lets people and the Job Queue in Business Central give work to agents."""

from pathlib import Path

from bcdesk.connector.apps import SERVICE_TASKS
from bcdesk.connector.export import Export


def export_tasks_app(directory: Path, id_base: int | None = None, *, force: bool = False) -> Export:
    """Writes the project, or brings an earlier export up to date, by the same rules as the connector's export."""
    ids, update = SERVICE_TASKS.plan(directory, id_base, force)
    update.write()
    return Export(directory, ids[0], ids[-1], list(update.changes))
