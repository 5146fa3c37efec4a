"""Giving dimension columns to all of a project's tables that have a dimension set."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from bcdesk.destinations.database import SqlDestination
from bcdesk.mapping import MappingFile
from bcdesk.mapping.editing import MappingEditor, main_set_field
from bcdesk.mapping.file import dimension_code
from bcdesk.model.errors import InputError
from bcdesk.model.names import did_you_mean
from bcdesk.planning.browsing import browsing_company
from bcdesk.planning.connect import open_destination, open_source
from bcdesk.planning.dimensions import project_dimensions
from bcdesk.planning.tables import BrokenTable, TablePlan, plan_tables
from bcdesk.project import Project
from bcdesk.project.mappings import MappingEdit, free_path, mapping_bytes, mapping_path, require_unchanged
from bcdesk.setup.draft import ProjectDraft


@dataclass(frozen=True)
class ChangedTable:
    output: str
    mapping: str
    columns: list[str]
    """The new columns. There are none if the table had all those dimensions."""
    is_new_mapping: bool


@dataclass
class AddedDimensions:
    tables: list[ChangedTable] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    edits: dict[int, MappingEdit] = field(default_factory=dict)
    """The changed mappings, by their table's place in the project."""

    def applied_to(self, draft: ProjectDraft) -> ProjectDraft:
        for index, edit in self.edits.items():
            earlier = draft.mapping_edit(edit.path)
            changed = replace(earlier, mapping=edit.mapping) if earlier else edit
            draft = draft.with_mapping(edit.path, changed).with_table(index, mapping=edit.path)
        return draft


def plan_dimensions(project: Project, codes: Sequence[str] | None, secret: str | None = None) -> AddedDimensions:
    """Works out the mappings with these dimensions, or with all of them. It writes nothing."""
    with open_source(project, secret=secret) as source:
        offered = project_dimensions(project, source)
        plans = plan_tables(project, source, browsing_company(project, source.companies()), datetime.now(UTC))
    wanted = {code: _name_of(code, offered) for code in map(dimension_code, offered if codes is None else codes)}
    if not wanted:
        raise InputError("dimension.unknown", "The project's companies have no dimensions.", "Set some up in BC first.")
    added = AddedDimensions()
    with open_destination(project, create=False) as destination:
        for index, plan in enumerate(plans):
            try:
                if isinstance(plan, BrokenTable):
                    added.warnings.append(f"{plan.output} was left as it is. {plan.error.what}")
                elif plan.table.endpoint:
                    added.warnings.append(f"{plan.output} was left as it is, since an endpoint has no dimension sets.")
                elif main_set_field(plan.table):
                    _add_to_table(added, project, index, plan, destination, wanted)
            except InputError as error:
                added.warnings.append(f"{plan.output} was left as it is. {error.what}")
    if not added.tables:
        what = " ".join(['No table of the project can take them, by a field "Dimension Set ID".', *added.warnings])
        raise InputError("dimension.no_tables", what, "Add a table of entries or documents, such as 17 (G/L Entry).")
    if first_mapped := [table.output for table in added.tables if table.is_new_mapping]:
        added.warnings.append(
            "These tables get a mapping, so a field that is new in BC is not copied until you add it there: "
            f"{', '.join(first_mapped)}."
        )
    return added


def add_dimensions(project: Project, codes: Sequence[str] | None) -> AddedDimensions:
    """The mappings are written before the settings that name them, so that no run finds one missing."""
    added = plan_dimensions(project, codes)
    project.require_unchanged()
    for edit in added.edits.values():
        require_unchanged(project.folder, edit)
    tables = list(project.settings.tables)
    for index, edit in added.edits.items():
        edit.mapping.write(mapping_path(project.folder, edit.path))
        tables[index] = tables[index].model_copy(update={"mapping": edit.path})
    if tuple(tables) != project.settings.tables:
        project.save(project.settings.model_copy(update={"tables": tuple(tables)}))
    return added


def _name_of(code: str, offered: dict[str, str]) -> str:
    if code not in offered:
        step = f"{did_you_mean(code, offered)}Their dimensions are: {', '.join(offered) or 'none'}."
        raise InputError("dimension.unknown", f'None of the project\'s companies has a dimension "{code}".', step)
    return offered[code]


def _add_to_table(
    added: AddedDimensions,
    project: Project,
    index: int,
    plan: TablePlan,
    destination: SqlDestination,
    wanted: dict[str, str],
) -> None:
    """A table's first mapping has just the columns that it has without one."""
    table, path, stored = plan.table, plan.settings.mapping, destination if destination.is_set_up() else None
    names = {column.field.no: column.name for column in plan.layout(stored)[0].columns}
    mapping = plan.mapping or MappingFile.for_table(table, names, names)
    editor = MappingEditor(mapping, table, (stored.column_names(plan.output) if stored else {}) | names, wanted)
    rows = [row for row in editor.rows if row.is_dimension and row.source_no == main_set_field(table)]
    changed = editor.with_fields(rows)
    columns = [entry.mapped_name for entry in changed.entries if entry not in mapping.entries]
    if columns:
        base = mapping_bytes(mapping_path(project.folder, path)) if path else None
        taken = [*project.unsaved, *(edit.path for edit in added.edits.values())]
        path = path or free_path(project.folder, plan.output, taken)
        added.edits[index] = MappingEdit(path, changed, base)
        if any(each.mapping and project.path(each.mapping) == project.path(path) for each in project.settings.exports):
            added.warnings.append(f"An export also uses {path}, so its file gets the new columns too.")
    added.tables.append(ChangedTable(plan.output, path, columns, is_new_mapping=not plan.mapping))
