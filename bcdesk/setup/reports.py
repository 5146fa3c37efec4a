"""Giving a project the tables and fields that the reports need. The sync that follows makes the views."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from bcdesk.destinations.database import SqlDestination
from bcdesk.mapping import sql_name
from bcdesk.mapping.editing import MappingEditor
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.names import numbered_names
from bcdesk.model.remedies import Remedy, sentences
from bcdesk.planning.companies import ProjectCompany, any_company
from bcdesk.planning.connect import open_destination, open_source
from bcdesk.planning.recorded_companies import match_project_companies
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project, Settings, TableSettings
from bcdesk.project.mappings import MappingEdit, mapping_bytes, mapping_path, require_unchanged
from bcdesk.project.settings import ReportSettings
from bcdesk.reporting.needs import NEEDS
from bcdesk.reporting.views.rules import (
    covered_companies,
    entry_for,
    is_read,
    require_unmasked_figures,
    require_whole,
    unmapped_fields,
)
from bcdesk.reporting.views.updating import ViewState, drop_views, require_free_names, stored_state
from bcdesk.setup.draft import ProjectDraft


@dataclass
class AddedReports:
    reports: ReportSettings
    tables: list[TableSettings] = field(default_factory=list)
    """The new entries."""
    fields: dict[str, list[str]] = field(default_factory=dict)
    """The names of the fields that a mapping gains, by its table's output."""
    edits: list[MappingEdit] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def applied_to(self, draft: ProjectDraft) -> ProjectDraft:
        for edit in self.edits:
            earlier = draft.mapping_edit(edit.path)
            draft = draft.with_mapping(edit.path, replace(earlier, mapping=edit.mapping) if earlier else edit)
        return replace(draft, tables=(*draft.tables, *self.tables), reports=self.reports)

    def settings_after(self, settings: Settings) -> Settings:
        return settings.model_copy(update={"tables": (*settings.tables, *self.tables), "reports": self.reports})


def plan_reports(project: Project, secret: str | None = None) -> AddedReports:
    """Works out what the project lacks, and raises if the reports could not be right. It writes nothing."""
    settings = project.settings
    if settings.tables and all(entry.endpoint for entry in settings.tables):
        raise InputError(
            "reports.endpoints",
            "The reports need the connector, and this project copies only endpoints. Those cannot tell closing entries "
            "from others, so a closed year's figures would be wrong.",
            "Install the connector, add table 17 (G/L Entry) to the project, and try again.",
        )
    with open_source(project, secret=secret) as source, open_destination(project, create=False) as destination:
        require_free_names(destination)
        listed = match_project_companies(project, source.companies(), destination)
        added = AddedReports(settings.reports.model_copy(update={"enabled": True}))
        companies = _choose_companies(added, settings, listed)
        _add_tables(added, settings, companies, destination)
        after = replace(project, settings=added.settings_after(settings))
        for plan in plan_tables(after, source, any_company(companies), datetime.now(UTC)):
            if not is_read(after.settings, plan.settings, companies):
                continue
            if isinstance(plan, BrokenTable):
                raise plan.error
            require_whole(plan)
            require_unmasked_figures(plan)
            _add_fields(added, project, plan, destination)
    if added.tables and any(entry.tables and entry.command == "sync" for entry in settings.schedules):
        added.warnings.append("A schedule syncs only the tables that it names. See that one covers the new tables.")
    return added


def add_reports(project: Project, secret: str | None = None) -> tuple[Project, AddedReports]:
    """Saves what `plan_reports` finds, and returns the project as it now is. Sync it to make the views."""
    added = plan_reports(project, secret)
    project.require_unchanged()
    for edit in added.edits:
        require_unchanged(project.folder, edit)
    for edit in added.edits:
        edit.mapping.write(mapping_path(project.folder, edit.path))
    settings = added.settings_after(project.settings)
    return (project if settings == project.settings else project.save(settings)), added


def made_views(project: Project) -> list[str]:
    """The views' names in the database. It raises unless the last run left them all complete."""
    with open_destination(project, create=False) as destination:
        state = stored_state(destination) if destination.is_set_up() else ViewState()
        if state.gaps or not state.queries:
            raise BcdeskError(
                "reports.incomplete",
                " ".join(gap.what for gap in state.gaps) or "The report views are not made yet.",
                sentences(*dict.fromkeys(gap.step for gap in state.gaps)) or Remedy.SYNC,
            )
        return [str(destination.location(name)) for name in state.queries]


def remove_reports(project: Project) -> list[str]:
    """Drops the views and returns their names. The tables stay in the project, and may then be filtered."""
    project.require_unchanged()
    with open_destination(project, create=False) as destination:
        dropped = drop_views(destination) if destination.is_set_up() else []
    if project.settings.reports.enabled:
        reports = project.settings.reports.model_copy(update={"enabled": False})
        project.save(project.settings.model_copy(update={"reports": reports}))
    return dropped


def _choose_companies(
    added: AddedReports, settings: Settings, listed: Sequence[ProjectCompany]
) -> list[ProjectCompany]:
    """Unless [reports] names its companies, it leaves out those for which the user has chosen not to copy a table."""
    companies = covered_companies(settings, listed)
    present = [need for need in NEEDS.values() if any(entry.table == need.table for entry in settings.tables)]
    lacking = {
        company.listed_as: need
        for need in reversed(present)
        for company in companies
        if not entry_for(settings, need.table, company.is_called)
    }
    kept = [company for company in companies if company.listed_as not in lacking]
    if lacking and (settings.reports.companies or not kept):
        name, need = next(iter(lacking.items()))
        raise InputError(
            "reports.company",
            f"The reports need {need} for {name}, and the project copies it only for other companies.",
            "Add the company to that table's companies, or name only the others in [reports].",
        )
    for name, need in lacking.items():
        added.warnings.append(f"The reports leave out {name}, because the project does not copy {need} for it.")
    if lacking:
        added.reports = added.reports.model_copy(update={"companies": tuple(company.listed_as for company in kept)})
    return kept


def _add_tables(
    added: AddedReports, settings: Settings, companies: Sequence[ProjectCompany], destination: SqlDestination
) -> None:
    outputs = {entry.output.casefold() for entry in settings.tables}
    only = tuple(company.listed_as for company in companies) if added.reports.companies else ()

    def is_free(output: str, table: int) -> bool:
        """A table that BCCL or the user made keeps its name. One that bcdesk made for this table is used again."""
        location = destination.location(output, companies[0].record)
        record = destination.table_record(location)
        is_taken = record.table != table if record else destination.inspect(location) is not None
        return not is_taken and output.casefold() not in outputs

    for need in NEEDS.values():
        if all(entry.table != need.table for entry in settings.tables):
            output = next(name for name in numbered_names(sql_name(need.name)) if is_free(name, need.table))
            added.tables.append(TableSettings(table=need.table, output=output, companies=only))


def _add_fields(added: AddedReports, project: Project, plan: TablePlan, destination: SqlDestination) -> None:
    fields = unmapped_fields(plan)
    if not (fields and plan.mapping):
        return
    known = destination.column_names(plan.output)
    editor, numbers = MappingEditor(plan.mapping, plan.table, known), {each.no for each in fields}
    path = plan.settings.mapping
    changed = editor.with_fields(row for row in editor.rows if row.no in numbers)
    added.edits.append(MappingEdit(path, changed, mapping_bytes(mapping_path(project.folder, path))))
    added.fields[plan.output] = [each.name for each in fields]
    if any(each.mapping and project.path(each.mapping) == project.path(path) for each in project.settings.exports):
        added.warnings.append(f"An export also uses {path}, so its file gets the new columns too.")
