"""What a project's company names mean, for work that has not opened the database."""

from collections.abc import Sequence

from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import BcdeskError, Cancelled, known
from bcdesk.model.tables import Company
from bcdesk.project import Project
from bcdesk.runs.companies import match_companies
from bcdesk.runs.connect import open_destination


def read_companies(project: Project) -> list[CompanyRecord]:
    """Empty where the database cannot be opened or holds another environment. Names then mean what they do in BC."""
    try:
        with open_destination(project, create=False) as destination:
            if not destination.is_set_up():
                return []
            if destination.setting("environment") != project.settings.source.address.environment:
                return []
            return destination.companies()
    except Cancelled:
        raise
    except BcdeskError:
        return []


def copied_companies(project: Project, companies: Sequence[Company]) -> list[Company]:
    """Those of BC's `companies` that a run would copy, each once. Raises if one of them cannot be read."""
    membership = match_companies(project.settings.source.companies, companies, read_companies(project))
    return [known(member.company) for member in membership.members]
