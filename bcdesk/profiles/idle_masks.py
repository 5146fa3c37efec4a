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


def without_idle(
    project: Project, table: Table, written: Sequence[Mapping[str, MaskKind]]
) -> Sequence[Mapping[str, MaskKind]]:
    """Only a field that was lacking when its mask was taken is passed over. Any other may have been renamed."""
    unknown = {name for masks in written for name in masks if not has_field(table, name)}
    if not (unknown and (link := Link.read(project.folder))):
        return written
    idle = unknown & {name for ref, name in link.absent_masks if ref == table.ref}
    return [{name: kind for name, kind in masks.items() if name not in idle} for masks in written]
