"""The dimensions that a project can copy as columns."""

from bcdesk.bc.source import BusinessCentral
from bcdesk.model.dimensions import dimensions_of
from bcdesk.model.tables import Company
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.companies import company_called
from bcdesk.project import Project


def project_dimensions(project: Project, source: BusinessCentral) -> dict[str, str]:
    """The names of the dimensions that any of the project's companies has, in the order of their codes."""
    in_bc = source.companies()
    named = (company_called(name, in_bc) for name in project.settings.source.companies)
    companies: list[Company] = [browsing_company(project, in_bc), *filter(None, named)]
    found: dict[str, str] = {}
    for company in dict.fromkeys(companies):
        found = dimensions_of(source, company) | found
    return dict(sorted(found.items()))
