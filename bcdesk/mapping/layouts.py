"""Decides the columns of a replicated table."""

from collections.abc import Mapping

from bcdesk.mapping.checks import FLOW_FIELD_COST, check_key, check_mapping
from bcdesk.mapping.file import MappingFile, default_fields
from bcdesk.mapping.lenient_json import MappingError, file_position
from bcdesk.mapping.names import NO_COLUMNS, claim_name, default_names, field_label, fold_name
from bcdesk.model.errors import BcdeskError
from bcdesk.model.flow_filters import is_date_filter
from bcdesk.model.layout import OWN_COLUMNS, Column, Layout
from bcdesk.model.names import join_first
from bcdesk.model.remedies import sentences
from bcdesk.model.tables import FieldType, Table, dimension_field, is_dimension_number


def build_layout(
    table: Table, output: str, mapping: MappingFile | None = None, known: Mapping[int, str] = NO_COLUMNS
) -> tuple[Layout, list[str]]:
    """The layout, and warnings about it. `known` holds the column that each field was last written to."""
    if finding := next(check_key(table), None):
        raise BcdeskError(finding.code, finding.what, finding.fix)
    if mapping is None:
        columns, warnings = _default_columns(table, output, known)
    else:
        columns, warnings = _mapped_columns(table, mapping, known)
    taken = {fold_name(column.name) for column in columns}
    for field in table.always_copied:
        if all(column.field.no != field.no for column in columns):
            earlier = known.get(field.no, field.name)
            columns.append(Column(field.name if fold_name(earlier) in taken else earlier, field))
    layout = Layout(output, table, tuple(columns))
    # A sync corrects a renamed dimension value by the set's id, so that is copied whatever the mapping says.
    for no in sorted(layout.dimensions.keys() - layout.positions.keys()):
        taken = set(map(fold_name, (*OWN_COLUMNS, *(column.name for column in columns))))
        name = default_names(table, known)[no]
        if fold_name(name) in taken:
            name = claim_name(default_names(table)[no], f"_{no}", taken)
        columns.append(Column(name, table.by_number[no]))
    return Layout(output, table, tuple(columns)), warnings


def _default_columns(table: Table, output: str, known: Mapping[int, str]) -> tuple[list[Column], list[str]]:
    names = default_names(table, known)
    # A column that is already there may hold stored text after all, and only a date filter does harm by being copied.
    flow_filters = [field for field in table.fields if field.is_likely_flow_filter and not is_date_filter(field.name)]
    wanted = {*default_fields(table), *(field.no for field in flow_filters if field.no in known)}
    chosen = [field.no for field in table.fields if field.no in wanted]
    warnings = []
    for no in sorted(set(known).difference(chosen, (field.no for field in table.always_copied))):
        if is_dimension_number(no):
            continue  # Its column is emptied, like that of any field which a mapping no longer has.
        field = table.by_number.get(no)
        state = f"of {table} is {field.why_left_out}" if field else f"is no longer in {table}"
        label = field_label(no, field.name if field else "")
        warnings.append(f'{label} {state}. The column "{known[no]}" of {output} is no longer updated.')
    # A stream is a link to a picture or a file, which nobody expects in a row.
    supported = {*FieldType, "Edm.Stream"}
    warnings += (
        f"{field_label(field.no, field.name)} of {table} is {field.why_unavailable}, and is left out."
        for field in table.fields
        if field.type not in supported and field.no not in known and field.state != "Removed" and field.enabled
    )
    return [Column(names[no], table.by_number[no]) for no in chosen], warnings


def _mapped_columns(table: Table, mapping: MappingFile, known: Mapping[int, str]) -> tuple[list[Column], list[str]]:
    findings = check_mapping(mapping, table, known)
    if errors := [finding for finding in findings if finding.level == "error"]:
        first = errors[0]
        more = f"That is the first of {len(errors)} errors in this mapping." if len(errors) > 1 else ""
        raise MappingError(first.code, mapping.source_name, first.line, first.what, sentences(first.fix, more))
    columns = [
        Column(entry.mapped_name, dimension_field(field.no, entry.dimension) if entry.dimension else field)
        for entry in mapping.numbered_for(table).entries
        if (field := table.by_number.get(entry.no)) and not field.why_unavailable
    ]
    warnings = [
        f"{file_position(mapping.source_name, finding.line)}: {finding.text}"
        for finding in findings
        if finding.code != "mapping.flow_field"
    ]
    # A mapping of all of Customer's fields has dozens of FlowFields, and one warning says it all.
    if flow_fields := [column.field.name for column in columns if column.field.is_flow_field]:
        warnings.append(
            f"{mapping.source_name}: It maps FlowFields: {join_first(flow_fields, ', ', 5)}. {FLOW_FIELD_COST}"
        )
    return columns, warnings
