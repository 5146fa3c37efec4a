"""Comparing a project's profile with what its Business Central has."""

from collections.abc import Sequence

from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.tables import Table
from bcdesk.planning.companies import any_company, match_companies
from bcdesk.planning.connect import open_source, with_few_retries
from bcdesk.planning.recorded_companies import stored_companies_or_empty
from bcdesk.profiles.link import LINK_FILE
from bcdesk.project import Project


def describe_tables(
    project: Project, refs: Sequence[int | str], secret: str | None = None, control: RunControl | None = None
) -> dict[int | str, Table | BcdeskError]:
    with open_source(with_few_retries(project), control, secret) as source:
        listed = project.settings.source.companies
        found = match_companies(listed, source.companies(), stored_companies_or_empty(project))
        return source.find(any_company(found.companies), refs)


def without_lacking(project: Project, control: RunControl | None = None) -> tuple[Project, list[str]]:
    """Returns the project without the parts of its profile that BC lacks, and a warning for each."""
    if not (project.folder / LINK_FILE).exists():
        return project, []
    from bcdesk.profiles.merging import checked_against_bc

    try:
        return checked_against_bc(project, lambda refs: describe_tables(project, refs, control=control))
    except Cancelled:
        raise
    except BcdeskError:
        # The caller is about to reach BC itself, and reports the fault in its own way.
        return project, []
