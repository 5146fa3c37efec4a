"""The masks that a profile gives to fields which this customer's Business Central lacks."""

from collections.abc import Mapping, Sequence

from bcdesk.model.names import same_name
from bcdesk.model.tables import Table
from bcdesk.profiles.link import Link
from bcdesk.project import Project
from bcdesk.project.masks import MaskKind


def has_field(table: Table, name: str) -> bool:
    fields = (each for each in table.fields if each.state != "Removed" and each.enabled)
    return any(name.lstrip("0") == str(each.no) or same_name(name, each.name) for each in fields)


def may_be_idle(table: Table, name: str) -> bool:
    """A name that BC does not know may be mistyped, or belong to a renamed field, which would be copied unmasked."""
    is_number = name.isdecimal() and not table.endpoint
    return not has_field(table, name) and (is_number or any(same_name(name, each.name) for each in table.fields))


def without_idle(
    project: Project, table: Table, written: Sequence[Mapping[str, MaskKind]]
) -> Sequence[Mapping[str, MaskKind]]:
    """Only a field that was lacking when its mask was taken is passed over."""
    unknown = {name for masks in written for name in masks if may_be_idle(table, name)}
    if not (unknown and (link := Link.read(project.folder))):
        return written
    idle = unknown & {name for ref, name in link.absent_masks if ref == table.ref}
    return [{name: kind for name, kind in masks.items() if name not in idle} for masks in written]
