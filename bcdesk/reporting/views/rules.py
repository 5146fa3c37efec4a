"""Which of a project's entries the reports read, and what they require of them."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from bcdesk.filters import parse_view
from bcdesk.model.errors import InputError
from bcdesk.model.remedies import Remedy
from bcdesk.model.tables import Field
from bcdesk.planning.companies import ProjectCompany
from bcdesk.planning.tables import BrokenTable, TablePlan
from bcdesk.project import Settings, TableSettings
from bcdesk.reporting.needs import LABELS, NEEDS, Need

ONLY_FOR_NAMES = (18, 23, 27, 348, 349)
"""A filter on these tables leaves some rows of a report without a name, but changes no figure."""


def is_filtered(entry: TableSettings) -> bool:
    with suppress(InputError):
        return bool(parse_view(entry.view).conditions)
    return True


def lacks_whole_copy(entries: Sequence[TableSettings], table: int) -> bool:
    """Whether the reports need all the table's rows, and each of its entries has a filter."""
    needs_all = table in NEEDS and table not in ONLY_FOR_NAMES
    return needs_all and all(is_filtered(entry) for entry in entries if entry.table == table)


def entry_for(settings: Settings, table: int, is_called: Callable[[str], bool]) -> TableSettings | None:
    """The entry that holds a company's rows. A table may be listed twice, and then one without a filter is taken."""
    entries = (entry for entry in settings.tables if entry.table == table)
    copied = [entry for entry in entries if not entry.companies or any(map(is_called, entry.companies))]
    return min(copied, key=is_filtered, default=None)


def covered_companies(settings: Settings, companies: Sequence[ProjectCompany]) -> list[ProjectCompany]:
    """Those of the project's companies that the reports are for."""
    names = settings.reports.companies
    for name in names:
        if not any(company.is_called(name) for company in companies):
            raise InputError(
                "company.unknown",
                f'[reports] names "{name}", which is not among the companies in [source].',
                "Add it there, or take it out of [reports].",
            )
    return [company for company in companies if not names or any(map(company.is_called, names))]


def is_read(settings: Settings, entry: TableSettings, companies: Sequence[ProjectCompany]) -> bool:
    """Whether the reports of any of these companies read the entry's table."""
    return entry.table in NEEDS and any(entry_for(settings, entry.table, each.is_called) == entry for each in companies)


def require_whole(plan: TablePlan) -> None:
    if plan.view.conditions and plan.table.id not in ONLY_FOR_NAMES:
        raise InputError(
            "reports.filter",
            f"{plan.output} has a filter, and the reports' balances would be wrong without all its rows.",
            f"Remove the filter. For a filtered copy, list table {plan.table.id} again with another output.",
        )


def is_needed_for_figures(table: int, field: int) -> bool:
    return table in NEEDS and field in NEEDS[table].fields.values() and field not in LABELS[table]


def require_unmasked_figures(plan: TablePlan) -> None:
    for field in plan.masks.fields if plan.masks else ():
        if is_needed_for_figures(plan.table.id, field.no):
            raise InputError(
                "mask.refused",
                f'The field "{field.name}" of {plan.table} cannot be masked: the reports need it for their figures.',
                "Remove the mask, or turn the reports off.",
            )


def unmapped_fields(plan: TablePlan) -> list[Field]:
    """The fields that the reports need and the entry does not copy. It raises if BC cannot supply one."""
    need: Need = NEEDS[plan.table.id]
    copied = plan.layout_with_names({})[0].positions
    unmapped = []
    for name, no in need.fields.items():
        field = plan.table.by_number.get(no)
        if field and not field.why_unavailable:
            unmapped += [field] if no not in copied else []
        elif no not in need.optional:
            state = f"is {field.why_unavailable}" if field else "is not in this Business Central"
            what = f"The reports need field {no} ({field.name if field else name}) of {need}, which {state}."
            raise InputError("reports.no_field", what, "Use the tables' own views for your reports.")
    return unmapped


def checked_for_reports(
    settings: Settings, plans: Sequence[TablePlan | BrokenTable], companies: Sequence[ProjectCompany]
) -> list[TablePlan | BrokenTable]:
    """Stops each table whose filter or mapping would make a report wrong, before a run removes any row or value."""
    if not settings.reports.enabled:
        return list(plans)
    covered = covered_companies(settings, companies)

    def check(plan: TablePlan | BrokenTable) -> TablePlan | BrokenTable:
        try:
            if isinstance(plan, TablePlan) and is_read(settings, plan.settings, covered):
                require_whole(plan)
                require_unmasked_figures(plan)
                _require_mapped(plan)
        except InputError as error:
            return BrokenTable(plan.settings, plan.output, error)
        return plan

    return list(map(check, plans))


def _require_mapped(plan: TablePlan) -> None:
    if plan.mapping and (fields := unmapped_fields(plan)):
        names = ", ".join(f"{field.no} ({field.name})" for field in fields)
        what = f"The reports need these fields of {plan.output}, which {plan.settings.mapping} leaves out: {names}."
        raise InputError("reports.unmapped", what, Remedy.CREATE_REPORTS)
