"""What a project's company names mean, for work outside a run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bcdesk.model.destination import CompanyRecord
from bcdesk.model.errors import BcdeskError, Cancelled, unwrap
from bcdesk.model.tables import Company
from bcdesk.planning.companies import CompanyNames, ProjectCompany, match_companies
from bcdesk.planning.connect import open_destination
from bcdesk.project import Project, Settings

if TYPE_CHECKING:
    from bcdesk.destinations.database import SqlDestination


def match_project_companies(
    project: Project, companies: Sequence[Company], destination: "SqlDestination | None"
) -> list[ProjectCompany]:
    """The project's companies as a run would find them among BC's `companies`. Nothing is stored."""
    settings = project.settings
    records = destination.companies() if destination and destination.is_set_up() else []
    own_schemas = settings.destination.schema_per_company
    return match_companies(settings.source.companies, companies, records, own_schemas).companies


def stored_companies(project: Project) -> list[CompanyRecord] | None:
    """Returns None if the database cannot be opened, and no company if it is new or holds another environment."""
    try:
        with open_destination(project, create=False) as destination:
            ours = project.settings.source.address.environment
            holds_ours = destination.is_set_up() and destination.setting("environment") == ours
            return destination.companies() if holds_ours else []
    except Cancelled:
        raise
    except BcdeskError:
        return None


def stored_companies_or_empty(project: Project) -> list[CompanyRecord]:
    """This serves work that can do without the database. Names then mean what they do in BC."""
    return stored_companies(project) or []


def copied_companies(project: Project, companies: Sequence[Company]) -> list[Company]:
    """Those of BC's `companies` that a run would copy, each once. Raises if one of them cannot be read."""
    found = match_companies(project.settings.source.companies, companies, stored_companies_or_empty(project))
    return [unwrap(matched.company) for matched in found.companies]


def with_listed_spellings(project: Project) -> Settings:
    """A schedule may name a company by any name that the database knows for it, such as the one before a rename."""
    settings = project.settings
    listed = settings.source.companies
    if all(CompanyNames(listed).is_listed(name) for schedule in settings.schedules for name in schedule.companies):
        return settings
    names = CompanyNames(listed, records=stored_companies_or_empty(project))

    def as_listed(name: str) -> str:
        return next((spelling for spelling in listed if names.are_same(spelling, name)), name)

    renamed = [old.model_copy(update={"companies": tuple(map(as_listed, old.companies))}) for old in settings.schedules]
    return settings.model_copy(update={"schedules": tuple(renamed)})
