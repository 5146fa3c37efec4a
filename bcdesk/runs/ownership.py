"""Taking a table for the project before a run writes it, or holding it for the project that has it."""

from bcdesk.planning.owners import as_owner, is_owner, may_write, ownership_error
from bcdesk.project import Project, TableSettings
from bcdesk.replication.job import TableJob
from bcdesk.runs.request import RunRequest


def require_ownership(job: TableJob, project: Project, entry: TableSettings, request: RunRequest) -> None:
    """Call this with the table's lock held. A load or sync takes a table that has no owner, and a verify takes none."""
    ours, theirs, is_verify = as_owner(project, entry), job.replica.owner(), request.command == "verify"
    if theirs and not is_owner(project, theirs):
        # A verify's verdict goes into the owner's status, so it must be about the same rows.
        only_reads = is_verify and not request.repair and ours.definition == theirs.definition
        if is_verify or not request.confirm:
            if only_reads or may_write(project, entry, theirs, is_shared_table=not job.unit.company):
                return
            raise ownership_error(theirs, str(job.unit))
        job.control.warn(f"This project takes over {job.unit} from the project {theirs}.")
    if theirs != ours and not is_verify:
        job.replica.set_owner(ours)
