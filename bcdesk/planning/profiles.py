"""Comparing a project's profile with what its Business Central has."""

from collections.abc import Callable, Sequence

from bcdesk.bc.source import BusinessCentral
from bcdesk.model.errors import BcdeskError
from bcdesk.model.tables import Table
from bcdesk.planning.companies import any_company, match_companies
from bcdesk.planning.recorded_companies import stored_companies_or_empty
from bcdesk.profiles.link import LINK_FILE
from bcdesk.project import Project


def describe_tables(
    project: Project, source: BusinessCentral, refs: Sequence[int | str]
) -> dict[int | str, Table | BcdeskError]:
    found = match_companies(project.settings.source.companies, source.companies(), stored_companies_or_empty(project))
    return source.find(any_company(found.companies), refs)


def without_lacking(project: Project, source: BusinessCentral, warn: Callable[[str], object]) -> Project:
    """Returns the project without the parts of its profile that BC lacks, and warns of each."""
    if not (project.folder / LINK_FILE).exists():
        return project
    from bcdesk.profiles.merging import checked_against_bc

    project, lacking = checked_against_bc(project, lambda refs: describe_tables(project, source, refs))
    for sentence in lacking:
        warn(sentence)
    return project
