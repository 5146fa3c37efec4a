"""The columns that are read for a file, and those of them that it shows."""

from dataclasses import replace

from bcdesk.destinations.exports.names import LEFT_OUT_TYPES, default_mapping
from bcdesk.mapping import MappingEntry
from bcdesk.mapping.names import claim_name, fold_name
from bcdesk.model.control import RunControl
from bcdesk.model.layout import Layout
from bcdesk.model.names import join_first
from bcdesk.planning.tables import TablePlan


def file_columns(plan: TablePlan, control: RunControl) -> tuple[Layout, set[str]]:
    """Returns the layout to read, and the names of the columns to write."""
    table = plan.table
    mapping = (plan.mapping or default_mapping(table)).numbered_for(table)
    left_out = {field.no: field.name for field in table.fields if field.type in LEFT_OUT_TYPES}
    shown = [entry for entry in mapping.entries if entry.no not in left_out or entry.function]
    if plan.mapping and (mapped := [left_out[entry.no] for entry in mapping.entries if entry not in shown]):
        control.info(f"A file has no Blob or Media fields, so these are left out: {join_first(mapped, ', ')}.")
    # Rows are told apart by their key while they are read, even where the file is not to have it.
    taken = {fold_name(entry.mapped_name) for entry in shown}
    unmapped_key = [
        MappingEntry(no, table.by_number[no].name, claim_name("key", "_", taken))
        for no in table.key
        if no in table.by_number and all(entry.no != no or entry.function for entry in shown)
    ]
    layout, warnings = replace(plan, mapping=replace(mapping, entries=shown + unmapped_key)).layout_with_names({})
    # Only the default layout warns of the fields that have a type which cannot be read.
    for warning in warnings if plan.mapping else plan.layout_with_names({})[1]:
        control.warn(warning)
    return replace(layout, marks_closing=True), {entry.mapped_name for entry in shown}
