"""Carries the filter of a document's header to its lines."""

from dataclasses import dataclass

from bcdesk.filters.fields import find_field
from bcdesk.filters.parser import parse_view
from bcdesk.filters.rows import FilterRow, field_choices, rows_of, view_of, where
from bcdesk.model.errors import InputError
from bcdesk.model.tables import Field, Table

_HEADERS_BEFORE_THEIR_LINES = (
    *(36, 110, 112, 114, 5107, 6660),  # Sales
    *(38, 120, 122, 124, 5109, 6650),  # Purchases
    *(295, 297, 302, 304),  # Reminders and finance charges
    *(900, 910, 5405, 5740, 5744, 5746),  # Assembly, production and transfers
    *(5990, 5992, 5994),  # Posted service
)
_LINES = {header: header + 1 for header in _HEADERS_BEFORE_THEIR_LINES} | {5900: 5902}
_FROM_THE_HEADER = frozenset(
    {"Sell-to Customer No.", "Bill-to Customer No.", "Buy-from Vendor No.", "Pay-to Vendor No.", "Customer No."}
    | {"Posting Date", "Currency Code", "Transfer-from Code", "Transfer-to Code"}
)
"""BC gives a line these values of its header. In other fields of the same name, a line may have its own value."""


@dataclass(frozen=True)
class CarriedFilter:
    view: str
    """The lines' filter with the header's conditions, which replace any that the lines had on those fields."""
    is_applied: bool
    """The lines have those conditions already."""
    carried: tuple[Field, ...]
    """These are fields of the lines. `missing` and `own` are the header's."""
    missing: tuple[Field, ...]
    own: tuple[Field, ...]
    """The lines have a field of the same name, but its value need not be the header's."""
    copied: tuple[Field, ...]
    """Those of `carried` that are no part of the key, so that a line may lack the value."""
    left_behind: tuple[Field, ...]
    """The lines are filtered on these values of their header, and the header is not, as after a condition's removal."""

    @property
    def cautions(self) -> list[str]:
        said = []
        if self.missing:
            said.append(f"{_names(self.missing)} cannot be carried, because the lines have no such field.")
        if self.own:
            said.append(f"{_names(self.own)} cannot be carried, because a line may differ from its header there.")
        if said:
            said.append("The lines of documents that are left out for that reason are still copied, with no header.")
        if stored := tuple(field for field in self.copied if not field.is_flow_field):
            said.append(f"A line with only a comment may have no {_names(stored)}, and is filtered as a blank.")
        if computed := tuple(field for field in self.copied if field.is_flow_field):
            said.append(f"On the lines, {_names(computed)} is a FlowField, so each sync compares all of them.")
        if self.left_behind:
            said.append(f"Only the lines are filtered on {_names(self.left_behind)}, so some headers will have none.")
        return said


def lines_of(header: Table) -> int | str | None:
    """The number or the path that its lines would have. The API's salesOrders have salesOrderLines."""
    return f"{header.endpoint.removesuffix('s')}Lines" if header.endpoint else _LINES.get(header.id)


def carry_to_lines(view: str, header: Table, lines: Table, lines_view: str = "") -> CarriedFilter:
    """Raises an `InputError` if either view has a mistake."""
    rows, fields = rows_of(view, header), field_choices(header)
    if rows is None or any(row.field not in fields for row in rows):
        raise InputError("filter.invalid", f"The filter of {header.name} has a mistake.", "Correct it first.")
    on_lines = field_choices(lines)
    names = {field: name for name, field in on_lines.items()}
    links = _links(header, lines)
    wanted: list[FilterRow] = []
    missing, own, copied = list[Field](), list[Field](), list[Field]()
    for row in rows:
        field = fields[row.field]
        target = links.get(field.no)
        if not target and field.name in _FROM_THE_HEADER and (target := on_lines.get(field.name)):
            copied.append(target)
        if target in names:
            wanted.append(FilterRow(names[target], row.value))
        else:
            (own if field.name in on_lines else missing).append(field)
    carried = tuple(dict.fromkeys(on_lines[row.field] for row in wanted))
    present = parse_view(lines_view).conditions
    kept = [condition.text for condition in present if find_field(condition.field, lines) not in carried]
    replaced = where([condition.text for condition in present if condition.text not in kept])
    added = [condition.text for condition in parse_view(view_of(wanted)).conditions]
    is_applied = set(rows_of(replaced, lines) or ()) == set(wanted)
    filtered = (find_field(condition.field, lines) for condition in present if condition.text in kept)
    left_behind = tuple(field for field in filtered if field in links.values() or field.name in _FROM_THE_HEADER)
    carried_view = where([*added, *kept])
    return CarriedFilter(carried_view, is_applied, carried, tuple(missing), tuple(own), tuple(copied), left_behind)


def _links(header: Table, lines: Table) -> dict[int, Field]:
    """The lines' field for each field of the header's key. A standard line's key starts with its header's."""
    if header.endpoint:
        pairs = ((mine, theirs) for mine in header.fields if mine.name == "id" for theirs in lines.fields)
        return {mine.no: theirs for mine, theirs in pairs if theirs.name == "documentId"}
    return {mine: lines.by_number[theirs] for mine, theirs in zip(header.key, lines.key, strict=False)}


def _names(fields: tuple[Field, ...]) -> str:
    return ", ".join(dict.fromkeys(field.name for field in fields))
