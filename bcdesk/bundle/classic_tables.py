"""What classic scripts need from Business Central: each table's name, whether companies share it, and a mapping."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from bcdesk.mapping import MappingFile
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, InputError
from bcdesk.model.layout import COMPANY_COLUMN
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.companies import company_names_to_copy, find_company
from bcdesk.planning.connect import open_destination, open_source, with_few_retries
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.planning.unlogged_deletions import unlogged_deletions_problem
from bcdesk.project import Project, TableSettings
from bcdesk.project.mappings import free_path


@dataclass(frozen=True)
class ClassicTable:
    entry: TableSettings
    """With an output and a mapping, even if the project's has none yet."""
    per_company: bool
    needs_full_read: bool
    """Its rows can change, or enter its view, while SystemModifiedAt stands still."""
    new_mapping: str
    """The text of the mapping file, if that is still to be written."""


def classic_tables(
    project: Project, control: RunControl | None, warn: Callable[[str], None]
) -> tuple[list[str], list[ClassicTable]]:
    """The project's companies and its tables."""
    with open_source(with_few_retries(project), control) as source:
        companies = source.companies()
        names = list(company_names_to_copy(project.settings.source.companies, companies))
        planned = plan_tables(project, source, browsing_company(project, companies), datetime.now(UTC))
        for broken in (plan for plan in planned if isinstance(plan, BrokenTable)):
            raise broken.error
        plans = [plan for plan in planned if isinstance(plan, TablePlan)]
        for name in names:
            if problem := unlogged_deletions_problem(project.settings, source, find_company(name, companies), plans):
                warn(str(problem))
    known = _ask_the_database(project, plans, len(names), control, warn)
    tables: list[ClassicTable] = []
    for plan in plans:
        path, text = plan.settings.mapping, ""
        if not path:
            path = free_path(project.folder, plan.output, (each.entry.mapping for each in tables))
            text = MappingFile.for_table(plan.table, None, known.get(plan.output, {})).dumps()
        entry = plan.settings.model_copy(update={"output": plan.output, "mapping": path})
        is_calculated = plan.view.moving or plan.view.on_flow_field or plan.layout(None)[0].has_flow_fields
        tables.append(ClassicTable(entry, plan.table.per_company, is_calculated, text))
    return names, tables


def _ask_the_database(
    project: Project, plans: list[TablePlan], companies: int, control: RunControl | None, warn: Callable[[str], None]
) -> dict[str, dict[int, str]]:
    """The names that the columns have. Refuses a table in which one company's rows would replace another's."""
    shared = [
        plan
        for plan in plans
        if plan.table.per_company
        and (len(plan.settings.companies) or companies) > 1
        and not project.settings.destination.schema_per_company
    ]
    known: dict[str, dict[int, str]] = {}
    try:
        with open_destination(project, control, create=False) as destination:
            shapes = ((plan, destination.inspect(destination.place(plan.output))) for plan in shared)
            mixed = [plan for plan, shape in shapes if shape and not shape.find(COMPANY_COLUMN)]
            if destination.is_set_up():
                known = {plan.output: destination.column_names(plan.output) for plan in plans}
    except Cancelled:
        raise
    except BcdeskError as error:
        mixed = [plan for plan in shared if plan.settings.adopt]
        warn(f"The database could not be asked, so any new mapping has the default column names. {error.what}")
    if mixed:
        raise InputError(
            "bundle.classic",
            f"{mixed[0].output} is not known to have {COMPANY_COLUMN}, so companies would replace each other's rows.",
            "Set adopt = true for it and run `bcdesk load`, which adds that column.",
        )
    return known
